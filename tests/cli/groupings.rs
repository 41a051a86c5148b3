//! Reports by any key, as documents, and over several accounts.

use super::*;

const DAY: i64 = 86_400;
const NASTY: &str = "<script>x|y</script>";

/// Beside the busy session, one of 30 December with a name, a branch and a skill.
fn history() -> Home {
    let home = busy_home();
    let old =
        Transcript::new("old").prompt(-5 * DAY, "Go").with("/cwd", "/blog").answer(600 - 5 * DAY, usage(0, 500, 0, 0));
    let old = old.with("/gitBranch", NASTY).with("/attributionSkill", "review");
    home.write(
        "claude/projects/-blog/old.jsonl",
        old.record(0, json!({ "type": "ai-title", "aiTitle": "Tidy the feed" })).lines(),
    );
    home
}

fn outputs(home: &Home, args: &str) -> String {
    let report = home.json(&[vec!["report"], args.split(' ').collect()].concat());
    let row = |row: &Value| {
        format!(
            "{}={}",
            Vec::from_iter(row["keys"].as_array().unwrap().iter().filter_map(Value::as_str)).join("+"),
            tokens(row)[1]
        )
    };
    Vec::from_iter(report["rows"].as_array().unwrap().iter().map(row)).join(" ")
}

#[test]
fn every_key_and_filter_divides_the_same_total() {
    let home = history();
    let cases = [
        ("--by week", "2026-12-28=500 2027-01-04=7000"),
        ("--by month,project", "2026-12+/blog=500 2027-01+/shop=7000"),
        ("--by block", "2026-12-30 12:00=500 2027-01-04 12:00=7000"),
        ("--by type,skill", "main+(none)=1000 main+review=500 Explore+(none)=2000 (none)+(none)=4000"),
        ("--by account,mcp", "claude+(none)=7500"),
        ("--model sonnet --project shop", "2027-01-04=4000"),
        (&format!("--by branch --branch {NASTY}"), &format!("{NASTY}=500")),
        ("--in last-month", "2026-12-30=500"),
        ("--until 2026-12", "2026-12-30=500"),
        ("--since monday", "2027-01-04=7000"),
        ("--in 1w --by month", "2026-12=500 2027-01=7000"),
    ];
    for (args, expected) in cases {
        assert_eq!(outputs(&home, args), expected, "{args}");
    }
    assert_has(&home.failure(&["report", "--by", "day,week,month"]), "one key, or two");
}

#[test]
fn a_session_shows_its_name_and_is_found_by_it() {
    let home = history();
    assert_eq!(home.json(&["report", "the feed"])["session"], "old");
    let row = &home.json(&["report", "--by", "session"])["rows"][1];
    assert_eq!([&row["name"], &row["branch"]], ["Tidy the feed", NASTY]);
}

#[test]
fn names_stay_text_in_documents() {
    let home = history();
    home.agent("a3", json!({ "description": NASTY }), &turn_at("a3", 100, 9000));
    for args in [&["report", "--by", "week,branch"][..], &["report", SESSION]] {
        let (page, markdown) = (home.run(&[args, &["--html"]].concat()), home.run(&[args, &["--markdown"]].concat()));
        assert!(page.contains("&lt;script&gt;x|y") && page.contains("<rect") && !page.contains("<script"), "{page}");
        assert!(markdown.contains(r"\<script\>x\|y") && !markdown.contains(" <script"), "{markdown}");
    }
}

#[test]
fn a_session_says_why_it_cost_that() {
    let home = Home::new();
    let read = Transcript::new("main")
        .prompt(0, "Go")
        .call(1, "mcp__depot__stock", usage(0, 1, 0, 50_000))
        .result(2, &"x".repeat(400_000));
    let later = read.answer(3, usage(0, 1, 50_000, 100_000)).answer(500, usage(0, 1, 0, 150_000));
    home.main(
        &later.record(501, json!({ "type": "system", "subtype": "compact_boundary" })).answer(502, usage(0, 1, 0, 10)),
    );
    let tools = home.json(&["report", SESSION, "--by", "tool"]);
    assert_eq!((tokens(&tools["rows"][0]), cost(&tools["servers"][0])), ([0, 0, 100_000, 100_000], Some(520_000)));
    assert_has(&home.run(&["report", SESSION, "--by", "tool"]), "~$0.52");
    assert_has(
        &home.run(&["report", SESSION]),
        "$0.72  1 cache miss: 1 after a pause\n$0.52  carrying 100K tokens of results from mcp__depot__stock",
    );
}

#[test]
fn other_accounts_are_only_read_and_count_once() {
    let home = history();
    assert_eq!(total(&home), 7500);
    std::fs::copy(home.own("data/ledger.sqlite"), home.path("laptop.sqlite")).unwrap();
    home.write("work/projects/-w/w.jsonl", turn_at("w", 0, 30).lines());
    home.write("work/projects/-w/copy.jsonl", read(home.main_path()));
    home.config("accounts = { laptop = '~/laptop.sqlite', job = '~/work' }");
    assert_eq!(outputs(&home, "--by account"), "claude=7500 job=30");
    assert_eq!(home.files("work").len(), 2);
    home.config("accounts.gone = '~/gone.sqlite'");
    assert_has(&home.failure(&["report", "--by", "day"]), "gone.sqlite: it does not exist");
    home.config("");
    assert_eq!(total(&home.with("CLAUDE_CONFIG_DIR", "~/claude, ~/work")), 7530);
}
