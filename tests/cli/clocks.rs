//! The client's own evidence of work, waiting and state.

use super::*;

const NOTHING: fn() -> Value = || usage(1, 1, 0, 0);

fn calling(name: &str, tool: &str) -> Transcript {
    Transcript::new(name).prompt(0, "Go").call(10, tool, NOTHING())
}

fn work_of(transcript: &Transcript) -> f64 {
    let home = Home::new();
    home.main(transcript);
    home.model()["main"]["time"]["work"].as_f64().unwrap()
}

fn approved(transcript: Transcript, source: &str) -> Transcript {
    transcript.with("/permissionDecision/source", source)
}

#[test]
fn the_wait_before_a_call_starts_is_no_work() {
    let start = json!({ "type": "call-started", "toolUseId": "toolu_main_1", "name": "Bash" });
    let run = |source| approved(calling("main", "Bash").record(100, start.clone()).result(130, ""), source);
    assert_eq!(work_of(&run("user_temporary").answer(140, NOTHING())), 50.0);
    assert_eq!(work_of(&run("config").answer(140, NOTHING())), 140.0);
}

#[test]
fn a_tools_own_duration_and_the_users_hooks_are_work() {
    let fetch = approved(calling("main", "WebFetch").result(100, ""), "user_temporary");
    assert_eq!(work_of(&fetch.with("/toolUseResult/durationMs", 5000).answer(110, NOTHING())), 25.0);
    let slow_edit = approved(calling("main", "Edit").result(80, ""), "config").answer(85, NOTHING());
    assert_eq!(work_of(&slow_edit.record(95, json!({ "type": "system", "subtype": "stop_hook_summary" }))), 95.0);
}

#[test]
fn esc_beside_a_background_shell_stops_the_clock() {
    let home = Home::new().with("CLAUDE_PID", 7);
    home.main(&Transcript::new("main").prompt(0, "Go"));
    home.client(7, json!({ "status": "shell", "statusUpdatedAt": (T0 + 20) * 1000 }));
    assert_eq!(home.model()["main"]["time"]["work"], 20.0);
}

#[test]
fn an_agents_dialog_is_wait_up_to_its_closing() {
    let mut home = Home::new().with("CLAUDE_PID", 7);
    home.main(&calling("main", "Agent"));
    let agent = Transcript::new("a1").prompt(10, "Go").call(20, "Bash", NOTHING());
    home.agent("a1", json!({}), &agent);
    for (now, changed) in [(20, 0), (321, 320)] {
        home.now = now;
        home.client(7, json!({ "status": "busy", "statusUpdatedAt": (T0 + changed) * 1000 }));
        home.run(&[]);
    }
    home.now = 600;
    home.agent("a1", json!({}), &approved(agent.result(400, ""), "user_temporary").answer(410, NOTHING()));
    let time = &home.model()["agents"][0]["time"];
    assert_eq!([&time["work"], &time["wait"]], [100.0, 300.0]);
}

#[test]
fn an_agent_ends_at_its_turn_limit_but_not_while_it_awaits_its_shell() {
    let home = Home::new();
    let waiting = "<task-notification><task-id>a2</task-id><status>completed</status>\
        <summary>Agent \"Two\" is waiting on its own background work</summary>";
    let note = json!({ "type": "queue-operation", "operation": "enqueue", "content": waiting });
    home.main(&calling("main", "Agent").record(62, note));
    let limit = json!({ "type": "attachment", "attachment": { "type": "max_turns_reached" } });
    home.agent("a1", json!({}), &calling("a1", "Bash").result(20, "").record(21, limit));
    home.agent("a2", json!({}), &turn_at("a2", 1, 1));
    assert_eq!(each(&home.model()["agents"], "status"), ["ok", "run"]);
}

#[test]
fn a_second_terminal_does_not_kill_the_firsts_agents() {
    let home = Home::new().with("CLAUDE_PID", std::process::id());
    let orphaned = "<task-notification><task-id>a1</task-id><status>stopped</status>\
        <summary>Agent \"One\" didn't finish before the previous session ended</summary>";
    let note = json!({ "type": "queue-operation", "operation": "enqueue", "content": orphaned });
    home.main(&calling("main", "Agent").record(300, note));
    home.agent("a1", json!({}), &calling("a1", "Bash"));
    home.client(std::process::id(), json!({ "startedAt": (T0 - 5) * 1000 }));
    assert_eq!(home.model()["agents"][0]["status"], "run");
}

#[test]
fn a_started_tool_shows_before_its_response() {
    let home = Home::new();
    let start = json!({ "type": "call-started", "toolUseId": "toolu_1", "name": "Bash" });
    home.main(&Transcript::new("main").prompt(0, "Go").record(5, start));
    assert_eq!(home.model()["main"]["tool"], "Bash");
}

#[test]
fn a_teammate_in_its_own_pane_shows_under_its_lead() {
    let home = Home::new();
    let spawned = json!({ "status": "teammate_spawned", "name": "scout", "team_name": "crew" });
    home.main(&calling("main", "Agent").result(11, "").with("/toolUseResult", spawned));
    let scout = Transcript::new("scout").prompt(12, "Go").with("/teamName", "crew").with("/agentName", "scout");
    home.write("claude/projects/-shop/scout.jsonl", scout.answer(30, usage(1, 70, 0, 0)).lines());
    assert_eq!(tokens(&home.model()["agents"][0])[1], 70);
    assert_eq!(total(&home), 71);
}

#[test]
fn to_dos_are_the_clients_list() {
    let home = busy_home();
    for (id, status) in ["completed", "completed", "in_progress", "pending"].into_iter().enumerate() {
        home.write(format!("claude/tasks/{SESSION}/{id}.json"), json!({ "status": status }).to_string());
    }
    assert_eq!(home.model()["todos"], json!({ "done": 2, "active": 1, "total": 4 }));
}

#[test]
fn values_that_cannot_be_true_are_absent() {
    let home = busy_home();
    let window = json!({ "used_percentage": 0, "total_input_tokens": 24_000, "context_window_size": 200_000 });
    let limits = json!({
        "five_hour": { "used_percentage": T0, "resets_at": T0 + 9000 },
        "seven_day": { "used_percentage": 40, "resets_at": T0 },
    });
    home.input(json!({ "context_window": window, "rate_limits": limits }));
    let model = home.model();
    assert_eq!((&model["context"]["percent"], &model["hook"]["rate_limits"]), (&json!(12.0), &json!({})));
}

#[test]
fn worktrees_empty_files_and_old_agents_are_where_they_belong() {
    let home = Home::new();
    home.write("claude/projects/-shop/empty.jsonl", "{\"type\":\"summary\"}\n");
    let in_worktree = Transcript::new("old").prompt(0, "Go").with("/cwd", "/shop/.claude/worktrees/fix");
    home.write("claude/projects/-shop/old.jsonl", in_worktree.answer(5, usage(1, 1, 0, 0)).lines());
    let flat = Transcript::new("flat").prompt(1, "Go").with("/sessionId", "old").answer(4, usage(1, 20, 0, 0));
    home.write("claude/projects/-shop/agent-flat.jsonl", flat.lines());
    let report = home.json(&["report", "--by", "session"]);
    assert_eq!((each(&report["rows"], "key"), tokens(&report["total"])[1]), (vec![&json!("old")], 21));
    assert_eq!(each(&home.json(&["report", "--by", "project"])["rows"], "key"), ["/shop"]);
    assert_has(&home.failure(&["report"]), "no session in");
}
