//! The disposable files under `data/cache/`. One that is damaged or of another version reads as absent.

mod frame;

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{self};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

pub use self::frame::Format;
use super::files;
use super::problems::{Origin, Problems};

const LARGEST_FILE: u64 = 1 << 30;

/// Raise the version with any change to what a cache holds .
pub const FORMAT: Format = Format { tag: *b"SLca", version: 14 };

#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// Without a folder nothing is kept.
    folder: Option<PathBuf>,
    problems: Problems,
}

pub enum Lock {
    Held(File),
    Busy,
    Impossible,
}

impl Cache {
    pub fn new(folder: Option<PathBuf>, problems: Problems) -> Self {
        Self { folder, problems }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(name))
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        files::read_at_most(&self.path(name)?, LARGEST_FILE).ok()
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        Some(FORMAT.decode(&self.read(name)?)?.0)
    }

    /// Writes in place, which is several times faster than a rename. A reader may find it torn, and so absent.
    pub fn save(&self, name: &str, value: &impl Serialize) -> bool {
        self.write(name, |path| files::overwrite_private(path, &encode(value)?))
    }

    /// Replaces the file in one step. The caller holds a lock.
    pub fn replace(&self, name: &str, value: &impl Serialize) -> bool {
        self.write(name, |path| files::replace_private(path, &encode(value)?))
    }

    /// Runs `write` on the file's path, and names its failure.
    pub fn write(&self, name: &str, write: impl FnOnce(&Path) -> io::Result<()>) -> bool {
        self.path(name).is_some_and(|path| write(&path).inspect_err(|error| self.cannot_write(error)).is_ok())
    }

    pub fn lock(&self, name: &str, timeout: Duration) -> Lock {
        match self.path(name).map(|path| files::lock(&path, timeout)) {
            Some(Ok(Some(file))) => Lock::Held(file),
            Some(Ok(None)) => Lock::Busy,
            Some(Err(error)) => {
                self.cannot_write(&error);
                Lock::Impossible
            }
            None => Lock::Impossible,
        }
    }

    fn cannot_write(&self, error: &io::Error) {
        self.problems.add(Origin::DataDirectory, format_args!("cannot write: {error}"));
    }
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    FORMAT.encode(value, &mut bytes)?;
    Ok(bytes)
}

/// Whether an id can stand in a path as one ordinary name.
pub fn is_plain_name(id: &str) -> bool {
    (1..=128).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The name of a cache that holds one answer for each `key`.
pub fn name_for(kind: &str, key: &impl Hash) -> String {
    format!("{kind}-{:016x}", hash(key))
}

/// This hash is equal from run to run, though not between releases.
pub fn hash(value: &impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A file name for any id.
pub fn file_stem(id: &str) -> String {
    if is_plain_name(id) { id.to_owned() } else { format!("{:016x}", xxh3_64(id.as_bytes())) }
}
