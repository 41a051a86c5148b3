//! Adds a column with the number of tool calls in each group.
#![forbid(unsafe_code)]

use status_line_plugin::{Column, Model, Plugin, Result};

struct Calls;

impl Plugin for Calls {
    const NAME: &str = "plugin_name";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const COLUMNS: &[Column] = &[Column::new("plugin_name").per_group()];

    fn cell(_column: &str, model: &Model) -> Result<Option<String>> {
        let calls = model.number("/group/tool_count").filter(|&calls| calls > 0.0);
        Ok(calls.map(|calls| format!("{calls} calls")))
    }
}

status_line_plugin::export!(Calls);

#[test]
fn counts_a_groups_calls() {
    let model = Model::default().with("/group/tool_count", 12.0);
    assert_eq!(Calls::cell("plugin_name", &model).unwrap().as_deref(), Some("12 calls"));
}
