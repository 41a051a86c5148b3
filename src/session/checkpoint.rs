//! How far a file has been read, and whether the bytes that were read are still there.

use std::fs::File;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::base::files::{self, FileMetadata, read_range};
use crate::claude::discover::TranscriptLocation;

const FINGERPRINT_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Presence {
    #[default]
    OnDisk,
    /// The file is gone or was rewritten. What was read of it still counts.
    Missing,
    /// Another version of the file took its place. Only the ledger still takes its responses.
    Replaced,
}

/// Invariant: `offset <= metadata.len`, every line that starts before `offset` has been aggregated, and `fingerprint`
/// is that of the first `offset` bytes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub location: TranscriptLocation,
    pub presence: Presence,
    /// The state of the file that the next scan reads up to.
    pub metadata: FileMetadata,
    /// The state of its meta file when that was last read.
    pub meta_metadata: Option<FileMetadata>,
    pub offset: u64,
    #[serde(with = "postcard::fixint::le")]
    pub fingerprint: u64,
}

impl Checkpoint {
    pub fn is_on_disk(&self) -> bool {
        self.presence == Presence::OnDisk
    }

    /// The metadata up to which the file at `path` can be read on, or `None` if it shrank or was rewritten.
    pub fn validate(&self, path: &Path, listed: FileMetadata) -> Option<FileMetadata> {
        // A concurrent run may have seen the file later than our listing did.
        let is_listing_stale =
            || listed.len < self.metadata.len && FileMetadata::of(path).is_some_and(|now| now.len >= self.metadata.len);
        if listed == self.metadata || is_listing_stale() {
            return Some(self.metadata);
        }
        // A file that returned may have a new time. One that stayed and did not grow was rewritten.
        let may_continue = listed.len > self.metadata.len || (listed.len == self.metadata.len && !self.is_on_disk());
        (self.offset == 0 || (may_continue && self.is_prefix_of(path).unwrap_or(true))).then_some(listed)
    }

    /// Whether the file at `path` starts with the bytes that have been read.
    pub fn is_prefix_of(&self, path: &Path) -> io::Result<bool> {
        Ok(compute_fingerprint_of(path, self.offset)? == self.fingerprint)
    }
}

/// A hash of both ends of the first `length` bytes. The ledger stores it, so it must not change between releases.
pub fn compute_fingerprint(file: &mut File, length: u64) -> io::Result<u64> {
    let (mut bytes, mut hash) = (Vec::new(), 0);
    for range in [0..length.min(FINGERPRINT_BYTES), length.saturating_sub(FINGERPRINT_BYTES)..length] {
        read_range(file, range, &mut bytes)?;
        hash = xxh3_64_with_seed(&bytes, hash);
    }
    Ok(hash)
}

pub fn compute_fingerprint_of(path: &Path, length: u64) -> io::Result<u64> {
    compute_fingerprint(&mut files::open(File::options().read(true), path)?.0, length)
}
