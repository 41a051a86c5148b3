//! Finds the history that agents copied from main or from each other.
//!
//! Main owns a response, else the agent nearest to it. Copies precede a file's own conversation, so the result for a
//! file is one number: how many of its responses to drop.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::aggregate::log;
use super::dedup::ResponseIndex;
use super::state::State;
use super::store::Store;
use super::transcript::Transcript;
use crate::claude::discover::Role;

/// The index of each transcript whose number of copies has changed, with the new number. All must be loaded.
pub fn find_copy_counts(store: &Store) -> Vec<(usize, u64)> {
    let state = &store.state;
    let shared_hashes = store.log.list_shared_hashes();
    let is_plain = |transcript: &Transcript| transcript.own_since.is_none() && transcript.summary.known_copy_count == 0;
    if (state.iter_counted().count() < 2 || shared_hashes.is_empty()) && state.iter_counted().all(is_plain) {
        return Vec::new();
    }
    let (mut owned, mut changes) = (ResponseIndex::new(), Vec::new());
    for index in sort_by_precedence(state) {
        let transcript = &state.transcripts[index];
        let (mut copy_count, mut own_keys) = (0, Vec::new());
        for event in log::compact(store.log.iter_events(transcript.serial)) {
            let key = event.response.key;
            let is_shared = key.get_lookup_hashes().any(|hash| shared_hashes.contains(&hash));
            let is_known_copy = event.index == copy_count && transcript.own_since.is_some_and(|since| key.at < since);
            if is_known_copy || (is_shared && owned.contains_same_response(&key)) {
                copy_count = event.index + 1;
            }
            own_keys.extend(is_shared.then_some(key));
        }
        own_keys.into_iter().for_each(|key| owned.insert((), key));
        if transcript.is_on_disk() && copy_count != transcript.summary.known_copy_count {
            changes.push((index, copy_count));
        }
    }
    changes
}

/// Of one agent's files, the earlier and then the longer comes first.
fn sort_by_precedence(state: &State) -> Vec<usize> {
    let with_meta = state.iter_counted().filter(|transcript| transcript.checkpoint.meta_metadata.is_some());
    let distances: HashMap<_, _> =
        with_meta.map(|agent| (agent.get_agent_id(), (agent.meta.depth.unwrap_or(1), agent.meta.is_fork))).collect();
    let mut order: Vec<_> = (0..state.transcripts.len()).filter(|&i| state.transcripts[i].is_counted()).collect();
    order.sort_by_cached_key(|&index| {
        let transcript = &state.transcripts[index];
        let agent_id = transcript.get_agent_id();
        let distance = distances.get(agent_id).copied().unwrap_or((1, false));
        let length = Reverse(transcript.checkpoint.metadata.len);
        (transcript.get_role() != Role::Main, distance, transcript.get_summary().opened, agent_id, length)
    });
    order
}
