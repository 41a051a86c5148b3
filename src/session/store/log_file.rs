//! The response events of all of a session's transcripts, in one append-only file.
//!
//! It is a series of frames, each with the events of one scan of one transcript. The first `Header::log.len` bytes are
//! valid; anything after them was left by a killed run.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::hash_file::HashFile;
use crate::base::cache::FORMAT;
use crate::base::files::{self, FileMetadata};
use crate::base::span::Millis;
use crate::session::aggregate::log::{NewEvents, ResponseEvent, StoredEvents};
use crate::session::state::Header;

/// With more new hashes than this, sorting all is cheaper than searching for each.
const MAX_SEARCHED_HASHES: usize = 64;

/// The file from some frame to its end.
#[derive(Default)]
pub struct LogRange {
    bytes: Vec<u8>,
    /// The positions in `bytes` of each serial's events.
    frames: HashMap<u32, Vec<Range<usize>>>,
}

impl LogRange {
    pub fn iter_serials(&self) -> impl Iterator<Item = u32> {
        self.frames.keys().copied()
    }

    fn iter_frames(&self, serial: u32, from: usize) -> impl Iterator<Item = &[u8]> {
        let frames = self.frames.get(&serial).into_iter().flatten().filter(move |frame| frame.start >= from);
        frames.map(|frame| &self.bytes[frame.clone()])
    }
}

#[derive(Default)]
pub struct ResponseLog {
    path: Option<PathBuf>,
    id: u32,
    len: u64,
    /// `None` inside means that the file is damaged.
    whole: OnceLock<Option<LogRange>>,
    hashes: HashFile,
    /// What is not in the files yet. The events are by serial.
    new_events: HashMap<u32, Vec<u8>>,
    added_hashes: Vec<u64>,
    changed_hashes: Vec<u32>,
}

impl ResponseLog {
    pub fn new(path: Option<PathBuf>, hashes_path: Option<PathBuf>, header: &Header) -> Self {
        Self {
            path,
            id: header.log_id,
            len: header.log.len,
            hashes: HashFile::new(hashes_path, header),
            ..Self::default()
        }
    }

    /// Drops everything in memory, and takes the files to be as `header` describes them.
    pub fn reset(&mut self, header: &Header) {
        *self = Self::new(self.path.take(), self.hashes.path.take(), header);
    }

    /// Reads the whole file, so that [`Self::is_damaged`] is certain.
    pub fn verify(&self) {
        self.load_whole();
    }

    /// Whether a read has found the files invalid, or an append would.
    pub fn is_damaged(&self) -> bool {
        let is_short = || self.path.as_deref().and_then(FileMetadata::of).map_or(0, |file| file.len) < self.len;
        matches!(self.whole.get(), Some(None))
            || self.hashes.is_damaged()
            || (self.len > 0 && self.has_new_events() && is_short())
    }

    pub fn has_new_events(&self) -> bool {
        !self.new_events.is_empty()
    }

    pub fn has_new_event_until(&self, until: Millis) -> bool {
        self.new_events
            .values()
            .flat_map(|bytes| ResponseEvent::decode_all(bytes))
            .any(|event| event.response.key.at <= until)
    }

    /// Whether a new or changed response may be the same as another one.
    pub fn has_new_shared_hash(&self) -> bool {
        if self.len == 0 {
            let mut all = self.added_hashes.clone();
            all.sort_unstable();
            return all.array_windows().any(|[one, next]| one == next);
        }
        let mut new_hashes = self.iter_added_hashes().chain(self.changed_hashes.iter().copied());
        if self.added_hashes.len() + self.changed_hashes.len() > MAX_SEARCHED_HASHES {
            let shared = self.list_shared_hashes();
            return new_hashes.any(|hash| shared.contains(&hash));
        }
        let count =
            |hash: u32| self.hashes.count_matches(hash) + self.iter_added_hashes().filter(|&new| new == hash).count();
        new_hashes.any(|hash| count(hash) > 1)
    }

