//! The current branch, read from git's files: starting git would double a render's time.

use std::path::{Path, PathBuf};

use super::{Supervisor, jobs};
use crate::base::{files, platform, text};
use crate::claude::discover;
use crate::config::GitConfig;

pub struct Repository {
    pub root: PathBuf,
    /// `None` when detached.
    pub branch: Option<String>,
    /// Git's own folder for this worktree.
    pub folder: PathBuf,
}

/// What git leaves in its folder while it is in the middle of something.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

impl Repository {
    pub fn operation(&self) -> Option<&'static str> {
        let has = platform::finder(&self.folder);
        OPERATIONS.into_iter().find(|(marker, _)| has(marker.as_ref())).map(|(_, operation)| operation)
    }
}

pub fn find(directory: &Path, config: &GitConfig, supervisor: &Supervisor) -> Option<Repository> {
    // Through a link, the folders above are not those that the path spells.
    discover::resolved(directory).ancestors().find_map(|root| {
        let mut git = root.join(".git");
        // In a worktree or a submodule it is a file that names the real folder.
        if git.metadata().ok()?.is_file() {
            git = root.join(files::read_text(&git).ok()?.strip_prefix("gitdir:")?.trim());
        }
        let head = String::from_utf8_lossy_owned(files::read(&git.join("HEAD")).ok()?);
        let branch = match head.strip_prefix("ref:").and_then(|target| target.trim().strip_prefix("refs/heads/")) {
            // The refs are in a reftable, which only git can read. Its list changes with each of them.
            Some(".invalid") => {
                jobs::git_branch(root, &files::read(&git.join("reftable/tables.list")).ok()?, config, supervisor)
            }
            branch => branch.map(text::clean),
        };
        Some(Repository { root: root.to_owned(), branch, folder: git })
    })
}
