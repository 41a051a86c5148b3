//! Columns that any program fills: it gets the model as JSON, and prints a text for each agent's id.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::{Column, Line, Provider, Request, UNKNOWN, WIDEST_CELL};
use crate::base::problems::Origin;
use crate::base::text;
use crate::config::{ColumnConfig, Config};
use crate::providers::{Supervisor, jobs};

pub struct Programs {
    pub config: Arc<Config>,
    pub supervisor: Supervisor,
    pub session: String,
    pub directory: PathBuf,
}

impl Provider for Programs {
    fn columns(&self) -> Vec<(Column, bool)> {
        let filled = self.config.columns.iter().filter(|column| column.command.is_some());
        filled.map(|column| (Column::new(&column.name), true)).collect()
    }

    fn may_replace(&self) -> bool {
        true
    }

    fn cells(&self, names: &[&str], request: &Request) -> Vec<Vec<String>> {
        let named =
            |name: &&str| self.config.columns.iter().rfind(|column| column.name == *name && column.command.is_some());
        names.iter().filter_map(named).map(|column| self.column(column, request)).collect()
    }
}

impl Programs {
    fn column(&self, column: &ColumnConfig, request: &Request) -> Vec<String> {
        let fail = |cause: &str| self.supervisor.problems.add(Origin::Column(column.name.clone()), cause);
        let output = jobs::column(column, &self.session, &|| request.model.json(), &self.directory, &self.supervisor);
        let answer = output.map(|output| serde_json::from_str::<Value>(&output).ok().filter(Value::is_object));
        if matches!(answer, Some(None)) {
            fail("its command has to print a JSON object, with a text for each agent's id");
        }
        let answer = answer.flatten();
        let cell = |line: &Line| {
            let Some(answer) = answer.as_ref().filter(|_| line.first) else {
                return if line.first { UNKNOWN } else { "" }.to_owned();
            };
            let entry = &answer[line.group().id.as_deref().unwrap_or(&line.pointer()[1..])];
            let cell = match entry.get("text").unwrap_or(entry) {
                Value::Null => String::new(),
                Value::String(cell) => text::clean(cell),
                other => text::clean(&other.to_string()),
            };
            let cell = text::truncate(&cell, WIDEST_CELL);
            request
                .model
                .paint(&cell, entry["color"].as_str().unwrap_or_default())
                .inspect_err(|cause| fail(cause))
                .unwrap_or(cell.into())
        };
        request.lines.iter().map(cell).collect()
    }
}
