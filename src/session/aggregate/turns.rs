//! Tells work from waiting. Main and agents have the same turns: one opens at a prompt and reaches
//! to its last activity, less the stretches for which there is evidence of waiting.

use serde::{Deserialize, Serialize};

use super::timeline::TimelineEvent;
use crate::base::span::{self, MINUTE, Millis, SECOND, Span};
use crate::base::tokens::Name;
use crate::claude::discover::Role;
use crate::claude::transcript::record::{Call, Permission, Reply, Stop, User, UserKind};

/// A tool that takes no time and has no result after this long is waiting for permission.
pub const INSTANT_TOOL_LIMIT: Millis = MINUTE;
/// A shorter gap is the client's own overhead.
const MIN_DIALOG: Millis = SECOND;
const MAX_PENDING_CALLS: usize = 256;

/// What the last record leaves the conversation doing. The ledger stores these names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Unstarted,
    /// A reply or a tool's result is due.
    Working,
    /// Text without a stop reason: older clients end a turn so, and also go on after it.
    Spoke,
    Finished,
    Failed,
    Interrupted,
    Killed,
    /// The turn was left open, and the client has moved on.
    Abandoned,
}

/// What pending calls say about the time that passes. The ledger stores these names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    #[default]
    Nothing,
    Question,
    InstantTools,
    Tools,
    /// A tool is known to run, so no dialog holds it up.
    Started,
    /// All calls are to agents.
    Agents,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct PendingCall {
    id: u64,
    name: Name,
    /// It is `None` while only the call's start is on disk.
    at: Option<Millis>,
    started: Option<Millis>,
    /// The time before its start, in which a dialog was open unless its result denies that.
    approval: Option<Span>,
    /// Where its line starts in the file.
    line: u64,
}

/// Where tools ran in the current turn, and a permission dialog may have been open.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ToolGap {
    span: Span,
    is_delegated: bool,
}

impl PendingCall {
    fn is_question(&self) -> bool {
        matches!(&*self.name, "AskUserQuestion" | "ExitPlanMode")
    }

    fn is_agent(&self) -> bool {
        matches!(&*self.name, "Agent" | "Task")
    }

