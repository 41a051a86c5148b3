//! Switching from another status line.

use super::*;

#[test]
fn ccstatuslines_settings_become_a_layout() {
    let home = busy_home().with("NO_COLOR", 1);
    let first = json!([
        { "type": "model", "color": "brightCyan", "bold": true },
        { "type": "separator" },
        { "type": "context-length", "rawValue": true, "color": "hex:ff8800" },
        { "type": "free-memory" },
    ]);
    let second = json!([{ "type": "custom-text", "customText": "{{ 1 }} \"hi\"" }, { "type": "custom-command", "commandPath": "echo ran" }]);
    home.write(
        ".config/ccstatusline/settings.json",
        format!("\u{feff}{}", json!({ "version": 3, "lines": [first, second, []] })),
    );
    let said = home.run(&["import", "ccstatusline"]);
    assert_has(&said, "It runs this shell command: \"echo ran\"");
    assert_has(&said, "Left out: a shell command (--yes keeps it), free-memory.");
    assert!(home.run(&[]).starts_with("Opus 5.5 · 20K\n{{ 1 }} \"hi\"\n"));
    assert_has(&read(home.own("config.toml")), "color = \"bold bright-cyan\"");
    assert_has(&home.failure(&["import", "ccstatusline"]), "has a [layout] already");
    home.run(&["import", "ccstatusline", "--yes"]);
    assert_has(&home.run(&[]), "\"hi\" · ran\n");
}

#[test]
fn the_present_line_can_stay_with_only_its_colours_and_links() {
    let home = busy_home();
    let command = r"printf '\033[31mone\033[2J\033]0;title\007\n\033]8;;https://a.example\007two'";
    home.write("claude/settings.json", json!({ "statusLine": { "type": "command", "command": command } }).to_string());
    home.run(&["install", "--keep"]);
    let shown = home.run(&[]);
    assert!(
        shown.starts_with("\x1b[31mone\x1b[0m\n\x1b]8;;https://a.example\x1b\\two\x1b]8;;\x1b\\\x1b[0m\n"),
        "{shown:?}"
    );
    assert_has(&shown, "Run the tests");
    assert!(home.with("NO_COLOR", 1).run(&[]).starts_with("one\ntwo\n"));
}

#[test]
fn install_turns_prices_on_unless_told_or_there_are_some() {
    for (flags, own, is_on) in [(&[][..], false, true), (&["--no-prices"], false, false), (&[], true, false)] {
        let home = Home::new();
        own.then(|| home.write(home.own("prices.json"), "[]"));
        home.run(&[&["install"], flags].concat());
        assert_eq!(home.own("config.toml").exists(), is_on);
    }
}
