//! The to-do list that Claude Code keeps for a session, with a file for each task.

use std::path::Path;

use super::transcript::record::TodoState;
use crate::base::{cache, files, json};

/// It is `None` if the client keeps no such folder.
pub fn read(claude: &Path, list: &str) -> Option<Vec<TodoState>> {
    let entries = cache::is_plain_name(list).then(|| claude.join("tasks").join(list).read_dir().ok())??;
    let paths =
        entries.flatten().map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "json"));
    let state = |path: std::path::PathBuf| {
        let task = json::value(&files::read(&path).ok()?).ok()?;
        TodoState::named(task["status"].as_str()?.as_bytes())
    };
    Some(paths.filter_map(state).collect())
}
