//! Runs the real binary on sessions that the tests build.
//!
//! The modules that are only for Unix need its shell, its C compiler, its links or its file modes.

mod attention;
mod bill;
mod clocks;
mod columns;
#[cfg(unix)]
mod commands;
mod config;
#[cfg(unix)]
mod configure;
mod cookbook;
mod counting;
mod damage;
mod docs;
#[cfg(unix)]
mod doctor;
#[cfg(unix)]
mod faults;
mod groupings;
mod history;
#[cfg(unix)]
mod import;
#[cfg(unix)]
mod install;
mod layers;
mod layout;
mod ledger;
mod limits;
mod migration;
mod panel;
#[cfg(unix)]
mod plugin_events;
#[cfg(unix)]
mod plugin_faults;
#[cfg(unix)]
mod plugins;
mod pricing;
mod properties;
mod reports;
mod segments;
mod sessions;
mod statuses;
#[cfg(unix)]
mod stored;
#[path = "../support/mod.rs"]
#[cfg_attr(windows, allow(dead_code, unused_imports))]
mod support;
mod templates;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::support::*;

const PRESETS: [&str; 8] = ["overview", "default", "compact", "gauge", "dashboard", "powerline", "tree", "timeline"];
const BUILTIN_PRICES: &str = "[[pricing]]\nsource = 'builtin'\n";

/// Main, an agent that has finished and one that runs. They put out 1,000, 2,000 and 4,000 tokens.
fn busy_home() -> Home {
    let home = Home::new();
    let main = Transcript::new("main").prompt(0, "Go").call(60, "Agent", usage(100, 1000, 0, 20_000));
    home.main(&main);
    let done = Transcript::new("a1").prompt(60, "Look").answer(180, usage(200, 2000, 30_000, 0));
    home.agent("a1", json!({ "description": "Look around", "agentType": "Explore" }), &done);
    let running = Transcript::new("a2").model(SONNET).prompt(240, "Test").call(300, "Bash", usage(400, 4000, 0, 0));
    home.agent("a2", json!({ "description": "Run the tests", "parentAgentId": "a1" }), &running);
    home
}

/// Input, output, cache reads and cache writes.
fn tokens(of: &Value) -> [u64; 4] {
    ["input", "output", "cache_read", "cache_write"].map(|kind| of["tokens"][kind].as_u64().unwrap())
}

/// The output tokens of all days.
fn total(home: &Home) -> u64 {
    tokens(&home.json(&["report", "--by", "day"])["total"])[1]
}

/// A prompt, and a minute later its answer.
fn turn_at(name: &str, at: i64, output: u64) -> Transcript {
    Transcript::new(name).prompt(at, "Go").answer(at + 60, usage(1, output, 0, 0))
}

/// The first column of a query's first row, as text.
fn query(home: &Home, sql: &str) -> String {
    let ledger = rusqlite::Connection::open(home.own("data/ledger.sqlite")).unwrap();
    ledger.query_row(&format!("SELECT coalesce(CAST(({sql}) AS TEXT), 'null')"), [], |row| row.get(0)).unwrap()
}

fn output(home: &Home) -> u64 {
    tokens(&home.model()["sum"])[1]
}

/// In millionths, which hides rounding.
fn cost(of: &Value) -> Option<i64> {
    of["cost"]["amount"].as_f64().map(|amount| (amount * 1e6).round() as i64)
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

fn last_line(text: &str) -> &str {
    text.lines().next_back().unwrap_or_default()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file that is generated must be current. `UPDATE=1` makes it so.
fn assert_generated(path: &str, text: &str) {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(in_project(path), text).unwrap();
    }
    assert!(read(in_project(path)) == text, "{path} is outdated; run the tests with UPDATE=1");
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(30), "it never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Kills processes after a random delay. Its upper bound follows their run time, so that about half of the kills land
/// on a host of any speed.
struct Killer {
    random: fastrand::Rng,
    max_delay: Duration,
    kill_count: usize,
}

impl Killer {
    fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), max_delay: Duration::from_millis(10), kill_count: 0 }
    }

    fn wait_and_kill(&mut self, mut child: std::process::Child, kill: impl FnOnce(&mut std::process::Child)) {
        std::thread::sleep(self.max_delay.mul_f64(self.random.f64()));
        kill(&mut child);
        let has_landed = !child.wait().unwrap().success();
        self.kill_count += usize::from(has_landed);
        self.max_delay = self.max_delay.mul_f64(if has_landed { 1.5 } else { 1.0 / 1.5 });
    }

    fn kill_sync(&mut self, home: &Home) {
        let child = home.command(&["sync"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        self.wait_and_kill(child, |child| child.kill().unwrap());
    }

    fn assert_kills_landed(&self) {
        assert!(self.kill_count >= 5, "only {} kills landed", self.kill_count);
    }
}

/// Whether all processes whose ids the file lists have ended. One that nobody reaps counts as ended.
#[cfg(unix)]
fn have_ended(pids: &Path) -> bool {
    read(pids).lines().all(|pid| {
        let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    })
}
