//! Finds out what has happened to a session's files, and updates the checkpoints accordingly.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::aggregate::timeline::TimelineEvent;
use super::checkpoint::Presence;
use super::reconcile::{FileChange, reconcile_files};
use super::state::{KnownDirectory, State};
use super::store::{Store, compute_file_signature};
use super::throttle::SyncPriority;
use super::transcript::Transcript;
use crate::base::clock::Clock;
use crate::base::files::FileMetadata;
use crate::base::problems::Problems;
use crate::base::span::{Millis, SECOND};
use crate::claude::discover::{self, Role, SessionFiles, TranscriptFile, TranscriptLocation};
use crate::claude::transcript::id_hash;

/// A dormant agent that wakes, or a session that moves, is noticed after this long at most.
const LISTING_INTERVAL: Millis = 5 * SECOND / 2;
/// With fewer dormant files and project directories, a full listing costs less than throttling it.
const MIN_THROTTLED_FILES: usize = 24;

#[derive(Clone, Copy)]
pub enum FileSource<'a> {
    /// Search `projects/`. `main` is the transcript path of the hook's input.
    Search { main: Option<&'a Path> },
    /// The caller has listed the files.
    Listing(&'a SessionFiles),
    /// Use this listing, if any, unless a hook has named a transcript that it lacks.
    ListingOrLastSearch(Option<&'a SessionFiles>),
}

pub fn discover_files(
    store: &mut Store,
    source: FileSource,
    projects: Option<&Path>,
    clock: Clock,
    problems: &Problems,
) {
    let last_main = store.state.details.given_main.clone();
    let last_main = last_main.as_ref().map(Path::new);
    let main = match source {
        FileSource::Search { main } if main == last_main && poll_active_files(&mut store.state, clock) => return,
        FileSource::Search { main } => main,
        FileSource::Listing(files) => return apply_listing(store, files),
        FileSource::ListingOrLastSearch(Some(files))
            if last_main.is_none() || files.main_path() == last_main.map(discover::resolved) =>
        {
            return apply_listing(store, files);
        }
        FileSource::ListingOrLastSearch(_) => last_main,
    };
    let mut files = SessionFiles::find(projects, &store.state.details.id, main, problems);
    if !store.has_cache() || may_have_flat_agents(&store.state, &files) {
        files.add_flat_agents(problems);
    }
    apply_listing(store, &files);
    let state = &mut store.state;
    state.details.given_main = main.map(Into::into);
    state.header.searched_directory_count = files.searched;
    if is_listing_throttled(state, clock.now) {
        state.header.listed_at = clock;
    }
}

fn is_listing_throttled(state: &State, now: Millis) -> bool {
    let dormant_count = state.iter_on_disk().filter(|transcript| transcript.is_dormant(now)).count();
    state.header.searched_directory_count + state.get_archived_count() + dormant_count >= MIN_THROTTLED_FILES
}

/// Checks only the files that are not dormant. Returns false if a full listing is required instead.
fn poll_active_files(state: &mut State, clock: Clock) -> bool {
    let is_unchanged =
        |known: &KnownDirectory| !known.is_watched || FileMetadata::of(known.path.as_ref()) == known.metadata;
    let may_poll = clock.since(state.header.listed_at) < LISTING_INTERVAL
        && state.iter_on_disk().any(|transcript| transcript.get_role() == Role::Main)
        && is_listing_throttled(state, clock.now)
        && state.details.directories.iter().all(is_unchanged);
    if !may_poll {
        return false;
    }
    for index in 0..state.transcripts.len() {
        let transcript = &state.transcripts[index];
        if !transcript.is_on_disk() || transcript.is_dormant(clock.now) {
            continue;
        }
        let path = state.get_path(transcript);
        let Some(metadata) = FileMetadata::of(&path).and_then(|now| transcript.checkpoint.validate(&path, now)) else {
            return false;
        };
        let has_meta = transcript.get_role() == Role::Agent;
        let meta = has_meta.then(|| FileMetadata::of(&path.with_extension("meta.json"))).flatten();
        update_transcript(state, index, metadata, meta);
    }
    true
}

/// Finding the agents of clients before 2.1.2 takes a listing of the whole project, so it needs evidence.
fn may_have_flat_agents(state: &State, files: &SessionFiles) -> bool {
    let has_directory = files.folders.iter().any(|folder| folder.holds_agents && folder.metadata.is_some());
    let has_launched = || {
        let mut events = state.iter_role(Role::Main).flat_map(|main| &main.summary.timeline.events);
        events.any(|event| matches!(event, TimelineEvent::Launch { .. }))
    };
    let is_flat = |agent: &Transcript| {
        agent.is_on_disk() && !state.details.directories[agent.checkpoint.location.folder].is_watched
    };
    (!has_directory && has_launched()) || state.iter_role(Role::Agent).any(is_flat)
}

fn apply_listing(store: &mut Store, files: &SessionFiles) {
    let state = &mut store.state;
    state.header.created_at = state.header.created_at.into_iter().chain(files.created_at).min();
    let directory_indexes = register_directories(state, files);
    let relocate = |file: &TranscriptFile| {
        let location = TranscriptLocation { folder: directory_indexes[file.location.folder], ..file.location.clone() };
        TranscriptFile { location, ..*file }
    };
    let listing: Vec<_> = files.transcripts.iter().map(relocate).collect();
    let reconcile = |state: &State, listing: &[TranscriptFile]| {
        let checkpoints: Vec<_> = state.transcripts.iter().map(|transcript| &transcript.checkpoint).collect();
        reconcile_files(&checkpoints, listing, &state.details)
    };
    // After a file has gone missing, copies of archived files have to be recognized again.
    let without_archive = exclude_archived_files(state, &listing)
        .map(|active| reconcile(state, &active))
        .filter(|changes| !changes.iter().any(|change| matches!(change, FileChange::Missing { .. })));
    let changes = without_archive.unwrap_or_else(|| {
        store.load_all();
        reconcile(&store.state, &listing)
    });
    store.state.details.ignored_copies.clear();
    changes.into_iter().for_each(|change| apply_change(&mut store.state, change));
}

/// `listing` without the files of the archived agents. It is `None` if none is archived, or if one of them changed.
fn exclude_archived_files(state: &State, listing: &[TranscriptFile]) -> Option<Vec<TranscriptFile>> {
    let archived = state.archived_totals.as_ref()?;
    let active_locations: HashSet<_> = state.iter_counted().map(|active| &active.checkpoint.location).collect();
    let (mut active, mut signature) = (Vec::new(), 0_u64);
    for file in listing {
        let is_archived = archived.may_contain(id_hash(file.location.agent()))
            && !active_locations.contains(&file.location)
            && !state.details.ignored_copies.contains(&(file.location.clone(), file.metadata));
        if is_archived {
            signature = signature.wrapping_add(compute_file_signature(&file.location, file.metadata, file.meta));
        } else {
            active.push(file.clone());
        }
    }
    (signature == archived.file_signature).then_some(active)
}

/// Returns the index in `state.details.directories` of each of the listing's directories.
fn register_directories(state: &mut State, files: &SessionFiles) -> Vec<usize> {
    let known = &mut state.details.directories;
    known.iter_mut().for_each(|directory| directory.is_watched = false);
    let mut indexes: HashMap<_, _> = known.iter().map(|directory| directory.path.clone()).zip(0..).collect();
    let mut result = Vec::new();
    for folder in &files.folders {
        let path = folder.path.clone().into_os_string();
        let index = *indexes.entry(path.clone()).or_insert(known.len());
        let directory = KnownDirectory { path, is_watched: folder.holds_agents, metadata: folder.metadata };
        match known.get_mut(index) {
            Some(previous) => *previous = directory,
            None => known.push(directory),
        }
        result.push(index);
    }
    result
}

fn apply_change(state: &mut State, change: FileChange) {
    let (index, file) = match change {
        FileChange::Modified { index, file } => (index, file),
        FileChange::Missing { index } => {
            log::debug!("{} is gone or was rewritten", state.get_path(&state.transcripts[index]).display());
            state.transcripts[index].set_presence(Presence::Missing);
            return state.header.throttle.raise_priority(SyncPriority::Immediate);
        }
        FileChange::Copy(file) => return state.details.ignored_copies.push((file.location, file.metadata)),
        FileChange::Moved { index, file } => {
            log::debug!("{} has moved here", state.details.get_path(&file.location).display());
            let moved = &mut state.transcripts[index];
            let origin = std::mem::replace(&mut moved.checkpoint.location, file.location.clone());
            if moved.is_on_disk() {
                state.details.ignored_copies.push((origin, moved.checkpoint.metadata));
            }
            moved.is_dirty = true;
            (index, file)
        }
        FileChange::Added(file) => {
            let serial = state.allocate_serial();
            state.transcripts.push(Transcript::new(file.location.clone(), serial, file.metadata));
            (state.transcripts.len() - 1, file)
        }
    };
    update_transcript(state, index, file.metadata, file.meta);
}

fn update_transcript(state: &mut State, index: usize, metadata: FileMetadata, meta: Option<FileMetadata>) {
    let transcript = &mut state.transcripts[index];
    transcript.set_presence(Presence::OnDisk);
    transcript.set_metadata(metadata);
    if meta == transcript.checkpoint.meta_metadata {
        return;
    }
    let path = state.details.get_path(&transcript.checkpoint.location);
    let Some(old) = transcript.reload_meta(&path, meta).filter(|_| transcript.summary.responses.len() > 0) else {
        return;
    };
    let new = &transcript.meta;
    state.header.needs_copy_search |= (old.depth, old.is_fork) != (new.depth, new.is_fork);
    // The ledger labels each response with the agent's type and branch.
    if (&old.kind, &old.branch) != (&new.kind, &new.branch) {
        state.begin_generation();
    }
}
