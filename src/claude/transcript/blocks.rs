//! Reads a transcript in blocks. A line belongs to the block in which it starts, so blocks can be
//! decoded on any thread and a scan can stop at any byte.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::damage::read_line;
use super::marks::Marks;
use super::record::Record;
use crate::base::budget::Budget;
use crate::base::files::read_range;

/// How a file is cut up, in bytes. Only tests use other sizes than [`SIZES`].
#[derive(Clone, Copy)]
pub struct Sizes {
    pub block: u64,
    /// It is small enough to stay in the processor's cache between reading and decoding.
    pub buffer: u64,
    /// Longer lines are held in memory one at a time.
    pub long_line: u64,
    pub longest_line: u64,
}

pub const SIZES: Sizes = Sizes { block: 1 << 20, buffer: 128 << 10, long_line: 4 << 20, longest_line: 256 << 20 };

#[derive(Debug, Default)]
pub struct Block {
    pub records: Vec<Record>,
    /// The records of a last line that has no newline yet.
    pub unfinished: Vec<Record>,
    pub oversized: u32,
    pub stop: Option<Stop>,
}

/// Why reading ended inside a block, with the start of the line to resume at.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    NoNewline(u64),
    OutOfTime(u64),
}

/// A thread's buffers and its latest block, all reused.
pub struct Reader {
    sizes: Sizes,
    buffer: Vec<u8>,
    marks: Marks,
    pub block: Block,
}

impl Reader {
    pub fn new(sizes: Sizes) -> Self {
        Self { sizes, buffer: Vec::new(), marks: Marks::default(), block: Block::default() }
    }

    /// Decodes the lines that start in `range`, taking the file to end at `len`.
    pub fn read(&mut self, file: &mut File, range: Range<u64>, len: u64, budget: Budget) -> io::Result<()> {
        self.block.records.clear();
        self.block.unfinished.clear();
        (self.block.oversized, self.block.stop) = (0, None);
        let mut start = match range.start {
            0 => 0,
            start => self.find_newline(file, start - 1..range.end)?.map_or(range.end, |newline| newline + 1),
        };
        while start < range.end && self.block.stop.is_none() {
            self.fill(file, start..len.min(range.end + 8192))?;
            let mut used = 0;
            while start + (used as u64) < range.end
                && let Some(length) = self.marks.find(&self.buffer[used..])
            {
                read_at(
                    start + used as u64,
                    &self.buffer[used..][..length],
                    &self.marks,
                    true,
                    &mut self.block.records,
                );
                used += length + 1;
            }
            start = if used > 0 { start + used as u64 } else { self.read_open_line(file, start, len, budget)? };
        }
        Ok(())
    }

    /// Reads a line whose end is not in the buffer, and returns where the next one starts.
    fn read_open_line(&mut self, file: &mut File, start: u64, len: u64, budget: Budget) -> io::Result<u64> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        if let Some(length) = self.fill_to_newline(file, self.sizes.long_line.min(len - start) as usize)? {
            self.marks.find(&self.buffer);
            read_at(start, &self.buffer[..length], &self.marks, true, &mut self.block.records);
            return Ok(start + length as u64 + 1);
        }
        let limit = len.min(start + self.sizes.longest_line + 1);
        let newline = self.find_newline(file, start + self.buffer.len() as u64..limit)?;
        let end = newline.unwrap_or(limit);
        if end - start > self.sizes.longest_line {
            self.block.oversized += 1;
            return Ok(end);
        }
        let long = end - start > self.sizes.long_line;
        let _turn = long.then(|| ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner));
        // A line cannot be read in parts, so a long one waits for a run that has time for it,
        // unless nothing went before it in this run.
        if long && budget.first(50).is_spent() && !self.block.records.is_empty() {
            self.block.stop = Some(Stop::OutOfTime(start));
            return Ok(start);
        }
        let mut line = Vec::new();
        line.try_reserve_exact((end - start) as usize)?;
        read_range(file, start..end, &mut line)?;
        let mut marks = Marks::default();
        marks.find(&line);
        if newline.is_some() {
            read_at(start, &line, &marks, true, &mut self.block.records);
        } else {
            read_at(start, &line, &marks, false, &mut self.block.unfinished);
            self.block.stop = Some(Stop::NoNewline(start));
        }
        Ok(end + 1)
    }

    /// Goes on filling the buffer, up to `most` bytes, until it holds a newline.
    fn fill_to_newline(&mut self, file: &mut File, most: usize) -> io::Result<Option<usize>> {
        while self.buffer.len() < most {
            let known = self.buffer.len();
            self.buffer.resize(most.min(known + self.sizes.buffer as usize), 0);
            file.read_exact(&mut self.buffer[known..])?;
            if let Some(found) = self.marks.find(&self.buffer[known..]) {
                return Ok(Some(known + found));
            }
        }
        Ok(None)
    }

    fn find_newline(&mut self, file: &mut File, mut range: Range<u64>) -> io::Result<Option<u64>> {
        // Most lines are short, so the first look is too.
        let mut step = 4096;
        while range.start < range.end {
            self.fill(file, range.start..range.end.min(range.start + step))?;
            if let Some(found) = self.marks.find(&self.buffer) {
                return Ok(Some(range.start + found as u64));
            }
            range.start += self.buffer.len() as u64;
            step = self.sizes.buffer;
        }
        Ok(None)
    }

    fn fill(&mut self, file: &mut File, range: Range<u64>) -> io::Result<()> {
        read_range(file, range.start..range.end.min(range.start + self.sizes.buffer), &mut self.buffer)
    }
}

/// Notes where each record stands, so that its text can be looked up later without being stored.
fn read_at(start: u64, line: &[u8], marks: &Marks, has_newline: bool, records: &mut Vec<Record>) {
    let first = records.len();
    read_line(line, marks, has_newline, records);
    records[first..].iter_mut().for_each(|record| record.line = start);
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const TINY: Sizes = Sizes { block: 0, buffer: 7, long_line: 60, longest_line: 200 };

    fn line(second: usize, padding: usize) -> String {
        format!("{{\"timestamp\":\"1970-01-01T00:00:{second:02}Z\",\"x\":\"{}\"}}", "x".repeat(padding))
    }

    /// The seconds of the whole lines and of an unfinished one, and how many lines were too long.
    fn read_all(text: &str, block: u64) -> (Vec<i64>, Vec<i64>, u32) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        let (mut reader, len) = (Reader::new(Sizes { block, ..TINY }), text.len() as u64);
        let seconds = |records: &[Record]| Vec::from_iter(records.iter().filter_map(|record| Some(record.at? / 1000)));
        let mut found = (Vec::new(), Vec::new(), 0);
        for start in (0..len).step_by(block as usize) {
            reader.read(&mut file, start..len.min(start + block), len, Budget::unlimited()).unwrap();
            found.0.extend(seconds(&reader.block.records));
            found.1.extend(seconds(&reader.block.unfinished));
            found.2 += reader.block.oversized;
        }
        found
    }

    #[test]
    fn every_line_is_read_once_whatever_the_size_of_a_block() {
        let lines = [line(1, 0), String::new(), line(2, 100), line(3, 1), line(4, 250), line(5, 17), line(6, 30)];
        for block in 1..700 {
            assert_eq!(read_all(&lines.join("\n"), block), (vec![1, 2, 3, 5], vec![6], 1), "{block}");
            assert_eq!(read_all(&(lines.join("\n") + "\n"), block), (vec![1, 2, 3, 5, 6], vec![], 1), "{block}");
        }
    }
}
