//! One file of a session: its checkpoint, and the summary of the bytes before it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::actor::DialogClosing;
use super::aggregate::TranscriptSummary;
use super::aggregate::log::LoggedResponse;
use super::checkpoint::{Checkpoint, Presence};
use crate::base::files::FileMetadata;
use crate::base::span::{HOUR, Millis, SECOND};
use crate::claude::Meta;
use crate::claude::discover::{Role, TranscriptLocation};

const DORMANT_AFTER_TURN: Millis = 30 * SECOND;
const DORMANT_INSIDE_TURN: Millis = 2 * HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ScanStatus {
    #[default]
    Pending,
    Done,
    /// The file ends in a whole record without a newline, which every run reads again.
    Unterminated,
    Failed,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Transcript {
    pub checkpoint: Checkpoint,
    /// It identifies this pass over the file in the response log. Reading from the start again takes a new one.
    pub serial: u32,
    pub status: ScanStatus,
    /// Whether it has been read to its end at least once.
    pub was_complete: bool,
    pub oversized_line_count: u32,
    pub summary: TranscriptSummary,
    pub logged: Vec<LoggedResponse>,
    /// The ledger knows that the responses before this time are copies.
    pub own_since: Option<Millis>,
    pub closings: Vec<DialogClosing>,
    pub meta: Meta,
    /// `summary` with a last line that has no newline yet.
    #[serde(skip)]
    pub provisional: Option<Box<TranscriptSummary>>,
    /// Whether it differs from what the cache holds.
    #[serde(skip)]
    pub is_dirty: bool,
    /// Whether the cache holds it in the archive instead of the journal.
    #[serde(skip)]
    pub is_archived: bool,
}

impl Transcript {
    pub fn new(location: TranscriptLocation, serial: u32, metadata: FileMetadata) -> Self {
        let summary = TranscriptSummary::new(location.role, 0);
        let checkpoint = Checkpoint { location, metadata, ..Checkpoint::default() };
        Self { checkpoint, summary, serial, is_dirty: true, ..Self::default() }
    }

    /// The summary of every whole record, including one without a newline.
    pub fn get_summary(&self) -> &TranscriptSummary {
        self.provisional.as_deref().unwrap_or(&self.summary)
    }

    pub fn get_role(&self) -> Role {
        self.checkpoint.location.role
    }

    /// It is empty unless this is an agent's transcript.
    pub fn get_agent_id(&self) -> &str {
        self.checkpoint.location.agent()
    }

    pub fn is_on_disk(&self) -> bool {
        self.checkpoint.is_on_disk()
    }

    pub fn is_counted(&self) -> bool {
        self.checkpoint.presence != Presence::Replaced
    }

    pub fn is_complete(&self) -> bool {
        match self.status {
            ScanStatus::Done => true,
            ScanStatus::Unterminated => self.provisional.is_some(),
            ScanStatus::Pending | ScanStatus::Failed => false,
        }
    }

    pub fn needs_scan(&self) -> bool {
        self.is_on_disk() && !self.is_complete()
    }

    /// Whether it is unlikely to grow soon.
    pub fn is_dormant(&self, now: Millis) -> bool {
        let is_between_turns = self.get_role() == Role::Calls || self.summary.own.turns.has_ended();
        let timeout = if is_between_turns { DORMANT_AFTER_TURN } else { DORMANT_INSIDE_TURN };
        self.get_role() != Role::Main && self.summary.latest.is_some_and(|latest| now - latest > timeout)
    }

    pub fn set_presence(&mut self, presence: Presence) {
        self.is_dirty |= self.checkpoint.presence != presence;
        self.checkpoint.presence = presence;
    }

    /// Makes the next scan read up to `metadata`.
    pub fn set_metadata(&mut self, metadata: FileMetadata) {
        if self.checkpoint.metadata != metadata {
            self.checkpoint.metadata = metadata;
            self.status = ScanStatus::Pending;
            self.is_dirty = true;
        }
    }

    /// Reads the meta file beside `path` if `metadata` is new, and returns the previous content in that case.
    /// The content of a deleted meta file stays valid, and so does the branch of a removed worktree.
    pub fn reload_meta(&mut self, path: &Path, metadata: Option<FileMetadata>) -> Option<Meta> {
        metadata.filter(|_| metadata != self.checkpoint.meta_metadata)?;
        let mut meta = Meta::read(&path.with_extension("meta.json"));
        meta.branch = meta.branch.or_else(|| self.meta.branch.clone());
        self.checkpoint.meta_metadata = metadata;
        self.is_dirty = true;
        Some(std::mem::replace(&mut self.meta, meta))
    }

    /// Makes the next scan read the file from its start.
    pub fn restart(&mut self, serial: u32, known_copy_count: u64) {
        let Self { checkpoint, own_since, closings, meta, .. } = std::mem::take(self);
        *self = Self { own_since, closings, meta, ..Self::new(checkpoint.location, serial, checkpoint.metadata) };
        self.checkpoint.meta_metadata = checkpoint.meta_metadata;
        self.summary.known_copy_count = known_copy_count;
    }
}
