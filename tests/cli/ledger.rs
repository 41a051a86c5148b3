//! The ledger loses nothing and counts nothing twice.

use std::fs;

use super::*;

const DAY: i64 = 86_400;
const TODAY: &str = "{{ usage.today.tokens.output }}";

fn other(home: &Home, id: &str, transcript: &Transcript) -> PathBuf {
    home.write(format!("claude/projects/-blog/{id}.jsonl"), transcript.lines())
}

fn work(home: &Home) -> Value {
    home.json(&["report", "--by", "day"])["total"]["work"].take()
}

fn delete_cache(home: &Home) {
    fs::remove_dir_all(home.own("data/cache")).unwrap();
}

#[test]
fn the_default_table_keeps_every_session_without_being_asked() {
    let home = busy_home();
    other(&home, "headless", &turn_at("headless", 0, 5));
    home.run(&[]);
    fs::remove_dir_all(home.path("claude/projects")).unwrap();
    delete_cache(&home);
    assert_eq!(total(&home), 7005);
    assert_eq!(query(&home, "SELECT sum(output) FROM response_details WHERE agent_type = 'Explore'"), "2000");
    assert_eq!(query(&home, "SELECT description FROM agent_details WHERE parent = 'a1'"), "Run the tests");
    assert_eq!(query(&home, "SELECT sum(output) FROM daily_tokens"), "7005");
    assert_eq!(query(&home, "SELECT seconds FROM daily_work"), "240.0");
}

#[test]
fn a_response_keeps_what_it_can_be_grouped_by() {
    let home = Home::new().with("ANTHROPIC_BASE_URL", "https://relay.example");
    let main = turn_at("main", 0, 5).with("/gitBranch", "refunds").with("/requestedModel", "opus");
    home.main(&main.with("/attributionSkill", "audit").with("/attributionMcpServer", "depot"));
    home.run(&[]);
    let names = "utc, project, branch, agent_type, model, requested_model, host, skill, mcp_server, prompt";
    assert_eq!(
        query(&home, &format!("SELECT concat_ws(' ', {names}) FROM response_details")),
        format!("2027-01-04 12:01:00 /shop refunds main {OPUS} opus relay.example audit depot 1")
    );
}

#[test]
fn what_only_a_render_counted_is_entered_though_its_files_are_gone() {
    let home = busy_home();
    home.run(&[]);
    home.append(home.agent_path("a2"), Transcript::new("more").call(400, "Bash", usage(1, 9, 0, 0)).lines());
    home.run(&[]);
    assert_eq!(query(&home, "SELECT sum(output) FROM sums"), "7000");
    fs::remove_dir_all(home.path("claude/projects")).unwrap();
    assert_eq!(total(&home), 7009);
}

#[test]
fn deleting_the_cache_changes_no_total() {
    let (home, parent) = (Home::new(), turn_at("a", 10, 1000));
    home.main(&turn_at("main", 0, 100));
    home.agent("a", json!({}), &parent);
    let fork = parent.named("b").prompt(200, "Aside").answer(210, usage(2, 10, 0, 0));
    home.agent("b", json!({ "isFork": true, "spawnDepth": 2 }), &fork);
    home.run(&[]);
    fs::remove_file(home.agent_path("a")).unwrap();
    let table = home.run(&[]);
    delete_cache(&home);
    assert_eq!(home.run(&[]), table);
    assert_eq!([output(&home), total(&home)], [1110; 2]);
}

#[test]
fn the_fragments_of_an_agent_stay_counted() {
    let home = busy_home();
    home.run(&[]);
    // Its file is deleted, and it goes on in a new one.
    home.write(home.agent_path("a2"), Transcript::new("later").answer(400, usage(1, 5, 0, 0)).lines());
    assert_eq!([output(&home), total(&home)], [7005; 2]);
    delete_cache(&home);
    assert_eq!([output(&home), total(&home)], [7005; 2]);
    assert_eq!(each(&home.model()["agents"], "status"), ["ok", "ok"]);
}

