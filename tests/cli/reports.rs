//! Reports, and today's usage in templates.

use super::*;

const HOUR: i64 = 3600;
const GROUPINGS: [&str; 4] = ["day", "model", "project", "session"];

fn other_session(home: &Home, id: &str, transcript: &Transcript) -> PathBuf {
    home.write(format!("claude/projects/-blog/{id}.jsonl"), transcript.lines())
}

fn turn(name: &str, at: i64, output: u64) -> Transcript {
    Transcript::new(name).prompt(at, "Go").with("/cwd", "/blog").answer(at + 60, usage(0, output, 0, 0))
}

/// Each row's key and output.
fn rows(home: &Home, args: &[&str]) -> String {
    let report = home.json(&[&["report"], args].concat());
    let row = |row: &Value| format!("{}={}", row["key"].as_str().unwrap(), tokens(row)[1]);
    report["rows"].as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(" ")
}

#[test]
fn reports_are_tables() {
    let home = busy_home().with("COLUMNS", 120);
    other_session(&home, "older", &turn("older", -24 * HOUR, 500).model("kimi").answer(-23 * HOUR, usage(0, 9, 0, 0)));
    let pages = [&["report", "0a1b"][..], &["report", "--by", "day"], &["report", "--by", "session"]]
        .map(|args| home.run(args));
    insta::assert_snapshot!(pages.join("\n").replace(&format!(" of {}", status_line::pricing::builtin::date()), ""));
}

#[test]
fn a_copied_response_counts_once_under_every_grouping() {
    let home = busy_home();
    let original = turn("original", 0, 10_000);
    other_session(&home, "original", &original);
    other_session(
        &home,
        "resumed",
        &original.clone().named("resumed").prompt(200, "On").answer(260, usage(0, 20_000, 0, 0)),
    );
    let branched = original.named("branched").with("/forkedFrom", json!({ "sessionId": "original" }));
    other_session(&home, "twig", &branched.prompt(300, "On").answer(360, usage(0, 40_000, 0, 0)));
    for by in GROUPINGS {
        let report = home.json(&["report", "--by", by]);
        let in_rows: u64 = report["rows"].as_array().unwrap().iter().map(|row| tokens(row)[1]).sum();
        assert_eq!([tokens(&report["total"])[1], in_rows], [77_000; 2], "{by}");
    }
    assert_eq!(rows(&home, &["--by", "session"]), format!("twig=40000 resumed=20000 {SESSION}=7000 original=10000"));
}

#[test]
fn an_original_keeps_its_responses_though_its_file_is_the_newer() {
    let (home, mut original) = (Home::new(), turn("original", 0, 10).with("/session_id", "original"));
    let fork = original.clone().with("/sessionId", "fork").named("fork").answer(300, usage(0, 2, 0, 0));
    other_session(&home, "fork", &fork.with("/session_id", "fork"));
    original = original.answer(400, usage(0, 100, 0, 0));
    other_session(&home, "original", &original);
    assert_eq!(rows(&home, &["--by", "session"]), "original=110 fork=2");
}

#[test]
fn a_session_is_dated_by_its_own_first_response_and_not_by_its_file() {
    let (home, original) = (Home::new(), turn("original", -72 * HOUR, 10).with("/session_id", "original"));
    let fork = original.clone().with("/sessionId", "fork").named("fork").answer(-48 * HOUR, usage(0, 2, 0, 0));
    other_session(&home, "original", &original);
    other_session(&home, "fork", &fork.with("/session_id", "fork"));
    other_session(&home, "unmarked", &turn("unmarked", -24 * HOUR, 500).answer(0, usage(0, 9, 0, 0)));
    let rows = |range: &[&str]| home.json(&[&["report", "--by", "session"], range].concat())["rows"].take();
    assert_eq!(each(&rows(&[]), "date"), ["2027-01-03", "2027-01-01", "2027-01-02"]);
    assert_eq!(each(&rows(&["--since", "today"]), "date"), ["2027-01-03"]);
}

#[test]
fn a_session_is_split_at_local_midnight() {
    let mut home = Home::new();
    home.now = 13 * HOUR;
    other_session(
        &home,
        "late",
        &turn("late", 12 * HOUR - 100, 1).result(12 * HOUR, "ok").answer(12 * HOUR + 50, usage(0, 20, 0, 0)),
    );
    assert_eq!(rows(&home, &["--by", "day"]), "2027-01-04=1 2027-01-05=20");
    assert_eq!(each(&home.json(&["report", "--by", "day"])["rows"], "work"), [100.0, 50.0]);
    assert_eq!(rows(&home, &["--since", "2027-01-05"]), "2027-01-05=20");
    assert_eq!(rows(&home, &["--until", "yesterday"]), "2027-01-04=1");
    assert_has(&home.failure(&["report", "--since", "04/01/2027"]), "expected a date");
    assert_eq!(rows(&home.with("TZ", "IST-5:30"), &["--by", "day"]), "2027-01-05=21");
}

