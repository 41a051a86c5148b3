//! What each agent is doing, and why it needs the user.

use super::*;

fn small() -> Value {
    usage(1, 1, 0, 0)
}

fn begun() -> Transcript {
    Transcript::new("a1").prompt(500, "Go")
}

fn with_agent(transcript: &Transcript) -> Home {
    let home = Home::new();
    home.main(&Transcript::new("main").prompt(0, "Go").call(1, "Agent", small()));
    home.agent("a1", json!({ "description": "Worker" }), transcript);
    home
}

fn need(home: &Home) -> String {
    home.render("{{ agents[0].attention.kind }} {{ agents[0].attention.detail }}").trim().to_owned()
}

#[test]
fn five_failures_in_a_row_need_attention_until_one_succeeds() {
    let fail = |agent: Transcript, at: i64| agent.call(at, "Bash", small()).input(json!({ "n": at })).failure(at);
    assert_eq!(need(&with_agent(&(501..505).fold(begun(), fail))), "");
    let failing = (501..506).fold(begun(), fail);
    let home = with_agent(&failing);
    assert_eq!(need(&home), "failing 5 calls failed in a row");
    assert_eq!(home.model()["agents"][0]["attention"]["since"], (T0 + 501) as f64);
    for template in ["tree", "dashboard"] {
        assert_has(&home.run(&["--template", template]), "5 calls failed in a row");
    }
    home.config("attention.failures = 6");
    assert_eq!(need(&home), "");
    let agent = &with_agent(&failing.call(510, "Read", small()).result(511, "")).model()["agents"][0];
    assert_eq!(json!([agent["failures"], agent["failing"], agent["attention"]]), json!([5, 0, null]));
    assert_eq!(agent["tools"], json!({ "Bash": 5, "Read": 1 }));
}

#[test]
fn a_repeated_call_needs_attention_unless_it_polls() {
    let repeated = |tool| {
        let call = |agent: Transcript, at| agent.call(at, tool, small()).input(json!({ "same": 1 })).result(at, "");
        need(&with_agent(&(501..506).fold(begun(), call)))
    };
    assert_eq!([repeated("Grep"), repeated("TaskOutput")], ["failing same Grep call 5 times", ""]);
}

#[test]
fn retries_need_attention_until_the_reply() {
    let request = json!({ "type": "api-request", "querySource": "agent:builtin:Explore", "requestDigest": "abc" });
    let retried = (501..504).fold(begun(), |agent, at| agent.record(at, request.clone()));
    assert_eq!(need(&with_agent(&retried)), "retrying API retry 2");
    assert_eq!(need(&with_agent(&retried.call(505, "Bash", small()))), "");
}

#[test]
fn silence_needs_attention_but_a_long_build_does_not() {
    let later = |transcript: Transcript, minutes: i64| {
        let mut home = with_agent(&transcript);
        home.now = 501 + 60 * minutes;
        need(&home)
    };
    assert_eq!([later(begun(), 9), later(begun(), 10)], ["", "silent no reply"]);
    let build = begun().call(501, "Bash", small());
    assert_eq!([later(build.clone(), 40), later(build, 50)], ["", "silent no result from Bash"]);
}

#[test]
fn a_dialog_a_question_a_full_context_and_a_death_each_say_so() {
    let home = with_agent(&begun().call(501, "Bash", small())).with("CLAUDE_PID", 7);
    let since = (T0 + 501) * 1000;
    home.client(7, json!({ "status": "waiting", "waitingFor": "permission prompt", "statusUpdatedAt": since }));
    assert_eq!(need(&home), "permission needs permission for Bash");
    assert!(home.model()["main"]["attention"].is_null());
    assert_eq!(need(&with_agent(&begun().call(501, "AskUserQuestion", small()))), "question awaits your answer");
    let full = with_agent(&begun().call(501, "Bash", usage(1, 1, 190_000, 0)));
    assert_eq!(need(&full), "");
    full.input(json!({ "context_window": { "context_window_size": 200_000 } }));
    assert_eq!(need(&full), "context context 95% full");
    let dead = begun().answer(501, small()).with("/error", "rate_limit").with("/apiErrorStatus", 429);
    assert_eq!(need(&with_agent(&dead)), "error 429 rate limit");
}