#[cfg(unix)]
#[test]
fn a_session_that_moves_or_is_spelt_otherwise_is_not_read_again() {
    let home = busy_home();
    let log = home.path("debug.log");
    home.run(&[]);
    let home = home.with("STATUS_LINE_LOG", log.display());
    std::os::unix::fs::symlink(home.path("claude"), home.path("link")).unwrap();
    home.input(json!({ "transcript_path": home.path(format!("link/projects/-shop/{SESSION}.jsonl")) }));
    assert_eq!([output(&home), total(&home)], [7000; 2]);
    finish(home.program("cp").arg("-r").args(["-shop", "-tree"].map(|name| home.path("claude/projects").join(name))));
    assert_eq!([output(&home), total(&home)], [7000; 2]);
    let moved = home.path(format!("claude/projects/-tree/{SESSION}.jsonl"));
    home.append(&moved, turn_at("moved", 400, 5).lines());
    home.input(json!({ "transcript_path": moved }));
    assert_eq!([output(&home), total(&home)], [7005; 2]);
    fs::remove_dir_all(home.path("claude/projects/-shop")).unwrap();
    assert_eq!([output(&home), total(&home)], [7005; 2]);
    assert_eq!(each(&home.model()["agents"], "status"), ["ok", "run"]);
    assert!(!read(&log).contains("from byte 0 "), "{}", read(&log));
}

