//! Price sources and what they charge. Costs are in millionths.

use super::*;

/// The cost of one response with a million tokens of output and these fields in its usage.
fn priced(home: &Home, model: &str, fields: Value) -> Option<i64> {
    let mut counts = usage(0, 1_000_000, 0, 0);
    counts.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    home.main(&Transcript::new("main").model(model).prompt(0, "Go").answer(1, counts));
    cost(&home.model()["main"])
}

#[test]
fn the_builtin_table_prices_every_kind_of_request() {
    let home = Home::new();
    home.config(BUILTIN_PRICES);
    let writes =
        json!({ "cache_creation_input_tokens": 3000, "cache_creation": { "ephemeral_1h_input_tokens": 1000 } });
    let cases = [
        (OPUS, json!({ "input_tokens": 1000, "cache_read_input_tokens": 10_000 }), Some(20_006_000)),
        (OPUS, writes, Some(20_018_000)),
        (OPUS, json!({ "speed": "fast", "inference_geo": "us" }), Some(44_000_000)),
        (OPUS, json!({ "server_tool_use": { "web_search_requests": 3 } }), Some(20_030_000)),
        ("claude-haiku-5-5", json!({ "input_tokens": 100_000 }), Some(510_000)),
        ("claude-haiku-5-5", json!({ "input_tokens": 100_002 }), Some(2_550_001)),
        ("claude-opus-4-5@20251101", json!({}), Some(25_000_000)),
        ("eu.anthropic.claude-opus-4-5-20251101-v1:0", json!({}), Some(27_500_000)),
        ("claude-opus-5-6[1m]", json!({}), Some(20_000_000)),
        ("claude-opus-5-6", json!({ "speed": "fast" }), None),
        ("claude-opus-5-5-turbo", json!({}), None),
    ];
    for (model, fields, expected) in cases {
        assert_eq!(priced(&home, model, fields.clone()), expected, "{model} {fields}");
    }
}

#[test]
fn long_context_prices_apply_per_request() {
    let home = Home::new();
    home.config(BUILTIN_PRICES);
    let short = |all: Transcript, at| all.answer(at, usage(60_000, 0, 0, 0));
    home.main(
        &(1..=10).fold(Transcript::new("main").model("claude-haiku-5-5"), short).answer(11, usage(200_000, 0, 0, 0)),
    );
    assert_eq!(cost(&home.model()["main"]), Some(160_000));
}

#[test]
fn sources_are_asked_in_order_and_the_host_comes_first() {
    let home = Home::new().with("ANTHROPIC_BASE_URL", "https://key@Relay.example:8443/v1");
    let entry = |model: &str, out: u64| json!({ "model": model, "out": out, "per": 1e6, "units": "$" });
    home.write(
        home.own("prices.json"),
        json!([entry("kimi", 1), entry("kimi@relay.example", 2), entry(OPUS, 3)]).to_string(),
    );
    let table =
        "[[pricing]]\nsource = 'table'\nmodels.glm = { out = 4, per = 1e6 }\nmodels.kimi = { out = 5, per = 1e6 }";
    home.config(&format!("[[pricing]]\nsource = 'file'\n{table}\n{BUILTIN_PRICES}"));
    let costs = ["kimi", OPUS, "glm", SONNET].map(|model| priced(&home, model, json!({})).unwrap() / 1_000_000);
    assert_eq!(costs, [2, 3, 4, 10]);
}

#[test]
fn the_models_names_for_prices_count_and_misspelt_ones_are_named() {
    let home = busy_home();
    let with = |key: &str| json!([{ "model": OPUS, "input": 1, "output": 2, key: 3, "per": 1 }]).to_string();
    home.write(home.own("prices.json"), with("cache_read"));
    assert_eq!(home.render("{{ agents[0].cost.amount }}"), "94200.0");
    home.write(home.own("prices.json"), with("cache_reads"));
    assert_has(
        &home.render("{{ agents[0] | cost }}"),
        "n/a\n! prices.json: claude-opus-5-5: unknown key `cache_reads`; did you mean `cache_read`?",
    );
}

#[test]
fn different_units_are_never_added() {
    let home = busy_home();
    let credits =
        format!("[[pricing]]\nsource = 'table'\nmodels.{SONNET} = {{ out = 1, per = 1000, units = 'credits' }}\n");
    home.config(&format!("currency = {{ units = '€', rate = 0.5 }}\n{credits}{BUILTIN_PRICES}"));
    assert_eq!(home.render("{{ sum | cost(2) }} [{{ sum.cost }}]"), "€0.08+4.00 credits []");
    home.config(&credits);
    assert_eq!(home.render("{{ sum | cost }} {{ main | cost }}"), "4 credits+? n/a");
}

#[test]
fn an_invalid_price_file_gives_the_plain_table_and_its_cause() {
    let home = busy_home();
    let plain = home.run(&[]);
    let faults = [
        ("[\n{\"model\": \"a\", \"per\": 1},\n]", "! prices.json:3: trailing comma"),
        ("[{\"model\": \"a\", \"per\": 0}]", "! prices.json:1: expected a number above 0, found 0"),
        ("// Mine.\n[]", "! prices.json:1: JSON has no comments"),
        ("[{\"in\": NaN}]", "! prices.json:1: `NaN` is not JSON"),
        ("\n", "! prices.json:2: the file is empty"),
        ("[{\"per\": 1}]", "! prices.json: entry 1 needs a `model`"),
    ];
    for (file, message) in faults {
        home.write(home.own("prices.json"), file);
        assert_eq!(home.run(&[]), format!("{plain}{message}\n"));
    }
}

#[test]
fn a_litellm_list_is_read_again_only_when_it_changes() {
    let home = Home::new();
    home.config("[[pricing]]\nsource = 'litellm'\npath = 'list.json'");
    let list = |out: f64| json!({ "kimi": { "input_cost_per_token": 1e-6, "output_cost_per_token": out } }).to_string();
    let path = home.write(home.own("list.json"), list(2e-6));
    assert_eq!(priced(&home, "kimi", json!({})), Some(2_000_000));
    let modified = path.metadata().unwrap().modified().unwrap();
    std::fs::File::open(home.write(&path, list(3e-6))).unwrap().set_modified(modified).unwrap();
    assert_eq!(priced(&home, "kimi", json!({})), Some(2_000_000));
    home.write(&path, list(3.5e-6));
    assert_eq!(priced(&home, "kimi", json!({})), Some(3_500_000));
}

#[test]
fn the_example_prices_agree_with_the_builtin_ones() {
    let (example, builtin) = (busy_home(), busy_home());
    example.write(example.own("prices.json"), read(in_project("prices.example.json")));
    builtin.config(BUILTIN_PRICES);
    assert_eq!([example, builtin].map(|home| cost(&home.model()["sum"])), [Some(208_000); 2]);
}
