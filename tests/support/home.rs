//! A scratch home, and the real binary run in it with nothing of the caller's environment.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{T0, Transcript};

pub const SESSION: &str = "0a1b2c3d-1111-4222-8333-444455556666";

pub struct Home {
    folder: TempDir,
    pub binary: PathBuf,
    /// Seconds after [`T0`].
    pub now: i64,
    pub variables: Vec<(&'static str, String)>,
}

impl Home {
    pub fn new() -> Self {
        let binary = env!("CARGO_BIN_EXE_status-line").into();
        let home = Self { folder: TempDir::new().unwrap(), binary, now: 600, variables: Vec::new() };
        fs::create_dir(home.path("shop")).unwrap();
        home.input(json!({}));
        // A busy machine must not cut a render short.
        home.with_budget("30s")
    }

    pub fn with_budget(self, time: &str) -> Self {
        self.with("STATUS_LINE_TIME_BUDGET", time)
    }

    pub fn with(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.variables.push((variable, value.to_string()));
        self
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// A path under `status_line/`.
    pub fn own(&self, name: &str) -> PathBuf {
        self.path("claude/status_line").join(name)
    }

    pub fn main_path(&self) -> PathBuf {
        self.path(format!("claude/projects/-shop/{SESSION}.jsonl"))
    }

    pub fn agent_path(&self, id: &str) -> PathBuf {
        self.main_path().with_extension("").join(format!("subagents/agent-{id}.jsonl"))
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn append(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        File::options().append(true).create(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn main(&self, transcript: &Transcript) {
        self.write(self.main_path(), transcript.lines());
    }

    pub fn agent(&self, id: &str, meta: Value, transcript: &Transcript) {
        self.write(self.agent_path(id).with_extension("meta.json"), meta.to_string());
        self.write(self.agent_path(id), transcript.lines());
    }

    /// Writes a client's state file, for this session unless `state` says otherwise.
    pub fn client(&self, pid: u32, mut state: Value) {
        state.as_object_mut().unwrap().entry("sessionId").or_insert(SESSION.into());
        self.write(format!("claude/sessions/{pid}.json"), state.to_string());
    }

    pub fn config(&self, toml: &str) {
        self.write(self.own("config.toml"), toml);
    }

    /// Sets what the hook gets on stdin: the usual fields, and these.
    pub fn input(&self, more: Value) {
        let mut input = json!({
            "session_id": SESSION,
            "transcript_path": self.main_path(),
            "workspace": { "current_dir": self.path("shop") },
            "model": { "id": super::OPUS, "display_name": "Opus 5.5" },
        });
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.write("input.json", input.to_string());
    }

    /// Any program, with this home's environment and input.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("TZ", "UTC");
        // Windows cannot start a process without its own folder.
        command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root))).env("USERPROFILE", self.path(""));
        command.env("HOME", self.path("")).env("CLAUDE_CONFIG_DIR", self.path("claude"));
        command.env("STATUS_LINE_MANAGED_SETTINGS", self.path("managed.json")).envs(self.variables.clone());
        command.current_dir(self.path("shop")).stdin(File::open(self.path("input.json")).unwrap());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args).args(["--now", &(T0 + self.now).to_string()]);
        command
    }

    /// The output of a run that succeeds.
    pub fn run(&self, args: &[&str]) -> String {
        let output = finish(&mut self.command(args));
        self.settle();
        output
    }

    /// Waits for the sync that a run has asked for.
    pub fn settle(&self) {
        let (began, lock) = (Instant::now(), self.own("data/sync.lock"));
        let is_idle = || {
            let is_asked = !self.files(self.own("data/cache/due")).is_empty();
            // A request that a sync could not serve stays behind.
            let is_free = File::open(&lock).map_or(true, |lock| lock.try_lock().is_ok());
            is_free && (!is_asked || began.elapsed() > Duration::from_secs(3))
        };
        while !is_idle() {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// All that a run that fails has to say.
    pub fn failure(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(args).output().unwrap();
        assert!(!status.success() && !stderr.is_empty(), "{args:?} did not fail: {}", text(&stdout));
        text(&stdout) + &text(&stderr)
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())).unwrap()
    }

    pub fn model(&self) -> Value {
        self.json(&[])
    }

    /// The hook's output with this template.
    pub fn render(&self, template: &str) -> String {
        self.run(&["--template", self.write("mine.j2", template).to_str().unwrap()]).trim_end().to_owned()
    }

    /// The files under a folder, however deep.
    pub fn files(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let paths = self.path(folder).read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> =
            paths.flat_map(|path| if path.is_dir() { self.files(path) } else { vec![path] }).collect();
        files.sort();
        files
    }
}

/// Runs a command that has to succeed, and gives its output.
pub fn finish(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {status}\n{}{}", text(&stdout), text(&stderr));
    text(&stdout)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).unwrap()
}
