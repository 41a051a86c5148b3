//! How long a run may wait for anything.

use std::time::{Duration, Instant};

/// The hook has a budget; commands that people wait for have none.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    started: Instant,
    allowed: Option<Duration>,
}

impl Budget {
    pub fn new(started: Instant, allowed: Option<Duration>) -> Self {
        Self { started, allowed }
    }

    pub fn unlimited() -> Self {
        Self::new(Instant::now(), None)
    }

    /// The first part of this budget, which leaves time for what follows.
    pub fn first(self, percent: u32) -> Self {
        Self { allowed: self.allowed.map(|allowed| allowed / 100 * percent), ..self }
    }

    pub fn is_limited(self) -> bool {
        self.allowed.is_some()
    }

    pub fn is_spent(self) -> bool {
        self.allowed.is_some_and(|allowed| self.started.elapsed() >= allowed)
    }

    /// The time left, or `unlimited` if there is no budget.
    pub fn left_or(self, unlimited: Duration) -> Duration {
        self.allowed.map_or(unlimited, |allowed| allowed.saturating_sub(self.started.elapsed()))
    }
}
