//! Runs each case through every path by which a session's totals can be computed.

#[path = "../../tests/support/transcript.rs"]
#[allow(dead_code)]
mod builder;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use self::builder::{OPUS, T0, Transcript, usage};
use super::queries::UsageAmount;
use super::{DataDirectory, HistoryReader, Ledger, UpsertOptions, Writer, upsert_session};
use crate::base::budget::Budget;
use crate::base::cache::Cache;
use crate::base::clock::Clock;
use crate::base::problems::Problems;
use crate::base::tokens::UsageTotals;
use crate::model::unattributed::{Amount, derive_unattributed_usage};
use crate::session::{FileSource, RefreshOptions, Session, export_changes, refresh_session};

const NOW: i64 = (T0 + 7200) * 1000;
const FILLER_COUNT: u64 = 30;

#[derive(Debug, Default, PartialEq)]
struct Figures {
    input: u64,
    output: u64,
    unmetered_count: u64,
    unattributed_input: u64,
}

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn get_path(&self, agent_id: &str) -> PathBuf {
        let name =
            if agent_id.is_empty() { "s.jsonl".to_owned() } else { format!("s/subagents/agent-{agent_id}.jsonl") };
        self.0.path().join("projects/-shop").join(name)
    }

    fn get_data(&self) -> DataDirectory {
        DataDirectory(self.0.path().join("data"))
    }

    fn append(&self, agent_id: &str, text: &str) {
        let path = self.get_path(agent_id);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::options().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// The clock advances with `step`, so that no listing is throttled.
    fn with_options<T>(&self, step: i64, run: impl FnOnce(RefreshOptions) -> T) -> T {
        let (data, problems, projects) = (self.get_data(), Problems::default(), self.0.path().join("projects"));
        let result = run(RefreshOptions {
            session_id: "s",
            files: FileSource::Search { main: None },
            projects: Some(&projects),
            cache: &Cache::new(Some(data.get_cache_path()), problems.clone()),
            history: &HistoryReader { data: Some(&data), problems: &problems },
            clock: Clock { now: NOW + 3000 * step, wall: NOW },
            budget: Budget::unlimited(),
            loads_all: false,
            problems: &problems,
        });
        assert_eq!(problems.messages(), [""; 0]);
        result
    }

    fn refresh(&self, step: i64) -> Session {
        self.with_options(step, |options| refresh_session(options, None).session)
    }

    fn sync(&self, step: i64) -> Figures {
        let mut ledger = Ledger::open_for_writing(&self.get_data(), Duration::ZERO).unwrap();
        let mut writer = Writer::new(&mut ledger, NOW).unwrap();
        let cursor = writer.list_sync_states(Some("s")).unwrap().remove("s").and_then(|state| state.cursor);
        let update = self.with_options(step, |options| export_changes(options, cursor, true).unwrap());
        upsert_session(&mut writer, &update, UpsertOptions { signature: None, is_rebuild: false, home: None }).unwrap();
        writer.commit().unwrap();
        let [mut responses, mut unattributed] = [UsageTotals::default(); 2];
        let add_to = |sum: &mut UsageTotals, amount| {
            if let UsageAmount::Tokens { totals, .. } = amount {
                sum.add(&totals);
            }
        };
        ledger.visit_response_sums(&(0..=i64::MAX), &mut |row| add_to(&mut responses, row.amount)).unwrap();
        ledger.visit_unattributed(&(0..=i64::MAX), &mut |row| add_to(&mut unattributed, row.amount)).unwrap();
        Figures::new(responses, unattributed.counts.input)
    }
}

impl Figures {
    fn new(UsageTotals { counts, unmetered_count, .. }: UsageTotals, unattributed_input: u64) -> Self {
        Self { input: counts.input, output: counts.output, unmetered_count, unattributed_input }
    }

    fn from_session(session: &Session) -> Self {
        let mut total = UsageTotals::default();
        session.total.entries().iter().for_each(|(_, totals)| total.add(totals));
        let entries = derive_unattributed_usage(session).entries;
        let inputs =
            entries.iter().map(|entry| if let Amount::Tokens(_, counts) = entry.amount { counts.input } else { 0 });
        Self::new(total, inputs.sum())
    }
}

/// `files` are by agent id, which is empty for main.
#[track_caller]
fn assert_on_every_path(files: &[(&str, Transcript)], expected: Figures) {
    let cold = Scratch::new();
    files.iter().for_each(|(id, file)| cold.append(id, &file.lines()));
    assert_eq!(Figures::from_session(&cold.refresh(0)), expected, "cold");
    assert_eq!(cold.sync(1), expected, "one sync");

    fs::remove_dir_all(cold.0.path().join("projects")).unwrap();
    fs::remove_dir_all(cold.get_data().get_cache_path()).unwrap();
    assert_eq!(Figures::from_session(&cold.refresh(2)), expected, "restored from the ledger");
    assert_eq!(cold.sync(3), expected, "a sync without files");

    // Later files arrive first, so that copies precede their originals.
    let (incremental, mut step) = (Scratch::new(), 0);
    for (id, file) in files.iter().rev() {
        for record in &file.records {
            incremental.append(id, &format!("{record}\n"));
            step += 1;
            incremental.refresh(step);
            incremental.sync(step);
        }
    }
    assert_eq!(Figures::from_session(&incremental.refresh(step + 1)), expected, "incremental");
    assert_eq!(incremental.sync(step + 1), expected, "a sync after each record");

    // The fillers have no tokens but cache reads. They push the agents of the case into the archive before main arrives.
    let archived = Scratch::new();
    for index in 0..FILLER_COUNT {
        let (id, at) = (format!("filler{index}"), if index < 10 { -100 } else { 3000 });
        archived.append(&id, &Transcript::new(&id).prompt(at, "Go").answer(at + 1, usage(0, 0, 1, 0)).lines());
    }
    for (step, (id, file)) in (0..).zip(files.iter().rev()) {
        archived.refresh(2 * step);
        archived.append(id, &file.lines());
        archived.refresh(2 * step + 1);
    }
    let session = archived.refresh(100);
    assert!(session.unlisted >= 8, "only {} agents are archived", session.unlisted);
    assert_eq!(Figures::from_session(&session), expected, "archived");
}