    /// The lookup hashes that have been logged more than once.
    pub fn list_shared_hashes(&self) -> HashSet<u32> {
        let mut all: Vec<_> = self.hashes.iter().chain(self.iter_added_hashes()).collect();
        all.sort_unstable();
        all.array_windows().filter(|[one, next]| one == next).map(|[one, _]| *one).collect()
    }

    /// All events under `serial`. The first call reads the whole file.
    pub fn iter_events(&self, serial: u32) -> impl Iterator<Item = ResponseEvent> {
        let saved = self.load_whole().into_iter().flat_map(move |whole| whole.iter_frames(serial, 0));
        saved.chain([self.get_new_events(serial)]).flat_map(ResponseEvent::decode_all)
    }

    /// The events under `serial` in `range`, followed by the unsaved ones.
    pub fn iter_events_in<'a>(&'a self, range: &'a LogRange, serial: u32) -> impl Iterator<Item = ResponseEvent> {
        range.iter_frames(serial, 0).chain([self.get_new_events(serial)]).flat_map(ResponseEvent::decode_all)
    }

    /// The encoded events under `serial` from the byte `offset` on.
    pub fn copy_events(&self, serial: u32, offset: u64) -> Vec<u8> {
        let saved = self.load_whole().into_iter().flat_map(|whole| whole.iter_frames(serial, offset as usize));
        saved.chain([self.get_new_events(serial)]).collect::<Vec<_>>().concat()
    }

    pub fn add_events(&mut self, serial: u32, events: NewEvents) {
        self.added_hashes.extend(events.added_hashes);
        self.changed_hashes.extend(events.changed_hashes);
        match self.new_events.get_mut(&serial) {
            Some(earlier) => earlier.extend(events.encoded),
            None if events.encoded.is_empty() => {}
            None => drop(self.new_events.insert(serial, events.encoded)),
        }
    }

    /// Appends the new events. They are valid once `header` is saved.
    pub fn append(&self, header: &mut Header) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let (mut file, mut frame, mut len) = (files::open_for_append(path, self.len)?, Vec::new(), self.len);
        for (serial, events) in &self.new_events {
            frame.clear();
            FORMAT.encode(&(self.id, serial, serde_bytes::Bytes::new(events)), &mut frame)?;
            file.write_all(&frame)?;
            len += frame.len() as u64;
        }
        header.log.len = len;
        self.hashes.append(&Vec::from_iter(self.iter_added_hashes()), header)
    }

    /// `offset` must be the start of a frame. The result is `None` if the file is damaged.
    pub fn read_from(&self, offset: u64) -> Option<LogRange> {
        let mut range = LogRange::default();
        if offset < self.len {
            let (mut file, _) = files::open(File::options().read(true), self.path.as_ref()?).ok()?;
            files::read_range(&mut file, offset..self.len, &mut range.bytes).ok()?;
        }
        let mut rest = &range.bytes[..];
        while !rest.is_empty() {
            let ((id, serial, events), after) = FORMAT.decode::<(u32, u32, &[u8])>(rest)?;
            if id != self.id {
                return None;
            }
            // The events are the last field of their frame.
            let end = range.bytes.len() - after.len();
            range.frames.entry(serial).or_default().push(end - events.len()..end);
            rest = after;
        }
        Some(range)
    }

    fn iter_added_hashes(&self) -> impl Iterator<Item = u32> {
        self.added_hashes.iter().map(|&hash| hash as u32)
    }

    fn load_whole(&self) -> Option<&LogRange> {
        self.whole.get_or_init(|| self.read_from(0)).as_ref()
    }

    fn get_new_events(&self, serial: u32) -> &[u8] {
        self.new_events.get(&serial).map_or(&[], Vec::as_slice)
    }
}

impl StoredEvents for ResponseLog {
    fn may_contain(&self, hash: u32) -> bool {
        self.hashes.contains(hash) || self.iter_added_hashes().any(|added| added == hash)
    }

    fn load_events(&self, serial: u32) -> Vec<ResponseEvent> {
        self.iter_events(serial).collect()
    }
}
