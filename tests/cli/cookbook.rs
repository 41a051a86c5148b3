//! Each recipe of the cookbook does what its text says.

use anstream::adapter::strip_str;

use super::*;

/// The first block in this language under a heading.
fn recipe(heading: &str, language: &str) -> String {
    let page = read(in_project("docs/cookbook.md"));
    let section = page.split_once(&format!("## {heading}\n")).unwrap().1;
    section.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap().to_owned()
}

fn following(heading: &str) -> Home {
    let home = Home::new().with("COLUMNS", 120);
    home.config(&recipe(heading, "toml"));
    home
}

/// What a million output tokens of a model cost, in millionths.
fn price_of(home: &Home, model: &str) -> Option<i64> {
    home.main(&Transcript::new(model).model(model).prompt(0, "Go").answer(60, usage(0, 1_000_000, 0, 0)));
    cost(&home.model()["main"])
}

#[test]
fn two_lines() {
    let printed = strip_str(&following("Two lines of your own").run(&["preview"])).to_string();
    let [first, second] = printed.lines().collect::<Vec<_>>()[..] else { panic!("{printed}") };
    assert!(first.starts_with("shop · refunds   ") && first.ends_with("   Opus 5.5"), "{first}");
    assert_eq!(first.chars().count(), 116);
    assert_has(second, "58% · $4.21 · 5h ");
}

#[test]
fn recolour() {
    let home = following("Recolour");
    assert_has(&home.run(&["preview"]), "\x1b[1m\x1b[38;2;255;136;0mshop");
    for (dollars, painted) in [(4.99, "\x1b[32m~$4.99"), (5.0, "\x1b[33m~$5.00"), (20.0, "\x1b[31m~$20.00")] {
        home.input(json!({ "cost": { "total_cost_usd": dollars } }));
        assert_has(&home.run(&[]), painted);
    }
}

#[test]
fn hide_a_field() {
    let home = following("Hide a field");
    let template = home.write("mine.j2", recipe("Hide a field", "jinja"));
    let printed = home.run(&["preview", template.to_str().unwrap()]);
    let lines: Vec<_> = printed.lines().collect();
    assert_eq!(lines[0], "Branch: refunds | Model: Opus 5.5 | Context: 58%");
    assert_eq!(
        Vec::from_iter(lines[1].split_whitespace()),
        ["|", "model", "in", "out", "cost", "work", "wait", "total"]
    );
}

#[test]
fn other_vendors() {
    let prices = ["glm-5", "kimi-k3", OPUS].map(|model| price_of(&following("GLM or Kimi"), model));
    assert_eq!(prices, [Some(3_200_000), Some(15_000_000), Some(20_000_000)]);
}

#[test]
fn bedrock() {
    let prices = ["eu", "us", "global"]
        .map(|region| price_of(&following("Bedrock"), &format!("{region}.anthropic.claude-opus-5-5")));
    assert_eq!(prices, [Some(15_000_000), Some(22_000_000), Some(20_000_000)]);
}

#[test]
fn a_recipe_that_is_pasted_in_the_wrong_place_is_named() {
    let pasted = |text: &str| {
        let home = busy_home();
        home.run(&["install", "--preset", "tree"]);
        home.append(home.own("config.toml"), text);
        home
    };
    let hidden = pasted(&recipe("Bedrock", "toml")).run(&[]);
    assert_has(&hidden, "your price of eu.anthropic.claude-opus-5-5 is not used; move its [[pricing]] above");
    assert_eq!(pasted(&recipe("GLM or Kimi", "toml")).model()["problems"], json!([]));
    let lines = recipe("Two lines of your own", "toml");
    assert_has(&pasted(&(lines.clone() + &recipe("Recolour", "toml"))).run(&[]), "`layout` appears twice");
    let said = text(&pasted(&lines).command(&["preview"]).output().unwrap().stderr);
    assert_has(&said, "The template tree does not draw the `lines` of your [layout]");
    // A key in the wrong place costs only itself, and not the prices above it.
    let stray = pasted("daily_budget = 50\n").model();
    assert_eq!((stray["priced"].clone(), cost(&stray["main"])), (json!(true), Some(120_400)));
}

#[test]
fn two_accounts() {
    let home = following("Two accounts");
    home.main(&turn_at("own", 0, 100));
    home.write(".claude-work/projects/-shop/work.jsonl", turn_at("work", 0, 2000).lines());
    let report = home.json(&["report", "--by", "account"]);
    let rows = report["rows"].as_array().unwrap().iter().map(|row| (row["key"].as_str().unwrap(), tokens(row)[1]));
    assert_eq!(Vec::from_iter(rows), [("work", 2000), ("claude", 100)]);
}

#[cfg(unix)]
#[test]
fn dotfiles() {
    let home = Home::new();
    std::fs::create_dir_all(home.own("")).unwrap();
    let links = [("settings.json", "{}", home.path("claude")), ("config.toml", "max_agents = 3\n", home.own(""))];
    for (name, text, folder) in &links {
        std::os::unix::fs::symlink(home.write(format!("dotfiles/{name}"), text), folder.join(name)).unwrap();
    }
    home.run(&["install", "--preset", "tree"]);
    assert!(links.iter().all(|(name, _, folder)| folder.join(name).is_symlink()));
    assert_has(&read(home.path("dotfiles/settings.json")), "statusLine");
    assert_has(&read(home.path("dotfiles/config.toml")), "max_agents = 3\ntemplate = \"tree\"");
}

#[test]
fn the_counterparts_of_ccusage_find_the_same_tokens() {
    let (home, page) = (busy_home(), read(in_project("docs/switching.md")));
    let reports: Vec<_> =
        page.split("`status-line ").filter_map(|rest| rest.split('`').next()?.strip_prefix("report ")).collect();
    assert_eq!(reports.len(), 8);
    for flags in reports {
        let args: Vec<_> = ["report"].into_iter().chain(flags.split(' ').filter(|&flag| flag != "--json")).collect();
        assert_eq!(tokens(&home.json(&args)["total"])[1], 7000, "{flags}");
    }
}
