//! Renders the reply to our plugin for Claude Code: the agent panel's rows, and the pane.

use serde_json::{Map, Value, json};

use super::agent_rows;
use super::assemble::Assembled;
use crate::config::Config;
use crate::view::data::Terminal;
use crate::view::data::misspellings::Misspellings;
use crate::view::templates::Choice;
use crate::view::{self, Engine, spans};

pub fn render_panel(assembled: &Assembled, config: &Config) -> Value {
    let data = &assembled.data;
    let rows = agent_rows::render(data, Choice::Named(&config.subagent_template), Misspellings::default());
    let rows: Map<_, _> = rows.into_iter().map(|(id, content)| (id, content.into())).collect();
    let mut pane = String::new();
    if data.model.hook.value["pane"].is_object() {
        let terminal =
            Terminal::of_width(data.model.hook.positive("/pane/columns").map(|columns| columns.min(10_000) as usize));
        let engine = Engine::new(Choice::Named(&config.pane_template), config);
        pane = view::status_line(data, &engine, terminal, &Misspellings::default());
    }
    json!({ "rows": rows, "pane": spans::split_into_spans(&pane) })
}
