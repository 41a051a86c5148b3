//! Work, wait and total, for one agent and for a session.

use serde::Serialize;

use super::Situation;
use crate::base::span::{self, Millis, Span};
use crate::session::Actor;
use crate::session::aggregate::turns::{INSTANT_TOOL_LIMIT, Pending};

/// In seconds. `start` and `end` count from the Unix epoch.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Time {
    pub work: f64,
    pub wait: f64,
    pub total: f64,
    pub start: f64,
    pub end: f64,
}

impl Time {
    /// `unanswered` is waiting that lies outside `life`.
    fn new(life: Span, intervals: &[Span], unanswered: Millis) -> Self {
        // An agent's timestamps can start before main's.
        let work = span::length(intervals).min(life.length());
        let [work, wait, total, start, end] =
            [work, life.length() - work + unanswered, life.length(), life.start, life.end].map(span::seconds);
        Self { work, wait, total, start, end }
    }

    pub(super) fn of_session(life: Span, intervals: &[Span]) -> Self {
        Self::new(life, intervals, 0)
    }

    /// `running_at` is now, for an agent that runs.
    pub(super) fn of_agent(agent: &Actor, intervals: &[Span], running_at: Option<Millis>) -> Option<Self> {
        let life = agent.life?;
        Some(match running_at {
            Some(now) if agent.pending == Pending::Question => {
                Self::new(life, intervals, Span::new(life.end, now).length())
            }
            Some(now) => Self::new(Span::new(life.start, life.end.max(now)), intervals, 0),
            None => Self::new(life, intervals, 0),
        })
    }
}

/// When it worked. A turn that is open reaches to `until`, less the `dialogs`, unless it evidently waits for the user.
pub(super) fn intervals(actor: &Actor, until: Option<Millis>, dialogs: &[Span], situation: Situation) -> Vec<Span> {
    let is_work = |open: &Span| match actor.pending {
        Pending::Question => false,
        // A client's state tells of its dialogs. Without one, only the time does.
        Pending::InstantTools => situation.activity.is_some() || open.length() <= INSTANT_TOOL_LIMIT,
        Pending::Nothing | Pending::Tools | Pending::Started | Pending::Agents => true,
    };
    let Some(open) = actor.open_since.zip(until).map(|(since, until)| Span::new(since, until)).filter(is_work) else {
        return actor.work.clone();
    };
    span::union([actor.work.clone(), span::subtract(open, dialogs)].concat())
}
