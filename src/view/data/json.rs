//! The model as JSON, with each row's cells. Groups become text one by one: there can be thousands.

use std::sync::Arc;

use minijinja::Environment;
use minijinja::value::Object;
use serde::ser::{SerializeMap, Serializer};
use serde_json::value::to_raw_value;
use serde_json::{Value, to_value};

use super::group::ON_DEMAND;
use super::{GroupObject, Root, cells_of, lines_of};
use crate::base::text;
use crate::model::Groups;
use crate::providers::columns::Line;

pub fn model(root: &Arc<Root>, templates: &Environment) -> anyhow::Result<String> {
    let (data, value) = (&root.data, root.value());
    let groups = root.groups(data.all_groups()).iter().map(GroupObject::from_value).collect::<Result<Vec<_>, _>>()?;
    let lines: Vec<_> = groups.iter().flat_map(|group| lines_of(group, true)).collect();
    let columns = data.on_demand.columns();
    let cells = cells_of(&lines, root, templates)?;
    data.on_demand.plugin_values(&|keys| root.part_for_plugin(keys));
    data.on_demand.settle();
    let mut line_cells = (0..lines.len()).map(|line| {
        Value::from_iter(
            columns.shown.iter().zip(&cells).map(|(column, cells)| (&*column.name, text::unstyled(&cells[line]))),
        )
    });
    let with_cells = |object: &Arc<GroupObject>| {
        let mut group = to_value(object.group())?;
        for key in ON_DEMAND {
            group[key] = to_value(object.get_value_by_str(key))?;
        }
        for (row, cells) in line_cells.by_ref().take(Line::count(object.group(), true)).enumerate() {
            if row == 0 {
                group["cells"] = cells.clone();
            }
            if let Some(row) = group["rows"].get_mut(row) {
                row["cells"] = cells;
            }
        }
        to_raw_value(&group)
    };
    let groups = groups.iter().map(with_cells).collect::<Result<Vec<_>, _>>()?;
    let mut text = Vec::new();
    let mut serializer = serde_json::Serializer::new(&mut text);
    let mut fields = serializer.serialize_map(None)?;
    for name in Root::names() {
        match name {
            "start" => fields.serialize_entry(name, &groups.get(Groups::START)),
            "sum" => fields.serialize_entry(name, &groups.get(Groups::SUM)),
            "main" => fields.serialize_entry(name, &groups.get(Groups::MAIN)),
            "agents" => fields.serialize_entry(name, groups.get(Groups::FIRST_AGENT..).unwrap_or_default()),
            "problems" => fields.serialize_entry(name, &data.problems.messages()),
            _ => fields.serialize_entry(name, &value.get_attr(name)?),
        }?;
    }
    fields.end()?;
    Ok(String::from_utf8(text)?)
}
