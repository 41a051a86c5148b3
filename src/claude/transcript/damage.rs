//! Finds the whole records in one line, however it was damaged.

use serde::de::IgnoredAny;

use super::decode::decode;
use super::marks::Marks;
use super::record::Record;
use super::schema::Line;
use super::skim;
use crate::base::json;

/// Appends the line's records. Without its newline a line may still grow, so its end proves nothing.
pub fn read_line(line: &[u8], marks: &Marks, has_newline: bool, records: &mut Vec<Record>) {
    let mut whole = Line::default();
    if skim::read_marked(line, marks, &mut whole).is_some() {
        return records.push(decode(&whole));
    }
    let text = json::repair(line);
    let rest = chain_from_start(&text, records);
    if has_newline {
        chain_to_end(rest, records);
    }
}

/// The object that the text starts with, if a strict parser accepts it, and its length.
fn first_object(text: &str) -> Option<(Line<'_>, usize)> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    stream.next()?.ok()?;
    let mut line = Line::default();
    skim::read(&text.as_bytes()[..stream.byte_offset()], &mut line)?;
    Some((line, stream.byte_offset()))
}

fn is_filler(c: char) -> bool {
    matches!(c, '\0' | '\u{feff}') || c.is_ascii_whitespace()
}

/// Returns what follows the last record of the chain.
fn chain_from_start<'a>(mut text: &'a str, records: &mut Vec<Record>) -> &'a str {
    loop {
        text = text.trim_start_matches(is_filler);
        let Some((line, length)) = first_object(text) else { return text };
        records.push(decode(&line));
        text = &text[length..];
    }
}

fn chain_to_end(mut text: &str, records: &mut Vec<Record>) {
    let first = records.len();
    while let Some(start) = last_object(text.trim_end_matches(is_filler).as_bytes()) {
        let (before, object) = text.split_at(start);
        let Some((line, _)) = first_object(object) else { break };
        // A record that was cut right after a message embedded in it ends like a whole one.
        if before.trim_end().ends_with([':', ',', '[']) && line.session.is_empty() {
            break;
        }
        records.push(decode(&line));
        text = before;
    }
    records[first..].reverse();
}

/// Where the object that ends these bytes begins. Walking backwards keeps this linear.
fn last_object(bytes: &[u8]) -> Option<usize> {
    bytes.ends_with(b"}").then_some(())?;
    let (mut depth, mut in_string) = (0_usize, false);
    (0..bytes.len()).rev().find(|&at| {
        match bytes[at] {
            b'"' if bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 => in_string ^= true,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}
