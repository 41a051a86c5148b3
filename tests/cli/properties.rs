//! What holds for every session, on seeded random ones.

use anstream::adapter::strip_str;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unicode_width::UnicodeWidthStr;

use super::*;

/// What happens, how many seconds after the record before, and a number for its counts.
type Step = (u8, i64, u64);
/// Its steps, its description, and how many of main's records it opens with.
type Agent = (Vec<Step>, String, Option<usize>);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    vec((0..14_u8, -5..90_i64, 1..300_000_u64), 0..40)
}

fn agents() -> impl Strategy<Value = Vec<Agent>> {
    vec((steps(), "[a-z \x1b\x07\r\n\t\u{9b}\u{202e}检😀\u{301}\\[]{0,60}", proptest::option::of(0..20_usize)), 0..6)
}

fn follow(mut all: Transcript, steps: &[Step]) -> Transcript {
    let mut at = 0;
    for &(kind, pause, number) in steps {
        at += pause;
        let counts = usage(number % 97 + 1, number % 1000, number, number % 7);
        let last_usage =
            all.records.iter().rev().map(|record| record["message"]["usage"].clone()).find(Value::is_object);
        all = match (kind, last_usage) {
            (0, _) => all.prompt(at, "Go"),
            (1, _) => all.answer(at, counts),
            (2..=5, _) => all.call(at, ["Bash", "Edit", "Agent", "AskUserQuestion"][kind as usize - 2], counts),
            (6, Some(same)) => all.again(at, same).with("/message/usage/output_tokens", number),
            (7, _) => all.model(if number % 2 == 0 { OPUS } else { SONNET }),
            (8, _) => all.prompt(at, "[Request interrupted by user]"),
            (9, _) => all.told(at, &format!("a{}", number % 6), "completed"),
            (10, _) => all.record(at, json!({ "type": "system", "subtype": "turn_duration", "durationMs": number })),
            _ => all.result(at, &"é\"\\".repeat(number as usize % 200)),
        };
    }
    all
}

/// A home with the meta files in place, and what each transcript is to hold.
fn session(main: &[Step], agents: &[Agent]) -> (Home, Vec<(PathBuf, String)>) {
    let (mut home, main) = (Home::new(), follow(Transcript::new("main"), main));
    home.now = 4000;
    home.config(BUILTIN_PRICES);
    let mut files = vec![(home.main_path(), main.lines())];
    for (number, (steps, description, copied)) in agents.iter().enumerate() {
        let (mut agent, path) = (Transcript::new(&format!("a{number}")), home.agent_path(&format!("a{number}")));
        agent.records.extend(main.records.iter().take(copied.unwrap_or(0)).cloned());
        home.write(path.with_extension("meta.json"), json!({ "description": description }).to_string());
        files.push((path, follow(agent.prompt(0, "Go"), steps).lines()));
    }
    (home, files)
}

fn whole(main: &[Step], agents: &[Agent]) -> Home {
    let (home, files) = session(main, agents);
    files.iter().for_each(|(path, text)| drop(home.write(path, text)));
    home
}

/// A session whose agents have nearly all finished long ago, and are no longer decoded by a refresh.
fn crowded(odd_ones: &[Vec<Step>]) -> Home {
    let (mut home, mut main) = (Home::new(), Transcript::new("main").prompt(0, "Go"));
    home.now = 6000;
    home.config(BUILTIN_PRICES);
    for number in 0..CROWD {
        let (id, at) = (format!("a{number}"), 10 * number as i64);
        main = main.call(at, "Agent", usage(1, 2, 3, 4)).result(at + 1, "Started");
        let agent = Transcript::new(&id).model([OPUS, SONNET][number / 15 % 2]).prompt(at, "Go");
        let agent = match odd_ones.get(number / 9).filter(|_| number % 9 == 4) {
            Some(steps) => follow(agent, steps),
            None => agent.call(at + 1, ["Read", "Bash"][number / 12 % 2], usage(5, 6, 7, 8)).result(at + 90, "Fine"),
        };
        let meta = json!({ "description": id, "toolUseId": format!("toolu_main_{}", number + 1) });
        home.agent(&id, meta, &agent.answer(at + 95, usage(number as u64, 9, 9, 9)));
    }
    home.main(&main);
    home.run(&[]);
    home
}

const CROWD: usize = 45;

/// Amounts differ in their last digits by the order in which they were added.
fn round(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => format!("{:.7}", number.as_f64().unwrap()).into(),
        Value::Array(items) => items.into_iter().map(round).collect(),
        Value::Object(members) => members.into_iter().map(|(key, value)| (key, round(value))).collect(),
        other => other,
    }
}

