//! The data folder: what it keeps, and what it does about damage.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

const DAMAGE: [fn(&mut Vec<u8>); 3] = [
    |bytes| bytes.truncate(bytes.len() / 2),
    |bytes| *bytes.last_mut().unwrap() ^= 1,
    // The format's version.
    |bytes| bytes[4] += 1,
];

/// With enough responses for some to be in the log.
fn long_home() -> Home {
    let home = busy_home();
    home.append(
        home.main_path(),
        (1..=20).fold(Transcript::new("more"), |all, at| all.answer(60 + at, usage(1, 50, 0, 0))).lines(),
    );
    home
}

#[test]
fn an_agent_outlives_its_files_and_the_cache() {
    let home = busy_home();
    home.run(&[]);
    fs::remove_dir_all(home.main_path().with_extension("")).unwrap();
    fs::remove_dir_all(home.own("data/cache")).unwrap();
    assert_eq!(each(&home.model()["agents"], "status"), ["ok", "lost"]);
    assert_eq!(output(&home), 7000);
}

#[test]
fn a_damaged_cache_is_never_believed() {
    let home = long_home();
    for damage in DAMAGE {
        assert_eq!([output(&home), total(&home)], [8000; 2]);
        for path in home.files(home.own("data/cache")) {
            let mut bytes = fs::read(&path).unwrap();
            if !bytes.is_empty() {
                damage(&mut bytes);
                fs::write(&path, bytes).unwrap();
                // A copy makes the log matter.
                home.write(home.agent_path(&format!("copy{}", home.files("claude").len())), read(home.main_path()));
                assert_eq!([output(&home), total(&home)], [8000; 2], "{path:?}");
            }
        }
    }
}

#[test]
fn a_render_with_nothing_new_writes_nothing() {
    let mut home = long_home();
    home.input(json!({ "cost": { "total_cost_usd": 1.5 } }));
    let stamps = |home: &Home| {
        Vec::from_iter(home.files("claude").iter().map(|file| file.metadata().unwrap().modified().unwrap()))
    };
    home.run(&[]);
    let before = stamps(&home);
    std::thread::sleep(Duration::from_millis(20));
    home.now += 60;
    home.run(&[]);
    assert_eq!(stamps(&home), before);
}

#[test]
fn state_is_private_and_holds_no_secret() {
    let home = long_home()
        .with("ANTHROPIC_API_KEY", "secret")
        .with("ANTHROPIC_BASE_URL", "https://secret@relay.example/secret");
    let talk = Transcript::new("talk").prompt(400, "secret").call(401, "TodoWrite", usage(1, 1, 0, 0));
    let talk = talk.with("/message/stop_sequence", "secret").result(402, "secret").prompt(403, "secret");
    home.append(home.main_path(), talk.lines());
    let said = [home.run(&["--json", "--template", "dashboard"]), home.run(&["report", "--by", "session"])];
    assert!(!said.concat().contains("secret"));
    let files = home.files(home.own("data"));
    assert!(files.len() > 4);
    for file in files {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("secret"), "{file:?}");
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([mode(&file), mode(file.parent().unwrap())], [0o600, 0o700], "{file:?}");
    }
}

#[test]
fn no_id_leads_out_of_the_data_folder_and_other_files_there_are_left_alone() {
    let home = busy_home();
    let python = ["main_x.json", "agents_x.json"].map(|name| home.write(home.own("data").join(name), "{}"));
    let outside = || Vec::from_iter(home.files("").into_iter().filter(|file| !file.starts_with(home.own("data"))));
    let before = outside();
    for id in ["../../../escaped", home.path("absolute").to_str().unwrap(), "..", &"x".repeat(5000)] {
        home.input(json!({ "session_id": id, "cost": { "total_cost_usd": 1 } }));
        assert_eq!([output(&home), total(&home)], [7000; 2]);
    }
    assert_eq!(outside(), before);
    assert_eq!(python.map(read), ["{}"; 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_refresh_writes_only_what_is_new() {
    let written = |size: i64| {
        let home = Home::new();
        let turns = (0..size).map(|at| turn_at(&format!("m{at}"), -100 * (size - at), 1).lines());
        home.write(home.main_path(), turns.collect::<String>());
        (0..size).for_each(|at| home.agent(&format!("a{at}"), json!({}), &turn_at(&format!("a{at}"), -100 * at, 1)));
        home.run(&[]);
        home.append(home.main_path(), Transcript::new("new").call(500, "Bash", usage(1, 1, 0, 0)).lines());
        let mut render = home.command(&[]).stdout(std::process::Stdio::piped()).spawn().unwrap();
        let printed = std::io::read_to_string(render.stdout.take().unwrap()).unwrap();
        // The counters of a process stay readable until it is reaped.
        eventually(|| read(format!("/proc/{}/stat", render.id())).contains(") Z "));
        let counters = read(format!("/proc/{}/io", render.id()));
        assert!(render.wait().unwrap().success());
        counters.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse::<usize>().unwrap()
            - printed.len()
    };
    let (small, large) = (written(10), written(500));
    assert!(small > 0 && large < small + 100, "{small} {large}");
}

#[test]
fn a_dormant_agent_that_wakes_shows_within_seconds() {
    let mut home = busy_home();
    (0..40).for_each(|at| home.agent(&format!("b{at:02}"), json!({}), &turn_at(&format!("b{at}"), 0, 1)));
    assert_eq!(home.render("{{ running }}"), "1");
    home.append(home.agent_path("b07"), Transcript::new("woken").prompt(600, "More").lines());
    home.now += 3;
    assert_eq!(home.render("{{ running }}"), "2");
    home.agent("new", json!({}), &Transcript::new("new").prompt(603, "Go"));
    assert_eq!(home.render("{{ running }}"), "3");
    home.write(home.agent_path("a2").with_extension("meta.json"), r#"{"stoppedByUser":true}"#);
    assert_eq!(home.render("{{ running }}"), "2");
}

#[test]
fn the_debug_log_explains_a_total() {
    let home = busy_home();
    let log = home.path("debug.log");
    let home = home.with("STATUS_LINE_LOG", log.display());
    home.config(BUILTIN_PRICES);
    assert!(!home.run(&[]).contains("! "));
    for part in [
        "agent-a2.jsonl from byte 0",
        "1 responses, of which 0 are copies",
        "Agent a2: Some(Run)",
        "price of",
        "3 new or",
    ] {
        assert_has(&read(&log), part);
    }
}