#[test]
fn projects_that_are_away_cost_nothing() {
    let home = busy_home();
    home.run(&[]);
    fs::remove_file(home.agent_path("a1")).unwrap();
    let (projects, away) = (home.path("claude/projects"), home.path("away"));
    fs::rename(&projects, &away).unwrap();
    for file in home.files(home.own("data/cache")) {
        fs::File::open(file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_eq!((total(&home), home.render(TODAY)), (7000, "7000".to_owned()));
    fs::rename(&away, &projects).unwrap();
    assert_eq!([output(&home), total(&home)], [7000; 2]);
}

#[test]
fn a_cache_that_is_long_unused_goes_once_the_ledger_has_it() {
    let home = busy_home();
    home.run(&[]);
    home.append(home.main_path(), Transcript::new("more").call(400, "Bash", usage(1, 9, 0, 0)).lines());
    home.run(&[]);
    let state = home.own(&format!("data/cache/{SESSION}.scan"));
    fs::File::open(&state).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    fs::remove_file(home.own("data/cache/cleaned")).unwrap();
    home.run(&["sync"]);
    assert!(!state.exists());
    assert_eq!(query(&home, "SELECT sum(output) FROM sums"), "7009");
}

#[test]
fn somebody_elses_transcript_leaves_no_trace() {
    let home = busy_home();
    let theirs = home.write(format!("Downloads/{SESSION}.jsonl"), turn_at("theirs", 0, 99).lines());
    assert_eq!(tokens(&home.json(&["report", theirs.to_str().unwrap()])["total"])[1], 99);
    home.run(&["preview", "--session", theirs.to_str().unwrap()]);
    assert!(!home.own("data").exists());
}

#[test]
fn each_response_is_priced_at_the_host_that_served_it() {
    let home = Home::new();
    let entry = |model: String, out: u64| json!({ "model": model, "out": out, "per": 1000, "units": "$" });
    home.write(
        home.own("prices.json"),
        json!([entry(OPUS.into(), 1), entry(format!("{OPUS}@relay.example"), 100)]).to_string(),
    );
    home.main(&turn_at("direct", 0, 1000));
    home.run(&[]);
    home.append(home.main_path(), turn_at("relayed", 100, 10).lines());
    // A sync can see the new responses before a hook names their provider.
    home.run(&["sync"]);
    let home = home.with("ANTHROPIC_BASE_URL", "https://relay.example");
    for _ in 0..2 {
        home.run(&[]);
        assert_eq!(home.render("{{ main | cost }} {{ usage.today | cost }}"), "$2 $2");
        assert_eq!(cost(&home.json(&["report", "--by", "day"])["total"]), Some(2_000_000));
        delete_cache(&home);
    }
}

#[test]
fn reading_again_corrects_placeholders_and_never_lowers_a_final_usage() {
    let home = Home::new();
    let early = Transcript::new("main").prompt(0, "Go").answer(1, usage(1, 1, 0, 0)).with("/message/stop_reason", ());
    let whole = early.clone().again(2, usage(50, 800, 70, 0)).with("/message/stop_reason", "end_turn");
    for (transcript, expected) in [(&early, 1), (&whole, 800), (&early, 800)] {
        home.main(transcript);
        assert_eq!(total(&home), expected);
        delete_cache(&home);
    }
    assert_eq!(query(&home, "SELECT count(*) FROM responses"), "1");
}

#[test]
fn work_that_proves_to_be_waiting_is_taken_back() {
    let home = Home::new();
    let asked = Transcript::new("main").prompt(-3 * DAY, "Go").call(-3 * DAY + 5, "Bash", usage(1, 1, 0, 0));
    let answered = asked.result(0, "ok").answer(5, usage(2, 1, 0, 0));
    home.main(&answered);
    assert_eq!(work(&home), (3 * DAY + 5) as f64);
    home.main(&answered.record(5, json!({ "type": "system", "subtype": "turn_duration", "durationMs": 20_000 })));
    assert_eq!(work(&home), 20.0);
}

#[test]
fn a_timestamp_in_the_future_adds_no_work() {
    let home = Home::new();
    let stray = Transcript::new("main").prompt(0, "Go").call(10, "Bash", usage(1, 1, 0, 0)).result(9000 * DAY, "ok");
    home.main(&stray.answer(30, usage(2, 1, 0, 0)));
    assert_eq!([work(&home), home.model()["main"]["time"]["work"].take()], [30.0; 2]);
}

#[test]
fn parallel_sessions_share_their_work() {
    let home = Home::new();
    other(&home, "one", &turn_at("one", 0, 1));
    other(&home, "two", &turn_at("two", 30, 1));
    let rows = |by| Vec::from_iter(each(&home.json(&["report", "--by", by])["rows"], "work").into_iter().cloned());
    assert_eq!([rows("day"), rows("project"), rows("session")], [vec![90.0], vec![90.0], vec![60.0, 60.0]]);
}

#[test]
fn today_neither_falls_nor_doubles_while_the_ledger_is_locked() {
    let mut home = busy_home().with_budget("5s");
    other(&home, "beside", &turn_at("beside", 0, 200));
    home.run(&[]);
    let ledger = rusqlite::Connection::open(home.own("data/ledger.sqlite")).unwrap();
    ledger.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let template = home.write("today.j2", TODAY);
    for round in 1..=3 {
        let early = Transcript::new(&format!("m{round}"))
            .answer(400 + round, usage(1, 1, 0, 0))
            .with("/message/stop_reason", ());
        let mut records = early.again(400 + round, usage(1, 10, 0, 0)).records.into_iter();
        for expected in [7191 + 10 * round, 7200 + 10 * round] {
            home.append(home.main_path(), format!("{}\n", records.next().unwrap()));
            assert_eq!(finish(&mut home.command(&["--template", template.to_str().unwrap()])), format!("{expected}\n"));
        }
    }
    drop(ledger);
    home.settle();
    home.now += 60;
    assert_eq!([home.render(TODAY), home.render(TODAY)], ["7230"; 2]);
}

#[test]
fn a_forked_session_adds_no_copies_to_today() {
    let (home, original) = (Home::new(), turn_at("original", 0, 100).with("/session_id", "original"));
    other(&home, "original", &original);
    home.write(home.main_path(), "");
    home.run(&[]);
    home.main(&original.named("fork").prompt(601, "On").call(602, "Bash", usage(2, 5, 0, 0)));
    assert_eq!(home.render(TODAY), "105");
}

#[test]
fn a_newer_ledger_is_left_alone_and_named() {
    let home = busy_home();
    home.run(&["sync"]);
    let path = home.own("data/ledger.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    delete_cache(&home);
    let before = fs::read(&path).unwrap();
    let table = home.run(&[]);
    assert_has(&table, "Run the tests");
    assert_has(last_line(&table), "! ledger.sqlite: written by a newer release (schema 99;");
    assert_has(&home.failure(&["report", "--by", "day"]), "newer release");
    assert!(fs::read(&path).unwrap() == before);
}

#[test]
fn a_damaged_ledger_is_restored_and_reports_say_what_may_lack() {
    let damages: [fn(&mut Vec<u8>); 3] = [|bytes| bytes[..100].fill(7), |bytes| bytes[4096..].fill(7), Vec::clear];
    for (damage, has_backup) in damages.into_iter().flat_map(|damage| [(damage, true), (damage, false)]) {
        let mut home = busy_home();
        home.now += 2 * DAY;
        let old = other(&home, "old", &turn_at("old", 0, 5));
        home.run(&["sync"]);
        fs::remove_file(old).unwrap();
        delete_cache(&home);
        let (path, mut bytes) = (home.own("data/ledger.sqlite"), fs::read(home.own("data/ledger.sqlite")).unwrap());
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        if !has_backup {
            home.write(home.own("data/ledger.backup.sqlite"), "damaged too");
        }
        home.now += DAY;
        assert_eq!(total(&home), if has_backup { 7005 } else { 7000 });
        let days = if has_backup { "from 2027-01-06 to 2027-01-07" } else { "up to 2027-01-07" };
        assert_has(&home.run(&["report", "--by", "day"]), &format!("The days {days} may lack"));
        assert!(fs::read(home.own("data/ledger.sqlite.set-aside")).unwrap() == bytes);
    }
}

#[test]
fn the_backup_is_renewed_each_week() {
    let mut home = busy_home();
    let in_backup = |home: &Home| {
        let backup = rusqlite::Connection::open(home.own("data/ledger.backup.sqlite")).unwrap();
        backup.query_row("SELECT sum(output) FROM sums", [], |row| row.get::<_, u64>(0)).unwrap()
    };
    for (days, expected) in [(0, 7001), (6, 7001), (1, 7003)] {
        home.now += days * DAY;
        other(&home, &format!("s{days}"), &turn_at(&format!("s{days}"), 0, 1));
        home.run(&["sync"]);
        assert_eq!(in_backup(&home), expected);
    }
}

#[test]
fn a_sync_that_is_killed_anywhere_ends_exact() {
    let (home, mut killer) = (busy_home(), Killer::new(3));
    let grow = |round: i64| {
        for session in 0..6 {
            let turns =
                (0..20).map(|at| turn_at(&format!("{round}-{session}-{at}"), -100 * (20 * round + at), 1).lines());
            home.append(format!("claude/projects/-blog/s{session}.jsonl"), turns.collect::<String>());
        }
    };
    grow(0);
    home.run(&["sync"]);
    for round in 1..40 {
        grow(round);
        killer.kill_sync(&home);
    }
    killer.assert_kills_landed();
    assert_eq!(total(&home), 7000 + 40 * 120);
    assert_eq!(query(&home, "SELECT sum(output) FROM responses"), "11800");
    assert_eq!(query(&home, "SELECT integrity_check FROM pragma_integrity_check"), "ok");
}

#[test]
fn a_render_neither_waits_for_a_sync_nor_starts_a_second() {
    let home = busy_home();
    let running = fs::File::create(home.write(home.own("data/sync.lock"), "")).unwrap();
    running.lock().unwrap();
    assert_has(&finish(&mut home.command(&[])), "Run the tests");
    drop(running);
    std::thread::sleep(Duration::from_millis(200));
    assert!(!home.own("data/ledger.sqlite").exists());
    assert_eq!(home.files(home.own("data/cache/due")).len(), 1);
}

#[test]
fn a_report_needs_no_data_folder() {
    let home = busy_home();
    home.write(home.own("data"), "a file in its place");
    assert_eq!(total(&home), 7000);
    assert_has(&home.failure(&["sync"]), "ledger.sqlite");
}
