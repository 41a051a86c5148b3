//! The one function that refreshes a session for a render or a command.

use super::discovery::FileSource;
use super::facts::Session;
use super::handle::SessionHandle;
use super::hook_input::{HookInput, HookRecorder};
use super::update::{self, RefreshOptions};
use super::{dialogs, teammates, usage_timeline};
use crate::claude::discover::SessionFiles;

pub struct RefreshedSession {
    pub session: Session,
    pub handle: SessionHandle,
    /// Whether the history store could not be read, so that agents whose files are gone may be missing.
    pub lacks_history: bool,
    /// Whether the caller should request a sync. Only a hook is asked to.
    pub is_sync_due: bool,
}

/// Loads the cache, reads what is new, records `input` and saves.
pub fn refresh_session(options: RefreshOptions, input: Option<HookInput>) -> RefreshedSession {
    refresh(options, input, true)
}

fn refresh(options: RefreshOptions, input: Option<HookInput>, with_teammates: bool) -> RefreshedSession {
    let mut store = update::open_store(&options);
    let mut lacks_history = false;
    if !store.state.header.is_history_loaded {
        match options.history.load_session_history(&store.state.details.id, true) {
            Some(mut history) => update::merge_history(&mut store, &mut history),
            None => lacks_history = true,
        }
    }
    let recorder = input.map(|input| HookRecorder::begin(&mut store, input));
    update::read_files(&mut store, &options);
    if let Some(client) = input.and_then(|input| input.client) {
        dialogs::record_client_state(&mut store.state, client);
    }
    let mut session = Session::from_state(&store.state);
    if let Some(recorder) = recorder {
        recorder.record_hook_input(&mut store.state, &mut session, &options);
    }
    let boundaries = session.client_totals.list_boundaries();
    // The second pass runs only if the first found the log damaged.
    for _ in 0..2 {
        if session.main.is_some() && !store.state.is_counting() {
            session.usage_timeline =
                usage_timeline::build_timeline(&mut store, &boundaries, session.get_recorded_usage());
        }
        if !update::repair_log(&mut store, &options) {
            break;
        }
        session.usage_timeline.clear();
    }
    let projects = options.projects.filter(|_| with_teammates);
    for teammate in projects.map_or_default(|projects| teammates::find_teammates(&mut store.state, projects)) {
        let session_id = &SessionFiles::id("", Some(&teammate.path));
        let files = FileSource::Search { main: Some(&teammate.path) };
        let own = refresh(RefreshOptions { session_id, files, loads_all: true, ..options }, None, false);
        teammate.add_to(&mut session, own.session);
    }
    let is_sync_due = input.is_some() && store.state.header.throttle.should_sync(options.clock);
    let is_saved = store.commit();
    let is_sync_due = is_saved && is_sync_due;
    RefreshedSession { session, handle: SessionHandle::new(store), lacks_history, is_sync_due }
}