#[test]
fn a_day_stays_counted_when_its_transcripts_are_deleted() {
    let home = busy_home();
    let path = other_session(&home, "old", &turn("old", -48 * HOUR, 5));
    assert_eq!(rows(&home, &["--by", "day"]), "2027-01-02=5 2027-01-04=7000");
    for file in [path, home.agent_path("a1")] {
        std::fs::remove_file(file).unwrap();
    }
    assert_eq!(rows(&home, &["--by", "day"]), "2027-01-02=5 2027-01-04=7000");
    std::fs::remove_dir_all(home.own("data/cache")).unwrap();
    assert_eq!(rows(&home, &["--by", "day"]), "2027-01-02=5 2027-01-04=7000");
}

#[test]
fn a_session_is_priced_for_the_host_that_it_ran_under() {
    let home = busy_home();
    let entry = |model: String, out: u64| json!({ "model": model, "out": out, "per": 1000, "units": "$" });
    let prices = [entry(OPUS.into(), 1), entry(SONNET.into(), 0), entry(format!("{OPUS}@relay.example"), 100)];
    home.write(home.own("prices.json"), json!(prices).to_string());
    other_session(&home, "direct", &turn("direct", 0, 1000));
    let relayed = |args: &[&str]| finish(home.command(args).env("ANTHROPIC_BASE_URL", "https://relay.example"));
    relayed(&[]);
    let args = ["report", "--by", "day", "--json"];
    for report in [home.run(&args), relayed(&args)] {
        assert_eq!(cost(&serde_json::from_str::<Value>(&report).unwrap()["total"]), Some(301_000_000));
    }
}

#[test]
fn a_spreadsheet_gets_text_as_text() {
    let home = busy_home();
    home.write(
        home.agent_path("a1").with_extension("meta.json"),
        json!({ "description": "=SUM(A1), \"größe\"" }).to_string(),
    );
    let csv = home.run(&["report", SESSION, "--csv"]);
    assert!(csv.starts_with("\u{feff}id,parent,description,status,input,"));
    assert_has(&csv, "\r\na1,,\"'=SUM(A1), \"\"größe\"\"\",ok,200,2000,30000,0,0.0468,$,,");
}

#[test]
fn a_session_is_found_by_directory_prefix_or_path() {
    let home = busy_home();
    let directory = home.path("shop").canonicalize().unwrap();
    let folder = directory.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let path = home.write(
        format!("claude/projects/{folder}/0a1f.jsonl"),
        turn("here", 0, 5).lines().replace("\"/blog\"", &json!(directory).to_string()),
    );
    for args in [&["report"][..], &["report", "0a1f"], &["report", path.to_str().unwrap()]] {
        assert_eq!(home.json(args)["session"], "0a1f");
    }
    assert_eq!(home.json(&["report", "/shop"])["session"], SESSION);
    assert_has(&home.failure(&["report", "0a1"]), "starts 2 sessions");
}

#[test]
fn today_follows_this_session_and_others() {
    let mut home = busy_home().with("NO_COLOR", 1);
    home.config("daily_budget = 2");
    other_session(&home, "sunday", &turn("sunday", -24 * HOUR, 1));
    let usage_now = |home: &Home| home.render("{{ usage.today.tokens.output }} {{ usage.week.tokens.output }}");
    assert_eq!(usage_now(&home), "7000 7000\n! still counting today's usage");
    assert_eq!(usage_now(&home), "7000 7000");
    assert_has(&home.run(&["--template", "compact"]), "today $0.21/2");
    home.append(home.main_path(), turn("more", 400, 10).lines());
    assert_eq!(usage_now(&home), "7010 7010");
    other_session(&home, "beside", &turn("beside", 0, 200));
    home.now += 60;
    usage_now(&home);
    assert_eq!(usage_now(&home), "7210 7210");
    home.now += 24 * HOUR;
    assert!(usage_now(&home).starts_with("0 7210"));
}

#[test]
fn today_catches_up_without_holding_the_line() {
    let home = busy_home().with_budget("1ms");
    for number in 0..30 {
        other_session(&home, &format!("s{number}"), &turn(&format!("s{number}"), 0, 100));
    }
    assert_has(&home.render("{{ usage.today.tokens.output }}"), "! still counting");
    eventually(|| home.render("{{ usage.today.tokens.output }}") == "10000");
}
