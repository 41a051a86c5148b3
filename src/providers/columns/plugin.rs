//! Columns that a plugin fills.

use std::sync::Arc;

use serde::Serialize;

use super::{Column, Line, Provider, Request, UNKNOWN, WIDEST_CELL};
use crate::base::text;
use crate::model::{Group, Row};
use crate::providers::plugin::protocol::{CELL, DeclaredColumn, style_key};
use crate::providers::plugin::{Declaration, Function, Lookup, Plugin, Results, State};

const COUNTING: &str = "…";

pub struct FromPlugin(pub Arc<Plugin>, pub Declaration);

#[derive(Serialize)]
struct Subject<'a> {
    row: &'a Row,
    group: &'a Group,
    first: bool,
    /// Where the group is in the model.
    at: String,
    state: Option<&'a str>,
}

fn subjects<'a>(plugin: &'a Plugin, lines: &'a [Line]) -> Vec<Subject<'a>> {
    let subject = |line: &'a Line| Subject {
        row: line.row(),
        group: line.group(),
        first: line.first,
        at: line.pointer(),
        state: plugin.state(line.index),
    };
    lines.iter().map(subject).collect()
}

/// For each line, why the plugin says that its group needs the user.
pub fn attention(plugin: &Plugin, lines: &[Line], lookup: Lookup) -> Vec<Option<String>> {
    plugin.begin(Function::Attention, &subjects(plugin, lines));
    let detail =
        |results: Option<Results>| Some(text::truncate(results?.get(CELL)?.as_str()?, WIDEST_CELL).into_owned());
    plugin.finish(lookup).into_iter().map(detail).map(|detail| detail.filter(|detail| !detail.is_empty())).collect()
}

impl Provider for FromPlugin {
    fn columns(&self) -> Vec<(Column, bool)> {
        let column = |declared: &DeclaredColumn| {
            let heading = text::truncate(&declared.heading, WIDEST_CELL).into_owned();
            (Column { heading, align: declared.align, ..Column::new(&declared.name) }, true)
        };
        self.1.columns.iter().map(column).collect()
    }

    fn begin(&self, names: &[&str], request: &Request) {
        let subjects = subjects(&self.0, request.lines);
        self.0.begin(Function::Cells(names.iter().map(|&name| name.to_owned()).collect()), &subjects);
    }

    fn cells(&self, names: &[&str], request: &Request) -> Vec<Vec<String>> {
        let results = self.0.finish(&|keys| request.model.part(keys));
        let cell = |name: &str, (at, line): (usize, &Line)| {
            let state = self.0.states.get().and_then(|states| states.get(line.index));
            match (results.get(at), state) {
                (Some(Some(cells)), None | Some(State::Current(_))) => {
                    let text = |key: &str| cells.get(key).and_then(|text| text.as_str()).unwrap_or_default();
                    let cell = text::truncate(text(name), WIDEST_CELL);
                    request
                        .model
                        .paint(&cell, text(&style_key(name)))
                        .inspect_err(|cause| self.0.fail(cause))
                        .unwrap_or(cell.into())
                }
                (Some(Some(_)), Some(State::Counting)) => COUNTING.to_owned(),
                _ => UNKNOWN.to_owned(),
            }
        };
        names.iter().map(|name| request.lines.iter().enumerate().map(|line| cell(name, line)).collect()).collect()
    }
}
