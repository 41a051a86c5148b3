//! The cache of one session: a journal of its state, an archive of finished agents, and the response log.
//!
//! Invariants:
//! - Only the holder of the session's lock commits. A concurrent run works in memory and saves nothing.
//! - The journal is written last and names the valid part of every other file, so a kill at any point leaves the
//!   previous commit intact.

mod archive;
mod hash_file;
mod journal;
mod log_file;

use std::fs::File;
use std::time::Duration;

use self::archive::Archive;
pub use self::archive::{ALWAYS_LISTED, compute_file_signature};
use self::journal::Journal;
use self::log_file::ResponseLog;
use super::state::{ArchivedTotals, State};
use super::transcript::Transcript;
use crate::base::cache::{self, Cache, Lock};
use crate::base::files::{self, FileMetadata};

const JOURNAL: &str = "scan";
const LOG: &str = "log";
const HASHES: &str = "hashes";
const LOCK: &str = "lock";
/// The archive alternates between two files, so that the one that the journal names is never overwritten.
const ARCHIVES: [&str; 2] = ["archive-1", "archive-2"];

pub struct Store {
    pub state: State,
    pub log: ResponseLog,
    archive: Archive,
    journal: Journal,
    cache: Cache,
    file_stem: String,
    lock: Option<File>,
}

impl Store {
    /// Loads the active transcripts and the archive's totals. `timeout` applies to the session's lock.
    pub fn open(cache: &Cache, session_id: &str, timeout: Duration) -> Self {
        let file_stem = cache::file_stem(session_id);
        let get_name = |extension: &str| format!("{file_stem}.{extension}");
        // A session that has never had a file leaves nothing behind, not even a lock.
        let lock = match get_cache_metadata(cache, session_id).map(|_| cache.lock(&get_name(LOCK), timeout)) {
            Some(Lock::Held(file)) => Some(file),
            Some(Lock::Busy | Lock::Impossible) | None => None,
        };
        let load = || {
            let (journal, mut state) = Journal::decode(&cache.read(&get_name(JOURNAL))?)?;
            let archive = Archive::open(journal.get_manifest().clone(), |slot| cache.read(&get_name(ARCHIVES[slot])))?;
            state.archived_totals = archive.get_totals().cloned();
            Some((journal, state, archive))
        };
        let loaded = load();
        log::debug!("session {session_id}: {}", if loaded.is_some() { "resuming from the cache" } else { "no cache" });
        let (journal, state, archive) =
            loaded.unwrap_or_else(|| (Journal::default(), State::new(session_id), Archive::default()));
        let log = ResponseLog::new(cache.path(&get_name(LOG)), cache.path(&get_name(HASHES)), &state.header);
        Self { state, log, archive, journal, cache: cache.clone(), file_stem, lock }
    }

    pub fn has_cache(&self) -> bool {
        !self.journal.is_empty()
    }

    pub fn is_dirty(&self) -> bool {
        self.journal.differs_from(&self.state)
    }

    /// Whether an earlier commit may have logged events under the serial of `transcript`.
    pub fn is_saved(&self, transcript: &Transcript) -> bool {
        transcript.serial <= self.journal.get_last_serial()
    }

    /// Appends the archived transcripts to the active ones, whose indexes stay valid.
    pub fn load_all(&mut self) {
        if self.state.archived_totals.take().is_some() {
            self.state.transcripts.extend(self.archive.take_transcripts());
        }
    }

    /// The transcripts that are not loaded.
    pub fn decode_archived(&self) -> &[Transcript] {
        self.archive.decode_transcripts()
    }

    /// The counted transcripts, including the archived ones if `is_required` says so of their totals.
    pub fn iter_with_archived(
        &self,
        is_required: impl FnOnce(&ArchivedTotals) -> bool,
    ) -> impl Iterator<Item = &Transcript> {
        let is_required = self.state.archived_totals.as_ref().is_some_and(is_required);
        self.state.iter_counted().chain(if is_required { self.decode_archived() } else { &[] })
    }

    /// Loads the archive if its totals may no longer be valid.
    pub fn validate_archive(&mut self) {
        if archive::is_outdated(&self.state, self.journal.get_last_serial()) {
            self.load_all();
        }
    }

    /// Discards the response log. Every transcript must then be read from its start.
    pub fn reset_log(&mut self) {
        self.state.reset_log();
        self.log.reset(&self.state.header);
    }

    /// Saves the state and releases the lock. Returns whether the cache now holds all of it.
    pub fn commit(&mut self) -> bool {
        let lock = self.lock.take();
        if !self.state.has_files() || !self.is_dirty() {
            return self.state.has_files();
        }
        let Some(_lock) = lock.or_else(|| self.lock_new_cache()) else { return false };
        if archive::has_full_batch(&self.state) {
            self.load_all();
        }
        let previous_header = self.state.header.clone();
        let is_saved = self.write_files();
        if is_saved {
            self.log.reset(&self.state.header);
        } else {
            self.state.header = previous_header;
        }
        is_saved
    }

    fn write_files(&mut self) -> bool {
        let Self { state, log, archive, journal, cache, file_stem, .. } = self;
        let get_name = |extension: &str| format!("{file_stem}.{extension}");
        if log.has_new_events() && !cache.write(&get_name(LOG), |_| log.append(&mut state.header)) {
            return false;
        }
        let rewritten = archive.select_members(state);
        if let Some((slot, bytes)) = &rewritten
            && !cache.write(&get_name(ARCHIVES[*slot]), |path| files::overwrite_private(path, bytes))
        {
            return false;
        }
        cache.write(&get_name(JOURNAL), |path| journal.save(path, state, &archive.manifest, rewritten.is_some()))
    }

    /// Locks a session that had no cache, unless another run has created one since.
    fn lock_new_cache(&self) -> Option<File> {
        if self.has_cache() {
            return None;
        }
        let Lock::Held(lock) = self.cache.lock(&format!("{}.{LOCK}", self.file_stem), Duration::ZERO) else {
            return None;
        };
        get_cache_metadata(&self.cache, &self.state.details.id).is_none().then_some(lock)
    }
}

/// It changes with every commit.
pub fn get_cache_metadata(cache: &Cache, session_id: &str) -> Option<FileMetadata> {
    FileMetadata::of(&cache.path(&format!("{}.{JOURNAL}", cache::file_stem(session_id)))?)
}

/// The sessions that have a cache, by the file stem of their ids.
pub fn list_cached_ids(file_names: &[String]) -> impl Iterator<Item = &str> {
    file_names.iter().filter_map(|name| name.strip_suffix(JOURNAL)?.strip_suffix('.'))
}

/// The ledger must hold everything that the cache does.
pub fn delete_cache(cache: &Cache, session_id: &str) {
    for extension in [JOURNAL, LOG, HASHES, LOCK].iter().chain(&ARCHIVES) {
        if let Some(path) = cache.path(&format!("{}.{extension}", cache::file_stem(session_id))) {
            let _ = std::fs::remove_file(path);
        }
    }
}