#[test]
fn a_refresh_neither_decodes_nor_saves_the_agents_that_finished_long_ago() {
    let home = crowded(&[]);
    let log = home.path("log");
    let mut home = home.with("STATUS_LINE_LOG", log.display());
    let list_archive_times = |home: &Home| {
        let is_archive = |path: &PathBuf| path.to_string_lossy().contains(".archive-");
        Vec::from_iter(
            home.files(home.own("data"))
                .into_iter()
                .filter(is_archive)
                .map(|path| path.metadata().unwrap().modified().unwrap()),
        )
    };
    let before = list_archive_times(&home);
    // A sync decodes every agent, so none may start.
    let lock = std::fs::File::open(home.own("data/sync.lock")).unwrap();
    lock.lock().unwrap();
    for preset in ["default", "overview", "timeline"] {
        // That is long enough for a look at every file to be due.
        home.now += 3;
        let call = Transcript::new(preset).call(home.now, "Bash", usage(1, 1, 1, 1));
        home.append(home.main_path(), call.lines());
        assert_has(&finish(&mut home.command(&["--template", preset])), "a44");
    }
    // Nor does the launch of an agent.
    home.append(home.main_path(), Transcript::new("launch").call(home.now, "Agent", usage(2, 1, 1, 1)).lines());
    home.agent(
        "new",
        json!({}),
        &Transcript::new("new").prompt(home.now, "Go").call(home.now, "Bash", usage(3, 1, 1, 1)),
    );
    finish(&mut home.command(&[]));
    let renders = read(&log);
    assert!(renders.contains("resuming from the cache") && !renders.contains("archived agents"), "{renders}");
    assert_eq!((before.len(), &list_archive_times(&home)), (1, &before));
    drop(lock);
    home.run(&["sync"]);
    assert!(home.run(&[]).contains("[skipped 31 agents]"));
    assert_eq!(home.render("{{ agents | length }} {{ agents[9].id }} {{ agents[9].tokens.input }}"), "46 a9 14");
    assert_has(&read(&log), "archived agents");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(48, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_cutting_and_resuming_equals_one_scan(main in steps(), agents in agents(), cuts in vec((0..7_usize, 0.0..1.0), 1..14)) {
        let (home, files) = session(&main, &agents);
        #[cfg(unix)]
        home.config(&format!("plugins.events.path = {:?}", libraries::c(&home, "tests/fixtures/events.c", "EVENTS")));
        let mut rests: Vec<_> = files.iter().map(|(_, text)| text.as_bytes()).collect();
        for (file, share) in cuts {
            let (path, rest) = (&files[file % files.len()].0, &mut rests[file % files.len()]);
            home.append(path, rest.split_off(..(rest.len() as f64 * share) as usize).unwrap());
            home.run(&[]);
        }
        files.iter().zip(rests).for_each(|((path, _), rest)| home.append(path, rest));
        let resumed = home.model();
        std::fs::remove_dir_all(home.own("data")).unwrap();
        prop_assert_eq!(resumed, home.model());
    }

    #[test]
    fn agents_that_are_not_decoded_count_as_if_they_were(odd_ones in vec(steps(), 0..3), news in vec((0..8_u8, 0..CROWD), 1..4)) {
        const ALL: &str = "{{ [sum, main, pick(), fit(), pick(cap=30), running, todos, agents] | tojson }}";
        let mut home = crowded(&odd_ones);
        for (turn, (kind, number)) in news.into_iter().enumerate() {
            let (id, more, now) = (format!("a{number}"), Transcript::new(&format!("more{turn}")), home.now);
            let agents_own = std::fs::read_to_string(home.agent_path(&id)).unwrap();
            match kind {
                0 => home.append(home.main_path(), more.told(now, &id, "failed").lines()),
                1 => home.append(home.main_path(), agents_own),
                2 => home.append(home.main_path(), more.model(SONNET).call(now, "Bash", usage(1, 1, 1, 1)).lines()),
                3 => home.agent(&format!("b{turn}"), json!({}), &more.prompt(now, "Go")),
                4 => home.now += 1000,
                5 => {
                    home.write(home.agent_path(&id).with_extension("meta.json"), json!({ "description": "Renamed" }).to_string());
                    home.now += 3;
                }
                6 => {
                    home.write(format!("claude/projects/-moved/{SESSION}/subagents/agent-{id}.jsonl"), agents_own);
                    home.now += 3;
                }
                _ => {
                    home.append(home.agent_path(&id), more.prompt(now, "Go on").call(now, "Edit", usage(1, 1, 1, 1)).lines());
                    home.now += 3;
                }
            }
            home.run(&[]);
        }
        let rounded = |home: &Home| serde_json::from_str::<Value>(&home.render(ALL)).map(round).unwrap();
        let resumed = rounded(&home);
        std::fs::remove_dir_all(home.own("data")).unwrap();
        prop_assert_eq!(resumed, rounded(&home));
    }

    #[test]
    fn the_parts_add_up(main in steps(), agents in agents()) {
        let home = whole(&main, &agents);
        let model = home.model();
        let groups = || model["agents"].as_array().unwrap().iter().chain([&model["main"]]);
        let added = groups().map(tokens).fold([0; 4], |sum, more| std::array::from_fn(|at| sum[at] + more[at]));
        prop_assert_eq!(tokens(&model["sum"]), added);
        prop_assert_eq!(tokens(&home.json(&["report", "--by", "day"])["total"]), added);
        for group in groups().filter(|group| group["time"].is_object()) {
            let [work, wait, total] = ["work", "wait", "total"].map(|part| group["time"][part].as_f64().unwrap());
            let asks = group["kind"] == "agent" && group["status"] == "run" && wait > 0.0 && work + wait > total;
            prop_assert!(work >= 0.0 && wait >= 0.0 && (work + wait == total || asks), "{group}");
        }
    }

    #[test]
    fn every_preset_fits_and_lets_no_control_through(main in steps(), agents in agents(), columns in 5..170_usize, lines in 1..60_usize) {
        let home = whole(&main, &agents).with("COLUMNS", columns).with("LINES", lines);
        home.input(json!({ "model": { "display_name": agents.first().map(|agent| &agent.1) } }));
        home.run(&[]);
        for preset in PRESETS {
            let styled = home.run(&["--template", preset]);
            let plain = finish(home.command(&["--template", preset]).env("NO_COLOR", "1"));
            prop_assert!(!plain.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{plain:?}");
            prop_assert!(!plain.contains("! ") && (1..=(lines / 2).saturating_sub(5).max(1)).contains(&styled.lines().count()), "{plain}");
            prop_assert!(styled.lines().all(|line| strip_str(line).to_string().width() <= columns - 4), "{styled}");
        }
    }
}
