//! Reads the new bytes of a session's files. Each thread takes a file, largest first, and then shares the blocks of
//! those that are left. The blocks of one file are always aggregated in order.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::aggregate::AggregationContext;
use super::aggregate::log::{Log, NewEvents, StoredEvents};
use super::checkpoint::compute_fingerprint;
use super::store::Store;
use super::throttle::SyncPriority;
use super::transcript::{ScanStatus, Transcript};
use crate::base::budget::Budget;
use crate::base::problems::Problems;
use crate::base::threads::InOrder;
use crate::base::{files, threads};
use crate::claude::transcript::blocks::{Block, Reader, SIZES, Stop};

/// A second thread pays off from about twice this backlog.
const BYTES_PER_THREAD: u64 = 512 << 10;

/// Invariant: `start <= next_block`, and each block below `next_block` is reserved by exactly one thread.
struct Job<'a> {
    path: PathBuf,
    start: u64,
    end: u64,
    next_block: AtomicU64,
    aggregator: InOrder<Aggregator<'a>>,
}

struct Aggregator<'a> {
    transcript: &'a mut Transcript,
    context: AggregationContext<'a>,
    log: Log<'a>,
    is_stopped: bool,
}

struct JobResult {
    serial: u32,
    new_events: NewEvents,
    priority: SyncPriority,
}

pub fn scan_files(store: &mut Store, budget: Budget, problems: &Problems) {
    let Store { state, log, .. } = store;
    let context = AggregationContext { hosts: &state.header.hosts, now: state.now };
    let mut jobs = Vec::new();
    for transcript in state.transcripts.iter_mut().filter(|transcript| transcript.needs_scan()) {
        jobs.push(Job::new(state.details.get_path(&transcript.checkpoint.location), transcript, context, log));
    }
    jobs.sort_by_key(|job| std::cmp::Reverse(job.end - job.start));
    let backlog_bytes: u64 = jobs.iter().map(|job| job.end - job.start).sum();
    let (next_job, has_started) = (AtomicUsize::new(0), AtomicBool::new(false));
    // The first block is read even without time left, so that every run makes progress.
    let has_time = || !has_started.swap(true, Relaxed) || !budget.is_spent();
    threads::run((backlog_bytes / BYTES_PER_THREAD) as usize, || {
        let mut reader = Reader::new(SIZES);
        let unclaimed = std::iter::from_fn(|| jobs.get(next_job.fetch_add(1, Relaxed)));
        unclaimed.chain(&jobs).for_each(|job| job.read_blocks(&mut reader, budget, problems, &has_time));
    });
    for JobResult { serial, new_events, priority } in jobs.into_iter().map(Job::finish).collect::<Vec<_>>() {
        log.add_events(serial, new_events);
        state.header.throttle.raise_priority(priority);
    }
}

impl<'a> Job<'a> {
    fn new(
        path: PathBuf,
        transcript: &'a mut Transcript,
        context: AggregationContext<'a>,
        stored: &'a dyn StoredEvents,
    ) -> Self {
        let (start, end) = (transcript.checkpoint.offset, transcript.checkpoint.metadata.len);
        transcript.provisional = None;
        transcript.status = if start < end { ScanStatus::Pending } else { ScanStatus::Done };
        let log = Log::new(std::mem::take(&mut transcript.logged), (start > 0).then_some((stored, transcript.serial)));
        let aggregator = InOrder::new(start, Aggregator { transcript, context, log, is_stopped: false });
        Self { path, start, end, next_block: AtomicU64::new(start), aggregator }
    }

    fn read_blocks(&self, reader: &mut Reader, budget: Budget, problems: &Problems, has_time: &impl Fn() -> bool) {
        let mut opened = None;
        while self.next_block.load(Relaxed) < self.end && has_time() {
            let start = self.next_block.fetch_add(SIZES.block, Relaxed);
            if start >= self.end {
                return;
            }
            let end = self.end.min(start + SIZES.block);
            let turn = self.aggregator.reserve(start..end);
            let mut read_block = || {
                let file = match &mut opened {
                    Some(file) => file,
                    none => none.insert(files::open(File::options().read(true), &self.path)?.0),
                };
                reader.read(file, start..end, self.end, budget)?;
                let offset = reader.block.stop.map_or(end, |(Stop::NoNewline(line) | Stop::OutOfTime(line))| line);
                Ok((offset, compute_fingerprint(file, offset)?))
            };
            let result: io::Result<_> = read_block();
            let may_continue = turn.take(|aggregator| {
                match result {
                    _ if aggregator.is_stopped => {}
                    Ok((offset, fingerprint)) => aggregator.apply(&reader.block, offset, fingerprint, end == self.end),
                    Err(error) => {
                        aggregator.is_stopped = true;
                        // A file that shrank or vanished during the scan is left to the next listing.
                        if !matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::NotFound) {
                            problems.in_file(&self.path, None, error);
                            aggregator.transcript.status = ScanStatus::Failed;
                        }
                    }
                }
                !aggregator.is_stopped
            });
            if may_continue != Some(true) {
                self.next_block.fetch_max(self.end, Relaxed);
            }
        }
    }

    fn finish(self) -> JobResult {
        let Aggregator { transcript, mut log, .. } = self.aggregator.into_inner();
        transcript.get_summary().responses.log_open(&mut log);
        transcript.logged = log.open;
        transcript.was_complete |= transcript.is_complete();
        let has_events = !log.new_events.encoded.is_empty();
        let has_grown = has_events || transcript.checkpoint.offset > self.start;
        transcript.is_dirty |= has_grown;
        let summary = transcript.get_summary();
        log::debug!(
            "read {} from byte {} to {} of {}: {} responses, of which {} are copies",
            self.path.display(),
            self.start,
            transcript.checkpoint.offset,
            self.end,
            summary.responses.len(),
            summary.responses.get_copy_count(),
        );
        let priority = match has_grown {
            true if has_events && summary.own.turns.has_ended() => SyncPriority::TurnEnded,
            true => SyncPriority::Growth,
            false => SyncPriority::None,
        };
        JobResult { serial: transcript.serial, new_events: log.new_events, priority }
    }
}

impl Aggregator<'_> {
    fn apply(&mut self, block: &Block, offset: u64, fingerprint: u64, is_last_block: bool) {
        let transcript = &mut *self.transcript;
        block.records.iter().for_each(|record| transcript.summary.apply(record, self.context, &mut self.log));
        transcript.checkpoint.offset = offset;
        transcript.checkpoint.fingerprint = fingerprint;
        transcript.oversized_line_count += block.oversized;
        if !block.unfinished.is_empty() {
            self.log.is_provisional = true;
            let summary = transcript.provisional.insert(Box::new(transcript.summary.clone()));
            block.unfinished.iter().for_each(|record| summary.apply(record, self.context, &mut self.log));
        }
        self.is_stopped = block.stop.is_some();
        if block.stop.map_or(is_last_block, |stop| matches!(stop, Stop::NoNewline(_))) {
            transcript.status = if block.unfinished.is_empty() { ScanStatus::Done } else { ScanStatus::Unterminated };
            self.log.release_index();
        }
    }
}
