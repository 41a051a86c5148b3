//! Everything that is kept of a transcript, updated one record at a time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::activity::{Activity, PreviousRecords};
use super::hosts::Hosts;
use super::log::Log;
use super::response::build_rate_key;
use super::responses::{Position, RECENT, Responses};
use super::timeline::{Exit, Timeline, TimelineEvent};
use super::todos::Todos;
use super::turns::Turns;
use crate::base::span::{MINUTE, Millis, Span};
use crate::base::text;
use crate::base::tokens::Name;
use crate::claude::discover::Role;
use crate::claude::transcript::record::{
    CostState, Event, Record, Reply, Spend, Stop, Teammate, User, UserKind, Verdict,
};

/// A timestamp that is further ahead of the clock than this adds no time.
const CLOCK_TOLERANCE: Millis = 5 * MINUTE;
const MAX_TRAILING_EXITS: usize = 64;
const MAX_REPEATED_LINES: usize = 50_000;

/// The inputs of aggregation other than the records.
#[derive(Clone, Copy)]
pub struct AggregationContext<'a> {
    pub hosts: &'a Hosts,
    pub now: Millis,
}

/// Invariant: it depends only on the records applied, `known_copy_count` and the context, not on where scans stopped.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TranscriptSummary {
    pub role: Role,
    /// How many leading responses another transcript owns.
    pub known_copy_count: u64,
    pub responses: Responses,
    pub own: OwnConversation,
    /// The cache saves this separately, because it only grows.
    #[serde(skip)]
    pub timeline: Timeline,
    /// The first and the highest timestamp, copies included.
    pub opened: Option<Millis>,
    pub latest: Option<Millis>,
    /// The earliest timestamp that was left out of the times because it lay in the future.
    pub future_timestamp: Option<Millis>,
    /// The prompt size after the last response or compaction.
    pub context: Option<u64>,
    pub todos: Todos,
    /// The first `cwd`.
    pub directory: Option<Name>,
    /// The session's name, and whether the user gave it.
    pub title: Option<(Name, bool)>,
    follows_copies: bool,
    /// The time of the first record that is certainly not a copy. A fork has one only after its original.
    pub first_original: Option<Millis>,
}

/// The part of a summary that is reset after copied history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OwnConversation {
    pub began: Option<Millis>,
    pub turns: Turns,
    pub tool_count: u64,
    /// It is shared with the model, because copying it for every agent would slow each render.
    pub activity: Arc<Activity>,
    previous: PreviousRecords,
    /// The byte offset of the last copied record, and those of the records that repeat an earlier response.
    pub last_copied_line: Option<u64>,
    pub repeated_lines: Vec<u64>,
    pub compaction_count: u64,
    /// The exits that no timestamp follows yet. Earlier ones are in the timeline.
    trailing_exits: Vec<Exit>,
    /// The teammates that it started, each with the time.
    pub team: Vec<(Teammate, Millis)>,
    last_launch: Option<Millis>,
    compaction_model: Option<Name>,
}

impl TranscriptSummary {
    pub fn new(role: Role, known_copy_count: u64) -> Self {
        Self { role, known_copy_count, ..Self::default() }
    }

    pub fn apply(&mut self, record: &Record, context: AggregationContext, log: &mut Log) {
        let at = self.validate_timestamp(record.at, context.now);
        self.responses.expire_recent(context.now - RECENT);
        self.apply_common_fields(record, at);
        let is_copy = self.apply_event(record, at, context.hosts, log) || record.copied;
        self.timeline.events.extend(self.own.turns.take_events());
        if is_copy {
            self.responses.mark_as_copies();
            self.own = OwnConversation { last_copied_line: Some(record.line), ..OwnConversation::default() };
            self.timeline = Timeline::default();
            self.follows_copies = true;
        }
    }

    fn apply_common_fields(&mut self, record: &Record, at: Option<Millis>) {
        self.opened = self.opened.or(record.at);
        self.latest = self.latest.max(at);
        if at.is_some() && !matches!(record.event, Event::CostState(_)) {
            let exits = self.own.trailing_exits.drain(..).map(|exit| Exit { next_at: at, ..exit });
            self.timeline.events.extend(exits.map(|exit| TimelineEvent::Exit(Box::new(exit))));
        }
        if record.original {
            self.first_original = self.first_original.or(at);
        }
        if matches!(record.event, Event::Reply(_) | Event::User(_)) || !self.follows_copies {
            self.own.began = self.own.began.or(at);
        }
        if self.directory.is_none() && !record.directory.is_empty() {
            self.directory = Some(text::clean(&record.directory).into());
        }
    }

