//! The interfaces that are timed.

use serde_json::json;

use crate::support::{Home, OPUS, SESSION, SONNET, libraries};

const PRICES: &str = "[[pricing]]\nsource = 'builtin'\n";

pub struct Case {
    pub name: String,
    pub args: Vec<String>,
    /// Whether it gets the agent panel's input.
    pub is_panel: bool,
}

/// Also writes the files that they need. The first is the default table.
pub fn all(home: &Home) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |name: &str, args: &str, config: &str| {
        let path = home.write(home.own(&format!("{}.toml", cases.len())), config);
        let args = args.split_whitespace().chain(["--config", path.to_str().unwrap()]).map(str::to_owned).collect();
        cases.push(Case { name: name.to_owned(), args, is_panel: ["subagents", "panel"].contains(&name) });
    };
    for preset in ["default", "overview", "compact", "gauge", "dashboard", "powerline", "tree", "timeline"] {
        add(preset, &format!("--template {preset}"), PRICES);
    }
    let template = |name: &str, text: &str| drop(home.write(home.own(name), text));
    template("own.j2", "{% for a in agents[-15:] %}{{ a.description | pad(40) }} {{ a | cost }}\n{% endfor %}");
    add("own template", "--template own", PRICES);
    template("today.j2", "{% include 'default' %}today {{ usage.today | cost }}");
    add("table and today", "--template today", PRICES);
    template("command.j2", "{% include 'default' %}{{ commands.system }}");
    add("table and a command", "--template command", &format!("commands.system.run = 'uname'\n{PRICES}"));
    let columns =
        "[{ name = 'a', value = 'row.tokens.cache_write | tokens' }, { name = 'b', value = 'group.tool_count' }]";
    add("two columns", "", &format!("columns = {columns}\n{PRICES}"));

    add("no prices", "", "");
    let file = home.write("prices.json", include_str!("../../prices.example.json"));
    add("prices: file", "", &format!("pricing = [{{ source = 'file', path = {file:?} }}]"));
    let entry = "{ in = 4, out = 20, cache = 0.2, cache_write = 5, per = 1e6, units = '$' }";
    add(
        "prices: table",
        "",
        &format!("[[pricing]]\nsource = 'table'\nmodels = {{ {OPUS} = {entry}, {SONNET} = {entry} }}"),
    );
    let listed = json!({ "input_cost_per_token": 4e-6, "output_cost_per_token": 2e-5, "notes": "x".repeat(700) });
    let models = (0..4000).map(|number| format!("model-{number}")).chain([OPUS, SONNET].map(String::from));
    let list =
        home.write("litellm.json", serde_json::Value::from_iter(models.map(|id| (id, listed.clone()))).to_string());
    add("prices: litellm", "", &format!("pricing = [{{ source = 'litellm', path = {list:?} }}]"));

    let markup = format!("plugins.markup = {{ path = {:?}, options.percent = 5 }}", libraries::rust("markup"));
    add("prices: plugin", "", &format!("{markup}\n[[pricing]]\nsource = 'plugin'\nname = 'markup'\n{PRICES}"));
    let budget = format!("plugins.budget.path = {:?}", libraries::rust("budget"));
    let quiet = format!("plugins.quiet.path = {:?}", libraries::c(home, "plugins/examples/quiet/quiet.c", "QUIET"));
    add("Rust plugin", "", &format!("{budget}\n{PRICES}"));
    add("C plugin", "", &format!("{quiet}\n{PRICES}"));
    add("both plugins", "", &format!("{budget}\n{quiet}\n{PRICES}"));

    let events = libraries::c(home, "plugins/examples/tests/tests.c", "TESTS");
    add("event plugin", "", &format!("plugins.tests.path = {events:?}\n{PRICES}"));
    add("command column", "", &format!("columns = [{{ name = 'a', command = 'echo {{}}' }}]\n{PRICES}"));

    let layout = "[layout]\nlines = [['git', 'model'], ['today', 'limits']]\nagents = 'summary'\nstyle = 'powerline'\n";
    add("own layout", "", &format!("{layout}{PRICES}"));

    let keys = ["day", "week", "month", "block", "project", "session", "branch", "type,skill", "model", "mcp"];
    let formats = ["day --json", "day --csv", "day --markdown", "week,project --html"];
    let reports: Vec<_> = keys.iter().chain(&formats).map(|by| format!("report --by {by}")).collect();
    let ledger = home.own("data/ledger.sqlite");
    home.run(&["sync"]);
    let copy = home.write("other.sqlite", std::fs::read(ledger).unwrap());
    add("report of two accounts", "report --by account", &format!("accounts.other = {copy:?}\n{PRICES}"));
    add("report --by tool", &format!("report {SESSION} --by tool"), PRICES);
    let others =
        ["subagents", "panel", "sessions", "sync", "--json", "preview", "doctor", &format!("report {SESSION}")];
    for args in others.into_iter().chain(reports.iter().map(String::as_str)) {
        add(args.trim_end_matches(SESSION), args, PRICES);
    }
    cases
}
