//! What the plugin for Claude Code asks for.

use super::*;

#[test]
fn the_panel_gets_rows_and_the_pane_gets_styled_text() {
    let home = busy_home();
    home.config("max_agents = 1");
    home.input(json!({ "tasks": [{ "id": "a2" }, { "id": "shell" }], "pane": { "columns": 60, "view": "timeline" } }));
    let answer: Value = serde_json::from_str(&home.run(&["panel"])).unwrap();
    assert_eq!(answer["rows"].as_object().unwrap().keys().collect::<Vec<_>>(), ["a2"]);
    let pane = answer["pane"].to_string();
    assert!(pane.contains("Look around") && pane.contains('█') && !pane.contains("u001b"), "{pane}");
    assert_has(&pane, r#"{"text":"✓","style":{"color":"green"}}"#);
}

#[test]
fn the_clients_usage_tells_an_agents_share_of_other() {
    let home = busy_home();
    home.config(BUILTIN_PRICES);
    let task = |id: &str, model: &str, mut usage: Value| {
        usage["model"] = model.into();
        json!({ "id": id, "usage": [usage] })
    };
    home.input(
        json!({ "tasks": [task("a1", OPUS, usage(200, 2500, 30_000, 0)), task("a2", SONNET, usage(1, 1, 0, 0))] }),
    );
    home.run(&["panel"]);
    home.input(json!({}));
    let agents = &home.model()["agents"];
    assert_eq!((cost(&agents[0]["other"]), &agents[1]["other"]), (Some(10_000), &Value::Null));
}
