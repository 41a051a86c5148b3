//! Faults that the user can fix. They are collected, never raised: each costs only what it touches.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::text;

const LONGEST_MESSAGE: usize = 400;

/// What the user has to look at.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    /// An environment variable.
    Variable(String),
    Plugin(String),
    /// An entry of `[commands]`.
    Command(String),
    /// A column that a program fills.
    Column(String),
    Git,
    Stdin,
    Arguments,
    DataDirectory,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub origin: Origin,
    pub line: Option<usize>,
    pub message: String,
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let origin = match &self.origin {
            // The folders would fill the status line.
            Origin::File(path) => path.file_name().unwrap_or(path.as_os_str()).display().to_string(),
            Origin::Variable(name) => name.clone(),
            Origin::Plugin(name) => format!("plugin {name}"),
            Origin::Command(name) => format!("commands.{name}"),
            Origin::Column(name) => format!("column `{name}`"),
            Origin::Git => "git".to_owned(),
            Origin::Stdin => "stdin".to_owned(),
            Origin::Arguments => "status-line".to_owned(),
            Origin::DataDirectory => "status_line/data".to_owned(),
        };
        let line = self.line.map_or_default(|line| format!(":{line}"));
        write!(formatter, "{}{line}: {}", text::clean(&origin), self.message)
    }
}

/// A list that its clones share.
#[derive(Clone, Debug, Default)]
pub struct Problems(Arc<Mutex<Vec<Problem>>>);

impl Problems {
    pub fn add(&self, origin: Origin, message: impl Display) {
        self.add_at(origin, None, message);
    }

    pub fn in_file(&self, path: &Path, line: Option<usize>, message: impl Display) {
        self.add_at(Origin::File(path.to_owned()), line, message);
    }

    pub fn all(&self) -> Vec<Problem> {
        self.lock().clone()
    }

    pub fn messages(&self) -> Vec<String> {
        self.lock().iter().map(Problem::to_string).collect()
    }

    fn add_at(&self, origin: Origin, line: Option<usize>, message: impl Display) {
        let message = text::truncate(&text::clean(&message.to_string()), LONGEST_MESSAGE).into_owned();
        let problem = Problem { origin, line, message };
        let mut all = self.lock();
        if !all.contains(&problem) {
            log::debug!("problem: {problem}");
            all.push(problem);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Problem>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