    /// Returns whether the record belongs to one of the first `known_copy_count` responses.
    fn apply_event(&mut self, record: &Record, at: Option<Millis>, hosts: &Hosts, log: &mut Log) -> bool {
        // Early clients wrote their agents' records into the main transcript.
        let is_inline_agent = record.sidechain && self.role == Role::Main;
        let mut position = Position::Unbilled;
        match &record.event {
            Event::Reply(reply) => match self.responses.add_reply(reply, record.at, hosts, log) {
                Position::Repeat if self.own.repeated_lines.len() < MAX_REPEATED_LINES => {
                    self.own.repeated_lines.push(record.line);
                }
                Position::Repeat => {}
                _ if is_inline_agent => self.own.turns.extend_to(at, self.role),
                own_position => {
                    position = own_position;
                    self.apply_reply(reply, record.line, at);
                    self.apply_prompt_size(position, reply, at, hosts);
                    // Most agents have finished, and every render loads what they keep open.
                    if self.role == Role::Agent && reply.stop == Stop::Final {
                        self.responses.close_all_but(1 + reply.extras.len(), hosts, log);
                    }
                }
            },
            Event::User(_) if is_inline_agent => {}
            Event::User(user) => {
                if let Some(&call) = user.results.first().filter(|_| user.searches > 0) {
                    position = self.responses.add_searches(call, user.searches, record.at, hosts, log);
                }
                self.apply_user(user, at);
            }
            Event::CallStarted { id, name } => self.own.turns.apply_call_start(*id, name, at),
            Event::Request(digest) => {
                Arc::make_mut(&mut self.own.activity).apply_request(*digest, at, &mut self.own.previous);
            }
            Event::Retry => Arc::make_mut(&mut self.own.activity).apply_retry(at, &self.own.previous),
            Event::HooksRan => self.own.turns.apply_hooks(at),
            Event::TurnLimitReached => self.own.turns.apply_turn_limit(),
            Event::Tasks(tasks) if tasks.is_empty() && self.todos.is_private => {}
            Event::Tasks(tasks) => self.todos.replace(tasks, at),
            Event::Title(title, is_custom) => {
                if !title.is_empty() && (*is_custom || !matches!(self.title, Some((_, true)))) {
                    self.title = Some((title.clone(), *is_custom));
                }
            }
            Event::CostState(state) => self.apply_cost_state(state),
            Event::TurnDuration(duration) => self.own.turns.apply_duration(*duration),
            Event::Compacted { tokens_after } => {
                self.own.compaction_count += 1;
                self.own.previous.cached_tokens = 0;
                self.context = *tokens_after;
            }
            Event::Told(tasks, verdict) => tasks.iter().for_each(|&task| self.add_status_report(task, at, *verdict)),
            Event::CompactionSent { model } => self.own.compaction_model = Some(model.clone()),
            Event::CompactionCame { id, spend } if self.role == Role::Calls => {
                let mut spend = Spend { labels: spend.labels.clone(), ..*spend };
                if let Some(model) = &self.own.compaction_model {
                    spend.labels.model = model.clone();
                }
                let call_position = self.responses.add_complete(*id, &spend, record.at, hosts, log);
                if self.is_known_copy(call_position) {
                    self.responses.mark_as_copies();
                }
                self.responses.close_all_but(1, hosts, log);
            }
            Event::CompactionCame { .. } | Event::Other => {}
        }
        self.is_known_copy(position)
    }

    /// The timeline, with the events that the open turn would add if it closed now.
    pub fn iter_events(&self) -> impl Iterator<Item = TimelineEvent> {
        let closed = self.timeline.events.iter().filter(|event| !matches!(event, TimelineEvent::Exit(_)));
        closed.cloned().chain(self.own.turns.get_current_events())
    }

    /// The work of all turns in file order, including dialogs whose length no record states.
    pub fn iter_work(&self) -> impl Iterator<Item = Span> {
        self.iter_events().filter_map(|event| if let TimelineEvent::Work(span) = event { Some(span) } else { None })
    }

