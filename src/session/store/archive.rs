//! The agents that finished long ago. A refresh uses their totals, and neither decodes nor saves them.
//!
//! Invariant: no clock, client state or other transcript changes an archived agent's contribution, except through the
//! events that [`is_outdated`] detects, a change to its files, or a response that shares a lookup hash with it. In each
//! of those cases the archive is loaded, and the next commit selects its members again.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::cache;
use crate::base::files::FileMetadata;
use crate::base::span::{self, Millis};
use crate::base::tokens::Name;
use crate::claude::discover::{Role, TranscriptLocation};
use crate::claude::transcript::id_hash;
use crate::claude::transcript::record::Verdict;
use crate::session::actor::Actor;
use crate::session::actor_builder::ActorBuilder;
use crate::session::aggregate::responses::RECENT;
use crate::session::aggregate::timeline::{Timeline, TimelineEvent};
use crate::session::aggregate::turns::Phase;
use crate::session::state::{ArchivedTotals, State};
use crate::session::transcript::{ScanStatus, Transcript};

/// This many of the newest agents are never archived, because a status line shows them.
pub const ALWAYS_LISTED: usize = 20;
/// Archiving fewer agents than this would not repay rewriting the archive.
const MIN_BATCH_SIZE: usize = 8;

/// What the journal records about the archive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    totals: ArchivedTotals,
    /// Which of the two files holds it.
    slot: usize,
    checksum: u64,
}

#[derive(Default)]
pub struct Archive {
    pub manifest: Manifest,
    /// The encoded transcripts. It is empty once they are loaded.
    bytes: Vec<u8>,
    decoded: OnceLock<Vec<Transcript>>,
}

impl Archive {
    /// It is `None` if the file that `read_slot` returns is not the one that `manifest` describes.
    pub fn open(manifest: Manifest, read_slot: impl FnOnce(usize) -> Option<Vec<u8>>) -> Option<Self> {
        let mut bytes = Vec::new();
        if manifest.totals.count > 0 {
            bytes = read_slot(manifest.slot % 2).filter(|bytes| xxh3_64(bytes) == manifest.checksum)?;
        }
        Some(Self { manifest, bytes, decoded: OnceLock::new() })
    }

    pub fn get_totals(&self) -> Option<&ArchivedTotals> {
        (!self.bytes.is_empty()).then_some(&self.manifest.totals)
    }

    pub fn decode_transcripts(&self) -> &[Transcript] {
        self.decoded.get_or_init(|| decode(&self.bytes))
    }

    pub fn take_transcripts(&mut self) -> Vec<Transcript> {
        let bytes = std::mem::take(&mut self.bytes);
        self.decoded.take().unwrap_or_else(|| decode(&bytes))
    }

    /// Updates `is_archived` and the manifest if all transcripts are loaded. Returns the slot and the bytes to write
    /// if the members have changed.
    pub fn select_members(&mut self, state: &mut State) -> Option<(usize, Vec<u8>)> {
        if state.archived_totals.is_some() {
            return None;
        }
        let mut members = list_candidates(state);
        let is_unchanged = |(index, _): &(usize, Actor)| {
            let transcript = &state.transcripts[*index];
            transcript.is_archived && !transcript.is_dirty
        };
        let previous_count = self.manifest.totals.count;
        let unchanged_count = members.iter().filter(|member| is_unchanged(member)).count();
        let mut rewritten = None;
        if unchanged_count == previous_count && members.len() < previous_count + MIN_BATCH_SIZE {
            members.retain(is_unchanged);
        } else {
            state.transcripts.iter_mut().for_each(|transcript| transcript.is_archived = false);
            members.iter().for_each(|(index, _)| state.transcripts[*index].is_archived = true);
            let bytes = encode(&state.transcripts);
            self.manifest.slot = (self.manifest.slot + 1) % 2;
            self.manifest.checksum = xxh3_64(&bytes);
            rewritten = Some((self.manifest.slot, bytes));
        }
        self.manifest.totals = compute_totals(state, members);
        rewritten
    }
}

