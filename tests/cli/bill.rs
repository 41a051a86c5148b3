//! The whole bill: what is billed beside a response, what is in no row, and which price applies.

use super::*;

/// A session whose one response costs $0.02 at list prices.
fn priced(transcript: impl Fn(Transcript) -> Transcript) -> Home {
    let home = Home::new();
    home.config(BUILTIN_PRICES);
    home.main(&transcript(Transcript::new("main").prompt(0, "Go").answer(60, usage(0, 1000, 0, 0))));
    home
}

fn exit(transcript: Transcript, at: i64, dollars: f64, output: u64) -> Transcript {
    let models = json!({ OPUS: { "outputTokens": output }, SONNET: { "outputTokens": 100 } });
    let state = json!({ "type": "cost-state", "startTime": T0 * 1000, "totalCostUSD": dollars, "modelUsage": models });
    transcript.record(at, state)
}

#[test]
fn an_exit_tells_the_tokens_of_calls_on_the_side() {
    let home = priced(|main| exit(main, 70, 0.031, 1500));
    let model = home.model();
    assert_eq!([&model["sum"], &model["other"], &model["bill"]].map(cost), [20_000, 11_000, 31_000].map(Some));
    assert_eq!(tokens(&model["other"])[1], 600);
    std::fs::remove_file(home.main_path()).unwrap();
    let total = &home.json(&["report", "--by", "day"])["total"];
    assert_eq!([total, &total["other"], &total["bill"]].map(cost), [20_000, 11_000, 31_000].map(Some));
}

#[test]
fn the_live_gap_counts_until_tokens_replace_it() {
    let home = priced(|main| main);
    home.input(json!({ "cost": { "total_cost_usd": 0.031 } }));
    assert_eq!(cost(&home.model()["other"]), Some(11_000));
    assert_has(&home.render("{{ usage.today.bill.cost.amount | round(3) }}"), "0.031");
    assert_eq!(cost(&home.json(&["report", "--by", "day"])["total"]["bill"]), Some(31_000));
    home.append(home.main_path(), exit(Transcript::new("main"), 70, 0.031, 1500).lines());
    assert_eq!(cost(&home.model()["bill"]), Some(31_000));
    assert_eq!(cost(&home.json(&["report", "--by", "day"])["total"]["bill"]), Some(31_000));
}

#[test]
fn a_gap_that_is_negative_or_in_other_prices_is_unknown() {
    let home = priced(|main| main);
    home.input(json!({ "cost": { "total_cost_usd": 0.01 } }));
    assert!(home.model()["other"]["estimate"].is_null());
    home.input(json!({ "cost": { "total_cost_usd": 0.5 } }));
    home.config(&format!("[[pricing]]\nsource = 'table'\nmodels.'{OPUS}' = {{ out = 1, per = 1e6, units = '$' }}"));
    let model = home.model();
    assert!(model["other"]["estimate"].is_null() && cost(&model["bill"]) == Some(1000));
}

#[test]
fn the_clients_estimate_for_another_vendor_is_never_shown() {
    let home = priced(|main| main.with("/message/model", "glm-5"));
    home.input(json!({ "cost": { "total_cost_usd": 7.5 }, "model": { "id": "glm-5" } }));
    assert!(home.model()["reported_cost"].is_null());
    for preset in PRESETS {
        assert!(!home.run(&["--template", preset]).contains("7.5"), "{preset}");
    }
}

#[test]
fn attempts_and_paused_responses_are_billed_but_are_no_context() {
    let step = |kind: &str, model: &str, input: u64, output: u64| json!({ "type": kind, "model": model, "input_tokens": input, "output_tokens": output });
    let steps = json!([
        step("message", SONNET, 900, 0),
        step("message", SONNET, 700, 30),
        step("fallback_message", OPUS, 500, 1000)
    ]);
    let home = priced(|main| {
        let paused = json!([{ "model": OPUS, "usage": usage(40, 5, 0, 0) }]);
        let served = main.with("/message/usage/input_tokens", 500).with("/message/usage/iterations", steps.clone());
        served.with("/message/pausedResponses", paused)
    });
    let model = home.model();
    assert_eq!((tokens(&model["main"]), &model["main"]["context"]), ([1240, 1035, 0, 0], &json!(500)));
}

#[test]
fn web_searches_count_for_the_agent_that_made_them() {
    let home = priced(|main| main);
    let search = Transcript::new("a1").prompt(0, "Find").call(5, "WebSearch", usage(0, 50, 0, 0)).result(9, "Found");
    home.agent("a1", json!({}), &search.with("/toolUseResult/searchCount", 3));
    assert_eq!(cost(&home.model()["agents"][0]), Some(31_000));
}

#[test]
fn a_claude_model_is_found_under_any_spelling() {
    let spellings = [
        "anthropic/claude-opus-5.5",
        "openrouter/anthropic/claude-opus-5.5",
        "claude-opus-5-5@default",
        "global.anthropic.claude-opus-5-5",
        "Claude-Opus-5-5[1m]",
    ];
    for spelling in spellings {
        assert_eq!(
            cost(&priced(|main| main.with("/message/model", spelling)).model()["sum"]),
            Some(20_000),
            "{spelling}"
        );
    }
    let regional = priced(|main| main.with("/requestedModel", "eu.anthropic.claude-opus-5-5"));
    assert_eq!(cost(&regional.model()["sum"]), Some(22_000));
}

#[test]
fn a_claude_entry_without_cache_writes_prices_them_by_its_input() {
    let home = priced(|main| main.with("/message/usage", usage(0, 0, 0, 1000)));
    home.config(&format!("[[pricing]]\nsource = 'table'\nmodels.'{OPUS}' = {{ in = 4, per = 1e6 }}"));
    assert_eq!(cost(&home.model()["sum"]), Some(5000));
}

#[test]
fn doctor_gives_advice_on_a_gap_that_it_cannot_explain() {
    for dollars in [0.01, 1.2] {
        let home = priced(|main| main);
        home.run(&["install"]);
        home.input(json!({ "cost": { "total_cost_usd": dollars } }));
        home.run(&[]);
        assert_has(&home.run(&["doctor"]), &format!("advice  Session {SESSION}"));
    }
}
