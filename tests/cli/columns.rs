//! Columns from the config.

use super::*;

fn headings(home: &Home) -> String {
    home.run(&[]).lines().nth(1).unwrap().split_whitespace().skip(1).collect::<Vec<_>>().join(" ")
}

#[test]
fn columns_are_added_moved_and_hidden() {
    let home = busy_home();
    home.config(
        "columns = [
            { name = 'twice', heading = '2x', value = 'row.tokens.output * 2', after = 'out' },
            { name = 'total', before = 'in' },
            { name = 'cached', hidden = true },
        ]",
    );
    assert_eq!(headings(&home), "total in out 2x work wait");
    assert_eq!(home.model()["agents"][1]["cells"]["twice"], "8000");
}

#[test]
fn the_optional_columns_show_when_named() {
    let home = busy_home();
    home.config(&format!(
        "columns = [{{name='written'}}, {{name='hit'}}, {{name='share'}}, {{name='tool'}}]\n{BUILTIN_PRICES}"
    ));
    let model = home.model();
    let cells =
        |group: &Value| ["written", "hit", "share", "tool"].map(|name| group["cells"][name].to_string()).join(" ");
    assert_eq!(cells(&model["main"]), r#""20K" "0%" "58%" "Agent""#);
    assert_eq!(cells(&model["agents"][0]), r#""0" "99%" "22%" """#);
}

#[test]
fn the_lowest_priority_is_dropped_first() {
    let home = busy_home().with("COLUMNS", 64);
    home.config(
        "columns = [{ name = 'kept', value = '1', priority = 99 }, { name = 'gone', value = '2', priority = 0 }]",
    );
    assert_eq!(headings(&home), "out kept work wait total");
}

#[test]
fn a_failing_expression_costs_only_its_cells() {
    let home = busy_home();
    home.config("[[columns]]\nname = 'odd'\nvalue = '10 // group.tool_count'");
    assert_eq!(
        each(&home.model()["agents"], "cells").iter().map(|cells| &cells["odd"]).collect::<Vec<_>>(),
        ["?", "10"]
    );
    assert_has(last_line(&home.run(&[])), "! config.toml:3: column `odd`: ");
    home.config("[[columns]]\nname = 'writen'");
    assert_has(last_line(&home.run(&[])), "no column `writen`; did you mean `written`?");
}
