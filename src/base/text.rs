//! Text as a terminal sees it: made harmless, measured and cut in cells.

use std::borrow::Cow;

use anstream::adapter::strip_str;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub const RESET: &str = "\x1b[0m";
pub const LINK_END: &str = "\x1b]8;;\x1b\\";

fn is_bidirectional(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || is_bidirectional(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

/// Printable ASCII, as most text is.
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte))
}

pub fn needs_cleaning(text: &str) -> bool {
    !is_plain(text) && text.contains(is_unsafe)
}

/// Outside text on one line, with no escape sequence, control or bidirectional character.
pub fn clean(text: &str) -> String {
    if !needs_cleaning(text) {
        return text.to_owned();
    }
    let replace = |c: char| if is_unsafe(c) { c.is_whitespace().then_some(' ') } else { Some(c) };
    strip_str(&text.replace("\r\n", "\n")).flat_map(str::chars).filter_map(replace).collect()
}

/// A line of a template's output, whose escape sequences are its own styling.
pub fn keep_only_styling(line: &str) -> Cow<'_, str> {
    let is_stray = |c: char| is_unsafe(c) && !matches!(c, '\x1b' | '\x07');
    if !is_plain(line) && line.contains(is_stray) { line.replace(is_stray, " ").into() } else { line.into() }
}

/// The length of the colour sequence that this text starts with.
fn color_length(text: &str) -> Option<usize> {
    let rest = text.strip_prefix("\x1b[")?.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, ';' | ':'));
    rest.starts_with('m').then_some(text.len() - rest.len() + 1)
}

/// The address and the length of the link sequence that this text starts with.
fn link_at(text: &str) -> Option<(&str, usize)> {
    let (options, rest) = text.strip_prefix("\x1b]8;")?.split_once(';')?;
    let (address, end) = rest.split_at(rest.find(is_unsafe)?);
    let end = ["\x07", "\x1b\\"].into_iter().find_map(|terminator| end.strip_prefix(terminator))?;
    (!needs_cleaning(options)).then_some((address, text.len() - end.len()))
}

/// Another program's lines with their colours and links. No other escape sequence passes, and none outlasts its line.
pub fn only_colors_and_links(output: &str) -> String {
    let filter = |line: &str| {
        let (mut kept, mut plain_from, mut is_linked) = (String::new(), 0, false);
        for (at, _) in line.match_indices('\x1b') {
            let (sequence, length) = match (color_length(&line[at..]), link_at(&line[at..])) {
                (Some(length), _) => (line[at..][..length].to_owned(), length),
                (_, Some((address, length))) => {
                    is_linked = !address.is_empty();
                    (format!("\x1b]8;;{address}\x1b\\"), length)
                }
                _ => continue,
            };
            kept += &(clean(&line[plain_from..at]) + &sequence);
            plain_from = at + length;
        }
        kept += &clean(&line[plain_from..]);
        kept + if is_linked { LINK_END } else { "" } + if plain_from > 0 { RESET } else { "" }
    };
    output.trim_end().lines().map(filter).collect::<Vec<_>>().join("\n")
}

pub fn unstyled(text: &str) -> String {
    strip_str(text).to_string()
}

/// The text with its colours, but without its links.
pub fn unlinked(mut text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    while let Some(at) = text.find("\x1b]") {
        kept.push_str(&text[..at]);
        text = &text[at + link_at(&text[at..]).map_or(1, |(_, length)| length)..];
    }
    kept + text
}

/// The text with its links, but without its colours.
pub fn uncolored(mut text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    while let Some(at) = text.find("\x1b[") {
        kept.push_str(&text[..at]);
        text = &text[at + color_length(&text[at..]).unwrap_or(1)..];
    }
    kept + text
}