    /// The exits in file order. An opening one covers the copies that precede `first_original`.
    pub fn list_exits(&self) -> Vec<Exit> {
        let closed = self.timeline.events.iter().filter_map(|event| match event {
            TimelineEvent::Exit(exit) => Some(&**exit),
            _ => None,
        });
        let mut exits: Vec<_> = closed.chain(&self.own.trailing_exits).cloned().collect();
        exits.iter_mut().filter(|exit| exit.is_opening).for_each(|exit| exit.next_at = self.first_original);
        exits
    }

    /// Whether `future_timestamp` has become valid, so that a new scan would give other times.
    pub fn is_outdated(&self, now: Millis) -> bool {
        self.future_timestamp.is_some_and(|at| at <= now + CLOCK_TOLERANCE)
    }

    fn is_known_copy(&self, position: Position) -> bool {
        matches!(position, Position::Response(index) if index < self.known_copy_count)
    }

    fn apply_cost_state(&mut self, state: &CostState) {
        let exits = &mut self.own.trailing_exits;
        // A client writes the record twice.
        if exits.len() < MAX_TRAILING_EXITS && exits.iter().all(|exit| exit.state != *state) {
            let is_opening = self.own.turns.life.is_none() && !self.follows_copies;
            let at = self.latest.filter(|_| !is_opening).unwrap_or(state.start_time);
            exits.push(Exit { state: state.clone(), at, next_at: None, is_opening });
        }
    }

    fn validate_timestamp(&mut self, at: Option<Millis>, now: Millis) -> Option<Millis> {
        let at = at?;
        if at <= now + CLOCK_TOLERANCE {
            return Some(at);
        }
        self.future_timestamp = Some(self.future_timestamp.map_or(at, |earlier| earlier.min(at)));
        None
    }

    fn apply_reply(&mut self, reply: &Reply, line: u64, at: Option<Millis>) {
        let activity = Arc::make_mut(&mut self.own.activity);
        if reply.error.is_some() || !reply.synthetic {
            activity.apply_reply(reply.error.as_ref(), &mut self.own.previous);
        }
        for call in &reply.calls {
            self.own.tool_count += 1;
            activity.apply_call(call, self.own.turns.is_continued_by(reply), at, &mut self.own.previous);
            if matches!(&*call.name, "Agent" | "Task") {
                // File order decides where timestamps disagree with it.
                self.own.last_launch = at.max(self.own.last_launch);
                self.timeline.events.push(TimelineEvent::Launch { call: call.id, at: self.own.last_launch });
            }
            if let Some(change) = &call.todo {
                self.todos.apply_call(call.id, change, at);
            }
        }
        self.own.turns.apply_reply(reply, line, at, self.role);
    }

    /// Updates the context size and looks for a cache miss.
    fn apply_prompt_size(&mut self, position: Position, reply: &Reply, at: Option<Millis>, hosts: &Hosts) {
        let Position::Response(index) = position else { return };
        let Some(response) = self.responses.get_open(index).filter(|response| response.prompt > 0) else { return };
        let (counts, labels) = (&response.key.counts, &reply.spend.labels);
        if !reply.synthetic {
            self.context = Some(response.prompt);
        }
        // Some providers' early records lack the cache counts.
        if counts.cache_read + counts.cache_write > 0 || response.key.is_final {
            let at = at.or(self.latest).unwrap_or(0);
            let get_rate_key = || build_rate_key(labels, response.prompt, hosts.get_host(at));
            let activity = Arc::make_mut(&mut self.own.activity);
            activity.detect_cache_miss(index, counts, (at, &labels.model), get_rate_key, &mut self.own.previous);
        }
    }

    fn apply_user(&mut self, user: &User, at: Option<Millis>) {
        let activity = Arc::make_mut(&mut self.own.activity);
        activity.apply_results(user, at);
        if matches!(user.kind, UserKind::Prompt { .. }) {
            activity.apply_prompt(&mut self.own.previous);
        }
        for &call in &user.failed_results {
            if let Some(tool) = self.own.turns.get_pending_tool(call) {
                self.responses.add_failure(call, tool);
            }
        }
        if let Some(agent) = user.completed_agent {
            self.add_status_report(agent, at, Verdict::Completed);
        }
        if let Some((teammate, at)) = user.spawned.as_deref().zip(at) {
            self.own.team.push((teammate.clone(), at));
        }
        self.todos.apply_result(user, at);
        self.own.turns.apply_user(user, at, self.role);
    }

    fn add_status_report(&mut self, task: u64, at: Option<Millis>, verdict: Verdict) {
        self.timeline.events.push(TimelineEvent::StatusReport { task, at, verdict });
    }
}
