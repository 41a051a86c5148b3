//! A session as `start`, `sum`, `main` and one group for each agent.

use std::sync::Arc;

use serde::Serialize;

use super::activity::ActivityStats;
use super::attention::{self, Attention, Reason, Watcher};
use super::time::{self, Time};
use super::{Cost, Situation, Spending, Status};
use crate::base::span::{self, HOUR, Millis, Span};
use crate::base::tokens::{Name, UsageByRateKey};
use crate::claude::transcript::target::CallPlace;
use crate::pricing::Prices;
use crate::session::aggregate::activity::Activity;
use crate::session::aggregate::turns::Pending;
use crate::session::{Actor, RECENT, Session};

/// A rate over less time than this says nothing.
const SHORTEST_RATE_SECONDS: f64 = 60.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Start,
    Sum,
    Main,
    #[default]
    Agent,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Group {
    pub kind: Kind,
    pub id: Option<String>,
    pub description: Option<String>,
    pub status: Option<Status>,
    #[serde(rename = "type")]
    pub agent_type: Option<String>,
    pub name: Option<String>,
    pub parent: Option<String>,
    pub depth: u64,
    pub tool: Option<Name>,
    pub tool_count: u64,
    /// Where the running tool's target can be read.
    #[serde(skip)]
    pub call: Option<Arc<CallPlace>>,
    #[serde(flatten)]
    pub stats: ActivityStats,
    pub attention: Option<Attention>,
    pub context: Option<u64>,
    /// Seconds since its last record, while it runs.
    pub silent: Option<f64>,
    pub time: Option<Time>,
    /// False while some of its records have not been read.
    pub complete: bool,
    #[serde(flatten)]
    pub spending: Spending,
    pub cost_per_hour: Option<Cost>,
    /// An agent's part of what is in no row.
    pub other: Option<Box<Spending>>,
    pub burn: Option<Cost>,
    pub share: Option<f64>,
    /// When it worked. There can be thousands, so they are converted only for those who ask.
    #[serde(skip)]
    pub intervals: Vec<Span>,
}

#[derive(Debug, Default, Serialize)]
pub struct Compactions {
    pub count: u64,
    #[serde(flatten)]
    pub spending: Spending,
}

/// Empty for a session without files.
#[derive(Debug, Default)]
pub struct Groups {
    /// `start`, `sum`, `main`, then the agents in launch order.
    pub all: Vec<Group>,
    /// How many more agents ended well long ago. They count in `sum`.
    pub unlisted: usize,
    pub compactions: Compactions,
}

impl Groups {
    pub const START: usize = 0;
    pub const SUM: usize = 1;
    pub const MAIN: usize = 2;
    pub const FIRST_AGENT: usize = 3;

    pub fn new(session: &Session, watcher: &Watcher, prices: &Prices) -> Self {
        let situation = watcher.situation;
        let Some(main_actor) = &session.main else { return Self::default() };
        let spending = |tally: &UsageByRateKey| Spending::new(tally, prices);
        let group = |kind, actor: &Actor, until: Option<Millis>| Group {
            kind,
            tool: actor.tool.clone().filter(|_| until.is_some()),
            tool_count: actor.tool_count,
            call: actor.call.clone().filter(|_| until.is_some()),
            context: actor.context,
            silent: actor.last_record_at.zip(until).map(|(last, until)| span::seconds(Span::new(last, until).length())),
            complete: true,
            ..Group::of(&actor.usage, &actor.recent, actor.activity.as_ref(), prices)
        };
        let complete = session.main_complete;
        let start = Group { kind: Kind::Start, complete, spending: spending(&session.start), ..Group::default() };
        let until = situation.main_active_until(main_actor);
        // While main only awaits agents, their dialogs hold it up too.
        let awaited =
            session.agents.iter().chain(&session.unlisted_sum).filter(|_| main_actor.pending == Pending::Agents);
        let dialogs = span::union(awaited.flat_map(|agent| &agent.dialogs).copied().collect());
        let intervals = time::intervals(main_actor, until, &dialogs, situation);
        let running = session.agents.iter().filter(|agent| situation.status(agent) == Status::Run);
        let at_dialog = situation.at_dialog(main_actor, running);
        let attention = watcher.of_main(main_actor, until.is_some(), at_dialog.is_empty()).filter(|_| complete);
        let main = Group { complete, intervals, attention, ..group(Kind::Main, main_actor, until) };
        let mut all = Vec::with_capacity(Self::FIRST_AGENT + session.agents.len());
        all.extend([start, Group::default(), main]);
        for agent in &session.agents {
            let status = situation.status(agent);
            let running_at = (status == Status::Run).then_some(situation.now);
            let works_until = running_at.filter(|_| !at_dialog.contains(&&*agent.id));
            let intervals = time::intervals(agent, works_until, &agent.dialogs, situation);
            let common = Group { intervals, ..group(Kind::Agent, agent, running_at) };
            all.push(Group {
                id: Some(agent.id.clone()),
                description: Some(agent.description.as_deref().or(agent.kind.as_deref()).unwrap_or("unknown").into()),
                status: Some(status),
                other: session.auxiliary_usage.get(&agent.id).map(|side| Box::new(spending(side))),
                attention: match status {
                    Status::Run => watcher.of_running_agent(agent, works_until.is_none()),
                    Status::Err => attention::death(agent),
                    _ => None,
                },
                agent_type: agent.kind.clone(),
                name: agent.name.clone(),
                parent: agent.parent.clone(),
                depth: agent.depth.unwrap_or(1 + u64::from(agent.parent.is_some())),
                time: Time::of_agent(agent, &common.intervals, running_at),
                ..common
            });
        }
        all[Self::SUM] = sum(&all, session, situation, prices);
        // Waiting for an agent is main's work.
        all[Self::MAIN].time = all[Self::SUM].time;
        let whole = all[Self::SUM].spending.clone();
        for group in &mut all[Self::SUM..] {
            let cost = group.spending.cost.as_ref();
            let timed = cost.zip(group.time.filter(|time| time.total >= SHORTEST_RATE_SECONDS));
            group.cost_per_hour =
                timed.map(|(cost, time)| Cost { amount: cost.amount * 3600.0 / time.total, ..cost.clone() });
            group.share = Spending::share_of(cost, &whole);
        }
        let compactions = Compactions { count: session.compactions, spending: spending(&session.compaction_usage) };
        Self { all, unlisted: session.unlisted, compactions }
    }

