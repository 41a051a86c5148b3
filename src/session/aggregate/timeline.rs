//! The append-only part of a transcript's summary.

use serde::{Deserialize, Serialize};

use crate::base::span::{Millis, Span};
use crate::claude::transcript::record::{CostState, Verdict};

/// A fact that no later record changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TimelineEvent {
    /// The work of a turn that has closed.
    Work(Span),
    /// An agent's call that began with a dialog of unknown length.
    Approved(Span),
    /// Main awaited its agents. `waited` is the part of `gap` spent at dialogs, if the client has stated it.
    Delegated {
        gap: Span,
        waited: Option<Millis>,
    },
    /// A call that started an agent.
    Launch {
        call: u64,
        at: Option<Millis>,
    },
    /// A parent's report of how a task ended.
    StatusReport {
        task: u64,
        at: Option<Millis>,
        verdict: Verdict,
    },
    Exit(Box<Exit>),
}

/// A `cost-state` record. It has no timestamp, so its neighbours date it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    pub state: CostState,
    /// The highest timestamp before the record, or else `state.start_time`.
    pub at: Millis,
    /// The first timestamp after the record.
    pub next_at: Option<Millis>,
    /// Whether it precedes the conversation, as the parent's total does in a fork.
    pub is_opening: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub events: Vec<TimelineEvent>,
    /// The cache holds `events[..saved_count]`.
    pub saved_count: usize,
}

impl Timeline {
    pub fn from_cache(events: Vec<TimelineEvent>) -> Self {
        Self { saved_count: events.len(), events }
    }
}
