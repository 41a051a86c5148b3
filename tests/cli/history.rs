//! The bill and the projects are derived from observations, so no order of events changes them.

use std::fs;

use super::*;

const DAY: i64 = 86_400;
/// The input tokens that cost one dollar.
const DOLLAR: u64 = 250_000;

fn create_home() -> Home {
    let home = Home::new();
    home.config(BUILTIN_PRICES);
    home
}

fn create_turn(name: &str, at: i64, dollars: u64) -> Transcript {
    Transcript::new(name).prompt(at, "Go").answer(at + 5, usage(dollars * DOLLAR, 0, 0, 0))
}

fn format_exit(start: i64, dollars: f64) -> String {
    let models = if dollars > 0.0 {
        json!({ OPUS: { "inputTokens": (dollars * DOLLAR as f64).round() as u64 } })
    } else {
        json!({})
    };
    let state = json!({ "type": "cost-state", "startTime": (T0 + start) * 1000, "totalCostUSD": dollars, "modelUsage": models });
    format!("{state}\n{state}\n")
}

/// A refresh at `now` by the client process `pid`, whose total is `dollars`.
fn render_total(home: &mut Home, now: i64, pid: u32, dollars: f64) {
    home.now = now;
    home.input(json!({ "cost": { "total_cost_usd": dollars } }));
    finish(home.command(&[]).env("CLAUDE_PID", pid.to_string()));
    home.settle();
    home.input(json!({}));
}

fn get_report_bill(home: &Home) -> Option<i64> {
    cost(&home.json(&["report", "--by", "day"])["total"]["bill"])
}

/// The line and the report agree, also without the cache.
#[track_caller]
fn assert_bill(home: &Home, dollars: f64) {
    for _ in 0..2 {
        let expected = Some((dollars * 1e6).round() as i64);
        assert_eq!([cost(&home.model()["bill"]), get_report_bill(home)], [expected; 2]);
        delete_cache(home);
    }
}

fn delete_cache(home: &Home) {
    let _ = fs::remove_dir_all(home.own("data/cache"));
}

/// The input tokens of each row.
fn list_inputs(home: &Home, by: &str) -> Vec<(String, u64)> {
    let report = home.json(&["report", "--by", by]);
    let root = dunce::canonicalize(home.path("")).unwrap().display().to_string();
    let describe = |row: &Value| (row["key"].as_str().unwrap().replace(&root, "~"), tokens(row)[0]);
    report["rows"].as_array().unwrap().iter().map(describe).collect()
}

fn write_session(home: &Home, path: &str, cwd: impl AsRef<Path>, input: u64) -> PathBuf {
    let turn =
        Transcript::new(path).prompt(0, "Go").with("/cwd", cwd.as_ref().to_str()).answer(5, usage(input, 1, 0, 0));
    home.write(format!("claude/projects/{path}.jsonl"), turn.lines())
}

/// Creates the files by which git marks `name` as a worktree of `git_directory`.
fn create_worktree(home: &Home, name: &str, git_directory: &str) -> PathBuf {
    let private = home.write(format!("{git_directory}/worktrees/tree/HEAD"), "").with_file_name("");
    home.write(format!("{name}/.git"), format!("gitdir: {}\n", private.display()));
    dunce::canonicalize(home.path(name)).unwrap()
}

#[test]
fn a_crash_and_a_resume_keep_the_estimate_of_the_first_process() {
    for resumed_start in [0, 100] {
        let mut home = create_home();
        home.write(home.main_path(), format_exit(0, 0.0) + &create_turn("first", 1, 10).lines());
        render_total(&mut home, 10, 1, 12.0);
        delete_cache(&home);
        home.append(home.main_path(), create_turn("second", 101, 1).lines() + &format_exit(resumed_start, 1.1));
        assert_bill(&home, 13.1);
    }
}

