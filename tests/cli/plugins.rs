//! The ABI, the examples and the `plugin` commands.

use std::process::Command;

use super::*;

fn add(home: &Home, library: &Path, options: &str) {
    home.run(&["plugin", "add", library.to_str().unwrap()]);
    let config = read(home.own("config.toml"));
    let path = config.lines().rfind(|line| line.starts_with("path = \"plugins/")).unwrap();
    home.config(&config.replace(path, &format!("{path}\noptions = {{ {options} }}")));
}

#[test]
fn the_header_is_generated_from_the_rust_side() {
    let entry = "
#ifdef _WIN32
#define SL_EXPORT __declspec(dllexport)
#else
#define SL_EXPORT __attribute__((visibility(\"default\")))
#endif

/* The one function that a plugin defines. */
#ifdef __cplusplus
extern \"C\"
#endif
SL_EXPORT const SlPlugin *status_line_plugin_v1(void);

#endif";
    let opening = "/* The status-line plugin ABI, generated from abi.rs. */\n#ifndef STATUS_LINE_PLUGIN_H\n#define STATUS_LINE_PLUGIN_H";
    let mut config = cbindgen::Config::default();
    (config.language, config.usize_is_size_t, config.no_includes) = (cbindgen::Language::C, true, true);
    (config.header, config.trailer) = (Some(opening.to_owned()), Some(entry.trim().to_owned()));
    config.sys_includes = ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into();
    config.export.include = vec!["SlPlugin".to_owned()];
    config.documentation_style = cbindgen::DocumentationStyle::C99;
    config.line_length = 120;
    let mut header = Vec::new();
    let source = in_project("plugins/rust/abi.rs");
    cbindgen::Builder::new().with_config(config).with_src(source).generate().unwrap().write(&mut header);
    assert_generated("plugins/include/status_line_plugin.h", &text(&header));
}

#[test]
fn a_library_of_the_first_release_still_loads() {
    let home = busy_home();
    add(&home, &libraries::c(&home, "tests/fixtures/abi_v1.c", "FIRST"), "grid = 'eu'");
    let model = home.model();
    let rows = each(&model["sum"]["rows"], "cells");
    assert_eq!(
        rows.iter().map(|cells| [&cells["written_out"], &cells["kind"]]).collect::<Vec<_>>(),
        [["3000", "sum"], ["4000", ""]]
    );
    assert_eq!(model["plugins"]["first"], json!({ "agents": 2, "options": "{\"grid\":\"eu\"}" }));
    assert_eq!(model["main"]["cost"], json!({ "amount": 2000.0, "units": OPUS }));
    assert_has(&home.run(&[]), "written_out  Kind");
    let failing = home.with("STATUS_LINE_PLUGINS__FIRST__OPTIONS__FAIL", "yes");
    assert_eq!(failing.render("[{{ plugins.first.agents }}]"), "[]\n! plugin first: as asked");
}

#[test]
fn the_examples_work_side_by_side() {
    let home = busy_home();
    home.config(BUILTIN_PRICES);
    add(&home, &libraries::rust("budget"), "amount = 2");
    add(&home, &libraries::rust("markup"), "percent = 25");
    add(&home, &libraries::c(&home, "plugins/examples/quiet/quiet.c", "QUIET"), "seconds = 60");
    let model = home.model();
    assert_eq!(cost(&model["sum"]), Some(260_000));
    assert_eq!([&model["sum"]["cells"]["budget"], &model["agents"][1]["cells"]["quiet"]], ["13%", "5m in Bash"]);
    assert_eq!(home.render("{{ plugins.budget.left | cost(2) }}"), "1.74");
    assert_has(&home.run(&[]), "5m in Bash");
    assert_has(&home.run(&["plugin", "list"]), "offers:     columns budget; values left");
}

#[test]
fn a_new_plugin_builds_and_shows_its_column() {
    let cargo = [env!("CARGO"), "build", "--release", "--offline", "--target-dir", "target"];
    for (language, build, folder) in [("rust", &cargo[..], "target/release"), ("c", &["make"], "")] {
        let home = busy_home();
        home.run(&["plugin", "new", "--lang", language, "my-calls"]);
        let project = home.path("shop/my-calls");
        finish(Command::new(build[0]).args(&build[1..]).current_dir(&project));
        add(&home, &project.join(folder).join(libraries::file_name("my_calls")), "");
        assert_has(&home.run(&[]), " 2 calls ");
        assert_has(&home.failure(&["plugin", "new", "my-calls"]), "not an empty folder");
    }
}

#[test]
fn a_column_whose_name_is_taken_is_named() {
    let home = busy_home();
    let library = libraries::c(&home, "plugins/examples/quiet/quiet.c", "QUIET");
    home.config(&format!("columns = [{{ name = 'quiet', heading = 'q' }}]\nplugins.one.path = {library:?}"));
    assert_has(&home.run(&["plugin", "add", library.to_str().unwrap(), "--name", "two"]), "there is a `quiet` already");
    home.run(&["plugin", "remove", "one"]);
    assert_has(&home.run(&["plugin", "remove", "two"]), "Still to correct: config.toml: no column `quiet`");
}

#[test]
fn a_panic_in_rust_is_named() {
    let home = busy_home();
    home.run(&["plugin", "new", "angry"]);
    let source = home.path("shop/angry/src/lib.rs");
    home.write(
        &source,
        read(&source).replace("Ok(calls.map(", "assert!(calls.is_none(), \"too many\"); Ok(calls.map("),
    );
    finish(Command::new(env!("CARGO")).args(["build", "--target-dir", "target"]).current_dir(home.path("shop/angry")));
    add(&home, &home.path("shop/angry/target/debug").join(libraries::file_name("angry")), "");
    let table = home.run(&[]);
    assert_has(&table, "Run the tests");
    assert_eq!(last_line(&table), "! plugin angry: panicked: too many");
}

#[test]
fn removing_a_plugin_restores_the_config() {
    let (home, config) = (Home::new(), "# Mine.\nmax_agents = 3 # few\n\n[vars]\nteam = 'red'\n");
    home.config(config);
    home.run(&["plugin", "add", libraries::c(&home, "tests/fixtures/abi_v1.c", "FIRST").to_str().unwrap()]);
    assert!(read(home.own("config.toml")).starts_with(config));
    home.run(&["plugin", "remove", "first"]);
    assert_eq!(read(home.own("config.toml")), config);
    assert_has(&home.failure(&["plugin", "add", home.own("config.toml").to_str().unwrap()]), "cannot load");
    assert_eq!(read(home.own("config.toml")), config);
}
