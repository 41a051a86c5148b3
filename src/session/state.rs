//! Everything that is known of one session between runs. `store` persists it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::actor::{Actor, FileIdentity, Fragment};
use super::aggregate::Hosts;
use super::client_totals::{ClientTotals, LiveTotals, MigratedUsage};
use super::throttle::SyncThrottle;
use super::transcript::{ScanStatus, Transcript};
use crate::base::cache;
use crate::base::clock::Clock;
use crate::base::files::FileMetadata;
use crate::base::span::Millis;
use crate::base::tokens::UsageByRateKey;
use crate::claude::discover::{Role, TranscriptLocation};
use crate::claude::transcript::PARSER_VERSION;

/// Invariant: every response of the session is in exactly one of `transcripts`, `archived_totals` and `restored`.
#[derive(Debug, Default)]
pub struct State {
    pub header: Header,
    pub details: Details,
    pub live_totals: LiveTotals,
    /// The active transcripts. An index stays valid until the next commit.
    pub transcripts: Vec<Transcript>,
    /// The sum of the transcripts that are not loaded. It is `None` if all are.
    pub archived_totals: Option<ArchivedTotals>,
    /// What the ledger has of files that this cache never saw.
    pub restored: Vec<Fragment>,
    /// The time of this run. It is not saved.
    pub now: Millis,
}

/// A position in a session's response log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// It changes whenever later events stop being mere additions to the earlier ones.
    pub generation: i64,
    pub len: u64,
}

impl Cursor {
    pub fn is_continuation_of(self, earlier: Self) -> bool {
        self.generation == earlier.generation && self.len >= earlier.len
    }
}

/// The small part of the state that every commit writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub parser_version: u32,
    pub log: Cursor,
    /// Each frame of the log carries this, so that a log is never read with the state of another.
    pub log_id: u32,
    /// The number of valid entries in the file of lookup hashes, and their checksum.
    pub hash_count: u64,
    pub hash_checksum: u64,
    pub last_serial: u32,
    /// Whether something has happened since the last search for copies that can change its result.
    pub needs_copy_search: bool,
    pub hosts: Hosts,
    /// When main's file was created.
    pub created_at: Option<Millis>,
    pub is_history_loaded: bool,
    pub is_working_tree_observed: bool,
    /// When a hook last listed every file, and how many project directories that took.
    pub listed_at: Clock,
    pub searched_directory_count: usize,
    pub last_input: Option<LastInput>,
    /// When a render last ran while an agent had a call pending, and the last change of the client's state it used.
    pub last_render_at: Millis,
    pub last_client_change_at: Millis,
    pub throttle: SyncThrottle,
}

/// Values of the last hook input, for the commands that see the session from outside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastInput {
    pub dollars: Option<f64>,
    /// Approximately when the client began to count them.
    pub since: Option<Millis>,
    /// The size of the context window.
    pub window: Option<u64>,
}

/// The part of the state that seldom changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// The session's id, which the names of its cache files do not always spell.
    pub id: String,
    /// Main's path as the hook's input spelt it.
    pub given_main: Option<OsString>,
    pub directories: Vec<KnownDirectory>,
    /// Files that are only a prefix of another, and so are not read.
    pub ignored_copies: Vec<(TranscriptLocation, FileMetadata)>,
    pub migrated_usage: MigratedUsage,
    /// The memoized start of the usage timeline.
    pub usage_segments: Vec<(Millis, UsageByRateKey)>,
    /// Each agent's auxiliary requests, as far as the client has stated them.
    pub auxiliary_usage: BTreeMap<String, UsageByRateKey>,
    /// For each teammate that main started: its transcript, or the time of the last search for it.
    pub teammates: Vec<Result<OsString, Millis>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownDirectory {
    pub path: OsString,
    /// Whether a change to it requires a full listing.
    pub is_watched: bool,
    pub metadata: Option<FileMetadata>,
}

/// All that a refresh needs of the archived agents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ArchivedTotals {
    pub count: usize,
    /// The result of [`Actor::add_totals`] over them.
    pub sum: Actor,
    /// The time of their latest response, and of their latest record.
    pub newest: Millis,
    pub latest: Millis,
    /// Sorted hashes of their ids and of the calls that launched them.
    pub ids: Vec<u32>,
    /// The sum of their files' signatures.
    pub file_signature: u64,
    /// How many events in the active transcripts concerned them when they were archived.
    pub related_event_count: usize,
    /// How many idle agents stayed active at that time.
    pub retained_count: usize,
}

