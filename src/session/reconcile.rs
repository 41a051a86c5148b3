//! Compares a listing with the checkpoints. It reads files only to compare fingerprints, and changes nothing.
//!
//! A file that moved is read on from its checkpoint, and a copy that stayed behind is not read at all.

use std::cmp::Reverse;
use std::path::Path;

use foldhash::HashMap;

use super::checkpoint::{Checkpoint, Presence, compute_fingerprint_of};
use super::state::Details;
use crate::base::tokens::Name;
use crate::claude::discover::{Role, TranscriptFile, TranscriptLocation};

/// `index` refers to the checkpoints, followed by the files of the preceding `Added` changes.
#[derive(Debug)]
pub enum FileChange {
    /// The file grew or returned, or its meta file changed.
    Modified {
        index: usize,
        file: TranscriptFile,
    },
    /// The file is gone or was rewritten. A rewritten one is `Added` as well.
    Missing {
        index: usize,
    },
    Moved {
        index: usize,
        file: TranscriptFile,
    },
    Added(TranscriptFile),
    /// The file is a prefix of another one.
    Copy(TranscriptFile),
}

/// The locations in `listing` index `details.directories`.
pub fn reconcile_files(checkpoints: &[&Checkpoint], listing: &[TranscriptFile], details: &Details) -> Vec<FileChange> {
    let mut indexes = HashMap::<&TranscriptLocation, usize>::default();
    for (index, checkpoint) in checkpoints.iter().enumerate() {
        // Of two checkpoints with one location, that of the file on disk takes precedence.
        let is_shadowed = indexes.get(&checkpoint.location).is_some_and(|&other| checkpoints[other].is_on_disk());
        if checkpoint.presence != Presence::Replaced && !is_shadowed {
            indexes.insert(&checkpoint.location, index);
        }
    }
    let mut is_found = vec![false; checkpoints.len()];
    let (mut changes, mut unknown, mut copies) = (Vec::new(), Vec::new(), Vec::new());
    for file in listing {
        let validate = |&index: &usize| {
            let checkpoint = checkpoints[index];
            if checkpoint.metadata == file.metadata {
                return Some((index, file.metadata));
            }
            Some((index, checkpoint.validate(&details.get_path(&file.location), file.metadata)?))
        };
        if let Some((index, metadata)) = indexes.get(&file.location).and_then(validate) {
            let known = checkpoints[index];
            is_found[index] = true;
            if !known.is_on_disk() || (known.metadata, known.meta_metadata) != (metadata, file.meta) {
                changes.push(FileChange::Modified { index, file: TranscriptFile { metadata, ..file.clone() } });
            }
        } else if details.ignored_copies.contains(&(file.location.clone(), file.metadata)) {
            copies.push(file.clone());
        } else {
            unknown.push(file.clone());
        }
    }
    for index in (0..checkpoints.len()).filter(|&index| checkpoints[index].is_on_disk() && !is_found[index]) {
        changes.push(FileChange::Missing { index });
        // One of the copies may be all that is left of it.
        unknown.append(&mut copies);
    }
    changes.extend(copies.into_iter().map(FileChange::Copy));
    if !unknown.is_empty() {
        let update_presence = |(checkpoint, is_found): (&&Checkpoint, bool)| {
            let presence = match checkpoint.presence {
                Presence::Replaced => Presence::Replaced,
                _ if is_found => Presence::OnDisk,
                _ => Presence::Missing,
            };
            Checkpoint { presence, ..(*checkpoint).clone() }
        };
        let current = checkpoints.iter().zip(is_found).map(update_presence).collect();
        classify_unknown_files(current, unknown, details, &mut changes);
    }
    changes
}

fn classify_unknown_files(
    mut checkpoints: Vec<Checkpoint>,
    mut unknown: Vec<TranscriptFile>,
    details: &Details,
    changes: &mut Vec<FileChange>,
) {
    let get_owner = |location: &TranscriptLocation| (location.role, Name::from(location.agent()));
    let mut by_owner = HashMap::<_, Vec<usize>>::default();
    for (index, checkpoint) in checkpoints.iter().enumerate().filter(|(_, known)| known.presence != Presence::Replaced)
    {
        by_owner.entry(get_owner(&checkpoint.location)).or_default().push(index);
    }
    unknown.sort_by_key(|file| (file.location.role != Role::Main, Reverse(file.metadata.len)));
    for file in unknown {
        let siblings = by_owner.entry(get_owner(&file.location)).or_default();
        let path = || details.get_path(&file.location);
        let mut elsewhere = siblings.iter().copied().filter(|&index| checkpoints[index].location != file.location);
        let shares_prefix = |known: &Checkpoint, length: u64| {
            known.is_on_disk() && have_same_prefix(&details.get_path(&known.location), &path(), length)
        };
        if elsewhere.clone().any(|index| shares_prefix(&checkpoints[index], file.metadata.len)) {
            changes.push(FileChange::Copy(file));
            continue;
        }
        let is_continued = |known: &Checkpoint| match known.offset {
            0 => shares_prefix(known, known.metadata.len),
            _ => known.is_prefix_of(&path()).unwrap_or(false),
        };
        let arrived = Checkpoint { location: file.location.clone(), metadata: file.metadata, ..Checkpoint::default() };
        if let Some(index) = elsewhere.find(|&index| is_continued(&checkpoints[index])) {
            let Checkpoint { offset, fingerprint, .. } = checkpoints[index];
            checkpoints[index] = Checkpoint { offset, fingerprint, ..arrived };
            changes.push(FileChange::Moved { index, file });
        } else {
            siblings.push(checkpoints.len());
            checkpoints.push(arrived);
            changes.push(FileChange::Added(file));
        }
    }
}

fn have_same_prefix(one: &Path, other: &Path, length: u64) -> bool {
    let fingerprints = [one, other].map(|path| compute_fingerprint_of(path, length));
    matches!(fingerprints, [Ok(one), Ok(other)] if one == other)
}