#[test]
fn two_live_terminals_add_up_until_their_exits_replace_them() {
    let mut home = create_home();
    home.write(home.main_path(), format_exit(0, 0.0) + &create_turn("first", 1, 10).lines());
    render_total(&mut home, 10, 1, 11.0);
    render_total(&mut home, 100, 2, 0.0);
    home.append(home.main_path(), create_turn("second", 101, 5).lines());
    render_total(&mut home, 110, 2, 5.5);
    render_total(&mut home, 111, 1, 11.0);
    assert_bill(&home, 16.5);
    for dollars in [5.5, 11.0] {
        home.append(home.main_path(), format_exit(0, dollars));
        assert_bill(&home, 16.5);
    }
    assert_eq!(tokens(&home.model()["other"])[0], 3 * DOLLAR / 2);
}

#[test]
fn an_estimate_counts_on_the_day_on_which_it_appeared() {
    let mut home = create_home();
    for (day, dollars) in [(0, 12.0), (1, 22.0), (2, 32.5)] {
        home.append(home.main_path(), create_turn(&format!("day{day}"), day * DAY, 10).lines());
        render_total(&mut home, day * DAY + 10, 1, dollars);
    }
    let report = home.json(&["report", "--by", "day"]);
    assert_eq!(
        Vec::from_iter(each(&report["rows"], "bill").into_iter().map(cost)),
        [12_000_000, 10_000_000, 10_500_000].map(Some)
    );
}

#[test]
fn a_fork_adds_only_its_own_auxiliary_requests_to_a_report() {
    for syncs_fork_first in [false, true] {
        let (home, original) = (create_home(), create_turn("original", 1, 10).with("/session_id", "original"));
        let fork = original
            .clone()
            .with("/sessionId", "fork")
            .named("fork")
            .prompt(100, "On")
            .with("/session_id", "fork")
            .answer(105, usage(DOLLAR, 0, 0, 0));
        home.write(home.main_path(), format_exit(0, 12.0) + &fork.lines() + &format_exit(0, 13.5));
        if syncs_fork_first {
            home.run(&["sync"]);
        }
        home.write("claude/projects/-shop/original.jsonl", original.lines() + &format_exit(0, 12.0));
        assert_eq!(get_report_bill(&home), Some(13_500_000));
    }
}

#[test]
fn a_total_that_carries_over_after_clear_is_billed_once() {
    let mut home = create_home();
    for index in 0..3 {
        let path = home.write(
            format!("claude/projects/-shop/s{index}.jsonl"),
            create_turn(&format!("s{index}"), 100 * index, 10).lines(),
        );
        home.now = 100 * index + 10;
        let total = json!({ "total_cost_usd": 11 * (index + 1), "total_duration_ms": 1000 * home.now });
        home.input(
            json!({ "session_id": format!("s{index}"), "transcript_path": path, "version": "2.1.200", "cost": total }),
        );
        assert_eq!(cost(&home.model()["bill"]), Some(11_000_000));
    }
    assert_eq!(get_report_bill(&home), Some(33_000_000));
}

