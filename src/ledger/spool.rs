//! `observations.jsonl`: what renders have observed since the last sync, as one JSON object on each line.
//!
//! Invariants: it is appended to and truncated only under its lock; it is truncated only after the ledger has committed
//! every line; and importing a line twice changes nothing. So an observation survives a kill and the loss of the cache.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::directory::DataDirectory;
use crate::base::{files, text};
use crate::session::Observation;

/// It grows this large only if no sync has succeeded for weeks.
const MAX_BYTES: u64 = 16 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
pub struct SpooledObservation {
    pub session: String,
    #[serde(flatten)]
    pub observation: Observation,
}

#[derive(Default)]
pub struct Spool {
    pub lines: Vec<SpooledObservation>,
    byte_count: u64,
}

pub fn append_observations(data: &DataDirectory, session_id: &str, observations: &[Observation]) -> io::Result<()> {
    let mut bytes = Vec::new();
    for observation in observations {
        let line = SpooledObservation { session: session_id.to_owned(), observation: observation.clone() };
        serde_json::to_writer(&mut bytes, &line)?;
        bytes.push(b'\n');
    }
    let mut file = files::lock(&data.get_spool_path(), LOCK_TIMEOUT)?.ok_or(io::ErrorKind::WouldBlock)?;
    let length = file.seek(SeekFrom::End(0))?;
    if length > MAX_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    if length > 0 {
        // A full disk can have cut the last line short.
        let mut last_byte = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last_byte)?;
        bytes.splice(..0, (last_byte != *b"\n").then_some(b'\n'));
    }
    file.write_all(&bytes)
}

impl Spool {
    /// A line that cannot be parsed is skipped.
    pub fn read(data: &DataDirectory) -> Self {
        let bytes = files::read(&data.get_spool_path()).unwrap_or_default();
        let parse = |line: &[u8]| {
            let mut value = serde_json::from_slice(line).ok()?;
            text::clean_json(&mut value);
            serde_json::from_value(value).ok()
        };
        Self { lines: bytes.split(|&byte| byte == b'\n').filter_map(parse).collect(), byte_count: bytes.len() as u64 }
    }

    /// Empties the file, unless a render has appended to it since it was read.
    pub fn truncate(&self, data: &DataDirectory) -> io::Result<()> {
        if self.byte_count > 0
            && let Some(file) = files::lock(&data.get_spool_path(), LOCK_TIMEOUT)?
            && file.metadata()?.len() == self.byte_count
        {
            file.set_len(0)?;
        }
        Ok(())
    }
}
