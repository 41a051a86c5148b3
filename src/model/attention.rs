//! Who needs the user, and why.

use serde::Serialize;

use super::{Context, Situation};
use crate::base::format;
use crate::base::span::{self, Millis};
use crate::claude::client::Activity;
use crate::claude::model_id;
use crate::config::{Interval, Thresholds};
use crate::session::Actor;
use crate::session::aggregate::activity::Streak;
use crate::session::aggregate::turns::{INSTANT_TOOL_LIMIT, Pending, Phase};

const SMALLEST_WINDOW: u64 = 200_000;
const LARGEST_WINDOW: u64 = 1_000_000;

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    Permission,
    Question,
    Failing,
    Retrying,
    Silent,
    Context,
    Plugin,
    Error,
}

#[derive(Clone, Debug, Serialize)]
pub struct Attention {
    pub kind: Reason,
    pub since: Option<f64>,
    pub detail: String,
}

impl Attention {
    fn new(kind: Reason, since: Option<Millis>, detail: impl Into<String>) -> Option<Self> {
        Some(Self { kind, since: since.map(span::seconds), detail: detail.into() })
    }
}

#[derive(Clone, Copy)]
pub struct Watcher<'a> {
    pub situation: Situation,
    pub thresholds: &'a Thresholds,
    /// Main's context, and its model.
    pub context: Context,
    pub model: Option<&'a str>,
}

impl Watcher<'_> {
    /// `is_asking` says that the client's dialog is main's and no agent's.
    pub fn of_main(&self, main: &Actor, is_running: bool, is_asking: bool) -> Option<Attention> {
        let dialog = match self.situation.activity {
            Some((Activity::AwaitsPermission, _)) if is_asking => self.permission(main),
            Some((Activity::AwaitsAnswer, since)) if is_running => question(Some(since)),
            _ => None,
        };
        let is_busy = is_running && self.situation.activity.is_none_or(|(activity, _)| activity != Activity::Idle);
        let trouble = if main.phase == Phase::Failed { death(main) } else { self.trouble(main).filter(|_| is_busy) };
        let used = self.context.percent.filter(|_| self.context.percent_is_stated || !self.context.limit_is_assumed);
        dialog.or(trouble).or_else(|| self.fullness(main, used?))
    }

    pub fn of_running_agent(&self, agent: &Actor, is_asking: bool) -> Option<Attention> {
        if is_asking {
            return self.permission(agent);
        }
        let fullness = || self.fullness(agent, 100.0 * agent.context? as f64 / self.window(agent) as f64);
        self.trouble(agent).or_else(fullness)
    }

    fn permission(&self, actor: &Actor) -> Option<Attention> {
        let since = self.situation.activity.map(|(_, since)| since).max(actor.open_since);
        let tool = actor.tool.as_ref().map_or_default(|tool| format!(" for {tool}"));
        Attention::new(Reason::Permission, since, format!("needs permission{tool}"))
    }

    fn trouble(&self, actor: &Actor) -> Option<Attention> {
        let (limits, activity) = (self.thresholds, actor.activity.as_ref()?);
        let silence = self.situation.now - actor.last_record_at?;
        let exceeds = |limit: Interval| u128::try_from(silence).is_ok_and(|silence| silence >= limit.0.as_millis());
        let tool = actor.tool.as_ref().unwrap_or(&activity.last_tool);
        let streak = |kind, streak: Streak, detail| Attention::new(kind, streak.since, detail);
        let (failing, repeating, retrying) = (activity.failing, activity.repeating, activity.retrying);
        match actor.pending {
            Pending::Question => question(actor.open_since),
            // Without the client's state, only the time tells of a dialog.
            Pending::InstantTools if self.situation.activity.is_none() && silence > INSTANT_TOOL_LIMIT => {
                self.permission(actor)
            }
            _ if failing.count >= limits.failures.get() => {
                streak(Reason::Failing, failing, format!("{} calls failed in a row", failing.count))
            }
            _ if repeating.count >= limits.repeats.get() => streak(
                Reason::Failing,
                repeating,
                format!("same {} call {} times", activity.last_tool, repeating.count),
            ),
            _ if retrying.count >= limits.retries.get() => {
                streak(Reason::Retrying, retrying, format!("API retry {}", retrying.count))
            }
            Pending::Nothing if actor.phase == Phase::Working && exceeds(limits.silence) => {
                Attention::new(Reason::Silent, actor.last_record_at, "no reply")
            }
            Pending::Tools | Pending::InstantTools | Pending::Started if exceeds(limits.tool_silence) => {
                Attention::new(Reason::Silent, actor.last_record_at, format!("no result from {tool}"))
            }
            _ => None,
        }
    }

    fn fullness(&self, actor: &Actor, percent: f64) -> Option<Attention> {
        if percent < self.thresholds.context.0 {
            return None;
        }
        Attention::new(Reason::Context, actor.last_record_at, format!("context {} full", format::percent(percent, 0)))
    }

    /// No file tells an agent's window. Where it is in doubt, the largest gives no false alarm.
    fn window(&self, agent: &Actor) -> u64 {
        let model = agent.usage.rate_keys().last().map(|rate_key| model_id::canonical(&rate_key.model));
        let guess = match &model {
            Some(_) if model == self.model.map(model_id::canonical) && !self.context.limit_is_assumed => {
                self.context.limit
            }
            Some(model) if model.starts_with("claude-haiku-4") => SMALLEST_WINDOW,
            _ => LARGEST_WINDOW,
        };
        if agent.context > Some(guess) { LARGEST_WINDOW } else { guess }
    }
}

fn question(since: Option<Millis>) -> Option<Attention> {
    Attention::new(Reason::Question, since, "awaits your answer")
}

pub fn death(actor: &Actor) -> Option<Attention> {
    let error = actor.activity.as_ref().and_then(|activity| activity.error.as_deref());
    Attention::new(
        Reason::Error,
        actor.last_record_at,
        error.unwrap_or(if actor.has_replied { "failed" } else { "never replied" }),
    )
}
