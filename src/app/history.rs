//! How commands reach the ledger.

use std::path::PathBuf;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use super::setup::{NO_HOME, Setup};
use crate::base::problems::Origin;
use crate::ledger::{self, DataDirectory, Ledger};
use crate::sync::{SyncTrigger, helper};

/// Less than this is read before a progress bar could be seen.
const MIN_PROGRESS_BYTES: u64 = 64 << 20;

/// Runs `query` without waiting for a lock. `None` means that nothing has been stored yet.
pub fn try_query<T>(setup: &Setup, query: impl FnOnce(&Ledger) -> ledger::Result<T>) -> ledger::Result<Option<T>> {
    let ledger = setup.data.as_ref().map(Ledger::try_open_read_only).transpose()?.flatten();
    ledger.as_ref().map(query).transpose()
}

/// Syncs, with a progress bar if that takes long, and then runs `query`.
pub fn sync_with_progress<T>(
    setup: &Setup,
    trigger: SyncTrigger,
    query: impl Fn(&Ledger) -> ledger::Result<T>,
) -> anyhow::Result<T> {
    let style = ProgressStyle::with_template("Reading sessions {wide_bar} {bytes}/{total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let show_progress = |total_bytes, added_bytes| {
        if total_bytes >= MIN_PROGRESS_BYTES {
            bar.set_length(total_bytes);
            bar.inc(added_bytes);
        }
    };
    let result = setup.syncer(&show_progress).context(NO_HOME)?.run(trigger, query);
    bar.finish_and_clear();
    result.with_context(|| get_ledger_path(setup).display().to_string())
}

/// Syncs for a command that has an answer even if that fails. Other sessions' problems are not reported.
pub fn sync_quietly(setup: &Setup) {
    let quiet = setup.afresh();
    if let Some(Err(error)) = quiet.syncer(&|_, _| {}).map(|syncer| syncer.run(SyncTrigger::Report, |_| Ok(()))) {
        setup.problems.in_file(&get_ledger_path(setup), None, error);
    }
}

pub fn start_helper(setup: &Setup) {
    if let Some(Err(error)) = setup.data.as_ref().map(|data| helper::start_helper(data, setup.env.clock)) {
        setup.problems.add(Origin::DataDirectory, format_args!("cannot start a sync: {error}"));
    }
}

pub fn get_ledger_path(setup: &Setup) -> PathBuf {
    setup.data.as_ref().map_or_default(DataDirectory::get_ledger_path)
}
