//! Scans sessions on every core, while whichever thread finds the writer free writes the finished ones.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::budget::Budget;
use crate::base::cache::{self, Cache};
use crate::base::clock::Clock;
use crate::base::files::FileMetadata;
use crate::base::problems::Problems;
use crate::base::span::DAY;
use crate::base::threads;
use crate::claude::discover::SessionFiles;
use crate::ledger::{self, SyncState, UpsertOptions, Writer};
use crate::session::{self, FileSource, HistoryStore, RefreshOptions, SessionHistory, SessionUpdate};

const RESPONSES_PER_COMMIT: usize = 200_000;
/// With this many updates waiting, a thread waits for the writer instead of scanning on.
const MAX_QUEUE_LENGTH: usize = 8;
/// A recent session of this size gets a cache at once, because reading it again would be slow.
const MIN_CACHED_BYTES: u64 = 16 << 20;

/// A session that may have changed.
pub struct Candidate {
    pub id: String,
    /// `None` if the sessions were not listed.
    pub files: Option<SessionFiles>,
    /// `None` if the ledger does not have the session.
    pub state: Option<SyncState>,
}

#[derive(Clone, Copy)]
pub struct PipelineOptions<'a> {
    pub cache: &'a Cache,
    pub projects: Option<&'a Path>,
    pub home: Option<&'a Path>,
    pub clock: Clock,
    pub problems: &'a Problems,
    /// It is told how many bytes there are to read, and how many more have been read.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
    pub is_rebuild: bool,
}

struct Pipeline<'a, 'b, 'c> {
    options: PipelineOptions<'a>,
    /// After an error the transaction may hold half a session, so the error takes the writer's place.
    writer: Mutex<ledger::Result<&'b mut Writer<'c>>>,
    queue: Mutex<Vec<(SessionUpdate, Option<i64>)>>,
}

/// The caller commits.
pub fn upsert_sessions(
    writer: &mut Writer,
    candidates: Vec<Candidate>,
    options: PipelineOptions,
) -> ledger::Result<()> {
    log::debug!("sync: {} sessions may have changed", candidates.len());
    let get_size = |candidate: &Candidate| candidate.files.as_ref().map_or(0, SessionFiles::bytes);
    let total_bytes = candidates.iter().map(get_size).sum();
    let pipeline = Pipeline { options, writer: Mutex::new(Ok(writer)), queue: Mutex::default() };
    threads::map(candidates.len(), candidates.into_iter(), |candidate| {
        pipeline.scan_session(&candidate);
        (options.progress)(total_bytes, get_size(&candidate));
    });
    pipeline.write_queue(&mut lock(&pipeline.writer));
    pipeline.writer.into_inner().unwrap_or_else(PoisonError::into_inner).map(drop)
}

/// It changes whenever the session's files or its cache do.
pub fn compute_signature(files: &SessionFiles, cache: Option<FileMetadata>) -> i64 {
    cache::hash(&(files.signature(), cache)).cast_signed()
}

impl Pipeline<'_, '_, '_> {
    fn scan_session(&self, candidate: &Candidate) {
        let PipelineOptions { cache, projects, clock, problems, is_rebuild, .. } = self.options;
        let files = candidate.files.as_ref();
        if is_rebuild {
            session::delete_cache(cache, &candidate.id);
        }
        let options = RefreshOptions {
            session_id: &candidate.id,
            files: FileSource::ListingOrLastSearch(files),
            projects,
            cache,
            history: if candidate.state.is_some() { self } else { &NoHistory },
            clock,
            budget: Budget::unlimited(),
            loads_all: true,
            problems,
        };
        // A cache pays only for a session that grows, and one that changes between two syncs probably does.
        let is_growing = |files: &SessionFiles| {
            let has_changed = candidate.state.is_some_and(|state| state.signature.is_some());
            clock.now.min(clock.wall) - files.modified() < DAY && (has_changed || files.bytes() >= MIN_CACHED_BYTES)
        };
        let creates_cache = !is_rebuild && files.is_none_or(is_growing);
        let cursor = candidate.state.and_then(|state| state.cursor).filter(|_| !is_rebuild);
        let Some(update) = session::export_changes(options, cursor, creates_cache) else { return };
        if update.session.main.is_none() && files.is_none_or(|files| files.transcripts.is_empty()) {
            return;
        }
        // Without a signature, a session with a file that could not be read is tried again.
        let get_signature = |files| compute_signature(files, session::get_cache_metadata(cache, &candidate.id));
        let signature = files.filter(|_| update.is_complete).map(get_signature);
        let mut queue = lock(&self.queue);
        queue.push((update, signature));
        let is_full = queue.len() >= MAX_QUEUE_LENGTH;
        drop(queue);
        if let Some(mut writer) = if is_full { Some(lock(&self.writer)) } else { self.writer.try_lock().ok() } {
            self.write_queue(&mut writer);
        }
    }

    fn write_queue(&self, slot: &mut ledger::Result<&mut Writer>) {
        let PipelineOptions { home, is_rebuild, .. } = self.options;
        while let updates = std::mem::take(&mut *lock(&self.queue))
            && !updates.is_empty()
        {
            let Ok(writer) = slot else { return };
            let result = updates.iter().try_for_each(|(update, signature)| {
                let previous_count = writer.uncommitted_count;
                ledger::upsert_session(writer, update, UpsertOptions { signature: *signature, is_rebuild, home })?;
                let added_count = writer.uncommitted_count - previous_count;
                log::debug!("sync: session {}: {added_count} new or corrected responses", update.session.id);
                if writer.uncommitted_count >= RESPONSES_PER_COMMIT { writer.commit() } else { Ok(()) }
            });
            if let Err(error) = result {
                *slot = Err(error);
            }
        }
    }
}

impl HistoryStore for Pipeline<'_, '_, '_> {
    fn load_session_history(&self, session_id: &str, with_fragments: bool) -> Option<SessionHistory> {
        let mut slot = lock(&self.writer);
        slot.as_mut().ok()?.load_session_history(session_id, with_fragments).map_err(|error| *slot = Err(error)).ok()
    }
}

/// The history of a session that the ledger does not have, which needs no lock.
struct NoHistory;

impl HistoryStore for NoHistory {
    fn load_session_history(&self, _: &str, _: bool) -> Option<SessionHistory> {
        Some(SessionHistory::default())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
