//! Whether an agent still runs, and how it ended.

use serde::Serialize;

use crate::base::span::{HOUR, MINUTE, Millis, SECOND};
use crate::claude::client::Activity;
use crate::claude::transcript::record::Verdict;
use crate::session::Actor;
use crate::session::aggregate::turns::{Pending, Phase};

/// An agent's last record can land just after its parent has heard of its end.
const LATE_RECORD: Millis = 2 * SECOND;
/// A dialog opens within this time of the call that it is about.
const DIALOG_DELAY: Millis = 2 * SECOND;
const SILENCE_AFTER_TEXT: Millis = 5 * MINUTE;
const SILENCE_OF_THE_LOST: Millis = 2 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Err,
    Stop,
    Run,
    Kill,
    Lost,
}

/// What statuses and times depend on, beside the files.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    pub now: Millis,
    /// When the oldest client that still runs this session was started.
    pub client_started: Option<Millis>,
    /// What the client that runs us is doing, and since when.
    pub activity: Option<(Activity, Millis)>,
    /// Whether somebody sits at the session's prompt, so that the time since its last record is waiting.
    pub attended: bool,
}

impl Situation {
    /// A session that is seen from outside.
    pub fn unattended(now: Millis) -> Self {
        Self { now, client_started: None, activity: None, attended: false }
    }

    pub fn status(&self, agent: &Actor) -> Status {
        let interrupted = matches!(agent.phase, Phase::Interrupted | Phase::Killed);
        let wrote_after = |at: Option<Millis>| agent.life.zip(at).is_some_and(|(life, at)| life.end > at + LATE_RECORD);
        let told = agent.parent_report.filter(|told| !wrote_after(told.at)).map(|told| told.verdict);
        let is_run_by_client = self.client_started.is_some() && !self.is_stale(agent);
        let told = told.filter(|&verdict| verdict != Verdict::Orphaned || !is_run_by_client);
        match (agent.phase, told) {
            (Phase::Failed, _) => Status::Err,
            (phase, _) if agent.is_stopped_by_user && phase != Phase::Finished => Status::Stop,
            (_, Some(Verdict::Killed | Verdict::Orphaned)) => Status::Kill,
            (_, Some(Verdict::AwaitsOwnWork)) if !interrupted && !agent.is_missing && !self.is_stale(agent) => {
                Status::Run
            }
            (_, Some(Verdict::Completed)) if !interrupted => Status::Ok,
            (_, Some(Verdict::Failed)) if !interrupted => Status::Err,
            (Phase::Interrupted, _) => Status::Stop,
            (Phase::Killed, _) => Status::Kill,
            _ if self.has_finished(agent) => Status::Ok,
            _ if agent.is_empty => Status::Err,
            _ if !agent.is_missing && !self.is_stale(agent) => Status::Run,
            _ if agent.has_replied => Status::Lost,
            _ => Status::Err,
        }
    }

    /// Until when main's open turn has been going on, if it has one.
    pub fn main_active_until(&self, main: &Actor) -> Option<Millis> {
        let resting = self.activity.filter(|(activity, _)| *activity != Activity::Busy).map(|(_, since)| since);
        let goes_on = main.phase == Phase::Working && !self.is_stale(main);
        goes_on.then(|| resting.map_or(self.now, |since| since.min(self.now)))
    }

    /// The agents that stand at the client's open dialog. Its state file does not name them.
    pub fn at_dialog<'a>(&self, main: &Actor, running: impl Iterator<Item = &'a Actor>) -> Vec<&'a str> {
        let Some((Activity::AwaitsPermission, opened)) = self.activity else { return Vec::new() };
        let may_ask = |agent: &&Actor| matches!(agent.pending, Pending::Tools | Pending::InstantTools);
        let calls: Vec<_> =
            running.filter(may_ask).filter_map(|agent| Some((agent, agent.open_since? - opened))).collect();
        // A later call may be queued behind the dialog, or merely slow. Only one that takes no time is surely queued.
        let waits = |&&(agent, later): &&(&Actor, Millis)| {
            later.abs() <= DIALOG_DELAY
                || (agent.pending == Pending::InstantTools && self.now - opened - later > DIALOG_DELAY)
        };
        let mut waiting: Vec<_> = calls.iter().filter(waits).collect();
        if waiting.is_empty() && (main.phase != Phase::Working || main.pending == Pending::Agents) {
            waiting.extend(calls.iter().min_by_key(|(_, later)| later.abs()));
        }
        waiting.into_iter().map(|(agent, _)| &*agent.id).collect()
    }

    fn has_finished(&self, actor: &Actor) -> bool {
        let silent = || actor.last_record_at.is_none_or(|last| self.now - last >= SILENCE_AFTER_TEXT);
        actor.phase == Phase::Finished || (actor.phase == Phase::Spoke && silent())
    }

    /// Whether the process that ran this conversation is gone.
    fn is_stale(&self, actor: &Actor) -> bool {
        let is_old = |last: Millis| match self.client_started {
            Some(started) => last < started,
            None => actor.pending != Pending::Question && self.now - last >= SILENCE_OF_THE_LOST,
        };
        actor.phase == Phase::Abandoned || actor.last_record_at.is_some_and(is_old)
    }
}
