//! The lookup hashes of all logged responses, as an append-only array of little-endian `u32`.
//!
//! A new response whose hashes are absent cannot be a repetition or a copy, which spares reading the log.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashSet;

use crate::base::files;
use crate::session::state::Header;

/// After this many lookups, building a set is cheaper than further linear searches.
const MAX_LINEAR_SEARCHES: usize = 64;

#[derive(Default)]
pub struct HashFile {
    pub path: Option<PathBuf>,
    count: u64,
    checksum: u64,
    /// `None` inside means that the file is damaged.
    bytes: OnceLock<Option<Vec<u8>>>,
    set: OnceLock<HashSet<u32>>,
    search_count: AtomicUsize,
}

impl HashFile {
    pub fn new(path: Option<PathBuf>, header: &Header) -> Self {
        Self { path, count: header.hash_count, checksum: header.hash_checksum, ..Self::default() }
    }

    pub fn is_damaged(&self) -> bool {
        matches!(self.bytes.get(), Some(None))
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        decode(self.bytes.get_or_init(|| self.read()).as_deref().unwrap_or_default())
    }

    pub fn count_matches(&self, hash: u32) -> usize {
        self.iter().map(|stored| u32::from(stored == hash)).fold(0, u32::wrapping_add) as usize
    }

    pub fn contains(&self, hash: u32) -> bool {
        if self.search_count.fetch_add(1, Relaxed) < MAX_LINEAR_SEARCHES {
            return self.count_matches(hash) > 0;
        }
        self.set.get_or_init(|| self.iter().collect()).contains(&hash)
    }

    /// The new entries are valid once `header` is saved.
    pub fn append(&self, hashes: &[u32], header: &mut Header) -> io::Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| !hashes.is_empty()) else { return Ok(()) };
        let bytes: Vec<_> = hashes.iter().flat_map(|hash| hash.to_le_bytes()).collect();
        files::append_private(path, 4 * self.count, &bytes)?;
        header.hash_count = self.count + hashes.len() as u64;
        header.hash_checksum = self.checksum.wrapping_add(compute_checksum(&bytes));
        Ok(())
    }

    fn read(&self) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.count > 0 {
            let (mut file, _) = files::open(File::options().read(true), self.path.as_ref()?).ok()?;
            files::read_range(&mut file, 0..4 * self.count, &mut bytes).ok()?;
        }
        (compute_checksum(&bytes) == self.checksum).then_some(bytes)
    }
}

fn decode(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|chunk| u32::from_le_bytes(*chunk))
}

/// The entries are hashes, so their sum is a sufficient checksum, and it can be extended without reading them.
fn compute_checksum(bytes: &[u8]) -> u64 {
    decode(bytes).map(u64::from).fold(0, u64::wrapping_add)
}
