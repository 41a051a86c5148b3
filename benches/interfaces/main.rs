//! Times every interface as a whole process, on generated sessions. See `docs/performance.md`.

mod cases;
mod generate;
mod mix;
mod peers;
#[path = "../../tests/support/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::Parser;
use serde_json::{Value, json};

use self::generate::{Generator, SHAPES};
use self::support::{Home, T0, finish, text};

const COLD_ROUNDS: usize = 9;

#[derive(Parser)]
struct Options {
    /// The shapes to time [default: all]
    #[arg(value_parser = SHAPES.map(|shape| shape.name))]
    shapes: Vec<String>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// With 0, only the cold runs are timed
    #[arg(long, default_value_t = 31)]
    rounds: usize,
    /// Time only the interfaces with these names
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Time this build instead of the one that Cargo has made
    #[arg(long, value_name = "PROGRAM")]
    binary: Option<PathBuf>,
    /// Also time this ccusage's daily report, and compare its totals
    #[arg(long, value_name = "PROGRAM")]
    ccusage: Option<PathBuf>,
    /// Also time a cold render of this ccusage-statusline-rs
    #[arg(long, value_name = "PROGRAM")]
    ccusage_statusline_rs: Option<PathBuf>,
    /// Leave the generated homes on disk, for a profiler
    #[arg(long)]
    keep: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    let is_wanted = |name: &str| options.shapes.is_empty() || options.shapes.iter().any(|wanted| wanted == name);
    for shape in SHAPES.into_iter().filter(|shape| is_wanted(shape.name)) {
        let (mut home, mut generator) = (
            Home::new().with_budget("250ms").with("COLUMNS", 200).with("LINES", 90),
            Generator::new(shape, options.seed),
        );
        home.binary = options.binary.clone().unwrap_or(home.binary);
        generator.fill(&mut home);
        finish(home.program("git").args(["init", "-qb", "main"]));
        home.client(std::process::id(), json!({ "status": "busy", "cwd": home.path("shop") }));
        home.input(input(home.now, false));
        home.run(&["install"]);
        let files = home.files("claude/projects");
        let bytes: u64 = files.iter().map(|file| file.metadata().unwrap().len()).sum();
        println!("\n{}: {:.1} MB in {} files", shape.name, bytes as f64 / 1e6, files.len());
        time_cold(&home, &options);
        if options.rounds > 0 {
            time_warm(&mut home, &mut generator, &options);
        }
        if options.keep {
            println!("kept in {}", home.path("").display());
            std::mem::forget(home);
        }
    }
}

/// From no state to a complete answer.
fn time_cold(home: &Home, options: &Options) {
    let report = ["report", "--by", "day", "--json"];
    let unhurried = |args| {
        let mut command = home.command(args);
        command.env("STATUS_LINE_TIME_BUDGET", "30s");
        command
    };
    let forget = || {
        home.settle();
        drop(std::fs::remove_dir_all(home.own("data")));
    };
    let cold = |name: &str, args, peer: Option<&dyn Fn() -> Command>| {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..COLD_ROUNDS {
            forget();
            ours.push(milliseconds(unhurried(args)));
            home.settle();
            theirs.extend(peer.map(|peer| milliseconds(peer())));
        }
        forget();
        let (ours, memory) = (median(ours), peak_memory(home, args).unwrap_or("?".into()));
        let beside = peer.map(|_| median(theirs)).map(|theirs| format!("; peer {theirs:.2} ms, {:.1}x", theirs / ours));
        println!("  cold {name:<24} {ours:9.2} ms {memory:>7} MiB{}", beside.unwrap_or_default());
    };
    let render = options.ccusage_statusline_rs.as_ref().map(|program| || peers::cold_status_line(home, program));
    let daily = options.ccusage.as_ref().map(|program| || peers::daily(home, program));
    cold("render", &[], render.as_ref().map(|peer| peer as _));
    cold("report --by day", &report, daily.as_ref().map(|peer| peer as _));
    daily.inspect(|daily| peers::compare_tokens(&home.run(&report), &finish(&mut daily())));
}

/// The cases take turns, so that a slow moment hits all alike.
fn time_warm(home: &mut Home, generator: &mut Generator, options: &Options) {
    let mut cases = cases::all(home);
    cases.retain(|case| options.only.is_empty() || options.only.contains(&case.name));
    let mut samples = vec![(Vec::new(), Vec::new()); cases.len()];
    for _ in 0..options.rounds {
        for (case, (appended, idle)) in cases.iter().zip(&mut samples) {
            let args: Vec<_> = case.args.iter().map(String::as_str).collect();
            home.input(input(home.now, case.is_panel));
            // Many ticks pass between a case's turns, after which its caches would be stale.
            let printed = home.run(&args);
            assert!(!printed.contains("\n! ") || printed.contains("still counting"), "{printed}");
            generator.advance(home);
            appended.push(milliseconds(home.command(&args)));
            home.settle();
            idle.push(milliseconds(home.command(&args)));
        }
    }
    println!("  {:<29} {:>12} {:>11}", "", "append", "idle");
    for (case, (appended, idle)) in cases.iter().zip(samples) {
        println!("  {:<29} {:9.2} ms {:8.2} ms", case.name, median(appended), median(idle));
    }
}

/// What Claude Code adds to the usual input for a status line, or for the agent panel and the pane.
fn input(now: i64, is_panel: bool) -> Value {
    let limit = json!({ "used_percentage": 40, "resets_at": T0 + now / 3600 * 3600 + 9000 });
    match is_panel {
        true => {
            json!({ "columns": 120, "pane": {}, "tasks": [{ "id": "a0", "tokenSamples": [1, 2, 3] }, { "id": "a1" }] })
        }
        false => json!({ "cost": { "total_cost_usd": 1.5 }, "rate_limits": { "five_hour": limit } }),
    }
}

fn milliseconds(mut command: Command) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let began = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?}");
    began.elapsed().as_secs_f64() * 1000.0
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Needs GNU time.
fn peak_memory(home: &Home, args: &[&str]) -> Option<String> {
    let ours = home.command(args);
    let said =
        home.program("time").args(["-f", "%M"]).arg(ours.get_program()).args(ours.get_args()).output().ok()?.stderr;
    Some(format!("{:.1}", text(&said).lines().next_back()?.parse::<f64>().ok()? / 1024.0))
}