    /// Gives a group a plugin's reason, unless it has one already.
    pub fn raise(&mut self, index: usize, detail: String) {
        let raised =
            self.all[index].attention.get_or_insert(Attention { kind: Reason::Plugin, since: None, detail }).clone();
        let sum = &mut self.all[Self::SUM].attention;
        *sum = sum.take().into_iter().chain([raised]).min_by_key(|attention| attention.kind);
    }

    pub fn agent_count(&self) -> usize {
        self.agents().len() + self.unlisted
    }

    pub fn agents(&self) -> &[Group] {
        self.all.get(Self::FIRST_AGENT..).unwrap_or_default()
    }
}

impl Group {
    fn of(usage: &UsageByRateKey, recent: &UsageByRateKey, activity: Option<&Arc<Activity>>, prices: &Prices) -> Self {
        let spending = Spending::new(usage, prices);
        let lately = if recent.is_empty() { spending.nothing() } else { Spending::new(recent, prices).cost };
        Self {
            burn: lately.map(|cost| Cost { amount: cost.amount * (HOUR / RECENT) as f64, ..cost }),
            stats: activity.map_or_default(|activity| ActivityStats::new(activity, &spending, prices)),
            spending,
            ..Self::default()
        }
    }

    pub fn target(&self) -> Option<String> {
        self.call.as_ref()?.target()
    }

    pub fn is_running(&self) -> bool {
        self.status == Some(Status::Run)
    }
}

fn sum(groups: &[Group], session: &Session, situation: Situation, prices: &Prices) -> Group {
    let past = Span::new(0, situation.now);
    let unlisted = session.unlisted_sum.iter().flat_map(|agents| &agents.work);
    let worked = groups.iter().flat_map(|group| &group.intervals).chain(unlisted);
    let intervals = span::union(worked.filter_map(|interval| interval.within(past)).collect());
    let last_record = session.main.as_ref().and_then(|main| main.last_record_at);
    let end =
        if situation.attended { Some(situation.now) } else { last_record.max(intervals.last().map(|last| last.end)) };
    let complete = session.main_complete && session.counting.is_none();
    let life = session.began.zip(end).filter(|_| complete).map(|(began, end)| Span::new(began, end));
    let (mut recent, mut activity) = (UsageByRateKey::default(), Some(Activity::default()));
    for actor in session.iter_actors() {
        recent.merge(&actor.recent);
        match (&mut activity, &actor.activity) {
            (Some(all), Some(own)) => all.merge(own, false),
            _ => activity = None,
        }
    }
    // A death stays with its agent, but is no longer the session's news once it is old.
    let is_news = |attention: &&Attention| {
        attention.kind != Reason::Error || attention.since >= Some(span::seconds(situation.now - RECENT))
    };
    let agents = groups[Groups::FIRST_AGENT..].iter().filter_map(|agent| agent.attention.as_ref()).filter(is_news);
    Group {
        kind: Kind::Sum,
        attention: groups[Groups::MAIN].attention.iter().chain(agents).min_by_key(|attention| attention.kind).cloned(),
        tool_count: session.iter_actors().map(|actor| actor.tool_count).sum(),
        time: life.map(|life| Time::of_session(life, &intervals)),
        complete,
        intervals,
        ..Group::of(&session.total, &recent, activity.map(Arc::new).as_ref(), prices)
    }
}