/// Cleans every string and key.
pub fn clean_json(value: &mut serde_json::Value) {
    use serde_json::Value;
    match value {
        Value::String(text) if needs_cleaning(text) => *text = clean(text),
        Value::Array(items) => items.iter_mut().for_each(clean_json),
        Value::Object(fields) => {
            if fields.keys().any(|key| needs_cleaning(key)) {
                *fields = std::mem::take(fields).into_iter().map(|(key, field)| (clean(&key), field)).collect();
            }
            fields.values_mut().for_each(clean_json);
        }
        _ => {}
    }
}

/// Terminal cells; styling takes none.
pub fn width(text: &str) -> usize {
    if is_plain(text) {
        return text.len();
    }
    strip_str(text).map(|run| if is_plain(run) { run.len() } else { run.width() }).sum()
}

/// At most `cells` wide, ending in `…` if cut. Styling and links that the cut leaves open are closed.
pub fn truncate(text: &str, cells: usize) -> Cow<'_, str> {
    if text.len() <= cells || width(text) <= cells {
        return text.into();
    }
    let Some(mut room) = cells.checked_sub(1) else { return "".into() };
    let fits = |grapheme: &&str| room.checked_sub(grapheme.width()).map(|left| room = left).is_some();
    let last = strip_str(text).flat_map(|run| run.graphemes(true)).take_while(fits).last();
    // Stripping only slices, so the last piece that fits tells where to cut the styled text.
    let end = last.map_or(0, |piece| piece.as_ptr().addr() - text.as_ptr().addr() + piece.len());
    let kept = &text[..end];
    let link_end = if kept.contains("\x1b]8;") { LINK_END } else { "" };
    let reset = if kept.contains("\x1b[") { RESET } else { "" };
    format!("{kept}…{link_end}{reset}").into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Align {
    Left,
    #[default]
    Right,
    Center,
}

/// Appends `text`, which is `used` cells wide, padded to `cells`.
pub fn pad_into(out: &mut String, text: &str, used: usize, cells: usize, align: Align) {
    let spare = cells.saturating_sub(used);
    let before = match align {
        Align::Left => 0,
        Align::Right => spare,
        Align::Center => spare / 2,
    };
    out.extend(std::iter::repeat_n(' ', before));
    out.push_str(text);
    out.extend(std::iter::repeat_n(' ', spare - before));
}

/// The known name that `typed` most likely misspells.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase().replace('-', "_");
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, name), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// `; did you mean …?`, or nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(typed, known).map_or_default(|name| format!("; did you mean `{name}`?"))
}

/// A type that serde expected, in the words of someone who edits a file.
pub fn plain_type(expected: &str) -> &str {
    match expected {
        "f64" => "a number",
        "usize" | "u64" | "u8" => "a whole number from 0",
        "i64" => "a whole number",
        "a sequence" => "a list",
        "path string" => "a path",
        _ if expected == "a map" || expected.starts_with("struct ") => "keys with values",
        _ => expected,
    }
}

/// The line, from 1, that holds this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// A syntax error's message, with its likely cause if the line was copied from a web page.
pub fn with_invisible_cause(message: impl std::fmt::Display, text: &str, line: usize) -> String {
    let is_odd_space = |c: char| c.is_whitespace() && !c.is_ascii();
    match text.lines().nth(line.saturating_sub(1)).and_then(|line| line.chars().find(|&c| is_odd_space(c))) {
        Some(space) => format!("{message}; the line has U+{:04X}, which looks like a space but is none", space as u32),
        None => message.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_keeps_words_and_drops_controls() {
        assert_eq!(clean("a\x1b[31mb\r\nc\u{202e}d\u{9b}\x07\te"), "ab cd e");
    }

    #[test]
    fn cuts_fall_between_graphemes_and_close_styling() {
        assert_eq!(truncate("检查价格", 6), "检查…");
        assert_eq!(truncate("e\u{301}e\u{301}e\u{301}", 2), "e\u{301}…");
        assert_eq!(truncate("\x1b[31mredder\x1b[0m", 4), "\x1b[31mred…\x1b[0m");
        assert_eq!(truncate("abc", 0), "");
    }
}
