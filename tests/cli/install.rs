//! `install` and `uninstall`.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const SETTINGS: &str = "claude/settings.json";
const EARLIER: &str = "{\n  \"zebra\": 1.0,\n  \"statusLine\": {\n    \"type\": \"command\",\n    \"command\": \"old.sh\"\n  },\n  \"apple\": [1,2]\n}\n";

fn settings(home: &Home, path: &str) -> Value {
    serde_json::from_str(&read(home.path(path))).unwrap()
}

#[test]
fn the_installed_commands_run_from_a_path_with_spaces() {
    let home = busy_home();
    let program = home.path("it's my bin/status-line");
    finish(
        home.program("sh")
            .args(["-c", "mkdir \"${1%/*}\" && cp \"$0\" \"$1\"", env!("CARGO_BIN_EXE_status-line")])
            .arg(&program),
    );
    finish(home.program(&program).args(["install", "--preset", "tree", "--prices", "--subagents"]));
    home.input(json!({ "tasks": [{ "id": "a2" }] }));
    let settings = settings(&home, SETTINGS);
    let run = |key: &str| finish(home.program("sh").args(["-c", settings[key]["command"].as_str().unwrap()]));
    assert!(run("statusLine").contains("└─") && run("statusLine").contains("$0.04"));
    assert_has(&run("subagentStatusLine"), r#"{"id":"a2","content":"Run the tests"#);
    assert_eq!(settings["statusLine"]["refreshInterval"], 1);
}

#[test]
fn uninstall_restores_the_file_after_any_number_of_installs() {
    let home = Home::new();
    let real = home.write("dotfiles/settings.json", EARLIER);
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    std::fs::create_dir(home.path("claude")).unwrap();
    symlink("../dotfiles/settings.json", home.path(SETTINGS)).unwrap();
    home.run(&["install", "--subagents"]);
    let installed = read(&real);
    assert!(installed.starts_with("{\n  \"zebra\": 1.0,\n  \"statusLine\"") && installed.contains("\"apple\": [1,2]"));
    assert_has(&home.run(&["install"]), "Already installed");
    assert_eq!(read(&real), installed);
    home.run(&["uninstall"]);
    assert_eq!(read(&real), EARLIER);
    assert!(home.path(SETTINGS).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn settings_that_do_not_parse_are_refused_untouched() {
    let (home, broken) = (Home::new(), "{\n  \"a\": 1,\n}\n");
    home.write(SETTINGS, broken);
    assert_has(&home.failure(&["install", "--prices"]), "settings.json: line 3: trailing comma");
    assert_eq!(home.files("claude"), [home.path(SETTINGS)]);
    assert_eq!(read(home.path(SETTINGS)), broken);
}

#[test]
fn a_projects_preset_stays_out_of_the_users_files() {
    let home = Home::new();
    home.run(&["install", "--project", "--template", "gauge"]);
    assert_has(&settings(&home, "shop/.claude/settings.json")["statusLine"].to_string(), " --template gauge");
    assert!(!home.path(SETTINGS).exists() && !home.own("config.toml").exists());
    home.run(&["uninstall", "--project"]);
    assert_eq!(settings(&home, "shop/.claude/settings.json"), json!({}));
}

#[test]
fn turning_prices_on_keeps_the_users_own_and_their_comments() {
    let home = busy_home();
    home.config("# mine\nmax_agents = 3 # few\n");
    home.write(home.own("prices.json"), json!([{ "model": OPUS, "out": 1, "per": 1000, "units": "$" }]).to_string());
    home.run(&["install", "--prices"]);
    assert!(read(home.own("config.toml")).starts_with("# mine\nmax_agents = 3 # few\n"));
    assert_eq!(cost(&home.model()["sum"]), Some(3_040_800));
}

#[test]
fn a_status_line_that_is_not_ours_is_left_alone() {
    let home = Home::new();
    home.write(SETTINGS, EARLIER);
    assert_has(&home.failure(&["install", "--template", "tre"]), "did you mean `tree`?");
    assert_has(&home.run(&["uninstall"]), "nothing was changed");
    assert_eq!(read(home.path(SETTINGS)), EARLIER);
}

#[test]
fn completions_offer_public_commands_and_their_flags() {
    let home = Home::new();
    let script = home.write("completions", home.run(&["completions", "bash"]));
    let offered = |typed: &str| {
        let call = r#"source "$0"; COMP_WORDS=(status-line $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            "$(complete -p status-line | sed 's/.*-F //; s/ .*//')" status-line "${1##* }" ""; echo "${COMPREPLY[@]}""#;
        finish(home.program("bash").args(["-c", call]).arg(&script).arg(typed))
    };
    assert_eq!(
        ["pl", "install --sub", "plugin new --la", "__"].map(offered),
        ["plugin\n", "--subagents\n", "--lang\n", "\n"]
    );
}

fn command_of(home: &Home) -> String {
    settings(home, SETTINGS)["statusLine"]["command"].as_str().unwrap().to_owned()
}

fn with_command(command: &str, padding: impl serde::Serialize) -> Home {
    let home = busy_home();
    home.write(
        SETTINGS,
        json!({ "statusLine": { "type": "command", "command": command, "padding": padding } }).to_string(),
    );
    home
}

#[test]
fn a_program_in_a_passing_folder_is_copied_and_a_stale_copy_is_noticed() {
    for folder in [".npm/_npx/4f1c", "tools/0.2.0/bin"] {
        let (home, script) =
            (busy_home(), "mkdir -p \"$1\" && cp \"$0\" \"$1\" && \"$1/status-line\" install && rm -r \"$1\"");
        finish(home.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_status-line")]).arg(home.path(folder)));
        assert_eq!(command_of(&home), "~/claude/status_line/bin/status-line");
        assert_has(&finish(home.program("sh").args(["-c", &command_of(&home)])), "Run the tests");
        std::fs::remove_file(home.own("bin/status-line")).unwrap();
        finish(
            home.program("sh")
                .args(["-c", "cp \"$0\" \"$1\" && echo older >> \"$1\"", env!("CARGO_BIN_EXE_status-line")])
                .arg(home.own("bin/status-line")),
        );
        assert_has(&home.run(&["doctor"]), "is a copy of another build");
    }
}

#[test]
fn the_users_shell_text_stays_as_typed() {
    let rest = " --config \"$HOME/mine.toml\" 2>/dev/null | head -3";
    let home = with_command(&format!("A='b c' ~/gone/status-line --template=tree{rest}"), 2.0);
    home.run(&["install", "--preset", "gauge"]);
    assert_eq!(command_of(&home), format!("A='b c' {} --padding 2{rest}", env!("CARGO_BIN_EXE_status-line")));
}

#[test]
fn padding_narrows_the_line() {
    let shown = busy_home().with("COLUMNS", 50).run(&["--padding", "2"]);
    assert_eq!(shown.lines().map(|line| line.chars().count()).max(), Some(42), "{shown}");
}

#[test]
fn a_namesake_is_put_back() {
    let home = with_command("~/bin/status-line --fancy", 0);
    home.write("bin/status-line", "#!/bin/sh\necho mine\n");
    home.run(&["install"]);
    assert!(!command_of(&home).contains("fancy"));
    home.run(&["uninstall"]);
    assert_eq!(command_of(&home), "~/bin/status-line --fancy");
}

#[test]
fn local_settings_are_at_the_root_and_hidden_from_git() {
    let home = Home::new();
    finish(home.program("git").arg("init"));
    std::fs::create_dir(home.path("shop/src")).unwrap();
    finish(home.command(&["install", "--local"]).current_dir(home.path("shop/src")));
    assert!(home.path("shop/.claude/settings.local.json").exists());
    assert_eq!(finish(home.program("git").args(["status", "--porcelain"])), "");
}

#[test]
fn the_panel_comes_from_the_plugin_where_the_client_has_mods() {
    for (version, has_mods) in [("2.1.224", false), ("2.1.358", true)] {
        let home = Home::new();
        home.main(&Transcript::new("main").prompt(0, "Go").with("/version", version));
        home.run(&["install", "--subagents"]);
        let has_plugin = home.path("claude/skills/status-line/hooks/register.ts").exists();
        assert_eq!((has_plugin, settings(&home, SETTINGS)["subagentStatusLine"].is_null()), (has_mods, has_mods));
        home.run(&["uninstall"]);
        assert!(!home.path("claude/skills").exists() && settings(&home, SETTINGS) == json!({}));
    }
}

#[test]
fn a_list_of_config_folders_is_refused_and_creates_nothing() {
    let home = busy_home().with("CLAUDE_CONFIG_DIR", "~/claude,~/work");
    assert_has(&home.run(&[]), "Run the tests");
    for args in [&["install"], &["sessions"]] {
        assert_has(&home.failure(args), "lists several folders");
    }
    assert!(home.files("").iter().all(|file| !file.to_string_lossy().contains(',')));
}
