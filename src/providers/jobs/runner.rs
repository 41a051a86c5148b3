//! The process that runs one job, keeps it to its time and caches what came of it.

use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::{GitStatus, Job, JobResult, Program};
use crate::base::cache::{Cache, Lock};
use crate::base::clock::Clock;
use crate::base::problems::Problems;
use crate::base::span::Millis;
use crate::base::{platform, text};

pub const COMMAND: &str = "__run";
const LONGEST_OUTPUT: u64 = 4096;
const LONGEST_JSON: u64 = 4 << 20;
const LONGEST_STYLED_OUTPUT: u64 = 64 << 10;

pub fn serve(folder: Option<PathBuf>) -> io::Result<()> {
    platform::prepare_for_commands();
    let job: Job = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let cache = Cache::new(folder, Problems::default());
    let lock = job.lock(&cache);
    if matches!(lock, Lock::Busy) {
        return Ok(());
    }
    let outcome = match cache.load::<JobResult>(&job.result_name()) {
        // Another runner got there first.
        Some(last) if job.is_fresh(&last) => last,
        last => {
            let outcome = run(&job, last.and_then(|last| last.output));
            cache.save(&job.result_name(), &outcome);
            outcome
        }
    };
    drop(lock);
    io::stdout().write_all(&serde_json::to_vec(&outcome)?)
}

fn run(job: &Job, last_output: Option<String>) -> JobResult {
    let began = Instant::now();
    let result = match &job.program {
        Program::Shell(script) => within(job.timeout, platform::shell(script), job.input.clone(), first_text),
        Program::Styled(script) => within(job.timeout, platform::shell(script), job.input.clone(), |output| {
            Ok(text::only_colors_and_links(&first_bytes(output, LONGEST_STYLED_OUTPUT)?))
        }),
        Program::Json(script) => {
            within(job.timeout, platform::shell(script), job.input.clone(), |output| first_bytes(output, LONGEST_JSON))
        }
        Program::GitBranch => {
            let mut git = Command::new("git");
            git.args(["branch", "--show-current"]);
            within(job.timeout, git, String::new(), first_text)
        }
        Program::GitStatus => git_status(job.timeout),
    };
    let timed_out = result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut);
    let (output, fault) = match result {
        Ok((status, output)) if status.success() => (Some(output), None),
        Ok((status, _)) if status.code() == Some(127) => (None, Some("command not found".to_owned())),
        Ok((status, _)) => (None, Some(status.to_string())),
        Err(error) => (last_output, Some(error.to_string())),
    };
    let took = began.elapsed();
    let (Clock { now, wall }, passed) = (job.clock, took.as_millis() as Millis);
    // A clock that `--now` fixed stands still.
    JobResult {
        at: Clock { now: if now == wall { now + passed } else { now }, wall: wall + passed },
        version: job.version,
        took,
        timed_out,
        output,
        fault,
    }
}

fn git_status(timeout: Duration) -> io::Result<(ExitStatus, String)> {
    let (exit, mut status) =
        within(timeout, GitStatus::command(), String::new(), |output| GitStatus::read(BufReader::new(output)))?;
    let count = || {
        let counted = within(timeout, GitStatus::lines_command(), String::new(), |output| {
            GitStatus::read_lines(BufReader::new(output))
        });
        counted.ok().filter(|(exit, _)| exit.success()).map(|(_, lines)| lines)
    };
    let lines = if status.changed == status.untracked { Some([0, 0]) } else { count() };
    (status.added, status.removed) = lines.map(|[added, removed]| (added, removed)).unzip();
    Ok((exit, serde_json::to_string(&status)?))
}

/// Runs a command to its end, or kills it with its children when its time is up.
pub fn within<T: Default + Send + 'static>(
    timeout: Duration,
    mut command: Command,
    input: String,
    read: fn(ChildStdout) -> io::Result<T>,
) -> io::Result<(ExitStatus, T)> {
    platform::as_command(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let (tree, stdin, stdout) = (platform::Tree::of(&child), child.stdin.take(), child.stdout.take());
    let ((exit, exited), (output, was_read)) = (mpsc::channel(), mpsc::channel());
    let (began, too_slow) = (Instant::now(), |_| {
        io::Error::new(io::ErrorKind::TimedOut, format!("killed after {}", humantime::format_duration(timeout)))
    });
    thread::Builder::new().spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())))?;
    thread::Builder::new().spawn(move || output.send(stdout.map_or(Ok(T::default()), read)))?;
    thread::Builder::new().spawn(move || exit.send(child.wait()))?;
    let status = exited.recv_timeout(timeout);
    // What it left in the background would run on, and could hold its output open.
    tree.kill();
    Ok((status.map_err(too_slow)??, was_read.recv_timeout(timeout.saturating_sub(began.elapsed())).map_err(too_slow)??))
}

pub fn first_text(output: ChildStdout) -> io::Result<String> {
    Ok(text::clean(&first_bytes(output, LONGEST_OUTPUT)?).trim().to_owned())
}

fn first_bytes(mut output: ChildStdout, most: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.by_ref().take(most).read_to_end(&mut bytes)?;
    io::copy(&mut output, &mut io::sink())?;
    Ok(String::from_utf8_lossy_owned(bytes))
}
