//! Columns whose cells are an expression in the config.

use std::sync::Arc;

use super::{Column, Provider, Request, UNKNOWN};
use crate::base::problems::Problems;
use crate::config::Config;

pub struct Expressions {
    pub config: Arc<Config>,
    pub problems: Problems,
}

impl Provider for Expressions {
    fn columns(&self) -> Vec<(Column, bool)> {
        let computed = self.config.columns.iter().filter(|column| column.value.is_some());
        computed.map(|column| (Column::new(&column.name), true)).collect()
    }

    fn may_replace(&self) -> bool {
        true
    }

    fn cells(&self, names: &[&str], request: &Request) -> Vec<Vec<String>> {
        names.iter().map(|name| self.column(name, request)).collect()
    }
}

impl Expressions {
    fn column(&self, name: &str, request: &Request) -> Vec<String> {
        let named = self.config.columns.iter().filter(|column| column.name == name);
        let source = named.filter_map(|column| column.value.as_deref()).next_back().unwrap_or_default();
        let cells = request.model.evaluate(source, request.lines);
        if let Some(cause) = cells.iter().find_map(|cell| cell.as_ref().err()) {
            self.problems.in_file(
                self.config.name(),
                self.config.line_of(source),
                format_args!("column `{name}`: {cause}"),
            );
        }
        cells.into_iter().map(|cell| cell.unwrap_or_else(|_| UNKNOWN.to_owned())).collect()
    }
}
