//! Statuses, and work against waiting. The clock stands at 600 seconds unless a test moves it.

use super::*;

fn started() -> Transcript {
    Transcript::new("a").prompt(0, "Go").call(10, "Bash", usage(1, 1, 0, 0))
}

fn agent_with(meta: Value, agent: &Transcript, main: &Transcript, now: i64) -> Value {
    let mut home = Home::new();
    home.now = now;
    home.main(main);
    home.agent("a", meta, agent);
    home.model()["agents"][0].take()
}

fn triple(group: &Value) -> [f64; 3] {
    ["work", "wait", "total"].map(|part| group["time"][part].as_f64().unwrap())
}

#[test]
fn an_agent_has_the_first_status_that_applies() {
    let (none, main) = (json!({}), Transcript::new("main").prompt(0, "Go"));
    let finished = started().result(20, "ok").answer(30, usage(2, 1, 0, 0));
    let interrupted = started().prompt(20, "[Request interrupted by user for tool use]");
    let cases = [
        ("run", &none, started(), main.clone(), 600),
        ("run", &none, started().result(20, "[Request interrupted by user]"), main.clone(), 600),
        ("run", &none, started().result(50, "ok"), main.clone().told(20, "a", "completed"), 600),
        ("ok", &none, finished.clone(), main.clone(), 600),
        ("ok", &none, started(), main.clone().told(20, "a", "completed"), 600),
        ("run", &none, finished.clone().with("/message/stop_reason", ()), main.clone(), 300),
        ("ok", &none, finished.clone().with("/message/stop_reason", ()), main.clone(), 600),
        ("err", &none, finished.with("/isApiErrorMessage", true), main.clone().told(31, "a", "completed"), 600),
        ("err", &none, Transcript::new("a"), main.clone(), 600),
        ("stop", &json!({ "stoppedByUser": true }), started(), main.clone(), 600),
        ("stop", &none, interrupted.clone(), main.clone(), 600),
        ("kill", &none, interrupted, main.clone().told(20, "a", "killed"), 600),
        ("lost", &none, started(), main, 8000),
    ];
    for (number, (status, meta, agent, main, now)) in cases.into_iter().enumerate() {
        assert_eq!(agent_with(meta.clone(), &agent, &main, now)["status"], status, "case {number}");
    }
}

#[test]
fn an_agents_gaps_and_open_question_are_waiting() {
    let time = |agent: Transcript| triple(&agent_with(json!({}), &agent, &Transcript::new("main"), 600));
    let woken = started().result(20, "ok").answer(30, usage(2, 1, 0, 0)).prompt(100, "More");
    assert_eq!(time(woken.clone().answer(110, usage(3, 1, 0, 0))), [40.0, 70.0, 110.0]);
    assert_eq!(time(woken.clone()), [530.0, 70.0, 600.0]);
    assert_eq!(time(woken.call(110, "AskUserQuestion", usage(3, 1, 0, 0))), [40.0, 560.0, 110.0]);
}

#[test]
fn mains_time_is_work_unless_there_is_evidence_of_waiting() {
    let work = |tool: &str, closing: fn(Transcript) -> Transcript| {
        let home = Home::new();
        let called = Transcript::new("main").prompt(0, "Go").call(10, tool, usage(1, 1, 0, 0));
        home.main(&closing(called.result(110, "ok").answer(120, usage(2, 1, 0, 0))));
        triple(&home.model()["main"])
    };
    assert_eq!(work("Bash", |turn| turn), [120.0, 480.0, 600.0]);
    assert_eq!(work("Bash", |turn| turn.prompt(200, "<command-name>/model</command-name>"))[0], 120.0);
    assert_eq!(work("Bash", |turn| turn.prompt(500, "Again"))[0], 220.0);
    assert_eq!(work("ExitPlanMode", |turn| turn)[0], 20.0);
    assert_eq!(work("Edit", |turn| turn)[0], 20.0);
    let reported = |turn: Transcript| {
        turn.record(120, json!({ "type": "system", "subtype": "turn_duration", "durationMs": 50_000 }))
    };
    assert_eq!(work("Bash", reported)[0], 50.0);
}

#[test]
fn the_clients_state_stops_clocks_that_the_transcripts_leave_running() {
    let home = busy_home().with("CLAUDE_PID", 42);
    let state = |started: i64| {
        let [started, rested] = [started, 100].map(|at| (T0 + at) * 1000);
        let state =
            json!({ "sessionId": SESSION, "startedAt": started, "status": "waiting", "statusUpdatedAt": rested });
        home.write("claude/sessions/42.json", state.to_string());
        let model = home.model();
        (model["agents"][1]["status"].clone(), triple(&model["main"])[0])
    };
    assert_eq!(state(-5), ("run".into(), 540.0));
    assert_eq!(state(400), ("lost".into(), 240.0));
}
