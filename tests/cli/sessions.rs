//! The other live sessions.

use std::io::Read;

use super::*;

fn waiting() -> Value {
    let since = (T0 + 360) * 1000;
    json!({ "sessionId": "other", "cwd": "/blog", "status": "waiting", "waitingFor": "permission prompt", "statusUpdatedAt": since })
}

#[test]
fn presets_name_the_session_that_waits() {
    let home = busy_home().with("NO_COLOR", 1);
    home.client(std::process::id(), waiting());
    for preset in PRESETS {
        assert_eq!(home.run(&["--template", preset]).contains("blog: permission 4m"), preset != "default", "{preset}");
    }
}

#[test]
fn a_dead_or_reused_process_and_a_torn_file_are_no_session() {
    let home = busy_home();
    home.client(4_000_000, waiting());
    home.write("claude/sessions/1.json", "{\"sessionId\": \"to");
    #[cfg(target_os = "linux")]
    {
        home.client(std::os::unix::process::parent_id(), json!({ "sessionId": "reused", "procStart": "1" }));
    }
    home.client(std::process::id(), waiting());
    assert_eq!(each(&home.model()["sessions"], "id"), ["other"]);
}

#[test]
#[cfg(unix)]
fn the_command_lists_who_waits_first() {
    let home = busy_home().with("NO_COLOR", 1);
    assert_eq!(home.run(&["sessions"]), "No session is running.\n");
    home.client(
        std::os::unix::process::parent_id(),
        json!({ "name": "Refunds\u{1b}[2J", "cwd": "/shop", "status": "busy" }),
    );
    home.client(std::process::id(), waiting());
    let sessions = &home.json(&["sessions"])["sessions"];
    assert_eq!(each(sessions, "state"), ["waiting", "busy"]);
    assert_eq!((cost(&sessions[1]), each(&sessions[1]["agents"], "tool")), (Some(208_000), vec![&json!("Bash")]));
    insta::assert_snapshot!(home.run(&["sessions"]));
}

#[test]
fn watching_rings_once_when_one_starts_to_wait() {
    let home = busy_home();
    let mut watcher = home.command(&["sessions", "--watch"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut bytes = std::io::BufReader::new(watcher.stdout.take().unwrap()).bytes().map(Result::unwrap);
    assert!(bytes.any(|byte| byte == b'.'));
    home.client(std::process::id(), waiting());
    assert!(bytes.any(|byte| byte == 7));
    let mut renamed = waiting();
    renamed["name"] = "Quiet".into();
    home.client(std::process::id(), renamed);
    assert!(bytes.any(|byte| byte == b'Q'));
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert!(!bytes.any(|byte| byte == 7));
}
