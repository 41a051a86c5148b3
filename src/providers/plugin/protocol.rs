//! What the host and a plugin's process say to each other: one line of JSON for each message.

use std::io::{self, BufRead, Read};
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::text::{self, Align};
use crate::claude::transcript::events::{Cursor, Extent};

const LONGEST_REPLY: u64 = 16 << 20;

pub type Results = serde_json::Map<String, Value>;

/// The key of a cell among its call's results.
pub const CELL: &str = "";

/// The key of a result's style.
pub fn style_key(key: &str) -> String {
    format!("{key}:style")
}

/// What is left to fold of one agent's files.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub files: Vec<Extent>,
    pub from: Folded,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Folded {
    /// Which of the agent's files the cursor is in.
    pub file: usize,
    pub cursor: Cursor,
    pub state: String,
    /// An event that failed ends the fold, since the state would lack it.
    pub failure: Option<String>,
}

/// `Subjects` are what `/row`, `/group`, `/request` and `/base` mean, for each call in turn.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request<Subjects = Vec<Box<RawValue>>> {
    Load {
        path: PathBuf,
        options: Results,
    },
    Call(Function, Subjects),
    /// Folds the events of these stretches, for about this long.
    Fold(Vec<Stretch>, Option<Duration>),
    /// The answer to [`Reply::Need`].
    Part(Subjects),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Function {
    /// The cells of the columns with these names.
    Cells(Vec<String>),
    Values,
    Price,
    Attention,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Declared(Declaration),
    /// Asks for the part of the model at these keys.
    Need(Vec<String>),
    /// For each subject its results, or `None` if its call failed; and the first failure.
    Done(Vec<Option<Results>>, Option<String>),
    /// How far each of the first stretches got.
    Folded(Vec<Folded>),
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub version: String,
    pub columns: Vec<DeclaredColumn>,
    pub offers_values: bool,
    pub offers_prices: bool,
    pub offers_attention: bool,
    pub events: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeclaredColumn {
    pub name: String,
    pub heading: String,
    pub align: Align,
    pub per_group: bool,
}

pub fn encode(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// The next reply, with its text made harmless; `None` when there are no more.
/// A plugin can write anything to the pipe, so nothing in a reply is trusted.
pub fn read_reply(pipe: &mut impl BufRead) -> io::Result<Option<Reply>> {
    let Some(mut reply) = read::<Value>(&mut pipe.take(LONGEST_REPLY))? else { return Ok(None) };
    // A state is never shown as it is, and has to come back unchanged.
    if reply.get("Folded").is_none() {
        text::clean_json(&mut reply);
    }
    Ok(Some(Reply::deserialize(reply)?))
}

pub fn read<T: DeserializeOwned>(pipe: &mut impl BufRead) -> io::Result<Option<T>> {
    let mut line = Vec::new();
    if pipe.read_until(b'\n', &mut line)? == 0 { Ok(None) } else { Ok(Some(serde_json::from_slice(&line)?)) }
}