#[test]
fn a_target_is_shown_clean_and_never_stored() {
    let targets = [
        (json!({ "file_path": "/src/secret-plan.rs", "content": "x" }), "/src/secret-plan.rs"),
        (json!({ "command": "curl -H secret", "description": "Fetch\u{1b}[2J the secret" }), "Fetch the secret"),
        (json!({ "command": "cargo test secret" }), "cargo"),
        (json!({ "url": "https://me:secret@example.com/a?secret" }), "example.com"),
    ];
    for (input, target) in targets {
        let home = with_agent(&begun().call(501, "Bash", small()).input(input));
        assert_eq!([&home.model(), &home.model()].map(|model| model["agents"][0]["target"].clone()), [target; 2]);
        for file in home.files(home.own("data")) {
            assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("secret"));
        }
    }
}

#[test]
fn lines_and_files_follow_the_patches() {
    let edit = |agent: Transcript, result: Value| {
        agent.call(501, "Edit", small()).result(502, "").with("/toolUseResult", result)
    };
    let results = [
        json!({ "type": "create", "filePath": "/a", "content": "a\nb\\n\nc\n" }),
        json!({ "filePath": "/a", "structuredPatch": [{ "lines": [" a", "-b", "+x"] }, { "lines": ["+-y"] }] }),
        json!({ "filePath": "/b", "structuredPatch": [{ "lines": ["--z"] }] }),
    ];
    let sum = &with_agent(&results.into_iter().fold(begun(), edit)).model()["sum"];
    assert_eq!(json!([sum["lines"], sum["files"]]), json!([{ "added": 5, "removed": 2 }, 2]));
}

#[test]
fn a_cache_miss_costs_what_reading_would_have_saved() {
    let home = Home::new();
    home.config(BUILTIN_PRICES);
    let first = Transcript::new("main").prompt(0, "Go").answer(1, usage(0, 0, 0, 100_000));
    let missed = first.answer(2, usage(0, 0, 100_000, 1000)).answer(500, usage(0, 0, 1000, 101_000));
    let compacted = json!({ "type": "system", "subtype": "compact_boundary" });
    home.main(&missed.record(501, compacted).answer(502, usage(0, 0, 0, 9000)));
    let cache = json!({ "warm": false, "ttl": "1h", "recache_tokens_if_cold": 50_000 });
    home.input(json!({ "prompt_cache": cache }));
    let model = home.model();
    let misses = &model["main"]["cache_misses"];
    assert_eq!(
        (&misses["count"], cost(misses), cost(&model["cache"]["last_miss"])),
        (&json!(1), Some(480_000), Some(480_000))
    );
    assert_has(&home.run(&["--template", "dashboard"]), "cache cold, next prompt $0.40");
}

#[test]
fn burn_is_the_last_ten_minutes() {
    let mut home = Home::new();
    home.config(BUILTIN_PRICES);
    let answer = |main: Transcript, minute: i64| main.answer(60 * minute + 30, usage(0, 1000, 0, 0));
    home.main(&(0..30).fold(Transcript::new("main").prompt(0, "Go"), answer));
    for (minute, burn) in [(30, "$1.20"), (32, "$0.96"), (41, "$0.00")] {
        home.now = 60 * minute;
        assert_eq!(home.render("{{ sum.burn | cost(2) }}"), burn);
    }
}

#[test]
fn who_needs_attention_is_hidden_last_and_shows_in_the_panel() {
    let home = with_agent(&begun().call(501, "AskUserQuestion", small()));
    for id in ["b1", "b2", "b3"] {
        home.agent(id, json!({}), &Transcript::new(id).prompt(590, "Go"));
    }
    assert_eq!(home.render("{{ pick(cap=1).agents[0].id }}"), "a1");
    home.input(json!({ "tasks": [{ "id": "a1", "description": "Worker", "label": "Choosing a currency" }] }));
    let row = home.run(&["subagents"]);
    assert!(row.contains("Choosing a currency") && row.contains("awaits your answer"), "{row}");
}
