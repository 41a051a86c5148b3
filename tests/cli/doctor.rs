//! `doctor`.

use super::*;

fn installed() -> Home {
    let home = busy_home();
    home.run(&["install", "--no-prices"]);
    home
}

#[test]
fn a_sound_setup_passes_with_its_time_and_cost() {
    let home = installed();
    home.config(BUILTIN_PRICES);
    home.input(json!({ "cost": { "total_cost_usd": 0.26 } }));
    home.run(&[]);
    let report = home.run(&["doctor"]);
    assert_has(
        &report,
        "its tokens cost $0.21, and Claude Code says $0.26. The $0.05 between them is its calls on the side",
    );
    assert_has(&report, "A render takes");
    assert!(!report.contains("Fix:"), "{report}");
}

#[test]
fn what_blanks_the_line_or_is_invalid_fails_with_a_fix() {
    let status_line = |command: &str| json!({ "statusLine": { "type": "command", "command": command } }).to_string();
    let faults = [
        ("claude/settings.json", "{}".to_owned(), "No settings file sets `statusLine`"),
        ("claude/settings.json", status_line("/gone/status-line"), "/gone/status-line does not exist"),
        ("claude/settings.json", status_line("exit 3"), "The command fails"),
        ("shop/.claude/settings.local.json", "{\"disableAllHooks\": true}".to_owned(), "`disableAllHooks` in"),
        ("managed.d/10.json", "{\"allowManagedHooksOnly\": true}".to_owned(), "`allowManagedHooksOnly` in"),
        ("claude/remote-settings.json", "{\"disableAllHooks\": true}".to_owned(), "`disableAllHooks` in"),
        ("managed.json", "{\"allowManagedHooksOnly\": true}".to_owned(), "`allowManagedHooksOnly` in"),
        ("claude/status_line/config.toml", "templat = 1".to_owned(), "did you mean `template`?"),
        ("claude/status_line/config.toml", "plugins.gone.path = 'gone.so'".to_owned(), "plugin gone: "),
        ("claude/status_line/prices.json", "{".to_owned(), "prices.json:1: "),
        ("claude/status_line/mine.j2", "a {{ agnts }}".to_owned(), "did you mean `agents`?"),
    ];
    for (path, text, finding) in faults {
        let home = installed();
        home.config("template = 'mine'");
        home.write(home.own("mine.j2"), "fine");
        home.write(path, text);
        let report = home.failure(&["doctor"]);
        let mut lines = report.lines().skip_while(|line| !(line.starts_with("error") && line.contains(finding)));
        assert!(lines.nth(1).is_some_and(|line| line.contains("Fix: ")), "{finding}:\n{report}");
    }
}

#[test]
fn missing_prices_are_only_advice() {
    let home = installed();
    home.write(home.own("prices.json"), json!([{ "model": OPUS, "in": 4, "per": 1e6 }]).to_string());
    let report = home.run(&["doctor"]);
    assert_has(&report, "advice  No price for claude-sonnet-5-5.");
}

#[test]
fn a_projects_command_is_named_but_never_run() {
    let home = installed();
    let project = r#"{"statusLine": {"type": "command", "command": "touch ran", "refreshInterval": 0.5}}"#;
    home.write("shop/.claude/settings.json", project);
    let report = home.run(&["doctor"]);
    assert_has(&report, "shop/.claude/settings.json wins over ours");
    assert_has(&report, "no `refreshInterval`");
    assert!(!home.path("shop/ran").exists());
}

#[test]
fn a_data_folder_that_cannot_be_written_is_named() {
    let home = installed();
    home.write(home.own("data"), "a file in its place");
    assert_has(&home.run(&["doctor"]), "is not writable");
}

#[test]
fn settings_are_merged_key_by_key() {
    let home = installed();
    home.write("shop/.claude/settings.json", r#"{"statusLine": {"padding": 3}}"#);
    let report = home.run(&["doctor"]);
    assert!(report.contains("is this program") && report.contains("`padding` is 3"), "{report}");
}

#[test]
fn a_git_status_that_times_out_is_named() {
    let home = installed();
    home.config("git.timeout = '200ms'");
    finish(home.program("sh").args(["-c", "git init -q && rm .git/config && mkfifo .git/config"]));
    for args in [&["doctor"][..], &["--template", "overview"]] {
        assert_has(&home.run(args), "git: status was killed after 200ms");
    }
}
