//! Reading files that may be missing, huge or no files at all.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::base::span::Millis;
use crate::base::{platform, text};

const MOST_TEXT: u64 = 64 << 20;
const MOST_LINKS: usize = 40;

/// Opens a regular file; a FIFO or a device is an error, not a wait.
pub fn open(options: &mut OpenOptions, path: &Path) -> io::Result<(File, Metadata)> {
    let file = platform::never_blocking(options).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(io::Error::other("not a regular file")) }
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_at_most(path, MOST_TEXT)
}

pub fn read_at_most(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open(File::options().read(true), path)?;
    if metadata.len() > most {
        return Err(io::Error::other(format!("larger than {} MiB", most >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_range(file: &mut File, range: Range<u64>, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.resize((range.end - range.start) as usize, 0);
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(buffer)
}

/// Opens one of our own files, which only the user may read. It creates the file and its folders if need be.
pub fn open_private(path: &Path) -> io::Result<(File, Metadata)> {
    let open = || open(platform::private(File::options().read(true).write(true).create(true)), path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            platform::create_private_folder(folder)?;
            open()
        }
        (opened, _) => opened,
    }
}

pub fn overwrite_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (mut file, before) = open_private(path)?;
    file.write_all(bytes)?;
    if before.len() > bytes.len() as u64 { file.set_len(bytes.len() as u64) } else { Ok(()) }
}

/// Writes `bytes` after the first `valid_len` bytes of one of our own files, and drops whatever followed those.
pub fn append_private(path: &Path, valid_len: u64, bytes: &[u8]) -> io::Result<()> {
    open_for_append(path, valid_len)?.write_all(bytes)
}

/// Opens one of our own files, truncated to `valid_len` and positioned there.
pub fn open_for_append(path: &Path, valid_len: u64) -> io::Result<File> {
    let (mut file, metadata) = open_private(path)?;
    if metadata.len() != valid_len {
        file.set_len(valid_len)?;
    }
    file.seek(SeekFrom::Start(valid_len))?;
    Ok(file)
}

/// Replaces one of our own files in one step. The caller holds a lock, so one temporary name will do.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = path.with_added_extension("tmp");
    let replaced = overwrite_private(&temporary, bytes).and_then(|()| std::fs::rename(&temporary, path));
    if replaced.is_err() {
        let _ = std::fs::remove_file(&temporary);
    }
    replaced
}

/// Locks one of our own files until it is dropped. `None` means that another process still holds it.
pub fn lock(path: &Path, timeout: Duration) -> io::Result<Option<File>> {
    let (file, _) = open_private(path)?;
    let began = Instant::now();
    // A file system without locks reports an error; working unlocked beats keeping nothing.
    while let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        if began.elapsed() >= timeout {
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(Some(file))
}

/// The path itself if nothing is there, or else the first that is free of `path.2`, `path.3` and so on.
pub fn unused_path(path: &Path) -> PathBuf {
    let numbered = (2..).map(|number: u32| path.with_added_extension(number.to_string()));
    std::iter::once(path.to_owned()).chain(numbered).find(|path| path.symlink_metadata().is_err()).unwrap_or_default()
}

/// The names in a folder, or none if it cannot be listed.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
}

pub fn expand_home(path: &Path, home: Option<&Path>) -> PathBuf {
    match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// A file that a person saved: UTF-8, or whatever its byte order mark says.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.find(['\u{fffd}', '\0']).filter(|_| is_malformed || text.contains('\0')) {
        Some(at) => Err(io::Error::other(format!("line {} is not UTF-8; save it as UTF-8", text::line_at(&text, at)))),
        None => Ok(text.into_owned()),
    }
}

/// The file that `path` leads to, whether or not that exists.
pub fn follow_links(path: &Path) -> PathBuf {
    let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

/// Replaces a person's file in one step, through any links and with its mode intact.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = follow_links(path);
    let folder = target.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Some(old) = optional(target.metadata())? {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&target).map(drop).map_err(|error| error.error)
}

/// Turns "no such file" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

pub fn millis(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// Enough of a file's metadata to tell that it changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileMetadata {
    pub len: u64,
    #[serde(with = "postcard::fixint::le")]
    modified_ns: u64,
}

impl FileMetadata {
    pub fn new(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self { len: metadata.len(), modified_ns: modified.map_or(0, |since| since.as_nanos() as u64) }
    }

    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::new)
    }

    pub fn modified(self) -> Millis {
        (self.modified_ns / 1_000_000) as Millis
    }
}
