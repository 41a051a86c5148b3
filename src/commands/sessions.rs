//! The arguments of `sessions`.

use crate::app::live_sessions::{self, Options};
use crate::app::setup::Setup;

#[derive(clap::Args)]
#[group(id = "sessions")]
pub struct Args {
    /// Keep it up to date, and ring the bell when a session starts to wait
    #[arg(long)]
    watch: bool,
    /// Print JSON, with --watch on one line for each change
    #[arg(long, conflicts_with = "template")]
    json: bool,
    /// Your own layout
    #[arg(long, value_name = "NAME|FILE")]
    template: Option<String>,
}

pub fn run(setup: impl Fn() -> Setup, args: &Args) -> anyhow::Result<()> {
    live_sessions::print_sessions(
        setup,
        Options { watch: args.watch, json: args.json, template: args.template.as_deref() },
    )
}
