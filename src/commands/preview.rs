//! The arguments of `preview`.

use crate::app::preview::{self, Options};
use crate::app::setup::Setup;

#[derive(clap::Args)]
#[group(id = "preview")]
pub struct Args {
    /// A preset's name or a template file
    #[arg(value_name = "NAME|FILE", conflicts_with = "template")]
    name: Option<String>,
    /// The same as NAME|FILE
    #[arg(long, alias = "preset", value_name = "NAME|FILE")]
    template: Option<String>,
    /// Print the model instead
    #[arg(long, conflicts_with = "watch")]
    json: bool,
    /// One of your sessions: the start of its id, its transcript, or `.` for this directory's newest
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Draw again whenever the session, the template or the config changes
    #[arg(long)]
    watch: bool,
}

pub fn run(setup: impl Fn() -> Setup, args: &Args) -> anyhow::Result<()> {
    let template = args.name.as_deref().or(args.template.as_deref());
    preview::print_preview(
        setup,
        Options { template, session: args.session.as_deref(), json: args.json, watch: args.watch },
    )
}
