//! The session's interface to durable storage, which the ledger implements.

use serde::{Deserialize, Serialize};

use super::actor::Fragment;
use super::aggregate::Hosts;
use super::client_totals::{LiveTotal, LiveTotals, MigratedUsage, ProcessId};
use crate::base::span::Millis;
use crate::base::tokens::Name;
use crate::claude::project::WorkingTree;

/// A fact that only a live render can see, so that no later scan could recover it. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    /// `host` served the responses that are later than `after`.
    Host {
        after: Millis,
        host: Option<Name>,
    },
    Total(LiveTotal),
    WorkingTree {
        at: Millis,
        tree: WorkingTree,
    },
}

/// What durable storage holds of one session.
#[derive(Debug, Default)]
pub struct SessionHistory {
    pub hosts: Hosts,
    pub fragments: Vec<Fragment>,
    pub live_totals: LiveTotals,
    pub migrated_usage: MigratedUsage,
    /// Whether a migration is pending, after which it has to be loaded again.
    pub is_provisional: bool,
}

impl SessionHistory {
    pub fn apply(&mut self, observation: Observation) {
        match observation {
            Observation::Host { after, host } => _ = self.hosts.insert_period(after, host),
            Observation::Total(total) => self.live_totals.insert(total),
            Observation::WorkingTree { .. } => {}
        }
    }
}

pub trait HistoryStore {
    /// `None` means that it is unavailable at the moment. `fragments` may be left empty unless `with_fragments`.
    fn load_session_history(&self, session_id: &str, with_fragments: bool) -> Option<SessionHistory>;

    /// Returns whether the observations are stored.
    fn append_observations(&self, _session_id: &str, _observations: &[Observation]) -> bool {
        false
    }

    /// The last total of `process` in any other session.
    fn find_last_total(&self, _session_id: &str, _process: ProcessId) -> Option<f64> {
        None
    }
}
