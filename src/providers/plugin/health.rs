//! A plugin's last error, and how long it is left alone after it hung.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::cache::Cache;
use crate::base::clock::Clock;
use crate::base::files::FileMetadata;
use crate::base::span::{self, MINUTE, Millis, SECOND};
use crate::base::{cache, format};

const FIRST_REST: Millis = 30 * SECOND;
const LONGEST_REST: Millis = 10 * MINUTE;

#[derive(Debug, Serialize, Deserialize)]
pub struct Health {
    pub error: String,
    pub at: Clock,
    /// How often it hung in a row.
    hangs: u32,
    /// A library that was rebuilt starts afresh.
    library: Option<FileMetadata>,
}

impl Health {
    pub fn load(cache: &Cache, library: &Path) -> Option<Self> {
        cache.load(&cache::name_for("plugin", &library))
    }

    /// The message to show instead of asking the plugin.
    pub(super) fn resting(&self, clock: Clock, library: &Path) -> Option<String> {
        let rest = (FIRST_REST << self.hangs.checked_sub(1)?.min(10)).min(LONGEST_REST);
        let is_resting = clock.since(self.at) < rest && self.library == FileMetadata::of(library);
        is_resting.then(|| format!("{}; paused for {}", self.error, format::brief(span::seconds(rest))))
    }

    pub(super) fn has_just_failed(cache: &Cache, clock: Clock, library: &Path) -> bool {
        let is_recent = |last: &Self| clock.since(last.at) < if last.hangs > 0 { 2 * LONGEST_REST } else { MINUTE };
        Self::load(cache, library).is_some_and(|last| is_recent(&last) && last.library == FileMetadata::of(library))
    }

    pub(super) fn record(cache: &Cache, at: Clock, path: &Path, error: &str, hung: bool) {
        let library = FileMetadata::of(path);
        let before = Self::load(cache, path).filter(|before| before.library == library && before.error == error);
        let age = before.as_ref().map_or(Millis::MAX, |before| at.since(before.at));
        // The same error on every render is written once a minute.
        if hung || age > MINUTE {
            let earlier_hangs = before.filter(|_| age < 2 * LONGEST_REST).map_or(0, |before| before.hangs);
            let health = Self { error: error.to_owned(), at, hangs: if hung { earlier_hangs + 1 } else { 0 }, library };
            cache.save(&cache::name_for("plugin", &path), &health);
        }
    }
}
