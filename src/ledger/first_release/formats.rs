//! The roster and the history as the first release wrote them. These types must never change.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::cache::Format;
use crate::base::span::{Millis, Span};
use crate::base::tokens::{Class, Counts, Name, RateKey, UsageByRateKey};
use crate::claude::discover::Role;
use crate::claude::transcript::record::Verdict;
use crate::session::aggregate::turns::{Pending, Phase};
use crate::session::{Actor, Fragment, Hosts, Launch, ParentStatusReport, SessionHistory};

const ROSTER: Format = Format { tag: *b"SLro", version: 1 };
pub const HISTORY: Format = Format { tag: *b"SLhi", version: 1 };

/// A roster is a series of these. Each replaces the hosts and the agents that it names.
#[derive(Deserialize)]
struct RosterUpdate {
    hosts: Hosts,
    agents: Vec<Agent>,
}

/// Reads up to any damage, and also returns whether there was none.
pub fn read_roster(mut bytes: &[u8]) -> (SessionHistory, bool) {
    let (mut hosts, mut agents) = (Hosts::default(), BTreeMap::new());
    while let Some((update, rest)) = ROSTER.decode::<RosterUpdate>(bytes) {
        (hosts, bytes) = (update.hosts, rest);
        agents.extend(update.agents.into_iter().map(|agent| (agent.id.clone(), agent)));
    }
    let actors = agents.into_values().map(|agent| agent.into_actor(&hosts));
    let fragment = |actor| Fragment { role: Role::Agent, actor, ..Fragment::default() };
    (
        SessionHistory {
            fragments: actors.map(fragment).collect(),
            hosts,
            is_provisional: true,
            ..SessionHistory::default()
        },
        bytes.is_empty(),
    )
}

#[derive(Deserialize)]
struct Agent {
    id: String,
    description: Option<String>,
    kind: Option<String>,
    name: Option<String>,
    parent: Option<String>,
    depth: Option<u64>,
    launch: (Option<Millis>, u64),
    usage: Vec<(Name, Vec<(Class, Counts)>)>,
    life: Option<Span>,
    work: Vec<Span>,
    open_since: Option<Millis>,
    last_heard: Option<Millis>,
    phase: Phase,
    pending: Pending,
    told: Option<(Option<Millis>, Verdict)>,
    stopped_by_user: bool,
    replied: bool,
    empty: bool,
    tool: Option<Name>,
    tool_count: u64,
    context: Option<u64>,
}

impl Agent {
    fn into_actor(self, hosts: &Hosts) -> Actor {
        let (mut usage, host) = (UsageByRateKey::default(), hosts.get_host(self.last_heard.unwrap_or(0)));
        for (model, classes) in self.usage {
            for (class, counts) in classes {
                usage.add(
                    &RateKey { model: model.clone(), requested: None, host: host.cloned(), class },
                    counts.capped(),
                );
            }
        }
        Actor {
            id: self.id,
            description: self.description,
            kind: self.kind,
            name: self.name,
            parent: self.parent,
            depth: self.depth,
            launch: Launch {
                at: self.launch.0,
                position: Some(self.launch.1).filter(|&position| position != u64::MAX),
            },
            usage,
            life: self.life,
            work: self.work,
            open_since: self.open_since,
            last_record_at: self.last_heard,
            phase: self.phase,
            pending: self.pending,
            parent_report: self.told.map(|(at, verdict)| ParentStatusReport { at, verdict }),
            is_stopped_by_user: self.stopped_by_user,
            has_replied: self.replied,
            is_empty: self.empty,
            tool: self.tool,
            tool_count: self.tool_count,
            context: self.context,
            ..Actor::default()
        }
    }
}

/// What one session did on one UTC day. A day's file is a list of these.
#[derive(Deserialize)]
pub struct Part<'a> {
    pub session: String,
    pub project: String,
    pub born: Millis,
    pub reuses_ids: bool,
    /// Each model comes with the host that served it.
    pub models: Vec<(Name, Option<Name>)>,
    responses: &'a [u8],
    pub work: Vec<Span>,
}

#[derive(Deserialize)]
pub struct Response {
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    pub at: Millis,
    /// An index into the part's models.
    pub model: u32,
    pub class: Class,
    pub counts: Counts,
}

impl Part<'_> {
    pub fn decode_responses(&self) -> Vec<Response> {
        let (mut rest, mut responses) = (self.responses, Vec::<Response>::new());
        while let Ok((response, after)) = postcard::take_from_bytes(rest) {
            responses.push(response);
            rest = after;
        }
        responses.retain(|response| (response.model as usize) < self.models.len());
        responses.sort_by_key(|response| response.at);
        responses
    }
}
