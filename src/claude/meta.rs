//! An agent's `agent-<id>.meta.json`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::{files, json, text};
use crate::claude::transcript::id_hash;

const LONGEST_TEXT: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    pub description: Option<String>,
    pub kind: Option<String>,
    pub name: Option<String>,
    pub parent: Option<String>,
    /// The call that started it.
    pub launch: Option<u64>,
    pub depth: Option<u64>,
    /// The branch of its worktree. Its records have the parent's branch.
    pub branch: Option<String>,
    pub is_fork: bool,
    pub stopped_by_user: bool,
}

impl Meta {
    /// A file that is broken says nothing, like the one that older clients never wrote.
    pub fn read(path: &Path) -> Self {
        let meta = files::read(path).ok().and_then(|bytes| json::value(&bytes).ok()).unwrap_or_default();
        let text = |key: &str| {
            let cleaned = text::clean(meta[key].as_str()?);
            Some(text::truncate(cleaned.trim(), LONGEST_TEXT).into_owned()).filter(|text| !text.is_empty())
        };
        Self {
            description: text("description"),
            kind: text("agentType"),
            name: text("name"),
            parent: text("parentAgentId"),
            launch: meta["toolUseId"].as_str().map(id_hash),
            depth: meta["spawnDepth"].as_u64(),
            branch: text("worktreeBranch"),
            is_fork: meta["isFork"] == true,
            stopped_by_user: meta["stoppedByUser"] == true,
        }
    }
}
