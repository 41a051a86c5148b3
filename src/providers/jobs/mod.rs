//! Other programs' output, cached. A runner process refreshes it and may outlive the render that started it.

mod git_status;
pub mod runner;

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::git_status::GitStatus;
use super::Supervisor;
use crate::base::cache::{self, Cache, Lock};
use crate::base::clock::Clock;
use crate::base::platform;
use crate::base::problems::Origin;
use crate::base::span::Millis;
use crate::claude::Hook;
use crate::config::{ColumnConfig, CommandConfig, GitConfig};

const WAIT_PERCENT: u32 = 80;
/// A program that took longer than this last time is not waited for.
const WORTH_WAITING: Duration = Duration::from_millis(100);
/// A repository that is too slow is asked again only after this long.
const GIT_REST: Duration = Duration::from_secs(120);

#[derive(Debug, Serialize, Deserialize)]
enum Program {
    Shell(String),
    Styled(String),
    Json(String),
    GitStatus,
    GitBranch,
}

#[derive(Debug, Serialize, Deserialize)]
struct Job {
    program: Program,
    input: String,
    every: Duration,
    timeout: Duration,
    /// A result is outdated as soon as this changes.
    version: u64,
    cache_name: String,
    clock: Clock,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct JobResult {
    at: Clock,
    version: u64,
    took: Duration,
    timed_out: bool,
    output: Option<String>,
    fault: Option<String>,
}

impl Job {
    fn git(program: Program, root: &Path, config: &GitConfig, clock: Clock) -> Self {
        let cache_name = cache::name_for("git", &(root, std::mem::discriminant(&program)));
        let (every, timeout) = (config.every.0, config.timeout.0);
        Self { program, input: String::new(), every, timeout, version: 0, cache_name, clock }
    }

    fn is_fresh(&self, result: &JobResult) -> bool {
        let rests = result.timed_out && matches!(self.program, Program::GitStatus);
        let lasts = if rests { self.every.max(GIT_REST) } else { self.every };
        self.version == result.version && self.clock.since(result.at) < lasts.as_millis() as Millis
    }

    fn lock(&self, cache: &Cache) -> Lock {
        cache.lock(&self.cache_name, Duration::ZERO)
    }

    fn result_name(&self) -> String {
        format!("{}.result", self.cache_name)
    }
}

/// A command's output on one line; `None` until it has succeeded.
pub fn command(
    name: &str,
    config: &CommandConfig,
    hook: &Hook,
    directory: &Path,
    supervisor: &Supervisor,
) -> Option<String> {
    let job = Job {
        program: if config.styled { Program::Styled } else { Program::Shell }(config.run.clone()),
        input: hook.raw.clone(),
        every: config.every.0,
        timeout: config.timeout.0,
        version: 0,
        cache_name: cache::name_for("command", &(&config.run, config.styled, directory, hook.text("/session_id"))),
        clock: supervisor.clock,
    };
    let result = refresh(&job, directory, supervisor);
    if let Some(fault) = result.fault {
        supervisor.problems.add(Origin::Command(name.to_owned()), fault);
    }
    result.output
}

/// What a column's command has printed. `model` is worked out only if the command has to run.
pub fn column(
    config: &ColumnConfig,
    session: &str,
    model: &dyn Fn() -> String,
    directory: &Path,
    supervisor: &Supervisor,
) -> Option<String> {
    let mut job = Job {
        program: Program::Json(config.command.clone()?),
        input: String::new(),
        every: config.every.0,
        timeout: config.timeout.0,
        version: 0,
        cache_name: cache::name_for("column", &(&config.command, directory, session)),
        clock: supervisor.clock,
    };
    let fresh = supervisor.cache.load(&job.result_name()).filter(|last| job.is_fresh(last));
    let result = fresh.unwrap_or_else(|| {
        job.input = model();
        refresh(&job, directory, supervisor)
    });
    result.fault.inspect(|fault| supervisor.problems.add(Origin::Column(config.name.clone()), fault));
    result.output
}

/// It is `None` without git, as outside a repository.
pub fn git_status(root: &Path, config: &GitConfig, supervisor: &Supervisor) -> Option<GitStatus> {
    let job = Job::git(Program::GitStatus, root, config, supervisor.clock);
    let result = refresh(&Job { version: cache::hash(&config.timeout.0), ..job }, root, supervisor);
    if let Some(fault) = result.fault.filter(|_| result.timed_out) {
        supervisor.problems.add(Origin::Git, format_args!("status was {fault}; raise git.timeout"));
        return None;
    }
    serde_json::from_str(&result.output?).ok()
}

/// Git is asked again only when `refs` changes.
pub fn git_branch(root: &Path, refs: &[u8], config: &GitConfig, supervisor: &Supervisor) -> Option<String> {
    let job = Job::git(Program::GitBranch, root, config, supervisor.clock);
    let job = Job { every: Duration::from_secs(3600), version: cache::hash(&refs), ..job };
    refresh(&job, root, supervisor).output.filter(|branch| !branch.is_empty())
}

fn refresh(job: &Job, directory: &Path, Supervisor { budget, cache, .. }: &Supervisor) -> JobResult {
    let last = cache.load::<JobResult>(&job.result_name());
    if last.as_ref().is_some_and(|last| job.is_fresh(last)) || matches!(job.lock(cache), Lock::Busy) {
        return last.unwrap_or_default();
    }
    let last = last.unwrap_or_default();
    let is_slow = budget.is_limited() && last.took > WORTH_WAITING;
    let patience = budget.first(WAIT_PERCENT).left_or(job.timeout + Duration::from_secs(1));
    match start(job, directory, cache) {
        Ok(finished) => finished.recv_timeout(if is_slow { Duration::ZERO } else { patience }).unwrap_or(last),
        Err(error) => JobResult { fault: Some(format!("cannot start: {error}")), ..last },
    }
}

fn start(job: &Job, directory: &Path, cache: &Cache) -> io::Result<mpsc::Receiver<JobResult>> {
    let mut runner = helper(runner::COMMAND)?;
    // A session's directory may have been deleted.
    if directory.is_dir() {
        runner.current_dir(directory);
    }
    let mut runner = runner.args(cache.folder()).spawn()?;
    runner.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(&serde_json::to_vec(job)?))?;
    let (sender, finished) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut reply = Vec::new();
        let _ = runner.stdout.take().map(|mut stdout| stdout.read_to_end(&mut reply));
        let _ = serde_json::from_slice(&reply).map(|result| sender.send(result));
        runner.wait()
    })?;
    Ok(finished)
}

/// Our own executable in a process group of its own, with none of our streams.
pub fn helper(subcommand: &str) -> io::Result<Command> {
    let mut command = platform::own_executable()?;
    platform::own_group(&mut command).arg(subcommand);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    Ok(command)
}
