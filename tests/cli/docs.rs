//! The examples in the docs are run.

use super::*;

fn blocks(language: &str) -> Vec<String> {
    let pages = Home::new().files(in_project("docs")).into_iter().chain([in_project("README.md")]);
    let texts = pages.filter(|page| page.extension().is_some_and(|end| end == "md")).map(read).collect::<String>();
    texts.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

fn on_sample(home: &Home, template: &str) -> String {
    home.run(&["preview", "--template", home.write("example.j2", template).to_str().unwrap()])
}

/// After `→` stands what a line prints for the sample session, with `␛` for escape and `⏎` for a new line.
#[test]
fn templates_print_what_the_docs_say() {
    let home = Home::new();
    home.config("commands.kube.run = 'echo staging'\nvars.team = 'payments'");
    let mut compared = Vec::new();
    for block in blocks("jinja") {
        if !block.contains(" → ") {
            assert!(!on_sample(&home, &block).trim().is_empty(), "{block}");
        }
        for (template, expected) in block.lines().filter_map(|line| line.split_once(" → ")) {
            let printed = on_sample(&home, template.trim_end());
            compared.push((printed.trim_end().replace('\x1b', "␛").replace('\n', "⏎"), expected.to_owned()));
        }
    }
    assert!(compared.len() > 30);
    compared.retain(|(printed, expected)| printed != expected);
    assert!(compared.is_empty(), "{compared:#?}");
}

#[test]
fn config_examples_have_no_fault() {
    let home = busy_home();
    let examples = blocks("toml");
    assert!(examples.len() > 5);
    for example in examples.into_iter().filter(|example| !example.contains("source = \"plugin\"")) {
        home.config(&example);
        let problems = home.model()["problems"].to_string();
        assert!(!problems.contains("config.toml"), "{example}\n{problems}");
    }
}

#[test]
fn every_field_of_the_model_is_described() {
    let (home, page) = (busy_home(), read(in_project("docs/model.md")));
    let model = home.model();
    let parts = [
        "",
        "/session",
        "/context",
        "/terminal",
        "/git",
        "/usage",
        "/main",
        "/main/time",
        "/main/tokens",
        "/main/rows/0",
    ];
    for key in parts.iter().flat_map(|part| model.pointer(part).unwrap().as_object().unwrap().keys()) {
        assert!(page.contains(&format!("`{key}`")) || page.contains(&format!(".{key}`")), "{key}");
    }
}

#[test]
fn the_readme_shows_todays_preview() {
    let picture = Home::new().with("COLUMNS", 120).run(&["preview"]);
    assert_has(&read(in_project("README.md")), &picture);
}

fn svg(text: &str, terminal: anstyle_svg::Term) -> String {
    // anstyle-svg stops drawing at the end of a coloured link.
    let unlinked: String = text.split("\x1b]8;").filter_map(|part| part.rsplit("\x1b\\").next()).collect();
    terminal.palette(anstyle_svg::WIN10_CONSOLE).min_width_px(0).render_svg(unlinked.trim_end())
}

#[test]
fn the_pictures_are_current() {
    for preset in PRESETS {
        let home = Home::new().with("COLUMNS", 110).with("STATUS_LINE_VARS__GLYPHS", "plain");
        let text = home.run(&["preview", preset]);
        assert_generated(&format!("docs/images/{preset}.svg"), &svg(&text, anstyle_svg::Term::new()));
    }
}
