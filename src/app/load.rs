//! Loads one session for a render or a command.

use super::history;
use super::setup::Setup;
use crate::claude::client::Client;
use crate::claude::discover::SessionFiles;
use crate::claude::{Hook, settings};
use crate::ledger::HistoryReader;
use crate::model::unattributed::{UnattributedUsage, derive_unattributed_usage};
use crate::session::{FileSource, HookInput, RefreshOptions, RefreshedSession, refresh_session};
use crate::sync::{Snapshot, helper};

/// The part of the time budget in which transcripts are read; the rest is for saving and rendering.
const SCAN_PERCENT: u32 = 75;

pub struct LoadedSession {
    pub refreshed: RefreshedSession,
    pub unattributed: UnattributedUsage,
    /// It was read before the session, so it includes nothing that the session's log lacks.
    pub snapshot: Snapshot,
    /// Whether a sync has been requested, for which a helper has yet to be started.
    pub awaits_helper: bool,
}

pub fn get_session_id(hook: &Hook) -> String {
    SessionFiles::id(hook.text("/session_id").unwrap_or_default(), hook.transcript.as_deref())
}

/// The session that a hook's input names. Without a time budget, this also syncs in the foreground.
pub fn load_live_session(setup: &Setup, hook: &Hook, client: Option<&Client>) -> LoadedSession {
    let (id, main) = (get_session_id(hook), hook.transcript.as_ref().map(|path| setup.env.expand(path)));
    let has_managed_pricing = || settings::has_managed_pricing(&setup.env, &setup.config);
    let input = HookInput { hook, env: &setup.env, client, has_managed_pricing: &has_managed_pricing };
    // Plugins and the agent panel ask about each agent.
    let loads_all = !setup.budget.is_limited() || !setup.config.plugins.is_empty() || hook.value.get("tasks").is_some();
    let load =
        |setup: &Setup| load_session(setup, &id, FileSource::Search { main: main.as_deref() }, loads_all, Some(input));
    if !setup.budget.is_limited() && setup.data.is_some() {
        // The sync needs this input's observations.
        load(&setup.afresh());
        history::sync_quietly(setup);
    }
    let mut loaded = load(setup);
    loaded.awaits_helper =
        loaded.snapshot.should_sync(&loaded.refreshed, setup.env.clock) && helper::request_sync(&setup.cache(), &id);
    let RefreshedSession { session, lacks_history, .. } = &mut loaded.refreshed;
    if *lacks_history && loaded.snapshot.error.is_none() && session.main.is_some() {
        session.counting.get_or_insert(99.0);
    }
    loaded
}

/// A session seen from outside.
pub fn load_recorded_session(setup: &Setup, files: &SessionFiles) -> LoadedSession {
    load_session(setup, &files.id, FileSource::Listing(files), true, None)
}

fn load_session(
    setup: &Setup,
    session_id: &str,
    files: FileSource,
    loads_all: bool,
    input: Option<HookInput>,
) -> LoadedSession {
    let (cache, clock, problems) = (setup.cache(), setup.env.clock, &setup.problems);
    let snapshot = Snapshot::load(&cache, clock);
    if let Some(error) = &snapshot.error {
        problems.in_file(&history::get_ledger_path(setup), None, error);
    }
    let options = RefreshOptions {
        session_id,
        files,
        projects: setup.env.projects.as_deref(),
        cache: &cache,
        history: &HistoryReader { data: setup.data.as_ref(), problems },
        clock,
        budget: setup.budget.first(SCAN_PERCENT),
        loads_all,
        problems,
    };
    let refreshed = refresh_session(options, input);
    LoadedSession {
        unattributed: derive_unattributed_usage(&refreshed.session),
        refreshed,
        snapshot,
        awaits_helper: false,
    }
}
