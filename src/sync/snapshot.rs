//! The result of the last sync, as a small cache file for renders.

use serde::{Deserialize, Serialize};

use super::daily_totals::DailyTotals;
use crate::base::cache::Cache;
use crate::base::calendar::get_local_offset;
use crate::base::clock::Clock;
use crate::base::span::{MINUTE, Millis, SECOND};
use crate::session::RefreshedSession;

/// Other sessions' spending shows after this long at most.
const REFRESH_INTERVAL: Millis = MINUTE;
const RETRY_INTERVAL: Millis = 2 * SECOND;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// When a sync last ended, and its error if it failed.
    pub attempted_at: Clock,
    pub error: Option<String>,
    /// When all sessions were last listed, and how many files they had.
    pub swept_at: Clock,
    pub file_count: usize,
    pub totals: Option<DailyTotals>,
}

impl Snapshot {
    pub fn load(cache: &Cache, clock: Clock) -> Self {
        cache.load(&get_file_name(clock)).unwrap_or_default()
    }

    pub fn save(&self, cache: &Cache, clock: Clock) {
        cache.replace(&get_file_name(clock), self);
    }

    /// Whether a render of `own` should request a sync, apart from showing the totals.
    pub fn should_sync(&self, own: &RefreshedSession, clock: Clock) -> bool {
        own.is_sync_due
            || (self.error.is_some() && clock.since(self.attempted_at) >= REFRESH_INTERVAL)
            || (own.lacks_history && self.should_refresh_totals(own, clock))
    }

    /// Whether a render of `own` that shows the totals should request a sync.
    pub fn should_refresh_totals(&self, own: &RefreshedSession, clock: Clock) -> bool {
        let may_wait = self.error.is_some() || !own.handle.has_cache() || self.covers(own);
        clock.since(self.attempted_at) >= if may_wait { REFRESH_INTERVAL } else { RETRY_INTERVAL }
    }

    /// Whether the totals lack nothing but what other sessions spent in the last two minutes.
    pub fn is_current(&self, own: &RefreshedSession, clock: Clock) -> bool {
        self.totals.as_ref().is_some_and(|totals| clock.since(totals.read_at) < 2 * REFRESH_INTERVAL)
            && (self.covers(own) || !own.handle.has_cache())
    }

    fn covers(&self, own: &RefreshedSession) -> bool {
        self.totals.as_ref().is_some_and(|totals| totals.get_cursor(own).is_some())
    }
}

/// Terminals can be in different time zones, and each has its own days.
fn get_file_name(clock: Clock) -> String {
    format!("totals{:+}", get_local_offset(clock.now))
}
