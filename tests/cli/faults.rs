//! Signals, races and a hostile environment.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// Runs the hook after a shell command, such as `ulimit`.
fn after(home: &Home, shell: &str, args: &[&str]) -> String {
    let script = format!("{shell}; exec \"$0\" --now {} \"$@\"", T0 + home.now);
    finish(home.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_status-line")]).args(args))
}

#[test]
fn kills_and_overlapping_runs_lose_nothing() {
    let (home, mut random) = (busy_home(), fastrand::Rng::with_seed(1));
    let mut runs = [&["--template", "compact"][..], &[], &["report", "--by", "day"]];
    let mut killer = Killer::new(1);
    for round in 0..60 {
        let replies =
            |name: String| (0..8).fold(Transcript::new(&name), |all, _| all.answer(310 + round, usage(1, 1, 0, 0)));
        home.append(home.main_path(), replies(format!("m{round}")).lines());
        home.append(home.agent_path(&format!("b{}", round % 7)), replies(format!("b{round}")).lines());
        random.shuffle(&mut runs);
        let started = runs.map(|args| home.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        for run in started {
            let signal = random.choice([Signal::TERM, Signal::KILL]).unwrap();
            killer.wait_and_kill(run, |run| kill_process(Pid::from_child(run), signal).unwrap());
        }
    }
    killer.assert_kills_landed();
    let totals = || [output(&home), tokens(&home.json(&["report", "--by", "day"])["total"])[1]];
    assert_eq!(totals(), [7960; 2]);
    let names = format!("{:?}", home.files(home.own("data")));
    assert!(names.matches(".tmp\"").count() <= 2 && !names.contains("set-aside"), "{names}");
    fs::remove_dir_all(home.main_path().with_extension("")).unwrap();
    assert_eq!(totals(), [7960; 2]);
}

#[test]
fn a_data_folder_that_takes_no_writes_still_gives_the_table() {
    let table = busy_home().run(&[]);
    let (full, blocked) = (busy_home(), busy_home());
    blocked.write(blocked.own("data"), "a file in its place");
    for text in [after(&full, "trap '' XFSZ; ulimit -f 0", &[]), blocked.run(&[])] {
        assert!(
            text.strip_prefix(&table).is_some_and(|rest| rest.starts_with("! status_line/data: cannot write: ")),
            "{text}"
        );
    }
    assert_eq!(full.run(&[]), table);
}

#[test]
fn a_stdin_that_never_closes_is_not_waited_for() {
    let home = busy_home().with_budget("2s");
    for (input, expected) in [(read(home.path("input.json")), "Run the tests"), ("{\"model\"".to_owned(), "Session: ")]
    {
        let mut hook = home.command(&[]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdin = hook.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        assert_has(&text(&hook.wait_with_output().unwrap().stdout), expected);
    }
    assert_has(&after(&home, "exec < /dev/zero", &[]), "Session: ");
}

#[test]
fn a_fifo_or_a_link_loop_costs_only_that_file() {
    let replacements: [fn(&Home, &Path); 2] =
        [|home, path| drop(finish(home.program("mkfifo").arg(path))), |_, path| symlink(path, path).unwrap()];
    for replace in replacements {
        let home = busy_home().with("CLAUDE_PID", 7);
        let own = [
            "config.toml",
            "prices.json",
            &format!("data/cache/{SESSION}.scan"),
            &format!("data/cache/{SESSION}.log"),
            "data/ledger.sqlite",
        ];
        let others =
            [home.agent_path("a3"), home.agent_path("a1").with_extension("meta.json"), home.path("shop/.git/HEAD")];
        for path in
            own.map(|name| home.own(name)).into_iter().chain(others).chain([home.path("claude/sessions/7.json")])
        {
            fs::remove_file(home.write(&path, "")).unwrap();
            replace(&home, &path);
        }
        assert_eq!(output(&home), 7000);
        assert_has(last_line(&home.run(&[])), "agent-a3.jsonl: ");
    }
}

#[test]
fn a_closed_stdout_is_no_failure() {
    let home = busy_home();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(home.command(&[]).stdout(writer).status().unwrap().success());
    assert_eq!(after(&home, "exec >&- 2>&-", &[]), "");
    assert_eq!(home.model()["problems"], json!([]));
}

#[test]
fn without_a_home_the_table_is_whole_and_nothing_is_written() {
    let home = busy_home();
    let before = home.files("");
    let homeless = finish(home.command(&[]).env_remove("HOME").env_remove("CLAUDE_CONFIG_DIR"));
    assert_eq!(home.files(""), before);
    assert_eq!(homeless, home.run(&[]));
}

#[test]
fn a_clock_that_jumps_back_gives_no_negative_time() {
    let mut home = busy_home();
    home.run(&[]);
    home.now = -5000;
    let model = home.model();
    assert!(!model.to_string().contains(":-"), "{model}");
    assert_eq!(tokens(&model["sum"])[1], 7000);
}

#[test]
fn a_count_stops_at_a_million_million() {
    let (home, most) = (busy_home(), u64::MAX);
    home.config(BUILTIN_PRICES);
    home.append(
        home.main_path(),
        Transcript::new("vast").answer(70, usage(most, most, most, most)).answer(80, usage(most, 1, 0, 0)).lines(),
    );
    let capped = [2_000_000_000_700, 1_000_000_007_001, 1_000_000_030_000, 1_000_000_020_000];
    assert_eq!(tokens(&home.model()["sum"]), capped);
    assert_eq!(tokens(&home.json(&["report", "--by", "model"])["total"]), capped);
    for args in PRESETS.map(|preset| ["--template", preset]).into_iter().chain([["report", SESSION]]) {
        assert!(!home.run(&args).contains("! "), "{args:?}");
    }
}

#[test]
fn deep_nesting_costs_nothing() {
    let home = busy_home();
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let line = Transcript::new("deep").answer(70, usage(0, 5, 0, 0)).with("/toolUseResult", "HERE").lines();
    home.append(home.main_path(), line.replace("\"HERE\"", &deep) + &deep[..100_000] + "\n");
    assert_eq!(output(&home), 7005);
}

#[test]
#[cfg(target_os = "linux")]
fn a_line_past_the_limit_is_skipped_within_a_gibibyte() {
    let home = busy_home();
    let main = fs::File::options().append(true).open(home.main_path()).unwrap();
    main.set_len(1_500_000_000).unwrap();
    home.append(home.main_path(), format!("\n{}", Transcript::new("after").answer(70, usage(0, 5, 0, 0)).lines()));
    let model: Value = serde_json::from_str(&after(&home, "ulimit -v 1048576", &["--json"])).unwrap();
    assert_eq!(tokens(&model["sum"])[1], 7005);
    assert_eq!(model["problems"], json!([format!("{SESSION}.jsonl: skipped a line over 256 MiB")]));
}

#[test]
fn a_render_that_hangs_gives_the_bare_header() {
    let home = busy_home().with_budget("1ms");
    let slow = "{% set text = 'é' * 9999999 %}{% for _ in range(9999) %}{{ text | width }}{% endfor %}";
    assert_eq!(home.render(slow), "Opus 5.5\n! status-line: took too long; try `status-line doctor`");
}
