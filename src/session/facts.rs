//! A session as the model reads it.

use std::collections::BTreeMap;

use super::actor::Actor;
use super::actor_builder::ActorBuilder;
use super::aggregate::{Hosts, Progress};
use super::client_totals::ClientTotals;
use super::state::{LastInput, State};
use super::usage_timeline::UsageTimeline;
use crate::base::span::Millis;
use crate::base::tokens::UsageByRateKey;
use crate::claude::discover::{self, Role};
use crate::claude::project;

#[derive(Clone, Debug, Default)]
pub struct Session {
    pub id: String,
    /// `None` if the session has no files.
    pub main: Option<Actor>,
    /// Whether main has been read to its end.
    pub main_complete: bool,
    /// They are in launch order.
    pub agents: Vec<Actor>,
    /// How many more agents are archived, and their sum.
    pub unlisted: usize,
    pub unlisted_sum: Option<Actor>,
    /// The usage of main and all agents.
    pub total: UsageByRateKey,
    pub began: Option<Millis>,
    /// The first record that is certainly no copy. A fork has one only after its original.
    pub first_original: Option<Millis>,
    /// When main's file was created.
    pub created_at: Option<Millis>,
    /// The time of its latest response.
    pub newest: Millis,
    pub start: UsageByRateKey,
    pub compactions: u64,
    pub compaction_usage: UsageByRateKey,
    pub client_totals: ClientTotals,
    /// The usage that the client's totals include, divided at their boundaries. It is empty while that is unknown.
    pub usage_timeline: UsageTimeline,
    /// Each agent's auxiliary requests, by its id, as far as the client has stated them.
    pub auxiliary_usage: BTreeMap<String, UsageByRateKey>,
    pub todos: Option<Progress>,
    /// Whether the to-do list is one that the client keeps in no directory.
    pub has_private_todos: bool,
    pub title: Option<String>,
    /// The working directory in which it was started.
    pub directory: Option<String>,
    /// The name of its directory under `projects/`.
    pub encoded_directory: Option<String>,
    pub hosts: Hosts,
    pub last_input: Option<LastInput>,
    /// The percentage read, while there is more.
    pub counting: Option<f64>,
}

impl Session {
    /// `usage_timeline` is left empty.
    pub(super) fn from_state(state: &State) -> Self {
        let mut session = Self {
            id: state.details.id.clone(),
            hosts: state.header.hosts.clone(),
            last_input: state.header.last_input,
            ..Self::default()
        };
        if !state.has_files() {
            return session;
        }
        if state.is_counting() {
            let read_bytes: u64 = state.iter_on_disk().map(|transcript| transcript.checkpoint.offset).sum();
            let all_bytes: u64 = state.iter_on_disk().map(|transcript| transcript.checkpoint.metadata.len).sum();
            session.counting = Some(100.0 * read_bytes as f64 / all_bytes.max(1) as f64);
        }
        let builder = ActorBuilder::new(state);
        session.main = builder.build_actors(Role::Main).pop();
        session.agents = builder.build_actors(Role::Agent);
        session.agents.sort_by_cached_key(Actor::get_launch_order);
        session.compaction_usage = builder.build_actors(Role::Calls).pop().unwrap_or_default().usage;
        session.unlisted = state.get_archived_count();
        session.unlisted_sum = state.archived_totals.as_ref().map(|archived| archived.sum.clone());
        session.newest = state.get_newest();
        session.client_totals = state.get_client_totals();
        session.auxiliary_usage.clone_from(&state.details.auxiliary_usage);
        session.add_main_facts(state);
        session.add_directory(state);
        session.main.get_or_insert_default();
        let mut total = UsageByRateKey::default();
        session.iter_actors().for_each(|actor| total.merge(&actor.usage));
        Self { total, ..session }
    }

    fn add_main_facts(&mut self, state: &State) {
        let transcripts = state.list_main_transcripts();
        let summaries = || transcripts.iter().map(|transcript| transcript.get_summary());
        self.main_complete = self.main.is_some() && transcripts.iter().all(|transcript| !transcript.needs_scan());
        self.compactions = summaries().map(|summary| summary.own.compaction_count).sum();
        self.title = summaries().rev().find_map(|summary| Some(summary.title.as_ref()?.0.to_string()));
        self.began = self.main.as_ref().and_then(|main| Some(main.life?.start));
        self.created_at = state.header.created_at;
        let Some((first, last)) = summaries().next().zip(summaries().next_back()) else { return };
        self.todos = last.todos.get_progress(state.iter_role(Role::Agent).map(|agent| &agent.get_summary().todos));
        self.has_private_todos = last.todos.is_private;
        if let Some(response) = first.responses.get_first() {
            first.responses.add_to(&mut self.start, response, &self.hosts);
        }
        self.began = first.own.began.into_iter().chain(self.began).min();
        self.first_original = first.first_original;
    }

    /// Main's first `cwd` counts, or that of the first agent if main is gone.
    fn add_directory(&mut self, state: &State) {
        let first = state.iter_counted().min_by_key(|transcript| {
            let summary = transcript.get_summary();
            (summary.directory.is_none(), transcript.get_role() != Role::Main, summary.opened)
        });
        let Some(first) = first else { return };
        self.encoded_directory = discover::project_folder_name(&state.get_path(first), &self.id);
        let encoded_name = self.encoded_directory.as_deref().unwrap_or_default();
        let cwd = first.get_summary().directory.as_deref();
        self.directory = cwd.map(|cwd| project::find_start_directory(cwd, encoded_name).to_owned());
    }

    /// The usage of all transcripts, including compactions.
    pub fn get_recorded_usage(&self) -> UsageByRateKey {
        let mut usage = self.total.clone();
        usage.merge(&self.compaction_usage);
        usage
    }

    /// Main, then the agents, and last the sum of those that are not listed.
    pub fn iter_actors(&self) -> impl Iterator<Item = &Actor> {
        self.main.iter().chain(&self.agents).chain(&self.unlisted_sum)
    }
}
