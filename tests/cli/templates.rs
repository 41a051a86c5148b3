//! Presets and the user's own templates.

use super::*;

#[test]
fn presets_draw_the_sample() {
    for columns in [60, 160] {
        let home = Home::new().with("NO_COLOR", 1).with("COLUMNS", columns);
        let pictures = PRESETS.map(|preset| format!("-- {preset}\n{}", home.run(&["preview", "--template", preset])));
        insta::assert_snapshot!(format!("presets_{columns}"), pictures.concat());
    }
}

#[test]
fn a_copy_of_a_preset_prints_the_same() {
    let home = busy_home();
    for preset in PRESETS {
        assert_eq!(home.render(&home.run(&["templates", preset])), home.run(&["--template", preset]).trim_end());
    }
}

#[test]
fn templates_extend_include_and_import() {
    let home = busy_home();
    home.write(home.own("templates/note.j2"), "{% macro note() %}hello{% endmacro %}");
    let header = "{% from 'note' import note %}{{ note() }} {% include 'gauge' %}\n";
    let text = home.render(&format!("{{% extends 'default' %}}{{% block header %}}{header}{{% endblock %}}"));
    assert!(text.starts_with("hello ") && text.contains("% left") && text.contains("| main:"), "{text}");
}

#[test]
fn a_template_that_fails_gives_way_to_the_default() {
    let home = busy_home();
    let faults = [
        ("\n{{ 1 +* 2 }}", "! mine.j2:2: syntax error"),
        ("{{ 'a' | color('gren') }}", "! mine.j2:1: unknown colour `gren`; did you mean `green`?"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "does too much work"),
        ("{% include 'mine.j2' %}", "! mine.j2:1: "),
        ("{% for a in range(9999) %}{{ 'x' * 99999 }}{% endfor %}", "prints too much"),
    ];
    for (template, message) in faults {
        let text = home.render(template);
        assert_has(&text, "Run the tests");
        assert_has(last_line(&text), message);
    }
    assert_has(&home.run(&["--template", "dashbord"]), "no such template; did you mean `dashboard`?");
}

#[test]
fn preview_names_a_misspelt_variable_and_the_hook_does_not() {
    let home = busy_home();
    assert_eq!(home.render("a{{ contxt.percent }}\n{{ main.tokns }}b"), "a\nb");
    let said = home.failure(&["preview", "--template", "../mine.j2"]);
    assert_has(&said, "mine.j2:1: unknown variable `contxt`; did you mean `context`?");
    assert_has(&said, "mine.j2:2: `group` has no `tokns`; did you mean `tokens`?");
}

#[test]
fn the_model_describes_agents_and_passes_the_input_through() {
    let home = busy_home();
    home.input(json!({ "new_field": { "text": "a\x1b]0;title\x07b" } }));
    let facts =
        "{% for a in agents %}{{ [a.type, a.parent, a.depth, a.tool, a.tool_count, a.context] | tojson }}{% endfor %}";
    assert_eq!(home.render(facts).replace(' ', ""), r#"["Explore",null,1,null,0,30200][null,"a1",2,"Bash",1,400]"#);
    assert_eq!(
        home.render("{{ hook.new_field.text }} {{ main.tool }} {{ agents[0].intervals | length }}"),
        "ab Agent 1"
    );
}

#[test]
fn costly_parts_are_left_alone_until_they_are_read() {
    let home = busy_home();
    home.config("commands.mark.run = 'touch ran'");
    assert_eq!(home.render("{% macro unused() %}{{ usage.today }}{{ commands.mark }}{% endmacro %}done"), "done");
    for preset in ["default", "tree", "timeline", "gauge"] {
        home.run(&["--template", preset]);
    }
    home.model();
    assert!(!home.path("shop/ran").exists());
}

#[test]
fn watching_draws_again_after_an_edit() {
    use std::io::BufRead;
    let home = Home::new();
    home.write("mine.j2", "first");
    let mut command = home.command(&["preview", "--watch", "--template", "../mine.j2"]);
    let mut watcher = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "first"));
    home.write("mine.j2", "second");
    assert!(lines.any(|line| line == "second"));
    watcher.kill().unwrap();
    watcher.wait().unwrap();
}

#[test]
fn preview_draws_a_real_session_and_guesses_no_window() {
    let home = busy_home();
    let preview = || home.run(&["preview", "--session", &SESSION[..6]]);
    assert!(preview().contains("Run the tests") && preview().contains("Context: 20K\n"));
    home.input(json!({ "cost": { "total_cost_usd": 1 }, "context_window": { "context_window_size": 1_000_000 } }));
    home.run(&[]);
    assert_has(&preview(), "Context: 20K (2%)\n");
}
