//! Brings a session up to date for the ledger, and describes what has changed since the ledger's cursor.

use std::path::PathBuf;

use super::actor::Fragment;
use super::actor_builder::ActorBuilder;
use super::aggregate::log::{self, ResponseEvent};
use super::facts::Session;
use super::state::Cursor;
use super::store::Store;
use super::transcript::{ScanStatus, Transcript};
use super::update::{self, RefreshOptions};
use super::usage_timeline;
use crate::claude::discover::Role;
use crate::claude::transcript::record::Labels;

/// It owns its data, so it can be written after the session's lock is released.
pub struct SessionUpdate {
    /// Its `client_totals` include every stored total, and it has no teammates.
    pub session: Session,
    /// Replaced transcripts come first, then the others by size.
    pub transcripts: Vec<TranscriptUpdate>,
    /// Whether the events are only those after the given cursor. Otherwise they are all there are.
    pub is_incremental: bool,
    /// Whether every file could be read to its end.
    pub is_complete: bool,
    /// Where the next update can continue. It is `None` if no cache was saved.
    pub cursor: Option<Cursor>,
}

pub struct TranscriptUpdate {
    pub fragment: Fragment,
    /// It is `None` if the file is gone.
    pub path: Option<PathBuf>,
    /// How many bytes were read, and their fingerprint.
    pub offset: u64,
    pub fingerprint: u64,
    /// Whether another version of the file has taken its place.
    pub is_replaced: bool,
    /// Whether it is a shorter copy of a file that only the ledger still has.
    pub is_partial_copy: bool,
    /// How many leading responses another transcript of the session owns. Main's marked copies are not among them:
    /// their original may have been deleted before any sync.
    pub copy_count: u64,
    pub labels: Vec<Labels>,
    encoded_events: Vec<u8>,
}

impl TranscriptUpdate {
    /// One event for each new or changed response, copies included.
    pub fn decode_events(&self) -> Vec<ResponseEvent> {
        log::compact(ResponseEvent::decode_all(&self.encoded_events))
    }
}

/// `creates_cache` says whether to save a session that has no cache yet. The result is `None` if the history is
/// unavailable.
pub fn export_changes(options: RefreshOptions, cursor: Option<Cursor>, creates_cache: bool) -> Option<SessionUpdate> {
    let mut store = update::open_store(&RefreshOptions { loads_all: true, ..options });
    let with_fragments = !store.state.header.is_history_loaded;
    let mut history = options.history.load_session_history(&store.state.details.id, with_fragments)?;
    update::merge_history(&mut store, &mut history);
    store.log.verify();
    update::read_files(&mut store, &options);
    let mut session = Session::from_state(&store.state);
    session.client_totals.live.merge(&history.live_totals);
    let boundaries = session.client_totals.list_boundaries();
    if session.counting.is_none() {
        session.usage_timeline = usage_timeline::divide_usage(&store, &boundaries);
    }
    let cursor = cursor.filter(|&cursor| store.state.header.log.is_continuation_of(cursor));
    let transcripts = export_transcripts(&store, cursor.map_or(0, |cursor| cursor.len));
    let has_failed = store.state.iter_on_disk().any(|transcript| transcript.status == ScanStatus::Failed);
    let is_complete = !has_failed && session.counting.is_none();
    let is_saved = (creates_cache || store.has_cache()) && store.commit();
    let next_cursor = is_saved.then_some(store.state.header.log);
    Some(SessionUpdate { session, transcripts, is_incremental: cursor.is_some(), is_complete, cursor: next_cursor })
}

fn export_transcripts(store: &Store, log_offset: u64) -> Vec<TranscriptUpdate> {
    let (state, builder) = (&store.state, ActorBuilder::new(&store.state));
    let export = |transcript: &Transcript| {
        let (summary, fragment) = (transcript.get_summary(), builder.build_fragment(transcript));
        let is_same_file = |other: &Fragment| {
            (other.role, other.opened, &other.actor.id) == (fragment.role, fragment.opened, &fragment.actor.id)
        };
        let is_main = fragment.role == Role::Main;
        TranscriptUpdate {
            path: transcript.is_on_disk().then(|| state.get_path(transcript)),
            offset: transcript.checkpoint.offset,
            fingerprint: transcript.checkpoint.fingerprint,
            is_replaced: !transcript.is_counted(),
            is_partial_copy: state.restored.iter().any(is_same_file),
            copy_count: if is_main { summary.known_copy_count } else { summary.responses.get_copy_count() },
            labels: summary.responses.labels.clone(),
            encoded_events: store.log.copy_events(transcript.serial, log_offset),
            fragment,
        }
    };
    let is_read = |transcript: &&Transcript| transcript.was_complete || transcript.checkpoint.offset > 0;
    let mut updates: Vec<_> = state.transcripts.iter().filter(is_read).map(export).collect();
    updates.sort_by_key(|update| (!update.is_replaced, update.fragment.bytes));
    updates
}
