//! `[layout]`, its segments and its themes.

use super::*;

fn laid_out(config: &str) -> Home {
    let home = busy_home();
    home.config(config);
    home
}

fn plain(config: &str) -> String {
    laid_out(config).with("NO_COLOR", 1).with("COLUMNS", 44).run(&[])
}

#[test]
fn every_builtin_segment_draws_the_sample_and_survives_an_empty_input() {
    let home = Home::new().with("NO_COLOR", 1);
    let listing = home.run(&["templates"]);
    let names: Vec<_> = listing.split_whitespace().filter_map(|word| word.strip_prefix("segments/")).collect();
    assert_eq!(names.len(), home.files(in_project("templates/segments")).len());
    assert!(names.iter().all(|name| read(in_project("docs/layout.md")).contains(&format!("`{name}`"))));
    let template = format!("{{% for name in {names:?} %}}{{{{ name }}}}: {{{{ line([name]) }}}}\n{{% endfor %}}");
    insta::assert_snapshot!(home.run(&["preview", home.write("all.j2", &template).to_str().unwrap()]));
    home.write("input.json", "{}");
    assert_eq!(last_line(&home.render(&template)), "! still counting today's usage");
}

#[test]
fn a_layout_has_lines_a_spacer_and_a_view() {
    let config = "[layout]\nlines = [['model', 'spacer', 'running'], ['hello']]\nagents = 'summary'\n\
        [segments.hello]\nvalue = 'agents | length'\nlabel = 'agents'";
    assert_eq!(
        plain(config),
        "Opus 5.5                       1 running\nagents 2\n● 1 running  ✓ 1 done  Run the tests: B…\n"
    );
}

#[test]
fn a_segment_is_recoloured_by_value_and_replaced_by_a_file() {
    let home = laid_out(
        "layout = { lines = [['context']], agents = 'none' }\nsegments.context = { label = '', colors = { 0 = 'green', 10 = 'red' } }",
    );
    assert_eq!(home.run(&[]), "\x1b[31m█░░░░░░░ 10%\x1b[0m\n");
    home.write(home.own("segments/context.j2"), home.run(&["templates", "context"]).replace("bar(8)", "bar(2)"));
    assert_has(&home.run(&[]), "m█░ 10%");
}

#[test]
fn a_theme_applies_to_every_coloured_preset() {
    let home = laid_out("layout.theme = 'mine'\nthemes.mine = { base = 'nord', info = '#010203' }");
    for preset in PRESETS.into_iter().filter(|&preset| preset != "default") {
        let shown = home.run(&["--template", preset]);
        assert!(
            shown.contains("2;1;2;3m") && !shown.contains("\x1b[32m") && !shown.contains('!'),
            "{preset}: {shown:?}"
        );
    }
}

#[test]
fn what_is_unknown_is_named_with_what_was_meant() {
    let faults = [
        ("layout.lines = [['contxt']]", "unknown segment `contxt`; did you mean `context`?"),
        ("layout.theme = 'nrod'", "unknown theme `nrod`; did you mean `nord`?"),
        (
            "[layout]\n[segments.cost]\ncolors = { 99 = 'gren' }",
            "config.toml:3: unknown colour `gren`; did you mean `green`?",
        ),
        ("[layout]\n[segments.contxt]\nlabel = ''", "did you mean `context`?"),
        ("layout.agents = 'tre'", "did you mean `tree`?"),
    ];
    for (config, message) in faults {
        assert_has(last_line(&laid_out(config).run(&[])), message);
    }
    let home = laid_out("template = 'tree'");
    home.write(home.own("tree.j2"), "{% extends 'default' %}{% block heder %}{% endblock %}");
    assert_has(&home.run(&[]), "tree.j2: not used, as `tree` is a preset; did you mean `tree.j2`?");
    let said = home.failure(&["preview", "tree.j2"]);
    assert_eq!(said.matches("unknown block `heder`; did you mean `header`?").count(), 1, "{said}");
}

#[test]
fn running_agents_outrank_all_else_and_the_hidden_are_described() {
    let home = laid_out(BUILTIN_PRICES).with("NO_COLOR", 1).with("COLUMNS", 100).with("LINES", 30);
    for id in ["b1", "b2", "b3", "b4"] {
        home.agent(
            id,
            json!({ "description": "Job" }),
            &Transcript::new(id).prompt(400, "Go").call(401, "Bash", usage(1, 1, 0, 0)),
        );
    }
    for preset in ["overview", "default", "dashboard", "tree", "timeline"] {
        assert_eq!(home.run(&["--template", preset]).matches("Job").count(), 4, "{preset}");
    }
    let taller = home.render("{% extends 'default' %}{% block header %}one\ntwo\nthree\n{% endblock %}");
    assert!(taller.matches("Job").count() == 3 && taller.contains("[skipped 3 agents]"), "{taller}");
    home.config("max_lines = 6\n[layout]");
    assert_has(&home.run(&[]), "3 more, 2 running");
}

#[test]
fn a_column_that_a_template_drops_takes_its_figures_along() {
    let home = busy_home();
    let source = home.run(&["templates", "default"]);
    let shown =
        home.render(&source.replace("shown = columns %", "shown = columns | rejectattr('name', 'eq', 'in') | list %"));
    assert!(!shown.contains(" in ") && !shown.contains(" 700 ") && shown.contains(" 7K "), "{shown}");
}

#[test]
fn an_odd_model_costs_only_itself() {
    let home = busy_home().with("COLUMNS", 100);
    let arn = "arn:aws:bedrock:eu-west-1:000011112222:application-inference-profile/abc123";
    for (model, name) in [(json!(SONNET), SONNET), (json!({ "id": arn, "display_name": arn }), "abc123")] {
        home.input(json!({ "model": model }));
        assert_has(&home.run(&[]), &format!("Model: {name} | User: n/a | Context"));
    }
}

#[test]
fn git_shows_lines_and_an_unfinished_merge() {
    let home = laid_out("layout = { lines = [['git']], agents = 'none' }").with("NO_COLOR", 1);
    let git = |args: &str| {
        finish(home.program("git").args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(args.split(' ')))
    };
    home.write("shop/a", "1\n2\n");
    for args in ["init -b work", "add a", "commit -m a"] {
        git(args);
    }
    home.write("shop/a", "1\n3\n4\n");
    home.write("shop/.git/MERGE_HEAD", git("rev-parse HEAD"));
    assert_eq!(home.run(&[]), "work MERGE ~1 +2 -1\n");
}

#[test]
fn preview_prints_the_samples_model() {
    assert_eq!(Home::new().json(&["preview"])["agents"][4]["attention"]["kind"], "failing");
}
