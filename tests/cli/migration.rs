//! What earlier releases stored. Never replace a fixture: it stands for what people have on their disks.

use std::fs;

use super::*;

fn with_fixtures(home: Home, fixtures: &[&str]) -> Home {
    for fixture in fixtures {
        let name = match *fixture {
            "roster-1" => format!("roster/{SESSION}.roster"),
            "history-1" => "history/2027-01-04.day".to_owned(),
            "observations-1" => "observations.jsonl".to_owned(),
            _ => "ledger.sqlite".to_owned(),
        };
        home.write(home.own("data").join(name), fs::read(in_project("tests/fixtures").join(fixture)).unwrap());
    }
    home
}

fn agents_and_sessions(home: &Home) -> String {
    let relayed = format!("models.'{SONNET}@relay.example' = {{ out = 1, per = 1000, units = '$' }}");
    home.config(&format!("[[pricing]]\nsource = 'table'\n{relayed}\n{BUILTIN_PRICES}"));
    let agents = "{% for a in agents %}{{ [a.id, a.description, a.status, a.type, a.parent, a.time.work, a.tokens] }}\n{% endfor %}";
    home.render(agents) + "\n" + &home.run(&["report", "--by", "session", "--csv"])
}

#[test]
fn the_roster_and_history_of_format_1_open_whole() {
    let home = with_fixtures(Home::new(), &["roster-1", "history-1"]);
    let before = agents_and_sessions(&home);
    insta::assert_snapshot!(before);
    let kept = [format!("roster/{SESSION}.roster"), "history/2027-01-04.day".to_owned()];
    assert!(
        kept.iter()
            .all(|name| home.own("data/first-release").join(name).is_file() && !home.own("data").join(name).exists())
    );
    fs::remove_dir_all(home.own("data/cache")).unwrap();
    assert_eq!(agents_and_sessions(&home), before);
}

#[test]
fn nothing_counts_twice_whatever_is_left_and_whenever_it_returns() {
    for fixtures in [&["roster-1"][..], &["history-1"], &["roster-1", "history-1"]] {
        for gone in [&[][..], &["a1"], &["a1", "a2"]] {
            let home = with_fixtures(busy_home(), fixtures);
            let (projects, away) = (home.path("claude/projects"), home.path("away"));
            gone.iter().for_each(|agent| fs::remove_file(home.agent_path(agent)).unwrap());
            fs::rename(&projects, &away).unwrap();
            assert_eq!(total(&home), if fixtures == ["roster-1"] { 6000 } else { 7000 });
            fs::rename(&away, &projects).unwrap();
            assert_eq!(total(&home), 7000, "{fixtures:?} {gone:?}");
            if fixtures.contains(&"roster-1") {
                assert_eq!(output(&home), 7000, "{fixtures:?} {gone:?}");
            }
        }
    }
}

#[test]
fn a_damaged_old_file_is_named_in_reports() {
    let home = with_fixtures(Home::new(), &["history-1"]);
    home.write(home.own("data/history/2027-01-02.day"), "damaged");
    assert_has(&home.run(&["report", "--by", "day"]), "from 2027-01-02 to 2027-01-02 may lack");
    assert!(!home.run(&["report", "--since", "today"]).contains("may lack") && total(&home) == 7000);
}

#[test]
fn a_migration_that_is_killed_anywhere_ends_exact() {
    for fixtures in [&["roster-1", "history-1"][..], &["ledger-1"], &["ledger-2"]] {
        let create_home = || {
            // Only release 0.1's fixtures have the response ids of the busy session.
            let home = with_fixtures(if fixtures.len() == 2 { busy_home() } else { Home::new() }, fixtures);
            let _ = fs::remove_file(home.agent_path("a1"));
            home
        };
        let (reference, mut killer) = (create_home(), Killer::new(2));
        reference.run(&["sync"]);
        let describe = |home: &Home| {
            (home.json(&["report", "--by", "session"]), output(home), home.files(home.own("data/first-release")).len())
        };
        let expected = describe(&reference);
        assert_eq!(expected.1, 7000);
        for _ in 0..12 {
            let home = create_home();
            for _ in 0..3 {
                killer.kill_sync(&home);
            }
            assert_eq!(describe(&home), expected, "{fixtures:?}");
        }
        killer.assert_kills_landed();
    }
}

#[test]
fn an_estimate_of_schema_2_stays_until_its_total_is_observed_again() {
    let home = with_fixtures(Home::new(), &["ledger-2"]);
    home.config(BUILTIN_PRICES);
    for (input, expected) in [
        (json!({}), 500_000),
        (json!({ "cost": { "total_cost_usd": 0.01 } }), 500_000),
        (json!({ "cost": { "total_cost_usd": 0.6 } }), 600_000),
    ] {
        home.input(input);
        assert_eq!(
            [cost(&home.model()["bill"]), cost(&home.json(&["report", "--by", "session"])["rows"][0]["bill"])],
            [Some(expected); 2]
        );
    }
}

#[test]
fn the_ledger_of_schema_1_opens_whole() {
    let home = with_fixtures(Home::new().with("ANTHROPIC_BASE_URL", "https://relay.example"), &["ledger-1"]);
    insta::assert_snapshot!(agents_and_sessions(&home));
}

#[test]
fn the_ledger_of_schema_2_opens_whole() {
    let home = with_fixtures(Home::new(), &["ledger-2"]);
    insta::assert_snapshot!(agents_and_sessions(&home));
}

#[test]
fn the_ledger_of_schema_3_and_its_spool_open_whole() {
    let home = with_fixtures(Home::new(), &["ledger-3", "observations-1"]);
    insta::assert_snapshot!(agents_and_sessions(&home));
}
