//! Where the money and the time went: one session, or totals over all.

use std::io::{self, IsTerminal};

use crate::app::console;
use crate::app::setup::Setup;
use crate::report::{By, Filters, Format, Report, ReportRequest, generate_report};

#[derive(clap::Args)]
#[group(id = "report")]
pub struct Args {
    /// A session's name, the start of its id, or its transcript [default: this directory's newest]
    #[arg(conflicts_with_all = ["since", "until", "period", "project", "branch", "model"])]
    session: Option<String>,
    /// Add up all sessions instead, by one or two keys
    #[arg(long, value_name = "KEY[,KEY]", value_delimiter = ',', ignore_case = true)]
    by: Vec<By>,
    #[command(flatten)]
    filters: Filters,
    /// Print JSON
    #[arg(long, group = "format")]
    json: bool,
    /// Print CSV for a spreadsheet
    #[arg(long, group = "format")]
    csv: bool,
    /// Print Markdown
    #[arg(long, group = "format")]
    markdown: bool,
    /// Print one self-contained page, with charts
    #[arg(long, group = "format")]
    html: bool,
    /// Lay the report out with this template
    #[arg(long, value_name = "NAME|FILE", conflicts_with_all = ["json", "csv"])]
    template: Option<String>,
}

pub fn run(mut setup: Setup, args: &Args) -> anyhow::Result<()> {
    let flags = [
        (args.json, Format::Json),
        (args.csv, Format::Csv),
        (args.markdown, Format::Markdown),
        (args.html, Format::Html),
    ];
    let format = flags.into_iter().find_map(|(is_set, format)| is_set.then_some(format)).unwrap_or(Format::Text);
    setup.env.color &= io::stdout().is_terminal() && !format.is_document();
    let (session, template) = (args.session.as_deref(), args.template.as_deref());
    let Report { text, notes } =
        generate_report(&setup, &ReportRequest { session, by: &args.by, filters: &args.filters, format, template })?;
    console::print(&text)?;
    for note in notes {
        if format == Format::Text { console::say(note)? } else { console::warn(note) }
    }
    console::warn_of(&setup.problems);
    Ok(())
}
