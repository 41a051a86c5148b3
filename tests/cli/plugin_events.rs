//! Plugins that fold events, columns from programs, and sharing a plugin.

use super::*;

fn small() -> Value {
    usage(1, 1, 0, 0)
}

fn with_events() -> Home {
    let home = busy_home();
    home.run(&["plugin", "add", libraries::c(&home, "tests/fixtures/events.c", "EVENTS").to_str().unwrap()]);
    home
}

/// How many events each agent has had.
fn counts(home: &Home) -> String {
    home.render("{% for line in rows(agents) %}{{ line.cells.seen | split(' ') | first }} {% endfor %}")
}

#[test]
fn each_event_arrives_once_whatever_is_copied_repeated_or_rewritten() {
    let home = with_events();
    assert_eq!(counts(&home), "3 3");
    let main = Transcript::new("main").prompt(0, "Go").call(60, "Agent", usage(100, 1000, 0, 20_000));
    let fork =
        main.result(61, "Started").named("fork").prompt(400, "Go on").call(401, "Read", small()).again(402, small());
    home.agent("fork", json!({ "isFork": true }), &fork.result(403, "Text"));
    assert_eq!(counts(&home), "3 4 3");
    home.agent("a2", json!({}), &Transcript::new("a2").prompt(240, "Anew"));
    assert_eq!(counts(&home), "3 4 1");
}

#[test]
fn a_fault_in_an_event_costs_only_the_plugins_cells() {
    for (tool, cells, cause) in [("Grow", "3 ?", "gave a state longer than 16384 bytes"), ("Crash", "? ?", "crashed")] {
        let home = with_events();
        home.append(home.agent_path("a2"), Transcript::new("more").call(400, tool, small()).lines());
        assert!(counts(&home).starts_with(cells) && counts(&home).contains(&format!("! plugin events: {cause}")));
    }
}

#[test]
fn a_plugin_gives_styled_segments_and_can_be_tested() {
    let home = with_events();
    assert_eq!(home.render("{{ line(['events.word']) }}"), "\x1b[31mhello\x1b[0m");
    assert_has(&home.run(&["plugin", "test", "events", SESSION]), "  state: \"3\\n");
}

#[test]
fn the_examples_show_in_every_view_of_agents() {
    let home = busy_home();
    for library in [libraries::rust("conflicts"), libraries::c(&home, "plugins/examples/tests/tests.c", "TESTS")] {
        home.run(&["plugin", "add", library.to_str().unwrap()]);
    }
    for id in ["b1", "b2"] {
        let edit = Transcript::new(id)
            .prompt(400, "Go")
            .call(401, "Edit", small())
            .input(json!({ "file_path": "/src/cart.rs" }));
        let test = edit.result(402, "").call(403, "Bash", small()).input(json!({ "command": "npm test" })).failure(404);
        home.agent(id, json!({ "description": id }), &test);
    }
    assert_eq!(home.model()["agents"][2]["attention"]["detail"], "edits cart.rs, as does b2");
    home.input(json!({ "tasks": [{ "id": "b1" }] }));
    for args in [&[][..], &["--template", "tree"], &["subagents"], &["report", SESSION]] {
        assert_has(
            &home.run(args),
            if args.len() == 2 && args[0] == "report" { "tests failed" } else { "[31mtests failed" },
        );
    }
}

#[test]
fn any_program_can_fill_a_column() {
    let home = busy_home();
    let script =
        r#"grep -q '"Run the tests"' && echo ran >> runs && echo '{"a2": {"text": "T-7", "color": "bad"}, "main": 5}'"#;
    home.config(&format!("[[columns]]\nname = 'ticket'\ncommand = '''{script} '''"));
    let model = home.model();
    assert_eq!([&model["agents"][1]["cells"]["ticket"], &model["main"]["cells"]["ticket"]], ["T-7", "5"]);
    assert_has(&home.run(&["--template", "tree"]), "\x1b[31mT-7");
    assert_eq!(read(home.path("shop/runs")), "ran\n");
    home.config("[[columns]]\nname = 'ticket'\ncommand = 'echo no'");
    assert_has(&home.run(&[]), "! column `ticket`: its command has to print a JSON object");
}

#[test]
fn an_added_plugin_outlives_its_source_and_keeps_other_systems_builds() {
    let home = busy_home();
    home.run(&["plugin", "new", "--lang", "c", "ticks"]);
    assert_has(&home.run(&["plugin", "add", "ticks"]), "with `make`");
    home.write("builds/here/lib.x", "");
    std::fs::rename(
        home.path("shop/ticks").join(libraries::file_name("ticks")),
        home.path("builds/here").join(libraries::file_name("t")),
    )
    .unwrap();
    home.write("builds/windows/ticks.dll", "another system's");
    home.run(&["plugin", "add", "../builds"]);
    ["shop/ticks", "builds"].into_iter().for_each(|folder| std::fs::remove_dir_all(home.path(folder)).unwrap());
    assert_has(&read(home.own("config.toml")), "path = \"plugins/ticks\"");
    assert!(home.run(&[]).contains(" 2 calls ") && home.own("plugins/ticks.dll").exists());
    home.run(&["plugin", "remove", "ticks"]);
    assert!(home.files(home.own("plugins")).is_empty());
}
