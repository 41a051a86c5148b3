//! Decides when a render requests a sync.

use serde::{Deserialize, Serialize};

use crate::base::clock::Clock;
use crate::base::span::{MINUTE, Millis, SECOND};

/// A leaky bucket: after `BURST_SIZE` syncs in quick succession, one starts per `SUSTAINED_INTERVAL`.
const SUSTAINED_INTERVAL: Millis = 30 * SECOND;
const BURST_SIZE: Millis = 20;

/// What has happened since the last request, from the least to the most urgent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SyncPriority {
    #[default]
    None,
    Growth,
    TurnEnded,
    /// The session is new, or has lost a file.
    Immediate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SyncThrottle {
    priority: SyncPriority,
    requested_at: Clock,
    /// Each request adds `SUSTAINED_INTERVAL`, and elapsed time subtracts from it.
    bucket_level: Millis,
}

impl SyncThrottle {
    pub fn raise_priority(&mut self, priority: SyncPriority) {
        self.priority = self.priority.max(priority);
    }

    /// If this returns true, the request counts as made.
    pub fn should_sync(&mut self, clock: Clock) -> bool {
        let elapsed = clock.since(self.requested_at);
        let bucket_level = (self.bucket_level - elapsed).max(0);
        let is_due = match self.priority {
            SyncPriority::None => false,
            SyncPriority::Growth => elapsed >= MINUTE,
            SyncPriority::TurnEnded => bucket_level < BURST_SIZE * SUSTAINED_INTERVAL,
            SyncPriority::Immediate => true,
        };
        if is_due {
            log::debug!("requesting a sync with priority {:?}", self.priority);
            let bucket_level = (bucket_level + SUSTAINED_INTERVAL).min((BURST_SIZE + 1) * SUSTAINED_INTERVAL);
            *self = Self { priority: SyncPriority::None, requested_at: clock, bucket_level };
        }
        is_due
    }
}

#[test]
fn an_hour_of_changes_requests_few_syncs() {
    let count_syncs = |priority: SyncPriority| {
        let mut throttle = SyncThrottle::default();
        let is_due = |second: &Millis| {
            throttle.raise_priority(priority);
            throttle.should_sync(Clock { now: (1000 + second) * SECOND, wall: 0 })
        };
        (0..3600).filter(is_due).count()
    };
    assert_eq!([SyncPriority::None, SyncPriority::Growth, SyncPriority::TurnEnded].map(count_syncs), [0, 60, 140]);
}
