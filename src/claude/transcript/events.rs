//! A transcript as the events that a plugin can subscribe to: each once, in order, and without copies.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::decode::decode;
use super::marks::Marks;
use super::record::{Event as Meaning, UserKind};
use super::schema::{Content, Line};
use super::skim::{self, Members, Text};
use crate::base::span::{self, Millis};
use crate::base::tokens::Name;
use crate::base::{files, json};

/// The records of one response lie within this many events of each other.
const REMEMBERED: usize = 24;
const MOST_OPEN_CALLS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Prompt,
    Response,
    Text,
    Call,
    Result,
    /// Only our own reports get this.
    Compaction,
}

/// The part of a file that is an agent's own and has been counted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub path: OsString,
    pub end: u64,
    /// The lines up to the one that starts here are copies.
    pub after_line: Option<u64>,
    /// These lines repeat old responses. They are sorted.
    pub repeats: Vec<u64>,
    pub is_main: bool,
    /// It changes when the file has to be read again.
    pub reading: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cursor {
    pub offset: u64,
    recent: Vec<u32>,
    open_calls: Vec<(u64, Name)>,
    last_prompt: Option<Millis>,
}

/// What a result's event has as its `text`.
#[derive(Clone, Copy)]
pub enum ResultText {
    Nothing,
    /// The number of its bytes, as they are spelt in the file.
    Length,
    Whole,
}

pub struct Subscriber<'a> {
    pub wants: &'a dyn Fn(Kind) -> bool,
    pub result_text: ResultText,
    /// It gets each event as JSON.
    pub take: &'a mut dyn FnMut(Kind, String),
}

impl Cursor {
    /// Reads on to the extent's end, or to the end of the line after which `stops` says so.
    pub fn read(
        &mut self,
        extent: &Extent,
        subscriber: &mut Subscriber,
        stops: &dyn Fn() -> bool,
    ) -> io::Result<ControlFlow<()>> {
        let (mut file, _) = files::open(File::options().read(true), extent.path.as_ref())?;
        self.offset = self.offset.max(extent.after_line.unwrap_or(0));
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut lines, mut bytes) = (BufReader::with_capacity(64 << 10, file), Vec::new());
        let mut marks = Marks::default();
        // The extent can end inside a line, which belongs to it all the same.
        while self.offset < extent.end
            && lines.by_ref().take(super::blocks::SIZES.longest_line).read_until(b'\n', &mut bytes)? > 0
        {
            let (is_own, mut line) = (Some(self.offset) > extent.after_line, Line::default());
            let length = marks.find(&bytes).unwrap_or(bytes.len());
            if is_own
                && extent.repeats.binary_search(&self.offset).is_err()
                && skim::read_marked(&bytes[..length], &marks, &mut line).is_some()
                && !(extent.is_main && line.sidechain)
            {
                self.emit(&line, subscriber);
            }
            self.offset += bytes.len() as u64;
            bytes.clear();
            if stops() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn emit(&mut self, line: &Line, Subscriber { wants, result_text, take }: &mut Subscriber) {
        if line.subtype == "compact_boundary" && wants(Kind::Compaction) {
            take(Kind::Compaction, "{}".to_owned());
        }
        if line.kind != "user" && line.kind != "assistant" {
            return;
        }
        let (record, content) = (decode(line), &line.message.content);
        let mut send = |kind: Kind, fields: &dyn Fn() -> String| {
            if wants(kind) {
                let at = serde_json::Value::from(record.at.map(span::seconds));
                take(kind, format!(r#"{{"at":{at},{}}}"#, fields()));
            }
        };
        match &record.event {
            Meaning::Reply(reply) if !reply.synthetic => {
                if self.is_new(reply.id, b"") {
                    send(Kind::Response, &|| format!(r#""model":{}"#, quoted(line.message.model)));
                }
                for block in &content.0 {
                    if block.kind == "text" && wants(Kind::Text) && self.is_new(reply.id, block.text.raw()) {
                        send(Kind::Text, &|| format!(r#""text":{}"#, quoted(block.text)));
                    } else if block.kind == "tool_use" && self.is_new(0, block.id.raw()) {
                        self.open_calls.drain(..self.open_calls.len().saturating_sub(MOST_OPEN_CALLS));
                        self.open_calls.push((hash(0, block.id.raw()), Name::from(block.name.decoded())));
                        let input = || Some(json::repair(block.input.bytes)).filter(|input| !input.is_empty());
                        let (id, tool) = (block.id, block.name);
                        send(Kind::Call, &|| {
                            format!(
                                r#""id":{},"tool":{},"input":{}"#,
                                quoted(id),
                                quoted(tool),
                                input().as_deref().unwrap_or("null")
                            )
                        });
                    }
                }
            }
            Meaning::User(user) if matches!(user.kind, UserKind::Prompt { .. }) => {
                let is_new = record.at >= self.last_prompt
                    && self.is_new(record.at.unwrap_or(0) as u64, content.first_text().raw());
                if is_new {
                    self.last_prompt = record.at;
                    send(Kind::Prompt, &|| format!(r#""text":{}"#, all_text(content)));
                }
            }
            Meaning::User(_) => {
                for block in content.blocks("tool_result") {
                    let Some(open) = self.open_calls.iter().position(|(id, _)| *id == hash(0, block.call.raw())) else {
                        continue;
                    };
                    let tool = serde_json::Value::from(self.open_calls.remove(open).1.as_str());
                    let text = || result_text.of(block.result.bytes);
                    send(Kind::Result, &|| {
                        format!(
                            r#""id":{},"tool":{tool},"failed":{},"text":{}"#,
                            quoted(block.call),
                            block.is_error,
                            text()
                        )
                    });
                }
            }
            _ => {}
        }
    }

    fn is_new(&mut self, seed: u64, bytes: &[u8]) -> bool {
        let key = hash(seed, bytes) as u32;
        let known = self.recent.iter().position(|&known| known == key).map(|at| self.recent.remove(at));
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
        self.recent.push(key);
        known.is_none()
    }
}

fn hash(seed: u64, bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, seed)
}

fn quoted(text: Text) -> String {
    format!("\"{}\"", json::repair(text.raw()))
}

fn all_text(content: &Content) -> String {
    let texts: Vec<_> = content.blocks("text").map(|block| json::repair(block.text.raw())).collect();
    format!("\"{}\"", texts.join("\\n"))
}

impl ResultText {
    /// A result's content is text or a list of blocks, like a message's.
    fn of(self, content: &[u8]) -> String {
        let whole = || {
            let (object, mut members) = ([&b"{\"\":"[..], content, b"}"].concat(), Members::<Content>::default());
            skim::read(&object, &mut members)
                .and(members.0.first())
                .map_or_else(|| "\"\"".to_owned(), |(_, content)| all_text(content))
        };
        match self {
            Self::Nothing => "null".to_owned(),
            Self::Length if content.starts_with(b"\"") => (content.len() - "\"\"".len()).to_string(),
            Self::Length => (whole().len() - "\"\"".len()).to_string(),
            Self::Whole => whole(),
        }
    }
}
