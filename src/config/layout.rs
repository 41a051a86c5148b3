//! The settings that change how the presets look.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Label;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    /// The names of each line's segments. `spacer` pushes the rest of its line to the right.
    pub lines: Vec<Vec<String>>,
    /// How the agents show below the lines.
    pub agents: AgentsView,
    /// A built-in theme, or one of `[themes]`. It applies to every coloured preset.
    pub theme: Option<String>,
    pub style: LineStyle,
    /// Whether the terminal's font has Powerline's glyphs. By default only the style `powerline` expects them.
    pub glyphs: Option<Glyphs>,
}

impl Default for Layout {
    fn default() -> Self {
        let lines = [
            &["directory", "git", "model", "fast", "needs_you"][..],
            &["context", "cost", "limits", "cache_cost", "time"],
        ];
        let lines = lines.map(|names| names.iter().map(|&name| name.to_owned()).collect()).into();
        Self { lines, agents: AgentsView::Tree, theme: None, style: LineStyle::Plain, glyphs: None }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentsView {
    Tree,
    Table,
    Timeline,
    Summary,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LineStyle {
    Plain,
    Powerline,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Glyphs {
    Plain,
    Patched,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SegmentConfig {
    /// An expression over the model, which gives the segment's text.
    pub value: Option<String>,
    /// Fixed text.
    pub text: Option<Label>,
    /// The word before the text. It can be empty.
    pub label: Option<Label>,
    /// A colour, or one of a theme's roles.
    pub color: Option<String>,
    /// Colours by the segment's value: a number is a step that it has reached, and any other key has to equal it.
    #[serde(default)]
    pub colors: BTreeMap<String, String>,
    /// In a narrow terminal the lowest is dropped first.
    pub priority: Option<i64>,
}