#[test]
fn a_total_at_an_organisations_prices_gives_no_estimate() {
    let flagged = json!({ "type": "cost-state", "startTime": T0 * 1000, "totalCostUSD": 0, "hasOrgPricedCost": true });
    for (opening, settings) in
        [(format!("{flagged}\n"), "{}"), (String::new(), r#"{"modelPricing":{"multiplier":1.5}}"#)]
    {
        let mut home = create_home();
        home.write("managed.json", settings);
        home.write(home.main_path(), opening + &create_turn("main", 1, 10).lines());
        render_total(&mut home, 10, 1, 15.0);
        assert_bill(&home, 10.0);
    }
}

#[test]
fn a_worktree_stays_with_its_repository_after_its_removal() {
    for (git_directory, expected) in [("shop/.git", "~/shop"), ("shop.git", "~/shop.git"), ("shop/.bare", "~/shop")] {
        let home = create_home();
        let worktree = create_worktree(&home, "refunds", git_directory);
        let main = write_session(&home, &format!("-refunds/{SESSION}"), &worktree, 700);
        home.input(json!({ "transcript_path": main }));
        // Only the render sees the worktree: no sync can run meanwhile.
        let lock = fs::File::create(home.write(home.own("data/sync.lock"), "")).unwrap();
        lock.lock().unwrap();
        finish(&mut home.command(&[]));
        fs::remove_dir_all(&worktree).unwrap();
        delete_cache(&home);
        drop(lock);
        write_session(&home, "-refunds-src/later", worktree.join("src"), 20);
        assert_eq!(list_inputs(&home, "project"), [(expected.replace('/', std::path::MAIN_SEPARATOR_STR), 720)]);
    }
}

#[test]
fn sessions_without_main_or_cwd_join_their_project() {
    let home = create_home();
    write_session(&home, "C--work-shop/terminal", r"C:\work\shop", 100);
    write_session(&home, "C--work-shop/editor", r"c:\work\shop", 20);
    write_session(&home, "C--work-shop/orphan/subagents/agent-a", r"C:\work\shop\src", 3);
    write_session(&home, "C--work-shop/bare", "", 4000);
    assert_eq!(list_inputs(&home, "project"), [(r"C:\work\shop".to_owned(), 4123)]);
}

#[test]
fn a_session_is_found_by_its_cwd_whatever_its_directory_is_named() {
    let home = create_home();
    write_session(&home, "work/renamed", home.path("shop"), 1);
    assert_eq!(home.json(&["report"])["session"], "renamed");
}

#[test]
fn a_worktree_agent_keeps_its_own_branch() {
    let home = create_home();
    home.main(&turn_at("main", 0, 1).with("/gitBranch", "main"));
    let agent = Transcript::new("a1").prompt(0, "Go").answer(5, usage(700, 1, 0, 0)).with("/gitBranch", "main");
    // The meta file can arrive late, and loses the branch when the worktree is removed.
    for meta in [json!({}), json!({ "worktreeBranch": "refunds" }), json!({ "worktreeCleanlyRemoved": true })] {
        home.write(home.agent_path("a1").with_extension("meta.json"), meta.to_string());
        if !home.agent_path("a1").exists() {
            home.write(home.agent_path("a1"), agent.lines());
        }
        home.model();
    }
    delete_cache(&home);
    assert_eq!(list_inputs(&home, "branch"), [("refunds".to_owned(), 700), ("main".to_owned(), 1)]);
}

#[test]
fn a_new_parser_reads_whole_transcripts_again_and_leaves_the_others() {
    let home = busy_home();
    let shrinking = home
        .write("claude/projects/-blog/short.jsonl", turn_at("kept", 0, 10).lines() + &turn_at("cut", 100, 20).lines());
    home.run(&["sync"]);
    let ledger = rusqlite::Connection::open(home.own("data/ledger.sqlite")).unwrap();
    let doubled = "UPDATE responses SET output = 2 * output, parser_version = 0; UPDATE sums SET output = 2 * output";
    ledger.execute_batch(&format!("{doubled}; UPDATE sessions SET parser_version = 0")).unwrap();
    fs::remove_file(home.agent_path("a1")).unwrap();
    home.write(shrinking, turn_at("kept", 0, 10).lines());
    // Main and a2 are corrected; a1 is gone and the other session shrank.
    assert_eq!(total(&home), 5000 + 4000 + 60);
    home.run(&["sync", "--rebuild"]);
    assert_eq!(total(&home), 5000 + 4000 + 10);
    assert_eq!(output(&home), 7000);
}

#[test]
fn a_rebuild_keeps_a_file_that_was_deleted_and_begun_anew() {
    let home = create_home();
    home.main(&turn_at("deleted", 0, 100));
    home.run(&["sync"]);
    home.main(&turn_at("anew", 300, 5));
    home.run(&["sync", "--rebuild"]);
    assert_eq!(total(&home), 105);
}

#[test]
fn a_cost_that_lacks_responses_is_marked_except_in_the_specified_table() {
    let home = create_home();
    home.main(&create_turn("main", 0, 2).answer(6, usage(0, 0, 0, 0)));
    for preset in PRESETS {
        assert_eq!(home.run(&["--template", preset]).contains("$2.00+?"), preset != "default", "{preset}");
    }
    for arguments in [&["report", "--by", "model"][..], &["report", SESSION], &["report", "--by", "day", "--markdown"]]
    {
        assert_has(&home.run(arguments), "$2.00+?");
        assert_has(&home.run(arguments), "no usage for 1 response");
    }
    assert_eq!(home.json(&["report", "--by", "day"])["total"]["bill"]["unmetered"], 1);
}

#[test]
fn days_whose_transcripts_may_have_expired_before_a_sync_are_marked() {
    let mut home = create_home();
    home.write("claude/settings.json", r#"{"cleanupPeriodDays": 10}"#);
    for day in [0, 5, 30] {
        let path = home.write(
            format!("claude/projects/-shop/s{day}.jsonl"),
            create_turn(&format!("s{day}"), day * DAY, 1).lines(),
        );
        home.now = day * DAY + 600;
        fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH + Duration::from_secs((T0 + home.now) as u64))
            .unwrap();
        assert_eq!(home.run(&["report", "--by", "day"]).contains("+?"), day == 30);
        fs::remove_file(path).unwrap();
    }
    assert_has(&home.run(&["report", "--by", "day"]), "The days from 2027-01-09 to 2027-01-24 may lack");
    assert!(!home.run(&["report", "--since", "today"]).contains('?'));
}

#[test]
fn the_tools_of_each_response_are_kept_with_their_failures() {
    let home = create_home();
    let main = Transcript::new("main").prompt(0, "Go").call(1, "Bash", usage(1, 1, 0, 0)).failure(2);
    home.main(&main.call(3, "Bash", usage(2, 1, 0, 0)).result(4, "ok"));
    home.run(&["sync"]);
    assert_eq!(query(&home, "SELECT concat_ws(' ', tool, sum(calls), sum(failures)) FROM tool_calls"), "Bash 2 1");
}

#[test]
fn two_idle_terminals_with_different_providers_write_nothing() {
    let home = busy_home();
    let refresh_both = || {
        ["", "https://relay.example"]
            .map(|url| (finish(home.command(&[]).env("ANTHROPIC_BASE_URL", url)), home.settle()))
    };
    let list_times =
        || Vec::from_iter(home.files(home.own("data")).iter().map(|file| file.metadata().unwrap().modified().unwrap()));
    refresh_both();
    let before = list_times();
    std::thread::sleep(Duration::from_millis(20));
    refresh_both();
    assert_eq!(list_times(), before);
}

#[test]
fn today_counts_a_response_once_that_is_newer_than_the_sync() {
    let mut home = create_home();
    home.main(&turn_at("first", 0, 100));
    home.run(&[]);
    home.append(home.main_path(), turn_at("second", 600, 100).lines());
    home.run(&["sync"]);
    fs::File::options().write(true).open(home.main_path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    home.now = 670;
    assert_eq!(home.render("{{ usage.today.tokens.output }}").lines().next(), Some("200"));
}

/// One step of a session's life: bytes that reach a file, or a refresh with a pid and a total.
enum Step {
    Append(String, String),
    Render(i64, u32, f64),
}

/// Three processes of one session (an exit, a crash and a live one), an agent, and a fork of the first part.
fn create_steps(random: &mut fastrand::Rng, worktree: &Path) -> (Vec<Step>, f64) {
    let main = format!("-shop/{SESSION}.jsonl");
    let (mut steps, mut bill, mut base) = (vec![Step::Append(main.clone(), format_exit(0, 0.0))], 0.0, 0.0);
    for (pid, at) in [(1, 0), (2, 1000), (3, 2000)] {
        let (own, delegated, auxiliary) = (random.u64(1..9), random.u64(1..9), f64::from(random.u8(0..4)) / 4.0);
        let turn = Transcript::new(&format!("main{pid}")).prompt(at + 1, "Go").with("/cwd", worktree.to_str());
        let turn = turn.answer(at + 9, usage(own * DOLLAR, 0, 0, 0)).with("/session_id", format!("main{pid}"));
        let spent = (own + delegated) as f64 + auxiliary;
        steps.push(Step::Render(at, pid, base));
        steps.push(Step::Append(main.clone(), turn.lines()));
        steps.push(Step::Append(
            format!("-shop/{SESSION}/subagents/agent-a.jsonl"),
            create_turn(&format!("a{pid}"), at + 2, delegated).lines(),
        ));
        steps.push(Step::Render(at + 20, pid, base + spent));
        bill += spent;
        if pid == 1 {
            base = spent;
            let fork = turn
                .with("/sessionId", "fork")
                .named("fork")
                .prompt(500, "On")
                .with("/session_id", "fork")
                .answer(505, usage(DOLLAR, 0, 0, 0));
            steps.push(Step::Append(main.clone(), format_exit(0, spent)));
            steps.insert(random.usize(..steps.len()), Step::Append("-shop/fork.jsonl".to_owned(), fork.lines()));
            bill += 1.0;
        }
    }
    (steps, bill)
}

#[test]
fn no_order_of_delivery_syncs_kills_or_cache_deletions_changes_a_figure() {
    let mut killer = Killer::new(1);
    for seed in 0..20 {
        let (mut home, mut random) = (create_home(), fastrand::Rng::with_seed(seed));
        let worktree = create_worktree(&home, "refunds", "shop/.git");
        let (steps, bill) = create_steps(&mut random, &worktree);
        // Bytes for an agent or the fork can be delayed past later steps.
        let mut delayed = Vec::<(String, String)>::new();
        for step in steps {
            match step {
                Step::Append(path, text) if path.ends_with(&format!("{SESSION}.jsonl")) => {
                    home.append(format!("claude/projects/{path}"), text)
                }
                Step::Append(path, text) => {
                    let (first, second) = text.split_at(random.usize(..text.len()));
                    delayed.extend([(path.clone(), first.to_owned()), (path, second.to_owned())]);
                }
                Step::Render(now, pid, dollars) => render_total(&mut home, now, pid, dollars),
            }
            for (path, text) in delayed.drain(..random.usize(..=delayed.len())) {
                home.append(format!("claude/projects/{path}"), text);
            }
            match random.u8(..4) {
                0 => drop(home.run(&["sync"])),
                1 => delete_cache(&home),
                2 => killer.kill_sync(&home),
                _ => {}
            }
        }
        delayed.into_iter().for_each(|(path, text)| home.append(format!("claude/projects/{path}"), text));
        fs::remove_dir_all(&worktree).unwrap();
        assert_eq!(get_report_bill(&home), Some((bill * 1e6) as i64), "seed {seed}");
        assert_eq!(cost(&home.model()["bill"]), Some(((bill - 1.0) * 1e6) as i64), "seed {seed}");
        let sessions = list_inputs(&home, "session");
        assert_eq!(sessions.last(), Some(&("fork".to_owned(), DOLLAR)), "seed {seed}");
        let expected = (format!("~{}shop", std::path::MAIN_SEPARATOR), sessions[0].1 + DOLLAR);
        assert_eq!(list_inputs(&home, "project"), [expected], "seed {seed}");
    }
    killer.assert_kills_landed();
}

#[test]
fn a_response_that_is_stamped_just_after_its_total_is_billed_once() {
    let mut home = create_home();
    home.main(&create_turn("first", 0, 10));
    render_total(&mut home, 104, 1, 15.0);
    home.append(home.main_path(), create_turn("second", 100, 5).lines());
    home.now = 200;
    assert_bill(&home, 15.0);
}

#[test]
fn the_totals_of_a_main_that_shrank_or_was_begun_anew_stay_in_reports() {
    for keeps_start in [true, false] {
        let mut home = create_home();
        home.write(
            home.main_path(),
            create_turn("first", 1, 1).lines() + &create_turn("cut", 50, 10).lines() + &format_exit(0, 12.0),
        );
        render_total(&mut home, 70, 1, 12.0);
        let start = if keeps_start { create_turn("first", 1, 1).lines() } else { String::new() };
        home.write(home.main_path(), start + &create_turn("second", 101, 1).lines() + &format_exit(100, 1.1));
        for _ in 0..2 {
            assert_eq!(get_report_bill(&home), Some(13_100_000), "{keeps_start}");
            delete_cache(&home);
        }
    }
}

#[test]
fn a_fork_without_marks_is_billed_once_with_or_without_its_original() {
    let (home, original) = (create_home(), create_turn("original", 1, 10));
    let fork = original.clone().named("fork").prompt(100, "On").answer(105, usage(DOLLAR, 0, 0, 0));
    home.write(home.main_path(), format_exit(0, 12.0) + &fork.lines() + &format_exit(0, 13.5));
    assert_bill(&home, 13.5);
    home.write("claude/projects/-shop/original.jsonl", format_exit(0, 0.0) + &original.lines() + &format_exit(0, 12.0));
    assert_bill(&home, 13.5);
}
