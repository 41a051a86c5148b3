//! The steps that bring a session's state up to date with its files and its history.

use std::path::Path;
use std::time::Duration;

use super::actor_builder::ActorBuilder;
use super::aggregate::Hosts;
use super::aggregate::responses::RECENT;
use super::checkpoint::Presence;
use super::discovery::{FileSource, discover_files};
use super::history::{HistoryStore, SessionHistory};
use super::store::Store;
use super::throttle::SyncPriority;
use super::transcript::Transcript;
use super::{copies, scan, succession};
use crate::base::budget::Budget;
use crate::base::cache::Cache;
use crate::base::clock::Clock;
use crate::base::problems::Problems;
use crate::claude::transcript::blocks::SIZES;

/// How long a run without a time budget waits for another that is saving the session.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct RefreshOptions<'a> {
    pub session_id: &'a str,
    pub files: FileSource<'a>,
    pub projects: Option<&'a Path>,
    pub cache: &'a Cache,
    pub history: &'a dyn HistoryStore,
    pub clock: Clock,
    /// The time for reading transcripts.
    pub budget: Budget,
    /// Whether to load the archived agents too.
    pub loads_all: bool,
    pub problems: &'a Problems,
}

pub fn open_store(options: &RefreshOptions) -> Store {
    let timeout = if options.budget.is_limited() { Duration::ZERO } else { LOCK_TIMEOUT };
    let mut store = Store::open(options.cache, options.session_id, timeout);
    store.state.now = options.clock.now;
    if options.loads_all {
        store.load_all();
    }
    store
}

pub fn merge_history(store: &mut Store, history: &mut SessionHistory) {
    let state = &mut store.state;
    if !state.header.is_history_loaded {
        log::debug!("session {}: the ledger has {} transcripts", state.details.id, history.fragments.len());
        state.header.is_history_loaded = !history.is_provisional;
        state.restored = std::mem::take(&mut history.fragments);
        state.details.usage_segments.clear();
    }
    state.live_totals.merge(&history.live_totals);
    state.live_totals.trim();
    state.details.migrated_usage.clone_from(&history.migrated_usage);
    let mut hosts = history.hosts.clone();
    hosts.merge(&state.header.hosts);
    set_hosts(store, hosts);
}

/// Has the transcripts read again whose responses change their host.
pub fn set_hosts(store: &mut Store, hosts: Hosts) {
    let previous = std::mem::replace(&mut store.state.header.hosts, hosts.clone());
    if !previous.agree_until(&hosts, store.state.get_newest()) {
        log::debug!("session {}: served by {:?}", store.state.details.id, hosts.periods);
        store.load_all();
        restart_where(store, |transcript| !previous.agree_until(&hosts, transcript.summary.responses.newest));
    }
}

/// Reads the new bytes of all files, for as long as `options.budget` allows.
pub fn read_files(store: &mut Store, options: &RefreshOptions) {
    let now = options.clock.now;
    discover_files(store, options.files, options.projects, options.clock, options.problems);
    // An idle agent must not keep its last ten minutes in the journal for ever.
    for transcript in &mut store.state.transcripts {
        if transcript.summary.responses.newest < now - RECENT {
            transcript.is_dirty |= transcript.summary.responses.expire_recent(now - RECENT);
        }
    }
    restart_where(store, |transcript| transcript.summary.is_outdated(now));
    scan_and_deduplicate(store, options);
    repair_log(store, options);
    for transcript in store.state.iter_on_disk().filter(|transcript| transcript.oversized_line_count > 0) {
        let message = format!("skipped a line over {} MiB", SIZES.longest_line >> 20);
        options.problems.in_file(&store.state.get_path(transcript), None, message);
    }
}

/// Rebuilds the response log from the files if it has been found damaged. Returns whether it was.
pub fn repair_log(store: &mut Store, options: &RefreshOptions) -> bool {
    if !store.log.is_damaged() {
        return false;
    }
    log::debug!("session {}: the response log is damaged", store.state.details.id);
    store.load_all();
    store.reset_log();
    let state = &mut store.state;
    state.header.throttle.raise_priority(SyncPriority::Immediate);
    // A missing file cannot be read again, but its summary is intact.
    let builder = ActorBuilder::new(state);
    let missing = state.iter_counted().filter(|transcript| !transcript.is_on_disk());
    let fragments: Vec<_> = missing.map(|transcript| builder.build_fragment(transcript)).collect();
    state.restored.extend(fragments);
    for index in 0..state.transcripts.len() {
        let serial = state.allocate_serial();
        let transcript = &mut state.transcripts[index];
        if transcript.is_on_disk() {
            let life = transcript.summary.own.turns.life.filter(|_| transcript.summary.known_copy_count > 0);
            transcript.own_since = life.map(|life| life.start);
            transcript.restart(serial, 0);
        } else {
            // With an offset of 0 it is no longer exported.
            transcript.restart(serial, 0);
            transcript.set_presence(Presence::Replaced);
        }
    }
    state.header.needs_copy_search = true;
    scan_and_deduplicate(store, options);
    true
}

fn scan_and_deduplicate(store: &mut Store, options: &RefreshOptions) {
    scan::scan_files(store, options.budget, options.problems);
    store.validate_archive();
    if !store.is_dirty() && !store.state.header.needs_copy_search {
        return;
    }
    let state = &mut store.state;
    state.header.needs_copy_search = state.header.needs_copy_search || store.log.has_new_shared_hash();
    if let Some(&(boundary, _)) = state.details.usage_segments.last()
        && store.log.has_new_event_until(boundary)
    {
        state.details.usage_segments.clear();
    }
    if state.is_counting() {
        return;
    }
    succession::drop_superseded_files(state);
    if std::mem::take(&mut state.header.needs_copy_search) {
        store.load_all();
        for (index, copy_count) in copies::find_copy_counts(store) {
            restart_transcript(store, index, copy_count);
        }
        scan::scan_files(store, options.budget, options.problems);
    }
}

fn restart_where(store: &mut Store, is_outdated: impl Fn(&Transcript) -> bool) {
    for index in 0..store.state.transcripts.len() {
        let transcript = &store.state.transcripts[index];
        if transcript.is_on_disk() && transcript.checkpoint.offset > 0 && is_outdated(transcript) {
            restart_transcript(store, index, transcript.summary.known_copy_count);
        }
    }
}

fn restart_transcript(store: &mut Store, index: usize, known_copy_count: u64) {
    store.load_all();
    // Its events in the saved log are about to be logged again.
    if store.is_saved(&store.state.transcripts[index]) {
        store.state.begin_generation();
    }
    let serial = store.state.allocate_serial();
    store.state.details.usage_segments.clear();
    store.state.transcripts[index].restart(serial, known_copy_count);
}
