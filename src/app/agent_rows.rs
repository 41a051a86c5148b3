//! The rows of Claude Code's agent panel.

use std::sync::Arc;

use minijinja::context;
use minijinja::value::Serde;

use crate::base::text;
use crate::view::data::misspellings::Misspellings;
use crate::view::data::{TemplateData, Terminal};
use crate::view::templates::Choice;
use crate::view::{self, Renderer};

/// Each agent's id and row. A task that is no agent of ours gets none, and so keeps its usual row.
pub fn render(data: &Arc<TemplateData>, template: Choice, misspellings: Misspellings) -> Vec<(String, String)> {
    let terminal = Terminal::of_width(data.model.hook.positive("/columns").map(|columns| columns.min(10_000) as usize));
    let renderer = Renderer::new(data, template, terminal, misspellings);
    let row = |task: &serde_json::Value| {
        let id = task["id"].as_str()?;
        let at = data.all_groups().agents().iter().position(|agent| agent.id.as_deref() == Some(id))?;
        let names = context! { task => Serde(task), agent => renderer.root.agents()[at].clone() };
        let content =
            view::fitted(&renderer.render(Some(names), "subagents"), Terminal { height: Some(1), ..terminal });
        // Empty content would hide the row.
        let content = Some(content.trim_end()).filter(|content| text::width(content) > 0)?;
        Some((id.to_owned(), content.to_owned()))
    };
    data.model.hook.value["tasks"].as_array().into_iter().flatten().filter_map(row).collect()
}
