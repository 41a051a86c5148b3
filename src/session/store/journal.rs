//! Saves a session's state as a series of changes, so that a refresh writes only what is new.
//!
//! Invariant: the first frame holds the whole state. A frame that a kill cut short is ignored, with all that follows.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::archive::Manifest;
use crate::base::cache::FORMAT;
use crate::base::files;
use crate::claude::transcript::PARSER_VERSION;
use crate::session::actor::Fragment;
use crate::session::aggregate::timeline::{Timeline, TimelineEvent};
use crate::session::client_totals::LiveTotals;
use crate::session::state::{Details, Header, State};
use crate::session::transcript::Transcript;

/// Every render reads all frames. When they exceed 1.5 times the first by this much, the file is compacted.
const COMPACTION_SLACK_BYTES: usize = 12 << 10;

/// What is `None` or not listed stays as it was. The parameters are references when writing.
#[derive(Serialize, Deserialize)]
struct Change<H, D, L, R, M, T> {
    header: H,
    details: Option<D>,
    live_totals: Option<L>,
    restored: Option<R>,
    manifest: Option<M>,
    transcripts: Vec<T>,
}

#[derive(Serialize, Deserialize)]
struct TranscriptChange<B, E> {
    /// Its index among the transcripts that are not archived.
    index: usize,
    /// It stays encoded until it is known that no later change replaces it.
    encoded: B,
    /// How many of its timeline events precede `added_events`.
    retained_event_count: usize,
    added_events: E,
}

type DecodedTranscript<'a> = TranscriptChange<&'a [u8], Vec<TimelineEvent>>;
type DecodedChange<'a> = Change<Header, Details, LiveTotals, Vec<Fragment>, Manifest, DecodedTranscript<'a>>;

/// What the file holds, for comparison with the state.
#[derive(Default)]
pub struct Journal {
    first_frame_bytes: usize,
    valid_bytes: usize,
    header: Header,
    details: Details,
    live_totals: LiveTotals,
    restored_count: usize,
    manifest: Manifest,
}

impl Journal {
    pub fn decode(bytes: &[u8]) -> Option<(Self, State)> {
        let (mut journal, mut state, mut transcripts) = (Self::default(), State::default(), Vec::new());
        while let Some((change, rest)) = FORMAT.decode::<DecodedChange>(&bytes[journal.valid_bytes..]) {
            journal.apply(change, &mut state, &mut transcripts);
            journal.valid_bytes = bytes.len() - rest.len();
            if journal.first_frame_bytes == 0 {
                journal.first_frame_bytes = journal.valid_bytes;
            }
        }
        if state.header.parser_version != PARSER_VERSION {
            return None;
        }
        state.transcripts.reserve(transcripts.len());
        for TranscriptChange { encoded, added_events, .. } in transcripts {
            let mut transcript: Transcript = postcard::from_bytes_exact(encoded).ok()?;
            transcript.summary.timeline = Timeline::from_cache(added_events);
            state.transcripts.push(transcript);
        }
        journal.copy_state(&state);
        Some((journal, state))
    }

    pub fn is_empty(&self) -> bool {
        self.valid_bytes == 0
    }

    pub fn get_last_serial(&self) -> u32 {
        self.header.last_serial
    }

    pub fn get_manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn differs_from(&self, state: &State) -> bool {
        state.header != self.header
            || state.details != self.details
            || state.live_totals != self.live_totals
            || state.restored.len() != self.restored_count
            || state.transcripts.iter().any(|transcript| transcript.is_dirty)
    }

    /// `is_reindexed` says that the set of archived transcripts has changed, which shifts the others' indexes.
    pub fn save(&mut self, path: &Path, state: &mut State, manifest: &Manifest, is_reindexed: bool) -> io::Result<()> {
        let is_oversized = self.valid_bytes > self.first_frame_bytes * 3 / 2 + COMPACTION_SLACK_BYTES;
        let is_whole = self.is_empty() || is_reindexed || is_oversized;
        let bytes = self.encode(state, manifest, is_whole)?;
        if is_whole && !self.is_empty() {
            files::replace_private(path, &bytes)?;
        } else {
            files::append_private(path, self.valid_bytes as u64, &bytes)?;
        }
        if is_whole {
            self.first_frame_bytes = bytes.len();
            self.valid_bytes = 0;
        }
        self.valid_bytes += bytes.len();
        for transcript in &mut state.transcripts {
            transcript.is_dirty = false;
            transcript.summary.timeline.saved_count = transcript.summary.timeline.events.len();
        }
        self.manifest.clone_from(manifest);
        self.copy_state(state);
        Ok(())
    }

    fn copy_state(&mut self, state: &State) {
        self.header.clone_from(&state.header);
        self.details.clone_from(&state.details);
        self.live_totals.clone_from(&state.live_totals);
        self.restored_count = state.restored.len();
    }

    fn encode(&self, state: &State, manifest: &Manifest, is_whole: bool) -> io::Result<Vec<u8>> {
        let mut transcripts = Vec::new();
        for (index, transcript) in state.transcripts.iter().filter(|transcript| !transcript.is_archived).enumerate() {
            if is_whole || transcript.is_dirty {
                let timeline = &transcript.summary.timeline;
                let retained_event_count = if is_whole { 0 } else { timeline.saved_count };
                let encoded = postcard::to_vec(transcript).map_err(io::Error::other)?;
                let added_events = &timeline.events[retained_event_count..];
                transcripts.push(TranscriptChange { index, encoded, retained_event_count, added_events });
            }
        }
        let has_restored_changed = state.restored.len() != self.restored_count || !self.header.is_history_loaded;
        let change = Change {
            header: &state.header,
            details: (is_whole || state.details != self.details).then_some(&state.details),
            live_totals: (is_whole || state.live_totals != self.live_totals).then_some(&state.live_totals),
            restored: (is_whole || has_restored_changed).then_some(&state.restored),
            manifest: (is_whole || *manifest != self.manifest).then_some(manifest),
            transcripts,
        };
        let mut bytes = Vec::new();
        FORMAT.encode(&change, &mut bytes)?;
        Ok(bytes)
    }

    /// Afterwards each entry of `transcripts` has all its events in `added_events`.
    fn apply<'a>(
        &mut self,
        change: DecodedChange<'a>,
        state: &mut State,
        transcripts: &mut Vec<DecodedTranscript<'a>>,
    ) {
        fn replace<T>(target: &mut T, value: Option<T>) {
            value.into_iter().for_each(|value| *target = value);
        }
        state.header = change.header;
        replace(&mut state.details, change.details);
        replace(&mut state.live_totals, change.live_totals);
        replace(&mut state.restored, change.restored);
        replace(&mut self.manifest, change.manifest);
        for changed in change.transcripts {
            match transcripts.get_mut(changed.index) {
                Some(earlier) => {
                    earlier.encoded = changed.encoded;
                    earlier.added_events.truncate(changed.retained_event_count);
                    earlier.added_events.extend(changed.added_events);
                }
                None => transcripts.push(changed),
            }
        }
    }
}
