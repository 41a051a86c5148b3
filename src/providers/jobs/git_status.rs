//! Counts from `git status`.

use std::io::{self, BufRead};
use std::process::Command;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct GitStatus {
    pub staged: u64,
    pub modified: u64,
    pub untracked: u64,
    pub conflicted: u64,
    /// The files that are any of these.
    pub changed: u64,
    /// Lines since the last commit. They are `None` before the first one.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    /// `None` without an upstream branch.
    pub ahead: Option<u64>,
    pub behind: Option<u64>,
}

impl GitStatus {
    /// It takes no lock that could make the user's own git fail, and starts no monitor that a repository names.
    pub(super) fn command() -> Command {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "--branch"]);
        git
    }

    /// Unlike `git diff`, this neither writes the index nor runs a repository's own diff programs.
    pub(super) fn lines_command() -> Command {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "diff-index", "-M", "--numstat", "HEAD", "--"]);
        git
    }

    /// The lines added and removed.
    pub(super) fn read_lines(output: impl BufRead) -> io::Result<[u64; 2]> {
        let mut totals = [0; 2];
        for line in output.split(b'\n') {
            for (total, count) in totals.iter_mut().zip(String::from_utf8_lossy(&line?).split('\t')) {
                *total += count.parse().unwrap_or(0);
            }
        }
        Ok(totals)
    }

    pub(super) fn read(output: impl BufRead) -> io::Result<Self> {
        let mut status = Self::default();
        for line in output.split(b'\n') {
            let line = line?;
            status.changed += u64::from(!line.starts_with(b"#"));
            match &line[..] {
                [b'1' | b'2', b' ', index, tree, ..] => {
                    status.staged += u64::from(*index != b'.');
                    status.modified += u64::from(*tree != b'.');
                }
                [b'u', ..] => status.conflicted += 1,
                [b'?', ..] => status.untracked += 1,
                line => {
                    let line = String::from_utf8_lossy(line);
                    if let Some((ahead, behind)) =
                        line.strip_prefix("# branch.ab +").and_then(|both| both.split_once(" -"))
                    {
                        (status.ahead, status.behind) = (ahead.parse().ok(), behind.parse().ok());
                    }
                }
            }
        }
        Ok(status)
    }
}
