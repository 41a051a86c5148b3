//! Small JSON documents as Claude Code and people write them.

use std::path::Path;

use serde::Deserialize;

/// Replaces bad bytes and lone surrogates, which JavaScript writes when it cuts text inside an emoji.
pub fn repair(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    if !text.contains("\\u") {
        return text;
    }
    let unit = |text: &str, at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut at = 0;
    while let Some(found) = text.as_bytes().iter().skip(at).position(|&byte| byte == b'\\') {
        at += found;
        match unit(&text, at) {
            Some(0xD800..0xDC00) if matches!(unit(&text, at + 6), Some(0xDC00..0xE000)) => at += 6,
            Some(0xD800..0xE000) => text.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    text
}

/// The first value in a small document that Claude Code wrote.
pub fn value(bytes: &[u8]) -> serde_json::Result<serde_json::Value> {
    let text = repair(bytes);
    serde_json::Value::deserialize(&mut serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')))
}

/// What a command says of a file that does not parse.
pub fn fault(path: &Path, text: &str, error: &serde_json::Error) -> anyhow::Error {
    anyhow::anyhow!("{}: line {}: {}", path.display(), error.line(), cause(text, error))
}

/// Why this text does not parse, without the position that serde_json appends.
pub fn cause(text: &str, error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
    match cause.rsplit_once(", expected ") {
        _ if text.trim().is_empty() => "the file is empty".to_owned(),
        _ if error.is_syntax() && rest.starts_with(['/', '#']) => "JSON has no comments".to_owned(),
        _ if cause == "expected value" && !rest.starts_with(char::is_whitespace) => {
            format!("`{}` is not JSON", rest.chars().take(3).collect::<String>())
        }
        _ if error.is_syntax() => crate::base::text::with_invisible_cause(cause, text, error.line()),
        Some((found, expected)) => format!("{found}, expected {}", crate::base::text::plain_type(expected)),
        None => cause.to_owned(),
    }
}
