//! Drops what is known of a missing file once a file on disk supersedes it.

use foldhash::HashMap;

use super::actor::Fragment;
use super::checkpoint::Presence;
use super::state::State;
use crate::base::span::Millis;
use crate::claude::discover::Role;

/// Every file must have been read to its end.
pub fn drop_superseded_files(state: &mut State) {
    let has_missing = state.transcripts.iter().any(|transcript| transcript.checkpoint.presence == Presence::Missing);
    if state.restored.is_empty() && !has_missing {
        return;
    }
    let mut by_actor = HashMap::<_, Vec<usize>>::default();
    for (index, transcript) in state.transcripts.iter().enumerate() {
        if transcript.is_counted() && (transcript.was_complete || !transcript.is_on_disk()) {
            by_actor.entry((transcript.get_role(), transcript.get_agent_id().to_owned())).or_default().push(index);
        }
    }
    by_actor.values().for_each(|indexes| replace_missing_transcripts(state, indexes));
    let (restored_count, mut own_since) = (state.restored.len(), Vec::new());
    for fragment in std::mem::take(&mut state.restored) {
        let indexes = by_actor.get(&(fragment.role, fragment.actor.id.clone())).map_or(&[][..], Vec::as_slice);
        if !transfer_to_successor(state, &fragment, indexes, &mut own_since) {
            state.restored.push(fragment);
        }
    }
    if state.restored.len() < restored_count {
        state.details.usage_segments.clear();
    }
    // The originals of some copies may be in the files that only the ledger knows.
    for (index, since) in own_since.into_iter().filter(|_| !state.restored.is_empty()) {
        let transcript = &mut state.transcripts[index];
        if transcript.own_since < Some(since) {
            transcript.own_since = Some(since);
            transcript.is_dirty = true;
            state.header.needs_copy_search = true;
        }
    }
}

/// Returns whether one of the transcripts at `indexes` supersedes `fragment`. `own_since` receives the time before
/// which each transcript's responses are known to be copies.
fn transfer_to_successor(
    state: &mut State,
    fragment: &Fragment,
    indexes: &[usize],
    own_since: &mut Vec<(usize, Millis)>,
) -> bool {
    let (missing, actor) = (fragment.get_identity(), &fragment.actor);
    let get_identity = |index: usize| state.get_identity(&state.transcripts[index]);
    let Some(index) = indexes.iter().copied().find(|&index| get_identity(index).supersedes(&missing)) else {
        // A file with the same start is a shorter copy.
        let copies = indexes.iter().filter(|&&i| missing.opened.is_some() && get_identity(i).opened == missing.opened);
        own_since.extend(copies.filter_map(|&index| Some((index, missing.last_record_at? + 1))));
        return false;
    };
    own_since.extend(actor.life.filter(|_| fragment.role == Role::Agent).map(|life| (index, life.start)));
    let successor = &mut state.transcripts[index];
    successor.closings.splice(..0, actor.closings.iter().copied());
    // The meta file may have been deleted, or have lost the branch of a removed worktree.
    successor.meta.branch = successor.meta.branch.take().or_else(|| actor.branch.clone());
    if successor.checkpoint.meta_metadata.is_none() {
        successor.meta.description.clone_from(&actor.description);
        successor.meta.kind.clone_from(&actor.kind);
    }
    successor.is_dirty = true;
    true
}

/// `indexes` are those of one actor's transcripts.
fn replace_missing_transcripts(state: &mut State, indexes: &[usize]) {
    for &index in indexes {
        let missing = &state.transcripts[index];
        let mut on_disk = indexes.iter().map(|&other| &state.transcripts[other]).filter(|other| other.is_on_disk());
        if missing.checkpoint.presence == Presence::Missing
            && on_disk.any(|other| state.get_identity(other).supersedes(&state.get_identity(missing)))
        {
            log::debug!("{} was replaced", state.get_path(missing).display());
            state.transcripts[index].set_presence(Presence::Replaced);
            state.header.needs_copy_search = true;
            state.begin_generation();
        }
    }
}
