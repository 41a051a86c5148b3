//! The default table.

use insta::assert_snapshot;

use super::*;

fn crowded(lines: usize) -> String {
    let home = busy_home().with("LINES", lines);
    for number in 10..30 {
        let agent = Transcript::new(&format!("b{number}")).prompt(300 + number, "Go").answer(400, usage(1, 1, 0, 0));
        home.agent(&format!("b{number}"), json!({ "description": format!("Task {number}") }), &agent);
    }
    home.run(&[])
}

#[test]
fn without_prices_each_group_is_one_row() {
    let home = busy_home().with("AI_USER", "kim");
    home.write("shop/.git/HEAD", "ref: refs/heads/refunds\n");
    assert_snapshot!(home.run(&[]));
}

#[test]
fn with_prices_each_model_is_a_row() {
    let home = busy_home();
    home.write(home.own("prices.json"), json!([{ "model": OPUS, "out": 5, "per": 1, "units": "credits" }]).to_string());
    assert_snapshot!(home.run(&[]));
}

#[test]
fn rows_merge_where_their_models_cannot_be_named() {
    let home = busy_home().with("COLUMNS", 60);
    home.config(BUILTIN_PRICES);
    assert_snapshot!(home.run(&[]));
}

#[test]
fn the_newest_fifteen_agents_show_and_a_running_one_stays() {
    let table = crowded(200);
    assert_has(&table, "[skipped 7 agents]");
    assert_eq!(table.matches("[ok]").count(), 14);
    assert_snapshot!(crowded(24));
}

#[test]
fn broken_input_gives_the_header() {
    let home = Home::new();
    for input in ["", "{\"model\":", "[1]", "\0"] {
        home.write("input.json", input);
        assert_eq!(home.run(&[]), "Session:  | Branch:  | Model:  | User: n/a | Context: n/a\n");
        assert_eq!(home.run(&["--template", "gauge"]), "Claude Code\n");
    }
}

#[test]
fn a_wrong_flag_still_gives_the_table() {
    let table = busy_home().run(&["--tempalte", "tree"]);
    assert_has(&table, "Run the tests");
    assert_has(last_line(&table), "--tempalte");
}

#[test]
fn the_branch_is_found_in_worktrees_and_reftables() {
    for format in ["files", "reftable"] {
        let home = Home::new().with("GIT_DEFAULT_REF_FORMAT", format);
        let git = |args: &str| {
            finish(home.program("git").args(["-c", "user.name=a", "-c", "user.email=a@b"]).args(args.split(' ')))
        };
        for args in ["init -b trunk", "commit --allow-empty -m first", "worktree add ../side -b side/one"] {
            git(args);
        }
        assert_eq!(home.render("{{ git.branch }}"), "trunk");
        git("checkout --detach");
        assert_eq!(home.render("[{{ git.branch }}]"), "[]");
        home.input(json!({ "workspace": { "current_dir": home.path("side") } }));
        assert_eq!(home.render("{{ git.branch }}"), "side/one");
    }
}

#[test]
fn subagent_rows_are_json_lines_for_known_tasks_only() {
    let home = busy_home().with("NO_COLOR", 1);
    home.config(BUILTIN_PRICES);
    let tasks = json!([{ "id": "shell" }, { "id": "a2", "tokenSamples": [1, 2, 8] }]);
    let row = |columns: u64| {
        home.input(json!({ "tasks": tasks, "columns": columns }));
        serde_json::from_str::<Value>(&home.run(&["subagents"])).unwrap()
    };
    assert_eq!(
        row(80),
        json!({ "id": "a2", "content": "Run the tests               4K tokens ·  $0.04 · 6m00s · ▁▂█ · Bash" })
    );
    assert_eq!(row(30)["content"], "Run the tests            $0.04");
}
