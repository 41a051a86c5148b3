//! Filters for colour, links and width: the only source of escape sequences.

use std::borrow::Cow;
use std::sync::Arc;

use anstyle::{Ansi256Color, AnsiColor, Color, Effects, RgbColor, Style};
use minijinja::{Environment, Error, Value};
use serde::Deserialize;

use super::theme::{ROLES, Theme};
use super::{cells, invalid, number, plain};
use crate::base::text::{self, Align, LINK_END, RESET};
use crate::view::data::Root;

const COLORS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const EFFECTS: [(&str, Effects); 6] = [
    ("bold", Effects::BOLD),
    ("dim", Effects::DIMMED),
    ("italic", Effects::ITALIC),
    ("underline", Effects::UNDERLINE),
    ("reverse", Effects::INVERT),
    ("strike", Effects::STRIKETHROUGH),
];

pub fn register(environment: &mut Environment, root: &Arc<Root>) {
    let enabled = root.data.color;
    let (for_color, for_theme) = (root.clone(), root.clone());
    environment.add_filter("color", move |text: &Value, style: &Value| {
        opening(style, &for_color).map(|opening| paint(&plain(text), &opening).into_owned())
    });
    environment.add_function("default_theme", move |name: &str| _ = for_theme.theme_or(name));
    environment.add_filter("heat", |percent: &Value| match number(percent) {
        Some(85.0..) => "bad",
        Some(60.0..) => "warn",
        Some(_) => "good",
        None => "",
    });
    environment.add_filter("threshold", threshold);
    environment.add_filter("link", move |text: &Value, url: &Value| link(&plain(text), &plain(url), enabled));
    environment.add_filter("pad", pad);
    environment.add_filter("truncate", |text: &Value, width: &Value| {
        text::truncate(&plain(text), cells(width).unwrap_or(usize::MAX)).into_owned()
    });
    environment.add_filter("markdown", |text: &Value| {
        let escape = |c: char| ["\\".repeat(usize::from(r"\`*_[]<>|&~#!@:".contains(c))), c.into()].concat();
        plain(text).chars().map(escape).collect::<String>()
    });
    environment.add_filter("width", |text: &Value| text::width(&plain(text)));
    environment.add_filter("basename", |path: &Value| {
        plain(path).rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or(&plain(path)).to_owned()
    });
    environment.add_global("reset", if enabled { RESET } else { "" });
}

/// The escape sequence that starts a style; empty if it is plain or colour is off.
pub fn opening(style: &Value, root: &Root) -> Result<String, Error> {
    match &*plain(style) {
        "" => Ok(String::new()),
        words => parse(words, Some(root.theme())).map(|style| sequence(style, root)),
    }
}

pub fn sequence(style: Style, root: &Root) -> String {
    if root.data.color { style.to_string() } else { String::new() }
}

pub fn paint<'a>(text: &'a str, opening: &str) -> Cow<'a, str> {
    if opening.is_empty() || text.is_empty() {
        return text.into();
    }
    // Styled text inside ends with a reset, after which this style goes on.
    let inner = text.trim_suffix(RESET);
    let inner = if inner.contains('\x1b') { &inner.replace(RESET, &[RESET, opening].concat()) } else { inner };
    [opening, inner, RESET].concat().into()
}

/// Words such as `bold red on 236`.
pub fn parse(words: &str, theme: Option<&Theme>) -> Result<Style, Error> {
    let (mut style, mut background) = (Style::new(), false);
    for word in words.to_lowercase().split_whitespace() {
        if let Some((_, effect)) = EFFECTS.iter().find(|(name, _)| *name == word) {
            style |= *effect;
        } else if word == "on" {
            background = true;
        } else if let Some(role) = theme.and_then(|theme| theme.style_of(word)) {
            let role = parse(role, None)?;
            style = match std::mem::take(&mut background) {
                true => style.bg_color(Some(fill(role))),
                false => style.fg_color(role.get_fg_color()) | role.get_effects(),
            };
        } else {
            let names = COLORS.into_iter().chain(EFFECTS.map(|(name, _)| name)).chain(ROLES);
            let color = color(word)
                .ok_or_else(|| invalid(format!("unknown colour `{word}`{}", text::suggestion(word, names))))?;
            style =
                if std::mem::take(&mut background) { style.bg_color(Some(color)) } else { style.fg_color(Some(color)) };
        }
    }
    Ok(style)
}

/// A style's colour as a background. One that only dims has none, so it becomes grey.
pub fn fill(style: Style) -> Color {
    style.get_fg_color().unwrap_or(AnsiColor::White.into())
}

fn color(word: &str) -> Option<Color> {
    if let Some(hex) = word.strip_prefix('#') {
        let [_, red, green, blue] = u32::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 6)?.to_be_bytes();
        return Some(RgbColor(red, green, blue).into());
    }
    let word = if matches!(word, "gray" | "grey") { "bright-black" } else { word };
    let (name, offset) = word.strip_prefix("bright").map_or((word, 0), |name| (name.trim_start_matches(['-', '_']), 8));
    match COLORS.iter().position(|known| *known == name) {
        Some(index) => Ansi256Color(index as u8 + offset).into_ansi().map(Into::into),
        None => word.parse().ok().map(|index| Ansi256Color(index).into()),
    }
}

/// The entry of the highest step that the value has reached.
fn threshold(value: &Value, steps: &Value) -> Result<Value, Error> {
    let reached = steps.try_iter()?.filter_map(|key| {
        let step = number(&key).or_else(|| key.as_str()?.parse().ok())?;
        (step <= number(value)?).then_some((step, key))
    });
    reached.max_by(|one, other| one.0.total_cmp(&other.0)).map_or(Ok(().into()), |(_, key)| steps.get_item(&key))
}

fn link(text: &str, url: &str, enabled: bool) -> String {
    let encode = |byte: u8| if byte.is_ascii_graphic() { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    match url.bytes().map(encode).collect::<String>() {
        url if enabled && !url.is_empty() && !text.is_empty() => format!("\x1b]8;;{url}\x1b\\{text}{LINK_END}"),
        _ => text.to_owned(),
    }
}

fn pad(text: &Value, width: &Value, align: Option<Value>) -> Result<String, Error> {
    let (text, mut padded) = (plain(text), String::new());
    let align = align.map_or(Ok(Align::Left), Align::deserialize)?;
    text::pad_into(&mut padded, &text, text::width(&text), cells(width).unwrap_or(0), align);
    Ok(padded)
}
