//! Which provider served a session when. No transcript states it; only a hook's environment does.

use serde::{Deserialize, Serialize};

use crate::base::span::Millis;
use crate::base::tokens::Name;

/// The ledger stores this as JSON under these names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hosts {
    /// Each host with the time after which it served, sorted by that time. `None` is the default provider.
    pub periods: Vec<(Millis, Option<Name>)>,
    /// Responses up to this time have been attributed to a host.
    pub seen_until: Millis,
}

impl Hosts {
    pub fn get_host(&self, at: Millis) -> Option<&Name> {
        self.periods.iter().rfind(|(after, _)| *after < at)?.1.as_ref()
    }

    pub fn get_latest_host(&self) -> Option<&Name> {
        self.get_host(Millis::MAX)
    }

    /// The start of the period that would give `host` the unattributed responses. `None` if it has them already.
    pub fn get_next_period_start(&self, host: Option<&str>) -> Option<Millis> {
        match self.periods.last() {
            None => Some(Millis::MIN),
            Some((_, latest)) if latest.as_deref() == host => None,
            Some((after, _)) => Some(self.seen_until.max(after + 1)),
        }
    }

    /// Of two periods with one start, the first stays. Returns whether `periods` changed.
    pub fn insert_period(&mut self, after: Millis, host: Option<Name>) -> bool {
        self.seen_until = self.seen_until.max(after);
        let position = self.periods.binary_search_by_key(&after, |(after, _)| *after);
        position.inspect_err(|&index| self.periods.insert(index, (after, host))).is_err()
    }

    pub fn merge(&mut self, other: &Self) {
        other.periods.iter().for_each(|(after, host)| _ = self.insert_period(*after, host.clone()));
        self.seen_until = self.seen_until.max(other.seen_until);
    }

    /// Whether both name the same host for every time up to `until`.
    pub fn agree_until(&self, other: &Self, until: Millis) -> bool {
        let mut changes = self.periods.iter().chain(&other.periods).filter(|(after, _)| *after < until);
        changes.all(|(after, _)| self.get_host(after + 1) == other.get_host(after + 1))
    }
}
