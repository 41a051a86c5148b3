//! The state files of running Claude Code processes.

use std::path::Path;

use crate::base::span::Millis;
use crate::base::{files, json, platform, text};

const LONGEST_LABEL: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Busy,
    Idle,
    /// A dialog asks the user for permission, for main or for an agent.
    AwaitsPermission,
    /// Any other dialog is open.
    AwaitsAnswer,
}

#[derive(Clone, Debug)]
pub struct Client {
    pub pid: u64,
    pub session: String,
    pub name: Option<String>,
    pub version: Option<String>,
    pub directory: Option<String>,
    /// The client's words for what its dialog asks.
    pub waiting_for: Option<String>,
    pub started: Option<Millis>,
    pub activity: Activity,
    /// When its activity last changed.
    pub since: Option<Millis>,
    /// When its process began, in the system's own terms.
    process_start: Option<String>,
}

impl Client {
    pub fn read(claude: &Path, pid: u64) -> Option<Self> {
        let path = claude.join(format!("sessions/{pid}.json"));
        // It is rewritten in place, so a first look may catch it half-written.
        let state = json::value(&files::read(&path).ok()?).ok().or_else(|| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            json::value(&files::read(&path).ok()?).ok()
        })?;
        let time = |key: &str| state[key].as_f64().map(|millis| millis as Millis);
        let text = |key: &str| state[key].as_str().map(text::clean);
        let activity = match state["status"].as_str() {
            Some("idle" | "shell") => Activity::Idle,
            Some("waiting") if text("waitingFor").is_some_and(|what| what.contains("permission")) => {
                Activity::AwaitsPermission
            }
            Some("waiting") => Activity::AwaitsAnswer,
            _ => Activity::Busy,
        };
        let (started, since) = (time("startedAt"), time("statusUpdatedAt"));
        let label = |key: &str| text(key).map(|label| text::truncate(label.trim(), LONGEST_LABEL).into_owned());
        Some(Self {
            pid,
            session: text("sessionId")?,
            name: label("name").filter(|name| !name.is_empty()),
            version: text("version"),
            directory: text("cwd"),
            waiting_for: label("waitingFor").filter(|_| state["status"] == "waiting"),
            started,
            activity,
            since,
            process_start: text("procStart"),
        })
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.activity, Activity::AwaitsPermission | Activity::AwaitsAnswer)
    }

    pub fn all_alive(claude: &Path) -> Vec<Self> {
        Self::alive(claude, |_| true)
    }

    /// Only those that are wanted have their process looked up.
    pub fn alive(claude: &Path, is_wanted: fn(&Self) -> bool) -> Vec<Self> {
        let names = files::names_in(&claude.join("sessions"));
        let pids = names.iter().filter_map(|name| name.strip_suffix(".json")?.parse::<u32>().ok());
        pids.filter_map(|pid| Self::read(claude, pid.into()).filter(|client| is_wanted(client) && client.runs_as(pid)))
            .collect()
    }

    /// A client that crashed leaves its file behind, and its process id may be somebody else's by now.
    fn runs_as(&self, pid: u32) -> bool {
        let is_same = |start: Option<String>| {
            start.zip(self.process_start.as_deref()).is_none_or(|(start, noted)| start == noted)
        };
        platform::process_start(pid).is_some_and(is_same)
    }
}

/// A client's version as numbers that can be compared. It is empty for text that is no version.
pub fn version_numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}
