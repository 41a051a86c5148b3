//! Layers and faults of the config.

use super::*;

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let home = busy_home();
    let [file, variable, flag] =
        ["file", "variable", "flag"].map(|name| home.write(home.own(&format!("{name}.j2")), name));
    home.config(&format!("template = {:?}", file.file_name().unwrap()));
    assert_eq!(home.run(&[]), "file\n");
    let home = home.with("STATUS_LINE_TEMPLATE", variable.display()).with("STATUS_LINE_VARS__TEAM", "red");
    assert_eq!(home.run(&[]), "variable\n");
    assert_eq!(home.run(&["--template", flag.to_str().unwrap()]), "flag\n");
    assert_eq!(home.render("{{ vars.team }}"), "red");
}

#[test]
fn an_empty_variable_is_unset_at_any_level() {
    let home = busy_home().with("STATUS_LINE_MAX_AGENTS", "").with("STATUS_LINE_GIT__EVERY", "");
    home.config("max_agents = 4\nvars.team = 'red'");
    assert_eq!(home.with("STATUS_LINE_VARS__TEAM", "").render("{{ max_agents }} {{ vars.team }}"), "4 red");
}

#[test]
fn a_bad_value_costs_only_itself() {
    let home = busy_home();
    let faults = [
        ("max_agents = 'many'", "config.toml:2: max_agents: expected a whole number from 0"),
        ("max_agent = 3", "config.toml:2: unknown key `max_agent`; did you mean `max_agents`?"),
        ("preset = 'tree'", "did you mean `template`?"),
        ("git_every = '1s'", "write git.every, or in a variable git__every"),
        ("currency = 'EUR'", "currency: expected { units = \"€\", rate = 0.92 }, found"),
        ("[pricing]\nsource = 'builtin'", "config.toml:2: write [[pricing]]"),
        ("[git]\nmax_agents = 3", "config.toml:3: `max_agents` belongs above the first [table]"),
        ("[accounts]\nmax_agents = 3", "config.toml:3: `max_agents` belongs above the first [table]"),
        ("time_budget = 5", "config.toml:2: time_budget: expected a time with its unit"),
        (
            "[[pricing]]\nsource = 'buitlin'",
            "config.toml:3: pricing.source: unknown value `buitlin`; did you mean `builtin`?",
        ),
    ];
    for (line, message) in faults {
        home.config(&format!("vars.kept = 'yes'\n{line}"));
        let text = home.render("{{ vars.kept }} {{ max_agents }}");
        assert!(text.starts_with("yes 15\n"), "{text}");
        assert_has(last_line(&text), message);
    }
}

#[test]
fn a_file_that_is_no_toml_gives_the_defaults() {
    let home = busy_home();
    let plain = home.run(&[]);
    home.config("template = 'tree'\nmax_agents =");
    assert!(home.run(&[]).strip_prefix(&plain).unwrap().starts_with("! config.toml:2: "));
}

#[test]
fn files_count_however_an_editor_saved_them() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        let home = busy_home();
        home.write(home.own("config.toml"), encode("template = 'mine'\nvars.word = 'größe'\n"));
        home.write(home.own("mine.j2"), encode("{{ vars.word }}\n{{ main | cost }}\n"));
        let prices = json!([{ "model": OPUS, "out": 2, "per": 1000, "units": "€" }]);
        home.write(home.own("prices.json"), encode(&format!("{prices:#}")));
        assert_eq!(home.run(&[]), "größe\n€2\n");
    }
}

#[test]
fn what_an_editor_does_not_show_changes_nothing_or_is_named() {
    let home = busy_home();
    for end in ["\n", " \t\n", " \r\n", "\r"] {
        let template = ["{# Ids #}", "{% for agent in agents %}", "{{ agent.id }}", "{% endfor %}", ""].join(end);
        assert_eq!(Vec::from_iter(home.render(&template).lines().map(str::trim_end)), ["a1", "a2"], "{end:?}");
    }
    let odd = "the line has U+00A0, which looks like a space but is none";
    assert_has(
        &home.render("{{ model.name\u{a0}| upper }}"),
        &format!("mine.j2:1: syntax error: unexpected character; {odd}"),
    );
    for (file, text) in [("prices.json", "[\n\u{a0}]"), ("config.toml", "\nmax_agents\u{a0}= 3")] {
        let path = home.write(home.own(file), text);
        let printed = home.run(&[]);
        assert!(last_line(&printed).starts_with(&format!("! {file}:2: ")) && printed.contains(odd), "{printed}");
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_legacy_encoding_is_named() {
    let home = busy_home();
    home.write(home.own("config.toml"), b"\nvars.word = 'gr\xf6\xdfe'");
    assert_eq!(last_line(&home.run(&[])), "! config.toml: line 2 is not UTF-8; save it as UTF-8");
}

#[test]
fn a_projects_files_are_never_read() {
    let home = busy_home();
    for path in ["shop/config.toml", "shop/.claude/status_line/config.toml"] {
        home.write(path, "template = 'gauge'");
    }
    home.write("shop/default", "hijacked");
    assert!(home.run(&["--template", "default"]).starts_with("Session: ") && home.run(&[]).starts_with("Session: "));
}

#[test]
fn the_example_loads_and_names_every_key() {
    let (home, example) = (busy_home(), read(in_project("config.example.toml")));
    let plain = home.run(&[]);
    home.config(&example);
    assert_eq!(home.run(&[]), plain);
    // Settings are commented out without a space.
    let enabled =
        example.lines().map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with([' ', ':'])).unwrap_or(line));
    home.config(&enabled.collect::<Vec<_>>().join("\n"));
    let problems = home.model()["problems"].to_string();
    assert!(!problems.contains("config.toml"), "{problems}");
    let schema: Value = serde_json::from_str(&home.run(&["schema"])).unwrap();
    let tables = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    for key in tables.filter_map(|table| table["properties"].as_object()).flat_map(|keys| keys.keys()) {
        assert!([" =", "]", "."].iter().any(|after| example.contains(&format!("{key}{after}"))), "{key}");
    }
}

#[test]
fn the_schema_file_is_current() {
    assert_generated("config.schema.json", &Home::new().run(&["schema"]));
}
