//! One stored value: a tag, a format version, a length and a checksum, then its bytes.

use std::io;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const HEADER_BYTES: usize = 24;

#[derive(Clone, Copy)]
pub struct Format {
    pub tag: [u8; 4],
    pub version: u32,
}

impl Format {
    /// Appends the frame to `out`.
    pub fn encode(self, value: &impl Serialize, out: &mut Vec<u8>) -> io::Result<()> {
        let start = out.len();
        out.resize(start + HEADER_BYTES, 0);
        postcard::to_extend(value, out).map_err(io::Error::other)?;
        let (header, body) = out[start..].split_at_mut(HEADER_BYTES);
        header.copy_from_slice(&self.header(body));
        Ok(())
    }

    /// The value that these bytes start with, if it is whole, and the bytes after it.
    pub fn decode<'a, T: Deserialize<'a>>(self, bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
        let (header, rest) = bytes.split_at_checked(HEADER_BYTES)?;
        let length = u64::from_le_bytes(*header[8..].first_chunk()?);
        let (body, rest) = rest.split_at_checked(length.try_into().ok()?)?;
        if header != self.header(body) {
            return None;
        }
        Some((postcard::from_bytes_exact(body).ok()?, rest))
    }

    fn header(self, body: &[u8]) -> Vec<u8> {
        let numbers = [body.len() as u64, xxh3_64(body)].map(u64::to_le_bytes);
        [&self.tag[..], &self.version.to_le_bytes(), numbers.as_flattened()].concat()
    }
}
