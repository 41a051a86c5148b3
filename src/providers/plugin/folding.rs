//! Feeds a transcript's events to a plugin. This runs in the plugin's process, so that no event crosses a pipe.

use std::cell::Cell;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::abi;
use super::library::{Library, Reader, STATE};
use super::protocol::{Folded, Stretch};
use crate::claude::transcript::events::{Kind, ResultText, Subscriber};

/// However little time there is, it reads one line, so that every render makes progress.
pub fn fold(library: &Library, options: &Value, stretches: Vec<Stretch>, time: Option<Duration>) -> Vec<Folded> {
    let (began, events, mut done) = (Instant::now(), library.declaration.events, Vec::new());
    let is_late = || time.is_some_and(|time| began.elapsed() >= time);
    for Stretch { files, from: mut folded } in stretches {
        let has_failed = Cell::new(false);
        let mut take = |kind: Kind, event: String| {
            let mut view = View { options, state: &folded.state, event: &event, parsed: None };
            match (!has_failed.get()).then(|| library.event(bit(kind), &mut view)) {
                Some(Ok(mut results)) => {
                    if let Some(Value::String(state)) = results.remove(STATE) {
                        folded.state = state;
                    }
                }
                Some(Err(cause)) => (folded.failure, ()) = (Some(cause), has_failed.set(true)),
                None => {}
            }
        };
        let wants = |kind| events & bit(kind) != 0;
        let result_text = if events & abi::SL_EVENT_RESULT_TEXT != 0 { ResultText::Whole } else { ResultText::Nothing };
        let mut subscriber = Subscriber { wants: &wants, result_text, take: &mut take };
        while let Some(file) = files.get(folded.file) {
            let read = folded.cursor.read(file, &mut subscriber, &|| has_failed.get() || is_late());
            if !read.is_ok_and(|flow| flow.is_continue()) || folded.file + 1 == files.len() {
                break;
            }
            (folded.file, folded.cursor.offset) = (folded.file + 1, 0);
        }
        done.push(folded);
        if is_late() {
            break;
        }
    }
    done
}

fn bit(kind: Kind) -> u32 {
    match kind {
        Kind::Prompt => abi::SL_EVENT_PROMPT,
        Kind::Response => abi::SL_EVENT_RESPONSE,
        Kind::Text => abi::SL_EVENT_TEXT,
        Kind::Call => abi::SL_EVENT_CALL,
        Kind::Result => abi::SL_EVENT_RESULT,
        Kind::Compaction => 0,
    }
}

struct View<'a> {
    options: &'a Value,
    state: &'a str,
    event: &'a str,
    parsed: Option<Value>,
}

impl Reader for View<'_> {
    fn get(&mut self, pointer: &str) -> Option<Value> {
        if let Some(rest) = pointer.strip_prefix("/event") {
            return self
                .parsed
                .get_or_insert_with(|| serde_json::from_str(self.event).unwrap_or_default())
                .pointer(rest)
                .cloned();
        }
        if pointer == "/state" {
            return (!self.state.is_empty()).then(|| self.state.into());
        }
        self.options.pointer(pointer.strip_prefix("/options")?).cloned()
    }
}
