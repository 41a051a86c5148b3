//! The response log of one transcript: an event for each response, and another for each change to it.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::response::Response;
use crate::base::tokens::Counts;
use crate::session::dedup::{ResponseIndex, ResponseKey};

/// Invariant: the first event of each `index` follows that of `index - 1`, and has no `previous`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResponseEvent {
    /// The response's position in its transcript, from 0.
    pub index: u64,
    pub response: Response,
    /// The counts of the event that this one replaces.
    pub previous: Option<Counts>,
}

impl ResponseEvent {
    pub fn decode_all(mut bytes: &[u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let (event, rest) = postcard::take_from_bytes(bytes).ok()?;
            bytes = rest;
            Some(event)
        })
    }
}

/// One event for each response, sorted by index: its last state, with the `previous` of its first event.
pub fn compact(events: impl Iterator<Item = ResponseEvent>) -> Vec<ResponseEvent> {
    let mut events: Vec<_> = events.collect();
    if !events.is_sorted_by_key(|event| event.index) {
        events.sort_by_key(|event| event.index);
    }
    events.dedup_by(|later, first| {
        let is_same = later.index == first.index;
        if is_same {
            first.response = std::mem::take(&mut later.response);
        }
        is_same
    });
    events
}

/// The events of earlier scans.
pub trait StoredEvents: Sync {
    /// It can be true for an absent `hash`, but never false for a present one.
    fn may_contain(&self, hash: u32) -> bool;
    fn load_events(&self, serial: u32) -> Vec<ResponseEvent>;
}

/// What the log holds of a response that is still open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoggedResponse {
    index: u64,
    counts: Counts,
    digest: u32,
}

/// The output of one scan of one transcript.
#[derive(Default)]
pub struct NewEvents {
    pub encoded: Vec<u8>,
    /// The wide hashes that the events introduce.
    pub added_hashes: Vec<u64>,
    /// The lookup hashes of the responses that the events change.
    pub changed_hashes: Vec<u32>,
}

/// The log as one scan sees it.
pub struct Log<'a> {
    pub new_events: NewEvents,
    pub open: Vec<LoggedResponse>,
    /// While this is set no response is closed, because the current records will be read again.
    pub is_provisional: bool,
    /// The earlier scans and the transcript's serial; `None` at the start of the file.
    stored: Option<(&'a dyn StoredEvents, u32)>,
    closed_hashes: HashSet<u32>,
    /// It is built when a hash first matches, which in most transcripts is never.
    closed: Option<(ResponseIndex<u64>, Vec<Response>)>,
}

impl<'a> Log<'a> {
    pub fn new(open: Vec<LoggedResponse>, stored: Option<(&'a dyn StoredEvents, u32)>) -> Self {
        let (new_events, closed_hashes) = Default::default();
        Self { new_events, open, is_provisional: false, stored, closed_hashes, closed: None }
    }

    /// Frees the memory used to detect repetitions. No record may follow.
    pub fn release_index(&mut self) {
        self.closed_hashes = HashSet::default();
        self.closed = None;
    }

    pub(super) fn record_open(&mut self, index: u64, response: &Response) {
        let logged = self.record(index, response);
        self.open.push(logged);
    }

    pub(super) fn record_closed(&mut self, index: u64, response: &Response) {
        self.record(index, response);
        self.closed_hashes.extend(response.key.get_lookup_hashes());
        if let Some((by_hash, responses)) = &mut self.closed {
            by_hash.insert(index, response.key);
            responses.push(response.clone());
        }
    }

    /// The responses among the first `closed_count` that have the lookup hash `hash`, each with its index.
    pub(super) fn find_closed(&mut self, hash: u32, closed_count: u64) -> Vec<(u64, ResponseKey)> {
        let is_stored = || closed_count > 0 && self.stored.is_some_and(|(stored, _)| stored.may_contain(hash));
        if !self.closed_hashes.contains(&hash) && !is_stored() {
            return Vec::new();
        }
        let (by_hash, responses) = self.closed.get_or_insert_with(|| {
            let stored = self.stored.map_or_default(|(stored, serial)| stored.load_events(serial));
            let events = compact(stored.into_iter().chain(ResponseEvent::decode_all(&self.new_events.encoded)));
            let (mut by_hash, mut responses) = (ResponseIndex::new(), Vec::new());
            for event in events.into_iter().take(closed_count as usize) {
                by_hash.insert(responses.len() as u64, event.response.key);
                responses.push(event.response);
            }
            (by_hash, responses)
        });
        by_hash.find_by_hash(hash).map(|&(index, _)| (index, responses[index as usize].key)).collect()
    }

    /// Applies `record` to a response that [`Self::find_closed`] returned. Returns it before and after, if it changed.
    pub(super) fn update_closed(&mut self, index: u64, record: &Response) -> Option<[Response; 2]> {
        let response = self.closed.as_mut().filter(|_| !self.is_provisional)?.1.get_mut(index as usize)?;
        let before = response.clone();
        response.update(record);
        let after = Some(response.clone()).filter(|after| *after != before)?;
        self.append(ResponseEvent { index, response: after.clone(), previous: Some(before.key.counts) });
        Some([before, after])
    }

    /// Appends an event unless the log already has this state of the response.
    fn record(&mut self, index: u64, response: &Response) -> LoggedResponse {
        let logged = LoggedResponse { index, counts: response.key.counts, digest: digest(response) };
        let previous = self.open.iter().position(|open| open.index == index).map(|found| self.open.remove(found));
        if previous != Some(logged) {
            self.append(ResponseEvent { index, response: response.clone(), previous: previous.map(|old| old.counts) });
        }
        logged
    }

    fn append(&mut self, event: ResponseEvent) {
        let NewEvents { encoded, added_hashes, changed_hashes } = &mut self.new_events;
        let key = event.response.key;
        match event.previous {
            None => added_hashes.extend(key.get_wide_hashes()),
            Some(counts) => {
                let old_hashes: Vec<_> = ResponseKey { counts, ..key }.get_wide_hashes().collect();
                added_hashes.extend(key.get_wide_hashes().filter(|hash| !old_hashes.contains(hash)));
                changed_hashes.extend(old_hashes.into_iter().map(|hash| hash as u32));
            }
        }
        // Encoding numbers and text into a vector cannot fail.
        let _ = postcard::to_extend(&event, encoded);
    }
}

fn digest(response: &Response) -> u32 {
    use std::hash::BuildHasher;
    foldhash::quality::FixedState::default().hash_one(response) as u32
}