fn create_main() -> Transcript {
    Transcript::new("main").prompt(0, "Go")
}

fn add_exit(mut transcript: Transcript, start: i64, input: u64) -> Transcript {
    let models = if input > 0 { json!({ OPUS: { "inputTokens": input } }) } else { json!({}) };
    let dollars = input as f64 * 4e-6;
    let state = json!({ "type": "cost-state", "startTime": (T0 + start) * 1000, "totalCostUSD": dollars, "modelUsage": models });
    transcript.records.extend([state.clone(), state]);
    transcript
}

#[test]
fn the_last_non_zero_value_of_each_count_wins() {
    let early = create_main().answer(1, usage(0, 0, 0, 0)).with("/message/stop_reason", Value::Null);
    let main = early.again(2, usage(340, 1, 300, 0)).again(3, usage(0, 70, 0, 0)).again(4, usage(0, 0, 300, 0));
    assert_on_every_path(&[("", main)], Figures { input: 340, output: 70, ..Figures::default() });
}

#[test]
fn a_response_that_is_written_again_much_later_counts_once() {
    let main = (1..=10).fold(create_main(), |all, at| all.answer(at, usage(10 + at as u64, 100, 0, 0)));
    let first = main.records[1].clone();
    let main = main.record(50, first.clone()).record(51, first).with("/message/usage/output_tokens", 130);
    assert_on_every_path(&[("", main)], Figures { input: 155, output: 1030, ..Figures::default() });
}

#[test]
fn equal_ids_and_inputs_are_two_responses_if_calls_or_outputs_differ() {
    let start = |id: &str| Transcript::new(id).prompt(2, "Go");
    let call = |id: &str| start(id).call(5, "Read", usage(100, 1, 0, 0)).with("/message/id", "second");
    let answer = |id: &str, output| start(id).answer(6, usage(200, output, 0, 0)).with("/message/id", "next");
    let files =
        [("", create_main()), ("a", call("a")), ("b", call("b")), ("c", answer("c", 10)), ("d", answer("d", 20))];
    assert_on_every_path(&files, Figures { input: 600, output: 32, ..Figures::default() });
}

#[test]
fn a_copy_with_a_new_timestamp_and_one_of_two_calls_counts_once() {
    let main = create_main().call(1, "Agent", usage(100, 5, 0, 0)).again(2, usage(100, 5, 0, 0));
    let mut second_call = main.records[2].clone();
    second_call["message"]["content"][0]["id"] = "other".into();
    let mut main = main;
    main.records[2] = second_call.clone();
    let fork = Transcript::new("fork").record(9, second_call).prompt(10, "Go").answer(11, usage(7, 3, 0, 0));
    assert_on_every_path(&[("", main), ("fork", fork)], Figures { input: 107, output: 8, ..Figures::default() });
}

#[test]
fn a_constant_id_merges_no_responses() {
    let converse = |id: &str, output| {
        let answer = |all: Transcript, at: i64| {
            all.answer(at, usage(10 + at as u64 % 2, output, 0, 0)).with("/message/id", "same")
        };
        (1..=10).fold(Transcript::new(id).prompt(0, "Go"), answer)
    };
    assert_on_every_path(
        &[("", converse("main", 1)), ("a", converse("a", 2))],
        Figures { input: 210, output: 30, ..Figures::default() },
    );
}

#[test]
fn responses_without_usage_are_counted_as_such() {
    let main = (1..=9).fold(create_main(), |all, at| all.answer(at, usage(0, 0, 0, 0)).again(at, usage(0, 0, 0, 0)));
    let main = main.answer(10, usage(60, 1, 0, 0)).answer(11, usage(0, 0, 0, 0)).with("/message/model", "<synthetic>");
    assert_on_every_path(&[("", main)], Figures { input: 60, output: 1, unmetered_count: 9, ..Figures::default() });
}

#[test]
fn two_terminals_are_billed_once_in_either_order_of_exits() {
    for second_start in [0, 100] {
        let main = add_exit(Transcript::new("main"), 0, 0).prompt(1, "Go").answer(5, usage(2000, 0, 0, 0));
        let main = main.prompt(101, "Go").answer(105, usage(1000, 0, 0, 0));
        for exits in [[(0, 2200), (second_start, 1100)], [(second_start, 1100), (0, 2200)]] {
            let main = exits.into_iter().fold(main.clone(), |main, (start, input)| add_exit(main, start, input));
            assert_on_every_path(&[("", main)], Figures { input: 3000, unattributed_input: 300, ..Figures::default() });
        }
    }
}

#[test]
fn a_resumed_total_continues_the_one_before_it() {
    let main = add_exit(create_main().answer(5, usage(1000, 0, 0, 0)), 0, 1600).prompt(100, "Go");
    let main = add_exit(main.answer(105, usage(50, 0, 0, 0)), 0, 1900);
    let agent = Transcript::new("a")
        .prompt(1, "Go")
        .answer(4, usage(500, 0, 0, 0))
        .prompt(101, "On")
        .answer(104, usage(20, 0, 0, 0));
    assert_on_every_path(
        &[("", main), ("a", agent)],
        Figures { input: 1570, unattributed_input: 330, ..Figures::default() },
    );
}
