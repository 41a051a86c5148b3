//! Brings the ledger up to date.

use anyhow::Context;

use crate::app::setup::{NO_HOME, Setup};
use crate::app::{console, history};
use crate::base::platform;
use crate::ledger::Ledger;
use crate::sync::SyncTrigger;

#[derive(clap::Args)]
#[group(id = "sync")]
pub struct Args {
    /// Read every transcript again and replace its rows, even if it shrank or was rewritten
    #[arg(long)]
    rebuild: bool,
    /// A render started it.
    #[arg(long, hide = true, conflicts_with = "rebuild")]
    background: bool,
}

pub fn run(setup: &Setup, args: &Args) -> anyhow::Result<()> {
    platform::lower_priority();
    if args.background {
        setup.syncer(&|_, _| {}).context(NO_HOME)?.serve_requests();
        return Ok(());
    }
    let trigger = if args.rebuild { SyncTrigger::Rebuild } else { SyncTrigger::Command };
    let (sessions, responses) = history::sync_with_progress(setup, trigger, Ledger::count_sessions_and_responses)?;
    console::warn_of(&setup.problems);
    let path = history::get_ledger_path(setup);
    console::say(format_args!("{} is up to date: {sessions} sessions, {responses} responses.", path.display()))
}
