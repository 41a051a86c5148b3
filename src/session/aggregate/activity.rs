//! What a conversation has done with its tools, and whether it makes progress.

use serde::{Deserialize, Serialize};

use crate::base::span::{HOUR, MINUTE, Millis};
use crate::base::tokens::{Counts, Name, RateKey, UsageByRateKey};
use crate::claude::transcript::id_hash;
use crate::claude::transcript::record::{Call, User};

const MAX_TOOLS: usize = 256;
const MAX_FILES: usize = 10_000;
/// These are meant to be called again and again.
const POLLING_TOOLS: [&str; 5] = ["TaskOutput", "BashOutput", "TaskList", "TaskGet", "Sleep"];
/// Claude Code speaks of a miss from this many tokens, and from a twentieth of what was cached.
const MIN_MISS_TOKENS: u64 = 2000;

/// Consecutive events of one kind, up to now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Streak {
    pub count: u64,
    pub since: Option<Millis>,
}

impl Streak {
    fn extend(&mut self, by: u64, at: Option<Millis>) {
        (self.count, self.since) = (self.count + by, self.since.or(at));
    }
}

/// A new field must be handled in [`Activity::merge`] and in `ledger/facts.rs`; neither compiles without it.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Activity {
    /// In the order of first use.
    pub tools: Vec<(Name, u64)>,
    pub last_tool: Name,
    pub failures: u64,
    pub failing: Streak,
    pub repeating: Streak,
    pub retrying: Streak,
    pub added: u64,
    pub removed: u64,
    /// Sorted hashes of the paths that it changed.
    pub files: Vec<u32>,
    pub misses: u64,
    /// The tokens that could have been read from the cache, as they were paid for.
    pub missed: UsageByRateKey,
    pub last_miss: Option<(Millis, UsageByRateKey)>,
    /// The misses after a pause that outlasted the cache, and those after a change of model.
    pub expired_misses: u64,
    pub model_misses: u64,
    /// The error of its last reply.
    pub error: Option<Name>,
}

/// What the next record is compared with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PreviousRecords {
    call: Option<u32>,
    request: Option<(u64, Option<Millis>)>,
    /// The last response that was looked at for a miss, and what it left in the cache.
    response: Option<u64>,
    pub cached_tokens: u64,
    model: u32,
    at: Millis,
    lasts_an_hour: bool,
}

impl Activity {
    pub fn apply_reply(&mut self, error: Option<&Name>, previous: &mut PreviousRecords) {
        (self.error, self.retrying, previous.request) = (error.cloned(), Streak::default(), None);
    }

    pub fn apply_call(&mut self, call: &Call, is_parallel: bool, at: Option<Millis>, previous: &mut PreviousRecords) {
        self.count_calls(&call.name, 1);
        let digest = call.digest.filter(|_| !POLLING_TOOLS.contains(&&*call.name));
        if std::mem::replace(&mut previous.call, digest) != digest || digest.is_none() {
            self.repeating = Streak::default();
        }
        // Calls that are made side by side are no loop.
        if !is_parallel || self.repeating.count == 0 {
            self.repeating.extend(1, at);
        }
        self.last_tool.clone_from(&call.name);
    }

    pub fn apply_results(&mut self, user: &User, at: Option<Millis>) {
        let error_count = user.failed_results.len() as u64;
        self.failures += error_count;
        if error_count < user.results.len() as u64 {
            self.failing = Streak::default();
        } else if error_count > 0 {
            self.failing.extend(error_count, at);
        }
        if let Some(edit) = user.edit {
            (self.added, self.removed) = (self.added + edit.added, self.removed + edit.removed);
            self.add_file(edit.file);
        }
    }

    /// A prompt ends every streak.
    pub fn apply_prompt(&mut self, previous: &mut PreviousRecords) {
        (self.failing, self.repeating, self.retrying, previous.request) = Default::default();
    }

    pub fn apply_request(&mut self, digest: u64, at: Option<Millis>, previous: &mut PreviousRecords) {
        match previous.request {
            Some((open, since)) if open == digest => self.retrying.extend(1, since),
            _ => (self.retrying, previous.request) = (Streak::default(), Some((digest, at))),
        }
    }

    pub fn apply_retry(&mut self, at: Option<Millis>, previous: &PreviousRecords) {
        if previous.request.is_none() {
            self.retrying.extend(1, at);
        }
    }

    /// Takes the input counts of the response with this index, once.
    pub fn detect_cache_miss(
        &mut self,
        index: u64,
        counts: &Counts,
        (at, model): (Millis, &str),
        rate_key: impl FnOnce() -> RateKey,
        previous: &mut PreviousRecords,
    ) {
        if previous.response.replace(index) == Some(index) {
            return;
        }
        let model = id_hash(model) as u32;
        let (pause, is_other_model) =
            (at - std::mem::replace(&mut previous.at, at), std::mem::replace(&mut previous.model, model) != model);
        let has_expired = pause > if previous.lasts_an_hour { HOUR } else { 5 * MINUTE };
        previous.lasts_an_hour = counts.cache_write_1h > 0 || (previous.lasts_an_hour && counts.cache_write == 0);
        let could_read =
            std::mem::replace(&mut previous.cached_tokens, counts.cache_read + counts.cache_write).min(counts.prompt());
        let missed = could_read.saturating_sub(counts.cache_read);
        if missed < MIN_MISS_TOKENS || missed <= could_read / 20 {
            return;
        }
        let cache_write = missed.min(counts.cache_write);
        let cache_write_1h = cache_write.min(counts.cache_write_1h);
        self.model_misses += u64::from(is_other_model);
        self.expired_misses += u64::from(has_expired && !is_other_model);
        let (rate_key, mut paid) = (rate_key(), UsageByRateKey::default());
        paid.add(&rate_key, Counts { input: missed - cache_write, cache_write, cache_write_1h, ..Counts::default() });
        self.missed.merge(&paid);
        (self.misses, self.last_miss) = (self.misses + 1, Some((at, paid)));
    }

    /// Adds the counts of `other`. The current state is taken from it if `is_later`.
    pub fn merge(&mut self, other: &Self, is_later: bool) {
        let Self {
            tools,
            last_tool,
            failures,
            failing,
            repeating,
            retrying,
            added,
            removed,
            files,
            misses,
            missed,
            last_miss,
            expired_misses,
            model_misses,
            error,
        } = other;
        tools.iter().for_each(|(tool, calls)| self.count_calls(tool, *calls));
        files.iter().for_each(|&file| self.add_file(file));
        self.failures += failures;
        self.added += added;
        self.removed += removed;
        self.misses += misses;
        self.expired_misses += expired_misses;
        self.model_misses += model_misses;
        self.missed.merge(missed);
        if is_later {
            self.failing = *failing;
            self.repeating = *repeating;
            self.retrying = *retrying;
            self.last_tool.clone_from(last_tool);
            self.error.clone_from(error);
            self.last_miss = last_miss.clone().or(self.last_miss.take());
        }
    }

    fn count_calls(&mut self, tool: &str, calls: u64) {
        let is_full = self.tools.len() >= MAX_TOOLS;
        match self.tools.iter_mut().find(|(known, _)| known == tool) {
            Some((_, count)) => *count += calls,
            None if is_full && tool != "other" => self.count_calls("other", calls),
            None => self.tools.push((tool.into(), calls)),
        }
    }

    fn add_file(&mut self, file: u32) {
        if let Err(index) = self.files.binary_search(&file)
            && self.files.len() < MAX_FILES
        {
            self.files.insert(index, file);
        }
    }
}
