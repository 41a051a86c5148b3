//! `rows()`: the lines of some groups, with the cells of the configured columns.

use std::sync::Arc;

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr};
use minijinja::{Environment, Error, State, Value};

use crate::providers::columns::Line;
use crate::view::data::{GroupObject, Root, cells_of, lines_of, row_value};

pub fn register(environment: &mut Environment, root: &Arc<Root>) {
    let root = root.clone();
    environment.add_function("rows", move |state: &State, groups: &Value, per_model: Option<bool>, options: Kwargs| {
        let per_model = per_model.or(options.get("per_model")?).unwrap_or_else(|| shows_models(&root));
        let is_brief = options.get::<Option<bool>>("brief")?.unwrap_or(false);
        let chosen = options.get::<Option<Value>>("columns")?;
        options.assert_all_used()?;
        rows(&root, state.env(), groups, per_model, is_brief, chosen)
    });
}

/// Without the model column, a group's rows could not be told apart.
pub fn shows_models(root: &Root) -> bool {
    root.data.on_demand.columns().shown.iter().any(|column| column.name == "model")
}

fn rows(
    root: &Arc<Root>,
    templates: &Environment,
    groups: &Value,
    per_model: bool,
    is_brief: bool,
    chosen: Option<Value>,
) -> Result<Vec<Value>, Error> {
    let mut lines = Vec::new();
    for group in groups.try_iter()?.filter(Value::is_true) {
        lines.extend(lines_of(&*GroupObject::from_value(&group)?, per_model));
    }
    for line in &mut lines {
        line.is_brief = is_brief;
    }
    let columns = root.data.on_demand.columns();
    let cells = cells_of(&lines, root, templates)?;
    let name = |column: Value| {
        super::plain(&column.get_attr("name").ok().filter(Value::is_true).unwrap_or(column)).into_owned()
    };
    let names: Arc<[String]> = match chosen {
        Some(chosen) => chosen.try_iter()?.map(name).collect(),
        None => columns.shown.iter().map(|column| column.name.clone()).collect(),
    };
    let find = |name: &String| cells.get(columns.shown.iter().position(|column| column.name == *name)?);
    let cells: Vec<_> = names.iter().map(find).collect();
    let describe = |(at, line): (usize, Line)| {
        let texts = cells.iter().map(|column| column.and_then(|column| column.get(at)).into()).collect();
        let cells = Value::from_object(Cells { names: names.clone(), texts });
        root.misspellings.watch("line", Value::from_object(LineObject { root: root.clone(), line, cells }))
    };
    Ok(lines.into_iter().enumerate().map(describe).collect())
}

#[derive(Debug)]
struct LineObject {
    root: Arc<Root>,
    line: Line,
    cells: Value,
}

impl Object for LineObject {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "group" => self.root.group_of(&self.line),
            "row" => row_value(&self.line, &self.root),
            "first" => self.line.first.into(),
            "last" => self.line.last.into(),
            "cells" => self.cells.clone(),
            _ => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["group", "row", "first", "last", "cells"])
    }
}

/// A list that can also be read by column name.
#[derive(Debug)]
pub struct Cells {
    names: Arc<[String]>,
    texts: Vec<Value>,
}

impl Object for Cells {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let by_name = || self.names.iter().position(|name| Some(&**name) == key.as_str());
        self.texts.get(key.as_usize().or_else(by_name)?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.texts.len())
    }
}