impl ArchivedTotals {
    /// It can be true for other ids too, but rarely.
    pub fn may_contain(&self, id_hash: u64) -> bool {
        self.ids.binary_search(&(id_hash as u32)).is_ok()
    }
}

impl Details {
    pub fn get_directory(&self, location: &TranscriptLocation) -> &Path {
        self.directories[location.folder].path.as_ref()
    }

    pub fn get_path(&self, location: &TranscriptLocation) -> PathBuf {
        location.path_in(self.get_directory(location))
    }
}

impl State {
    pub fn new(id: &str) -> Self {
        let mut state = Self::default();
        state.details.id = id.to_owned();
        state.header.parser_version = PARSER_VERSION;
        state.reset_log();
        state
    }

    pub fn reset_log(&mut self) {
        self.begin_generation();
        self.header.log.len = 0;
        self.header.log_id = self.header.log.generation as u32;
        self.header.hash_count = 0;
        self.header.hash_checksum = 0;
    }

    /// Invalidates every cursor, and everything else that was computed from the log.
    pub fn begin_generation(&mut self) {
        let log = &mut self.header.log;
        log.generation = cache::hash(&(log.generation, SystemTime::now(), std::process::id())) as i64;
        self.details.usage_segments.clear();
    }

    pub fn allocate_serial(&mut self) -> u32 {
        self.header.last_serial += 1;
        self.header.last_serial
    }

    pub fn has_files(&self) -> bool {
        !self.transcripts.is_empty() || !self.restored.is_empty()
    }

    pub fn iter_on_disk(&self) -> impl Iterator<Item = &Transcript> {
        self.transcripts.iter().filter(|transcript| transcript.is_on_disk())
    }

    pub fn iter_counted(&self) -> impl Iterator<Item = &Transcript> {
        self.transcripts.iter().filter(|transcript| transcript.is_counted())
    }

    pub fn iter_role(&self, role: Role) -> impl Iterator<Item = &Transcript> {
        self.iter_counted().filter(move |transcript| transcript.get_role() == role)
    }

    /// It is empty until every file is read, because a file on disk may supersede a restored fragment.
    pub fn iter_restored(&self) -> impl Iterator<Item = &Fragment> {
        let is_valid = self.restored.is_empty() || !self.is_counting();
        self.restored.iter().filter(move |_| is_valid)
    }

    pub fn get_archived_count(&self) -> usize {
        self.archived_totals.as_ref().map_or(0, |archived| archived.count)
    }

    pub fn get_path(&self, transcript: &Transcript) -> PathBuf {
        self.details.get_path(&transcript.checkpoint.location)
    }

    pub fn get_identity(&self, transcript: &Transcript) -> FileIdentity<'_> {
        FileIdentity {
            role: transcript.get_role(),
            opened: transcript.get_summary().opened,
            last_record_at: transcript.get_summary().latest,
            directory: self.details.get_directory(&transcript.checkpoint.location).to_string_lossy(),
            bytes: transcript.checkpoint.metadata.len,
        }
    }

    /// Whether a readable file has more to read.
    pub fn is_counting(&self) -> bool {
        self.iter_on_disk().any(|transcript| !transcript.is_complete() && transcript.status != ScanStatus::Failed)
    }

    /// The time of the latest response.
    pub fn get_newest(&self) -> Millis {
        let active = self.iter_counted().map(|transcript| transcript.get_summary().responses.newest);
        active.chain(self.archived_totals.as_ref().map(|archived| archived.newest)).max().unwrap_or(0)
    }

    /// Main's transcripts, in the order in which they were begun.
    pub fn list_main_transcripts(&self) -> Vec<&Transcript> {
        let mut transcripts: Vec<_> = self.iter_role(Role::Main).collect();
        transcripts.sort_by_key(|transcript| transcript.get_summary().opened.unwrap_or(Millis::MAX));
        transcripts
    }

    pub fn get_client_totals(&self) -> ClientTotals {
        let mut exits: Vec<_> = self.iter_restored().flat_map(|fragment| fragment.exits.clone()).collect();
        exits.extend(self.list_main_transcripts().iter().flat_map(|main| main.get_summary().list_exits()));
        exits.sort_by_key(|exit| exit.at);
        ClientTotals { exits, live: self.live_totals.clone(), migrated: self.details.migrated_usage.clone() }
    }
}
