//! The totals that Claude Code itself has counted for a session, as observed. `model/unattributed.rs` interprets them.

use serde::{Deserialize, Serialize};

use super::aggregate::timeline::Exit;
use crate::base::span::{Millis, SECOND};
use crate::base::tokens::{Counts, RateKey};

/// `ProcessId::start` is computed from a duration, so it varies by this much between renders.
const START_TOLERANCE: Millis = 2 * SECOND;
/// A response can be stamped this long after the render that first showed its cost.
const RECORD_DELAY: Millis = 5 * SECOND;
const MAX_ANONYMOUS_PROCESSES: usize = 64;

/// Identifies a client process. The ledger stores this as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessId {
    /// It is 0 if unknown.
    pub pid: u64,
    /// The time of the first observation, less the duration that the client stated then.
    pub start: Millis,
}

/// `cost.total_cost_usd` of a hook's input, when it first had this value. The ledger stores this as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveTotal {
    pub process: ProcessId,
    pub at: Millis,
    pub dollars: f64,
    /// The part of `dollars` that the process spent on earlier sessions.
    pub carried_dollars: f64,
    /// Whether the client prices at Anthropic's list prices.
    pub is_list_priced: bool,
}

/// Unattributed usage that a ledger of schema 2 held without the totals behind it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MigratedUsage {
    /// Each entry is dated at the exit that it was derived from.
    pub tokens: Vec<(Millis, RateKey, Counts)>,
    pub dollars: Vec<(Millis, f64)>,
    /// The session's last response when `dollars` were estimated.
    pub until: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveTotals {
    /// The totals of each process, sorted by time. No list is empty.
    pub processes: Vec<Vec<LiveTotal>>,
}

#[derive(Clone, Debug, Default)]
pub struct ClientTotals {
    /// They are in file order.
    pub exits: Vec<Exit>,
    pub live: LiveTotals,
    pub migrated: MigratedUsage,
}

impl ProcessId {
    pub fn is_near(self, other: Self) -> bool {
        self.pid == other.pid && (self.start - other.start).abs() <= START_TOLERANCE
    }
}

impl LiveTotals {
    /// The result depends neither on the order of insertions nor on repeated ones.
    pub fn insert(&mut self, total: LiveTotal) {
        let Some(totals) = self.processes.iter_mut().find(|totals| totals[0].process == total.process) else {
            self.processes.push(vec![total]);
            return self.processes.sort_by_key(|totals| (totals[0].at, totals[0].process.pid, totals[0].process.start));
        };
        let order = |known: &LiveTotal| known.at.cmp(&total.at).then(known.dollars.total_cmp(&total.dollars));
        if let Err(index) = totals.binary_search_by(order) {
            totals.insert(index, total);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.processes.iter().flatten().for_each(|&total| self.insert(total));
    }

    /// Keeps what determines the amount of unattributed usage. The totals in between only date it.
    pub fn trim(&mut self) {
        for totals in self.processes.iter_mut().filter(|totals| totals.len() > 2) {
            totals.drain(1..totals.len() - 1);
        }
        // Without a pid or a duration, each total looks like a process of its own.
        let is_intermediate = |[first, second, third]: &[Vec<LiveTotal>; 3]| {
            [first, second, third].iter().all(|totals| totals.len() == 1 && totals[0].process.pid == 0)
                && [first, second, third].map(|totals| totals[0].dollars).is_sorted()
        };
        while self.processes.len() > MAX_ANONYMOUS_PROCESSES
            && let Some(index) = self.processes.array_windows().position(is_intermediate)
        {
            self.processes.remove(index + 1);
        }
    }

    /// The last total of each process.
    pub fn iter_latest(&self) -> impl Iterator<Item = &LiveTotal> {
        self.processes.iter().filter_map(|totals| totals.last())
    }
}

impl LiveTotal {
    /// Responses up to this time may be included in the total.
    pub fn get_end(&self) -> Millis {
        self.at + RECORD_DELAY
    }
}

impl Exit {
    /// Responses up to this time may be included in the total.
    pub fn get_end(&self) -> Millis {
        self.next_at.map_or(Millis::MAX, |next_at| self.at.max(next_at - 1))
    }
}

impl ClientTotals {
    /// The sorted times at which usage must be divided to compare it with these totals.
    pub fn list_boundaries(&self) -> Vec<Millis> {
        let exits = self.exits.iter().filter(|exit| exit.state.dollars > 0.0 || !exit.state.models.is_empty());
        let of_exits = exits.flat_map(|exit| [exit.state.start_time - 1, exit.at, exit.get_end()]);
        let of_live = self.live.processes.iter().flatten().map(|total| total.at);
        let of_live = of_live.chain(self.live.iter_latest().flat_map(|last| [last.process.start, last.get_end()]));
        let mut boundaries: Vec<_> = of_exits.chain(of_live).filter(|&at| at != Millis::MAX).collect();
        boundaries.sort_unstable();
        boundaries.dedup();
        boundaries
    }
}