/// Whether the last scan or the clock may have changed an archived agent. Transcripts with a serial above
/// `last_saved_serial` are new; one that began before an archived agent ended changes the order of first use.
pub fn is_outdated(state: &State, last_saved_serial: u32) -> bool {
    let Some(archived) = &state.archived_totals else { return false };
    let is_late_arrival = |transcript: &Transcript| {
        transcript.serial > last_saved_serial && transcript.get_summary().opened.is_some_and(|at| at <= archived.latest)
    };
    let has_changed = |transcript: &Transcript| transcript.is_dirty || transcript.provisional.is_some();
    state.now - RECENT <= archived.latest
        || state.transcripts.iter().any(is_late_arrival)
        || (state.transcripts.iter().any(has_changed)
            && count_related_events(state, archived) != archived.related_event_count)
}

/// Whether enough agents have become idle to repay loading the archive and extending it.
pub fn has_full_batch(state: &State) -> bool {
    state.archived_totals.as_ref().is_some_and(|archived| {
        count_idle_active_agents(state) >= archived.retained_count + MIN_BATCH_SIZE.max(archived.count / 32)
    })
}

pub fn compute_file_signature(location: &TranscriptLocation, file: FileMetadata, meta: Option<FileMetadata>) -> u64 {
    cache::hash(&(location, file, meta))
}

/// The agents that may be archived, each with the index of its transcript.
fn list_candidates(state: &State) -> Vec<(usize, Actor)> {
    let is_agent =
        |(_, transcript): &(usize, &Transcript)| transcript.is_counted() && transcript.get_role() == Role::Agent;
    let agents: Vec<_> = state.transcripts.iter().enumerate().filter(is_agent).collect();
    let is_worthwhile = agents.len() >= ALWAYS_LISTED + MIN_BATCH_SIZE
        && agents.iter().filter(|(_, agent)| is_idle(agent, state.now)).count() >= MIN_BATCH_SIZE;
    if !is_worthwhile || state.is_counting() || !state.header.is_history_loaded {
        return Vec::new();
    }
    let (builder, mut file_counts) = (ActorBuilder::new(state), HashMap::<&str, usize>::default());
    let restored_ids = state.restored.iter().map(|fragment| &*fragment.actor.id);
    for id in agents.iter().map(|(_, agent)| agent.get_agent_id()).chain(restored_ids) {
        *file_counts.entry(id).or_default() += 1;
    }
    let mut used_names = HashSet::default();
    for main in state.iter_role(Role::Main) {
        used_names.extend(iter_used_names(&builder.build_actor(main)));
    }
    // An agent with several files stays active, where they are merged.
    let single = agents.iter().filter(|(_, agent)| agent.was_complete && file_counts[agent.get_agent_id()] == 1);
    let mut actors: Vec<_> = single.map(|&(index, agent)| (index, builder.build_actor(agent))).collect();
    actors.sort_by_cached_key(|(_, actor)| actor.get_launch_order());
    actors.truncate(actors.len().saturating_sub(ALWAYS_LISTED));
    actors.retain(|(index, actor)| {
        // Models and tools are listed in order of first use, so the first agent to use one stays active.
        let previous_count = used_names.len();
        used_names.extend(iter_used_names(actor));
        let transcript = &state.transcripts[*index];
        // The files of clients before 2.1.2 are listed only while one of them is active.
        let is_watched = state.details.directories[transcript.checkpoint.location.folder].is_watched;
        used_names.len() == previous_count && is_watched && is_idle(transcript, state.now) && has_succeeded(actor)
    });
    actors
}

fn iter_used_names(actor: &Actor) -> impl Iterator<Item = (Name, Option<Name>)> {
    let tools = actor.activity.iter().flat_map(|activity| &activity.tools).map(|(tool, _)| (tool.clone(), None));
    tools.chain(actor.usage.rate_keys().map(|rate_key| (rate_key.model.clone(), rate_key.host.clone())))
}

