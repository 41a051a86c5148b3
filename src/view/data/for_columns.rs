//! The model as the providers of columns see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::value::{Serde, merge_maps};
use minijinja::{Environment, Error, ErrorKind, Value, context};

use super::{GroupObject, Root};
use crate::providers::columns::{Line, ModelView, Request};
use crate::view;

struct View<'a> {
    root: &'a Arc<Root>,
    templates: &'a Environment<'a>,
}

pub fn lines_of(group: &GroupObject, per_model: bool) -> impl Iterator<Item = Line> + use<> {
    Line::of(&group.groups, group.index, per_model)
}

/// For each column that shows, a cell for each line.
pub fn cells_of(lines: &[Line], root: &Arc<Root>, templates: &Environment) -> Result<Vec<Vec<String>>, Error> {
    let cells = root.data.on_demand.columns().cells(&Request { lines, model: &View { root, templates } });
    cells.ok_or_else(|| view::invalid("a column cannot call rows()"))
}

pub fn row_value(line: &Line, root: &Root) -> Value {
    root.misspellings.watch("row", Serde(line.row()).into())
}

impl ModelView for View<'_> {
    fn part(&self, keys: &[String]) -> Option<Value> {
        self.root.part_for_plugin(keys)
    }

    fn paint(&self, text: &str, style: &str) -> Result<String, String> {
        view::painted(text, style, self.root).map_err(|error| view::cause(&error))
    }

    fn json(&self) -> String {
        let is_plain =
            |name: &&str| !["plugins", "commands", "git", "usage", "columns", "added_columns"].contains(name);
        let fields =
            Root::names().filter(is_plain).filter_map(|name| Some((name, self.root.value().get_attr(name).ok()?)));
        serde_json::to_string(&BTreeMap::from_iter(fields)).unwrap_or_default()
    }

    fn evaluate(&self, expression: &str, lines: &[Line]) -> Vec<Result<String, String>> {
        let expression = match self.templates.compile_expression(view::bare_expression(expression)) {
            Ok(expression) => expression,
            Err(error) => return vec![Err(view::cause(&error)); lines.len()],
        };
        let reads = expression.undeclared_variables(false);
        let per_group = reads.contains("group") && !reads.contains("row");
        let mut endless = None;
        let cell = |line: &Line| {
            if per_group && !line.first {
                return Ok(String::new());
            }
            if let Some(cause) = &endless {
                return Err(String::clone(cause));
            }
            let own = context! { row => row_value(line, self.root), group => self.root.group_of(line) };
            match expression.eval(merge_maps([self.root.value(), own])) {
                Ok(value) => Ok(view::plain(&value).replace(['\t', '\n', '\r'], " ")),
                Err(error) if error.kind() == ErrorKind::OutOfFuel => Err(endless.insert(view::cause(&error)).clone()),
                Err(error) => Err(view::cause(&error)),
            }
        };
        lines.iter().map(cell).collect()
    }
}
