//! Main or one agent, independent of how many files it has and of whether they still exist.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::aggregate::activity::Activity;
use super::aggregate::timeline::Exit;
use super::aggregate::turns::{Pending, Phase};
use crate::base::span::{self, Millis, Span};
use crate::base::tokens::{Name, UsageByRateKey};
use crate::claude::discover::Role;
use crate::claude::transcript::record::Verdict;
use crate::claude::transcript::target::CallPlace;

/// A new field must be set in `actor_builder.rs`, and handled in [`Actor::append`], [`Actor::add_totals`] and
/// `ledger/facts.rs`. None of them compiles without it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Actor {
    /// It is empty for main.
    pub id: String,
    pub description: Option<String>,
    pub kind: Option<String>,
    pub name: Option<String>,
    pub parent: Option<String>,
    pub depth: Option<u64>,
    /// The branch of its own worktree.
    pub branch: Option<String>,
    pub launch: Launch,
    pub usage: UsageByRateKey,
    /// From its first own record to its last.
    pub life: Option<Span>,
    pub work: Vec<Span>,
    /// When it stood at dialogs whose length no record states.
    pub dialogs: Vec<Span>,
    pub closings: Vec<DialogClosing>,
    /// The last activity of a turn that has not ended.
    pub open_since: Option<Millis>,
    /// The time of its last own record, or of its last record of any kind if it has none.
    pub last_record_at: Option<Millis>,
    pub phase: Phase,
    pub pending: Pending,
    pub parent_report: Option<ParentStatusReport>,
    pub is_stopped_by_user: bool,
    pub has_replied: bool,
    pub is_empty: bool,
    pub tool: Option<Name>,
    pub tool_count: u64,
    /// It is `None` for an agent that an earlier release stored.
    pub activity: Option<Arc<Activity>>,
    pub context: Option<u64>,
    #[serde(skip)]
    pub call: Option<Arc<CallPlace>>,
    /// Its usage in the last ten minutes.
    #[serde(skip)]
    pub recent: UsageByRateKey,
    /// Whether none of its files is left.
    #[serde(skip)]
    pub is_missing: bool,
}

/// The ledger stores this as JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub at: Option<Millis>,
    /// Its index among its parent's agents, if the call is known.
    pub position: Option<u64>,
}

/// A parent's last report on an agent. The ledger stores this as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParentStatusReport {
    pub at: Option<Millis>,
    pub verdict: Verdict,
}

/// A change of the client's state during an agent's call. The ledger stores this as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DialogClosing {
    pub at: Millis,
    /// Whether renders stopped when the call was made, which is evidence of a dialog before the result is.
    pub follows_pause: bool,
}

/// What one file contained of an actor, in the form in which it outlives the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fragment {
    pub role: Role,
    /// The first timestamp distinguishes one actor's files. The roster of release 0.1 lacks it.
    pub opened: Option<Millis>,
    pub directory: String,
    pub bytes: u64,
    pub actor: Actor,
    pub exits: Vec<Exit>,
    /// `actor.usage` divided by time, if a client total falls within its life. Otherwise it is empty.
    pub dated_usage: Vec<(Millis, UsageByRateKey)>,
}

/// What identifies a file of a given actor, whether it is on disk, in the cache or only in the ledger.
pub struct FileIdentity<'a> {
    pub role: Role,
    pub opened: Option<Millis>,
    pub last_record_at: Option<Millis>,
    pub directory: std::borrow::Cow<'a, str>,
    pub bytes: u64,
}

impl FileIdentity<'_> {
    /// Whether this file stands for `missing`, as opposed to being a further fragment of the same actor.
    pub fn supersedes(&self, missing: &Self) -> bool {
        let has_same_path = self.directory == missing.directory;
        match missing.opened {
            _ if has_same_path && self.role == Role::Main => true,
            Some(_) => self.opened == missing.opened && (has_same_path || self.bytes >= missing.bytes),
            None => missing.last_record_at.is_none_or(|last| self.opened.is_some_and(|opened| opened <= last)),
        }
    }
}

impl Fragment {
    pub fn get_identity(&self) -> FileIdentity<'_> {
        let Self { role, opened, bytes, .. } = *self;
        let (last_record_at, directory) = (self.actor.last_record_at, self.directory.as_str().into());
        FileIdentity { role, opened, last_record_at, directory, bytes }
    }
}

impl Actor {
    pub fn get_launch_order(&self) -> impl Ord + use<> {
        let Launch { at, position } = self.launch;
        (at.is_none(), at, position.is_none(), position, Name::from(&self.id))
    }

    /// Adds the fields of `other` that count in a sum of actors. `work` and `dialogs` are left unsorted.
    pub(super) fn add_totals(&mut self, other: &Self, is_later: bool) {
        let Self {
            usage,
            recent,
            tool_count,
            activity,
            work,
            dialogs,
            id: _,
            description: _,
            kind: _,
            name: _,
            parent: _,
            depth: _,
            branch: _,
            launch: _,
            life: _,
            closings: _,
            open_since: _,
            last_record_at: _,
            phase: _,
            pending: _,
            parent_report: _,
            is_stopped_by_user: _,
            has_replied: _,
            is_empty: _,
            tool: _,
            context: _,
            call: _,
            is_missing: _,
        } = other;
        self.usage.merge(usage);
        self.recent.merge(recent);
        self.tool_count += tool_count;
        self.work.extend(work);
        self.dialogs.extend(dialogs);
        match (&mut self.activity, activity) {
            (Some(own), Some(other)) => Arc::make_mut(own).merge(other, is_later),
            _ => self.activity = None,
        }
    }

    /// Adds the facts of a file of the same actor that was begun later.
    pub(super) fn append(&mut self, next: Self) {
        let is_later = next.life.map(|life| life.end) >= self.life.map(|life| life.end);
        self.add_totals(&next, is_later);
        let Self {
            description,
            kind,
            name,
            parent,
            depth,
            branch,
            launch,
            life,
            open_since,
            last_record_at,
            phase,
            pending,
            parent_report,
            is_stopped_by_user,
            has_replied,
            is_empty,
            tool,
            context,
            call,
            is_missing,
            id: _,
            usage: _,
            recent: _,
            tool_count: _,
            activity: _,
            work: _,
            dialogs: _,
            closings: _,
        } = next;
        // A turn can continue in the next fragment.
        if let (Some(since), Some(life)) = (self.open_since, life)
            && self.pending != Pending::Question
        {
            self.work.push(Span::new(since, life.start));
        }
        self.work = span::union(std::mem::take(&mut self.work));
        if is_later && phase != Phase::Unstarted {
            self.phase = phase;
            self.pending = pending;
            self.open_since = open_since;
            self.tool = tool;
            self.call = call;
            self.context = context.or(self.context);
        }
        if kind.is_some() || description.is_some() {
            self.description = description;
            self.kind = kind;
            self.name = name;
            self.depth = depth;
            self.is_stopped_by_user = is_stopped_by_user;
        }
        if self.launch.position.is_none() && (launch.position.is_some() || self.launch.at.is_none()) {
            self.launch = launch;
        }
        self.parent = parent.or(self.parent.take());
        self.branch = branch.or(self.branch.take());
        self.life = self.life.into_iter().chain(life).reduce(Span::including);
        self.last_record_at = self.life.map(|life| life.end).or(last_record_at);
        self.parent_report = parent_report.or(self.parent_report);
        self.has_replied |= has_replied;
        self.is_empty &= is_empty;
        self.is_missing &= is_missing;
    }
}