/// Whether its summary is independent of the clock and says nothing about other agents.
fn is_idle(transcript: &Transcript, now: Millis) -> bool {
    let summary = &transcript.summary;
    let concerns_others =
        |event: &TimelineEvent| matches!(event, TimelineEvent::Launch { .. } | TimelineEvent::StatusReport { .. });
    transcript.is_on_disk()
        && (transcript.status, transcript.oversized_line_count) == (ScanStatus::Done, 0)
        && summary.latest.is_some_and(|latest| latest < now - RECENT)
        && summary.future_timestamp.is_none()
        && !summary.todos.is_shared()
        && !summary.timeline.events.iter().any(concerns_others)
}

fn count_idle_active_agents(state: &State) -> usize {
    state.iter_role(Role::Agent).filter(|agent| !agent.is_archived && is_idle(agent, state.now)).count()
}

/// Whether its status is `ok` whatever the client does. One with a name may be looked up as a teammate.
fn has_succeeded(agent: &Actor) -> bool {
    matches!(agent.phase, Phase::Finished | Phase::Spoke)
        && agent.parent_report.is_none_or(|report| report.verdict == Verdict::Completed)
        && !agent.is_stopped_by_user
        && agent.name.is_none()
}

fn count_related_events(state: &State, archived: &ArchivedTotals) -> usize {
    let is_related = |event: &&TimelineEvent| match **event {
        TimelineEvent::Launch { call: id, .. } | TimelineEvent::StatusReport { task: id, .. } => {
            archived.may_contain(id)
        }
        TimelineEvent::Delegated { gap, waited } => waited.is_some() && gap.start <= archived.latest,
        _ => false,
    };
    state.iter_counted().flat_map(|transcript| &transcript.get_summary().timeline.events).filter(is_related).count()
}

fn compute_totals(state: &State, members: Vec<(usize, Actor)>) -> ArchivedTotals {
    if members.is_empty() {
        return ArchivedTotals::default();
    }
    let mut totals = ArchivedTotals { count: members.len(), ..ArchivedTotals::default() };
    totals.sum.activity = Some(Arc::default());
    for (index, actor) in members {
        let transcript @ Transcript { checkpoint, summary, meta, .. } = &state.transcripts[index];
        let signature = compute_file_signature(&checkpoint.location, checkpoint.metadata, checkpoint.meta_metadata);
        totals.file_signature = totals.file_signature.wrapping_add(signature);
        totals.newest = totals.newest.max(summary.responses.newest);
        totals.latest = totals.latest.max(summary.latest.unwrap_or(0));
        totals.ids.extend(meta.launch.into_iter().chain([id_hash(transcript.get_agent_id())]).map(|id| id as u32));
        totals.sum.add_totals(&actor, false);
    }
    totals.ids.sort_unstable();
    totals.sum.work = span::union(std::mem::take(&mut totals.sum.work));
    totals.sum.dialogs = span::union(std::mem::take(&mut totals.sum.dialogs));
    totals.related_event_count = count_related_events(state, &totals);
    totals.retained_count = count_idle_active_agents(state);
    totals
}

fn encode(transcripts: &[Transcript]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archived = transcripts.iter().filter(|transcript| transcript.is_archived);
    let result = archived
        .try_for_each(|transcript| postcard::to_extend(&(transcript, &transcript.summary.timeline.events), &mut bytes));
    result.map_or_default(|()| bytes)
}

fn decode(mut bytes: &[u8]) -> Vec<Transcript> {
    let mut transcripts = Vec::new();
    while let Ok(((mut transcript, events), rest)) = postcard::take_from_bytes::<(Transcript, Vec<_>)>(bytes) {
        transcript.summary.timeline = Timeline::from_cache(events);
        transcript.is_archived = true;
        transcripts.push(transcript);
        bytes = rest;
    }
    if !transcripts.is_empty() {
        log::debug!("decoded {} archived agents", transcripts.len());
    }
    transcripts
}
