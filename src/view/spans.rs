//! Converts styled text to the spans of a Claude Code pane, which takes properties instead of escape sequences.

use ansi_to_tui::IntoText;
use ratatui::style::{Color, Modifier};
use ratatui::text::Span;
use serde_json::{Map, Value, json};

use crate::base::text;

const EFFECTS: [(&str, Modifier); 6] = [
    ("bold", Modifier::BOLD),
    ("dimColor", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underline", Modifier::UNDERLINED),
    ("inverse", Modifier::REVERSED),
    ("strikethrough", Modifier::CROSSED_OUT),
];

pub fn split_into_spans(pane: &str) -> Vec<Vec<Value>> {
    let lines = text::unlinked(pane).into_text().unwrap_or_default().lines;
    // An empty line would take no room.
    lines.iter().map(|line| line.spans.iter().chain(&[Span::raw(" ")]).map(encode_span).collect()).collect()
}

fn encode_span(span: &Span) -> Value {
    let effects = EFFECTS.into_iter().filter(|(_, effect)| span.style.add_modifier.contains(*effect));
    let mut style: Map<_, _> = effects.map(|(name, _)| (name.to_owned(), true.into())).collect();
    for (name, color) in [("color", span.style.fg), ("backgroundColor", span.style.bg)] {
        style.extend(color.and_then(get_color_name).map(|color| (name.to_owned(), color.into())));
    }
    json!({ "text": span.content, "style": style })
}

fn get_color_name(color: Color) -> Option<String> {
    Some(match color {
        Color::Reset => return None,
        Color::Rgb(..) => color.to_string(),
        Color::Indexed(index) => format!("ansi256({index})"),
        Color::Gray => "white".to_owned(),
        Color::DarkGray => "gray".to_owned(),
        Color::White => "whiteBright".to_owned(),
        named => {
            let name = named.to_string().to_lowercase();
            name.strip_prefix("light").map_or(name.clone(), |base| format!("{base}Bright"))
        }
    })
}