    fn is_instant(&self) -> bool {
        matches!(&*self.name, "Read" | "Edit" | "MultiEdit" | "Write")
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Turns {
    pub phase: Phase,
    /// From the first to the last record of the conversation.
    pub life: Option<Span>,
    pub replied: bool,
    /// The timeline events of the latest record.
    #[serde(skip)]
    events: Vec<TimelineEvent>,
    current: Option<Span>,
    pauses: Vec<Span>,
    tool_gaps: Vec<ToolGap>,
    calls: Vec<PendingCall>,
    response: u64,
    /// A record that opens a turn if a real reply follows.
    possible_start: Option<Millis>,
}

impl Turns {
    pub fn apply_reply(&mut self, reply: &Reply, line: u64, at: Option<Millis>, role: Role) {
        if reply.synthetic && reply.error.is_none() {
            return self.abandon_turn();
        }
        self.extend_life(at);
        if let Some(start) = self.possible_start.take() {
            self.open_turn(Some(start));
        }
        self.extend_to(at, role);
        // A new request is sent only once every call of the last one has its result.
        if reply.id & Reply::ANONYMOUS == 0 && std::mem::replace(&mut self.response, reply.id) != reply.id {
            self.calls.retain(|call| call.at.is_none() && call.started.is_some() && reply.stop != Stop::Final);
        }
        reply.calls.iter().for_each(|call| self.add_call(call, line, at));
        self.calls.drain(..self.calls.len().saturating_sub(MAX_PENDING_CALLS));
        self.replied = true;
        match reply.stop {
            Stop::GoesOn => self.phase = Phase::Working,
            _ if reply.error.is_some() => self.end_turn(Phase::Failed),
            _ if !self.calls.is_empty() => self.phase = Phase::Working,
            Stop::Final => self.phase = Phase::Finished,
            Stop::Unstated => self.phase = if reply.has_text { Phase::Spoke } else { Phase::Working },
        }
    }

    pub fn apply_user(&mut self, user: &User, at: Option<Millis>, role: Role) {
        let working = self.phase == Phase::Working;
        match user.kind {
            UserKind::Resumed => return self.abandon_turn(),
            UserKind::Prompt { brief, .. } => {
                // A workflow hands its agents the user's prompt first, with that prompt's old time.
                if brief && !self.replied {
                    *self = Self::default();
                }
                self.open_turn(at);
            }
            UserKind::Meta { has_origin } if !working && (has_origin || role == Role::Agent) => self.open_turn(at),
            UserKind::Meta { .. } | UserKind::Note if working => {}
            UserKind::Meta { .. } | UserKind::Note => self.possible_start = at,
            UserKind::LocalCommand | UserKind::LocalOutput if !self.calls.is_empty() => {}
            UserKind::LocalCommand | UserKind::LocalOutput => {
                self.abandon_turn();
                self.possible_start = self.possible_start.filter(|_| user.kind == UserKind::LocalOutput).or(at);
            }
            UserKind::Results { ends_turn } => {
                self.extend_to_result(user, at, role);
                self.resolve_calls(user, at);
                if ends_turn { self.end_turn(Phase::Finished) } else { self.phase = Phase::Working }
            }
            UserKind::Interrupt { by_system } => {
                if matches!(self.phase, Phase::Working | Phase::Spoke) {
                    self.extend_to(at, role);
                    self.resolve_calls(user, at);
                }
                self.end_turn(if by_system { Phase::Killed } else { Phase::Interrupted });
            }
        }
        self.extend_life(at);
    }

    pub fn apply_call_start(&mut self, id: u64, name: &Name, at: Option<Millis>) {
        let Some(turn) = self.current.filter(|_| self.phase == Phase::Working) else { return };
        let is_alone = self.calls.iter().all(|call| call.started.is_none());
        let Some(index) = self.calls.iter().position(|call| call.id == id) else {
            // The turn is not extended: the call's own record, with an earlier time, will tell how long it waited.
            return self.calls.push(PendingCall {
                id,
                name: name.clone(),
                at: None,
                started: at,
                approval: None,
                line: 0,
            });
        };
        let approval = at.map(|at| Span::new(turn.end, at)).filter(|_| is_alone);
        (self.calls[index].started, self.calls[index].approval) = (at, approval);
        if self.get_pending() == Pending::Question {
            self.pauses.extend(approval);
        }
        self.extend_turn(at);
    }

    /// The user's hooks are work, up to their end.
    pub fn apply_hooks(&mut self, at: Option<Millis>) {
        if self.current.is_some() && matches!(self.phase, Phase::Finished | Phase::Spoke | Phase::Working) {
            self.extend_turn(at);
            self.extend_life(at);
        }
    }

    pub fn apply_turn_limit(&mut self) {
        self.end_turn(Phase::Finished);
    }

    /// Closes the turn. The client's own figure leaves out permission waits, so whatever it is
    /// short of our work was spent waiting, most likely where a tool seemed to take longest.
    pub fn apply_duration(&mut self, duration: Millis) {
        let Some(turn) = self.current else { return };
        let pauses = span::union(self.pauses.clone());
        let mut shortfall = span::length(&span::subtract(turn, &pauses)) - duration;
        let pieces =
            |gap: ToolGap| span::subtract(gap.span, &pauses).into_iter().map(move |span| ToolGap { span, ..gap });
        let mut gaps: Vec<_> = self.tool_gaps.drain(..).flat_map(pieces).collect();
        gaps.sort_by_key(|gap| -gap.span.length());
        for ToolGap { span: gap, is_delegated } in gaps {
            let waited = shortfall.clamp(0, gap.length());
            shortfall -= waited;
            if is_delegated && waited >= MIN_DIALOG {
                self.events.push(TimelineEvent::Delegated { gap, waited: Some(waited) });
            } else {
                self.pauses.push(Span::new(gap.start, gap.start + waited));
            }
        }
        self.close_turn();
        self.abandon_turn();
    }

    /// Extends the turn to this moment, and judges the gap by the calls that were pending.
    pub fn extend_to(&mut self, at: Option<Millis>, role: Role) {
        let pending = self.get_pending();
        let Some(span) = self.extend_turn(at).filter(|gap| gap.length() > 0) else { return };
        match pending {
            Pending::Question => self.pauses.push(span),
            Pending::InstantTools if span.length() > INSTANT_TOOL_LIMIT => self.pauses.push(span),
            // Only main's turns are closed by a reported duration.
            Pending::InstantTools | Pending::Tools | Pending::Agents if role == Role::Main => {
                self.tool_gaps.push(ToolGap { span, is_delegated: pending == Pending::Agents });
            }
            _ => {}
        }
    }

    /// Extends the turn to a result, which may say better than its call what the gap was.
    fn extend_to_result(&mut self, user: &User, at: Option<Millis>, role: Role) {
        let call = self.calls.iter().find(|call| user.results.contains(&call.id));
        let Some(call) = call.filter(|call| !call.is_agent() && self.get_pending() != Pending::Question) else {
            return self.extend_to(at, role);
        };
        let (has_started, is_instant) = (call.started.is_some(), call.is_instant());
        let gap = self.current.zip(at).map(|(turn, at)| Span::new(turn.end, at));
        match (gap, user.permission, user.own_duration) {
            (None, ..) | (_, Permission::Automatic, _) => {}
            _ if has_started => {}
            (Some(gap), _, Some(ran)) if gap.length() - ran < MIN_DIALOG => {}
            (Some(gap), _, Some(ran)) => self.pauses.push(Span::new(gap.start, gap.end - ran)),
            (Some(gap), Permission::AfterDialog, None) if is_instant => self.pauses.push(gap),
            (Some(gap), Permission::AfterDialog, None) if role == Role::Agent => {
                self.events.push(TimelineEvent::Approved(gap))
            }
            _ => return self.extend_to(at, role),
        }
        self.extend_turn(at);
    }

    /// Returns the gap that the turn now includes.
    fn extend_turn(&mut self, at: Option<Millis>) -> Option<Span> {
        let turn = self.current.get_or_insert(Span::new(at?, at?));
        let gap = Span::new(turn.end, at?);
        turn.end = gap.end;
        Some(gap)
    }

    fn add_call(&mut self, call: &Call, line: u64, at: Option<Millis>) {
        let is_alone =
            self.calls.iter().all(|known| known.id == call.id || known.started.is_none() || known.at.is_none());
        match self.calls.iter_mut().find(|known| known.id == call.id && known.at.is_none()) {
            Some(known) => {
                let started = known.started;
                known.approval = at.zip(started).map(|(at, started)| Span::new(at, started)).filter(|_| is_alone);
                (known.at, known.line) = (at, line);
            }
            None => self.calls.push(PendingCall {
                id: call.id,
                name: call.name.clone(),
                at,
                started: None,
                approval: None,
                line,
            }),
        }
    }

    fn resolve_calls(&mut self, user: &User, at: Option<Millis>) {
        let known = self.calls.iter().any(|call| user.results.contains(&call.id));
        let answered =
            |call: &mut PendingCall| if known { user.results.contains(&call.id) } else { call.is_question() };
        for call in self.calls.extract_if(.., answered) {
            self.pauses.extend(call.approval.filter(|_| user.permission != Permission::Automatic));
            if let (true, Some(asked), Some(refused)) = (user.denied, call.at, at) {
                self.pauses.push(Span::new(asked, refused));
            }
        }
    }

    fn extend_life(&mut self, at: Option<Millis>) {
        if let Some(at) = at {
            let life = self.life.get_or_insert(Span::new(at, at));
            life.end = life.end.max(at);
        }
    }

    fn open_turn(&mut self, at: Option<Millis>) {
        self.close_turn();
        self.end_turn(Phase::Working);
        self.current = at.map(|at| Span::new(at, at));
        self.possible_start = None;
    }

    fn close_turn(&mut self) {
        self.events.extend(self.get_current_events());
        self.current = None;
        self.pauses.clear();
        self.tool_gaps.clear();
    }

    fn end_turn(&mut self, phase: Phase) {
        self.phase = phase;
        let approvals = self.calls.drain(..).filter_map(|call| call.approval);
        self.pauses.extend(approvals.filter(|_| self.current.is_some()));
    }

    fn abandon_turn(&mut self) {
        match self.phase {
            Phase::Working => {
                self.close_turn();
                self.end_turn(Phase::Abandoned);
            }
            Phase::Spoke => self.end_turn(Phase::Finished),
            _ => {}
        }
    }

    /// What the current turn would leave if it closed now.
    pub fn get_current_events(&self) -> Vec<TimelineEvent> {
        let Some(turn) = self.current else { return Vec::new() };
        let approvals = self.calls.iter().filter_map(|call| call.approval);
        // A call's start can be later than the last record.
        let turn = approvals.clone().fold(turn, |turn, approval| Span::new(turn.start, turn.end.max(approval.end)));
        let pauses = span::union(self.pauses.iter().copied().chain(approvals).collect());
        let delegated = self.tool_gaps.iter().filter(|gap| gap.is_delegated && gap.span.length() >= MIN_DIALOG);
        let delegated = delegated.map(|gap| TimelineEvent::Delegated { gap: gap.span, waited: None });
        span::subtract(turn, &pauses).into_iter().map(TimelineEvent::Work).chain(delegated).collect()
    }

    pub fn take_events(&mut self) -> impl Iterator<Item = TimelineEvent> {
        self.events.drain(..)
    }

    /// Whether this record belongs to the same response as the one before.
    pub fn is_continued_by(&self, reply: &Reply) -> bool {
        self.response == reply.id && !self.calls.is_empty()
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.phase, Phase::Unstarted | Phase::Working)
    }

    /// The last activity of a turn that has not ended.
    pub fn get_last_activity(&self) -> Option<Millis> {
        let turn = self.current.filter(|_| matches!(self.phase, Phase::Working | Phase::Spoke))?;
        self.calls.iter().filter_map(|call| Some(call.approval?.end)).chain([turn.end]).max()
    }

    pub fn get_pending(&self) -> Pending {
        match &self.calls[..] {
            [] => Pending::Nothing,
            calls if calls.iter().any(PendingCall::is_question) => Pending::Question,
            calls if calls.iter().any(|call| call.started.is_some()) => Pending::Started,
            calls if calls.iter().all(PendingCall::is_agent) => Pending::Agents,
            calls if calls.iter().all(PendingCall::is_instant) => Pending::InstantTools,
            _ => Pending::Tools,
        }
    }

    /// The line and the id of the call whose tool is the current one.
    pub fn get_current_call(&self) -> Option<(u64, u64)> {
        self.calls.last().map(|call| (call.line, call.id))
    }

    pub fn get_pending_tool(&self, call_id: u64) -> Option<&Name> {
        self.calls.iter().find(|call| call.id == call_id).map(|call| &call.name)
    }

    pub fn get_current_tool(&self) -> Option<&Name> {
        self.calls.last().map(|call| &call.name)
    }
}
