//! The moment of a run.

use serde::{Deserialize, Serialize};

use super::span::Millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// The moment to show, which `--now` can fix.
    pub now: Millis,
    pub wall: Millis,
}

impl Clock {
    /// How stale something from `earlier` is. A clock that jumped back makes it stale too.
    pub fn since(self, earlier: Self) -> Millis {
        (self.now - earlier.now).abs().max((self.wall - earlier.wall).abs())
    }

    pub fn is_fixed(self) -> bool {
        self.now != self.wall
    }
}
