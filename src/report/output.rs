//! Turns a session or totals into the requested format.

use std::sync::Arc;

use anyhow::Context;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde_json::json;

use super::chart::Chart;
use super::tools::Tools;
use super::totals::Totals;
use super::{rows, spreadsheet};
use crate::app::assemble::Assembled;
use crate::app::console;
use crate::app::setup::Setup;
use crate::model::{Groups, Statement};
use crate::view::data::Terminal;
use crate::view::data::misspellings::Misspellings;
use crate::view::templates::Choice;
use crate::view::{self, Renderer};

/// A report can have tens of thousands of rows, and the user is there to interrupt it.
const TEMPLATE_FUEL: u64 = 200_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
    Html,
}

impl Format {
    pub fn is_document(self) -> bool {
        matches!(self, Self::Markdown | Self::Html)
    }
}

pub struct Output<'a> {
    pub setup: &'a Setup,
    pub assembled: &'a Assembled,
    pub format: Format,
    pub template: Option<&'a str>,
    pub notes: &'a [String],
}

impl Output<'_> {
    pub fn format_session(&self, by_tool: bool) -> anyhow::Result<String> {
        let model = &self.assembled.data.model;
        let Statement { other, bill, .. } = model.statement.as_ref().context("the session has no transcript")?;
        let (total, rows) = (&model.groups.all[Groups::SUM], &model.groups.all[Groups::MAIN..]);
        let read_tools = || Tools::read(self.assembled);
        Ok(match (self.format, by_tool) {
            (Format::Json, true) => self.format_json(json!(read_tools())),
            (Format::Csv, true) => spreadsheet::of_tools(&read_tools())?,
            (Format::Json, false) => {
                let name = &self.assembled.loaded.refreshed.session.title;
                self.format_json(json!({ "session": model.session_id, "name": name, "rows": rows, "total": total, "other": other, "bill": bill }))
            }
            (Format::Csv, false) => spreadsheet::of_groups(rows, &other.spending)?,
            _ => self.render(
                if by_tool { "report-tools" } else { "report-session" },
                context! { tools => Serde(read_tools()), by_tool },
            ),
        })
    }

    pub fn format_totals(&self, totals: &Arc<Totals>) -> anyhow::Result<String> {
        #[derive(serde::Serialize)]
        struct WithPriceSource<'a> {
            #[serde(flatten)]
            totals: &'a Totals,
            builtin_prices: bool,
        }
        let builtin_prices = self.assembled.pricer.is_fallback;
        Ok(match self.format {
            Format::Json => serde_json::to_string_pretty(&WithPriceSource { totals, builtin_prices })? + "\n",
            Format::Csv => spreadsheet::of_totals(totals)?,
            _ => self.render(
                "report-totals",
                context! { report => rows::report(totals), chart => Serde(Chart::of(totals)) },
            ),
        })
    }

    fn format_json(&self, mut report: serde_json::Value) -> String {
        report["builtin_prices"] = self.assembled.pricer.is_fallback.into();
        format!("{report:#}\n")
    }

    fn render(&self, text_preset: &str, variables: Value) -> String {
        let (preset, columns) = match self.format {
            Format::Html => ("report-html", None),
            Format::Markdown => ("report-markdown", None),
            _ => (text_preset, console::columns(&self.setup.env)),
        };
        let (terminal, template) = (Terminal::of_width(columns), Choice::new(self.template, preset));
        let mut renderer = Renderer::new(&self.assembled.data, template, terminal, Misspellings::default());
        renderer.environment.set_fuel(Some(TEMPLATE_FUEL));
        let variables = minijinja::value::merge_maps([variables, context! { notes => self.notes.to_vec() }]);
        view::fitted(&renderer.render(Some(variables), preset), terminal)
    }
}
