//! What a record means to us. It holds no prompt text and no tool output.

use serde::{Deserialize, Serialize};

use crate::base::span::Millis;
use crate::base::tokens::{Counts, Name};

/// Ids are only ever compared, so a hash stands in for them.
pub fn id_hash(id: &str) -> u64 {
    id_hash_of_bytes(id.as_bytes())
}

pub(super) fn id_hash_of_bytes(id: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(id)
}

#[derive(Debug)]
pub struct Record {
    /// Where its line starts in the file.
    pub line: u64,
    pub at: Option<Millis>,
    /// Whether `/branch` marked it as a copy.
    pub copied: bool,
    /// True if the record is certainly not a copy; false means unknown.
    pub original: bool,
    pub sidechain: bool,
    /// The unsanitized `cwd` of a message without tool calls or results; otherwise empty.
    pub directory: Name,
    pub event: Event,
}

#[derive(Debug)]
pub enum Event {
    Reply(Reply),
    User(User),
    TurnDuration(Millis),
    Compacted {
        tokens_after: Option<u64>,
    },
    /// A notification about background tasks.
    Told(Vec<u64>, Verdict),
    CompactionSent {
        model: Name,
    },
    CompactionCame {
        id: u64,
        spend: Spend,
    },
    /// A tool of main's has been approved and runs. Its call may not be on disk yet.
    CallStarted {
        id: u64,
        name: Name,
    },
    /// The user's hooks ran at the end of a turn.
    HooksRan,
    /// A request of the conversation was sent. A retry has the digest of the attempt before it.
    Request(u64),
    /// Older clients note a failed attempt instead.
    Retry,
    TurnLimitReached,
    /// The whole to-do list.
    Tasks(Vec<(u64, TodoState)>),
    CostState(CostState),
    /// The session's name, and whether the user gave it.
    Title(Name, bool),
    Other,
}

/// All that Claude Code had counted when it exited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostState {
    /// When it began to count. A process inherits this from the last cost state in the transcript.
    pub start_time: Millis,
    pub dollars: f64,
    /// Whether `dollars` includes an organisation's multiplier.
    pub is_org_priced: bool,
    pub models: Vec<(Name, Counts)>,
}

#[derive(Debug)]
pub struct Reply {
    pub id: u64,
    pub spend: Spend,
    /// What was billed beside it: advisors, attempts before a fallback, and paused responses.
    pub extras: Vec<Spend>,
    pub stop: Stop,
    /// What went wrong, such as `429 rate limit`.
    pub error: Option<Name>,
    /// Whether the client made it up.
    pub synthetic: bool,
    pub has_text: bool,
    pub calls: Vec<Call>,
}

impl Reply {
    /// Set in the id of a record that came without one.
    pub const ANONYMOUS: u64 = 1;
}

#[derive(Debug)]
pub struct Spend {
    pub labels: Labels,
    /// The size of the prompt, in tokens.
    pub prompt: u64,
    pub counts: Counts,
}

/// What a response can be grouped by. A name that the record lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Labels {
    pub model: Name,
    /// The model that was asked for, if it is spelt differently.
    pub requested: Name,
    pub branch: Name,
    pub skill: Name,
    pub mcp_server: Name,
    pub fast: bool,
    pub us_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Unstated,
    GoesOn,
    Final,
}

#[derive(Debug)]
pub struct Call {
    pub id: u64,
    pub name: Name,
    pub todo: Option<TodoChange>,
    /// Equal calls have equal digests. It is too short to give the input away, and `None` without an input.
    pub digest: Option<u32>,
}

/// What a tool changed in one file.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub file: u32,
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TodoChange {
    Replace(Vec<TodoState>),
    Create,
    Update(u64, TodoState),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TodoState {
    Pending,
    Active,
    Done,
    Deleted,
}

impl TodoState {
    pub fn named(status: &[u8]) -> Option<Self> {
        match status {
            b"pending" => Some(Self::Pending),
            b"in_progress" => Some(Self::Active),
            b"completed" => Some(Self::Done),
            b"deleted" => Some(Self::Deleted),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct User {
    pub kind: UserKind,
    /// The calls that it answers.
    pub results: Vec<u64>,
    pub denied: bool,
    pub failed: bool,
    /// The calls whose results are errors.
    pub failed_results: Vec<u64>,
    pub edit: Option<Edit>,
    pub permission: Permission,
    /// How long the tool says that it ran.
    pub own_duration: Option<Millis>,
    pub searches: u64,
    pub completed_agent: Option<u64>,
    pub created_task: Option<u64>,
    pub spawned: Option<Box<Teammate>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permission {
    /// Older clients do not say.
    Unstated,
    Automatic,
    AfterDialog,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Teammate {
    pub team: Name,
    pub name: Name,
}

#[derive(Debug, PartialEq)]
pub enum UserKind {
    /// `brief` marks an agent's own assignment, as opposed to context that was handed to it.
    Prompt {
        brief: bool,
    },
    Results {
        ends_turn: bool,
    },
    Interrupt {
        by_system: bool,
    },
    /// A stand-in result, written when a crashed session is resumed.
    Resumed,
    LocalCommand,
    LocalOutput,
    /// Written by the client or sent by another agent, which `has_origin` says.
    Meta {
        has_origin: bool,
    },
    /// A compact summary, or a message that is only logged.
    Note,
}

/// How a parent said that an agent ended. The ledger stores these names.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Completed,
    Failed,
    Killed,
    /// It has ended its turn, but its own background shell will wake it.
    AwaitsOwnWork,
    /// A client that resumed the session found it unfinished. Its own client may still run it.
    Orphaned,
}
