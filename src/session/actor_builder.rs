//! Builds actors from transcripts and from what their parents' transcripts say about them.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::actor::{Actor, Fragment, Launch, ParentStatusReport};
use super::aggregate::responses::RECENT;
use super::aggregate::timeline::TimelineEvent;
use super::dialogs;
use super::state::State;
use super::transcript::Transcript;
use crate::base::span::{self, Millis, Span};
use crate::base::text;
use crate::claude::discover::Role;
use crate::claude::transcript::id_hash;
use crate::claude::transcript::target::CallPlace;

pub struct ActorBuilder<'a> {
    state: &'a State,
    /// By the id of the call, each with the parent's id.
    launches: HashMap<u64, (Launch, &'a str)>,
    /// By the hash of the agent's id.
    reports: HashMap<u64, ParentStatusReport>,
    /// The union of all agents' dialogs.
    dialogs: Vec<Span>,
    measured_waits: Vec<(Span, Millis)>,
}

impl<'a> ActorBuilder<'a> {
    pub fn new(state: &'a State) -> Self {
        let capacity = state.transcripts.len() + state.get_archived_count();
        let mut builder = Self {
            state,
            launches: HashMap::with_capacity(capacity),
            reports: HashMap::with_capacity(capacity),
            dialogs: state.archived_totals.iter().flat_map(|archived| &archived.sum.dialogs).copied().collect(),
            measured_waits: state.iter_role(Role::Main).flat_map(dialogs::iter_measured_waits).collect(),
        };
        state.iter_counted().for_each(|parent| builder.add_parent(parent));
        builder.dialogs = span::union(builder.dialogs);
        builder
    }

    fn add_parent(&mut self, parent: &'a Transcript) {
        if parent.get_role() == Role::Agent {
            self.dialogs.extend(dialogs::list_agent_dialogs(parent, &self.measured_waits));
        }
        let mut positions = 0..;
        for event in &parent.get_summary().timeline.events {
            match *event {
                TimelineEvent::Launch { call, at } => {
                    let launch = Launch { at, position: positions.next() };
                    self.launches.entry(call).or_insert((launch, parent.get_agent_id()));
                }
                TimelineEvent::StatusReport { task, at, verdict } => {
                    let latest = self.reports.entry(task).or_insert(ParentStatusReport { at, verdict });
                    if at >= latest.at {
                        *latest = ParentStatusReport { at, verdict };
                    }
                }
                _ => {}
            }
        }
    }

    /// The actor as far as one file knows it.
    pub fn build_actor(&self, transcript: &Transcript) -> Actor {
        let (summary, meta, state) = (transcript.get_summary(), transcript.meta.clone(), self.state);
        let (turns, hosts) = (&summary.own.turns, &state.header.hosts);
        let last_record_at = turns.life.map(|life| life.end).or(summary.latest);
        let own_start = turns.life.map(|life| life.start).or(last_record_at);
        let (launch, launcher) = meta.launch.and_then(|call| self.launches.get(&call)).copied().unwrap_or_default();
        let dialogs = match transcript.get_role() {
            Role::Main => dialogs::list_main_waits(summary, &self.dialogs),
            Role::Agent | Role::Calls => span::union(dialogs::list_agent_dialogs(transcript, &self.measured_waits)),
        };
        let locate_call = |(line, id)| CallPlace { transcript: state.get_path(transcript), line, id }.into();
        Actor {
            id: text::clean(transcript.get_agent_id()),
            description: meta.description,
            kind: meta.kind,
            name: meta.name,
            parent: meta.parent.or_else(|| (!launcher.is_empty()).then(|| text::clean(launcher))),
            depth: meta.depth,
            branch: meta.branch,
            launch: Launch { at: launch.at.or(own_start), ..launch },
            usage: summary.responses.get_own_usage(hosts),
            life: turns.life,
            work: span::subtract_all(span::union(summary.iter_work().collect()), &dialogs),
            dialogs: if transcript.get_role() == Role::Main { Vec::new() } else { dialogs },
            closings: transcript.closings.clone(),
            open_since: turns.get_last_activity(),
            last_record_at,
            phase: turns.phase,
            pending: turns.get_pending(),
            parent_report: self.get_report(transcript.get_agent_id()),
            is_stopped_by_user: meta.stopped_by_user,
            has_replied: turns.replied,
            is_empty: transcript.checkpoint.metadata.len == 0,
            tool: turns.get_current_tool().cloned(),
            tool_count: summary.own.tool_count,
            activity: Some(summary.own.activity.clone()),
            context: summary.context,
            call: turns.get_current_call().map(locate_call),
            recent: summary.responses.get_recent_usage(state.now - RECENT, hosts),
            is_missing: !transcript.is_on_disk(),
        }
    }

    pub fn build_fragment(&self, transcript: &Transcript) -> Fragment {
        let identity = self.state.get_identity(transcript);
        Fragment {
            role: identity.role,
            opened: identity.opened,
            directory: identity.directory.into(),
            bytes: identity.bytes,
            actor: self.build_actor(transcript),
            exits: if identity.role == Role::Main { transcript.get_summary().list_exits() } else { Vec::new() },
            dated_usage: Vec::new(),
        }
    }

    /// The actors in `role`, each with its files merged. An agent is left out until its files have been read once.
    pub fn build_actors(&self, role: Role) -> Vec<Actor> {
        let is_ready = |file: &&Transcript| file.was_complete || role == Role::Main || !file.is_on_disk();
        let mut actors = Vec::with_capacity(self.state.iter_role(role).count());
        actors.extend(self.state.iter_role(role).filter(is_ready).map(|file| self.build_actor(file)));
        for Fragment { actor, .. } in self.state.iter_restored().filter(|fragment| fragment.role == role) {
            let parent_report = self.get_report(&actor.id).or(actor.parent_report);
            actors.push(Actor { parent_report, is_missing: true, ..actor.clone() });
        }
        if actors.iter().map(|actor| &actor.id).collect::<HashSet<_>>().len() < actors.len() {
            actors.sort_by_cached_key(|actor| (actor.id.clone(), actor.life.map_or(Millis::MAX, |life| life.start)));
            actors.dedup_by(|next, first| {
                let is_same = next.id == first.id;
                if is_same {
                    first.append(std::mem::take(next));
                }
                is_same
            });
        }
        actors
    }

    fn get_report(&self, agent_id: &str) -> Option<ParentStatusReport> {
        self.reports.get(&id_hash(agent_id)).copied()
    }
}
