//! The account's limits.

use super::*;

const RESET: i64 = T0 + 4 * 3600;

fn reading(home: &mut Home, minute: i64, session: &str, percent: u64, resets_at: i64) -> Value {
    home.now = 60 * minute;
    let limits = json!({ "five_hour": { "used_percentage": percent, "resets_at": resets_at } });
    home.input(json!({ "session_id": session, "rate_limits": limits }));
    home.model()["limits"]["five_hour"].clone()
}

#[test]
fn idle_terminals_agree_with_the_freshest_reading() {
    let mut home = busy_home();
    home.input(json!({ "rate_limits": { "five_hour": { "used_percentage": 70, "resets_at": RESET } } }));
    home.run(&[]);
    assert_eq!(reading(&mut home, 11, "idle", 20, RESET)["percent"], 70.0);
    assert_eq!(reading(&mut home, 241, "next", 3, RESET + 5 * 3600)["percent"], 3.0);
    assert_eq!(reading(&mut home, 242, "idle", 20, RESET)["percent"], 3.0);
}

#[test]
fn the_forecast_follows_the_pace_and_needs_readings() {
    let mut home = busy_home().with("NO_COLOR", 1);
    assert!(reading(&mut home, 10, SESSION, 60, RESET)["full_at"].is_null());
    reading(&mut home, 25, SESSION, 70, RESET);
    assert_eq!(reading(&mut home, 40, SESSION, 80, RESET)["full_at"], (T0 + 70 * 60) as f64);
    assert_has(&home.run(&["--template", "dashboard"]), "5h 80%, full in 30m");
    assert!(reading(&mut home, 80, SESSION, 80, RESET)["full_at"].is_null());
    let mut slow = busy_home();
    reading(&mut slow, 10, SESSION, 10, RESET);
    assert!(reading(&mut slow, 40, SESSION, 13, RESET)["full_at"].is_null());
}

#[test]
fn the_points_are_divided_by_cost_within_the_window() {
    let mut home = Home::new();
    let answer = |name, at, output| Transcript::new(name).prompt(at, "Go").answer(at, usage(0, output, 0, 0));
    home.main(&answer("main", -7200, 9000).answer(10, usage(0, 1000, 0, 0)));
    home.agent("a1", json!({}), &answer("a1", 20, 3000));
    home.write("claude/projects/-blog/other.jsonl", answer("other", 30, 4000).lines());
    reading(&mut home, 10, SESSION, 40, RESET);
    assert_eq!(
        home.render("{% for g in [sum, main, agents[0]] %}{{ g.limit_share | percent }} {% endfor %}"),
        "20% 5% 15%"
    );
}
