//! Maps working directories to projects. Paths are text here, because a ledger can come from another system.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::discover;
use crate::base::{files, text};

/// Claude Code truncates a longer directory name under `projects/` and appends a hash.
const MAX_ENCODED_LENGTH: usize = 200;
const SEPARATORS: [char; 2] = ['/', '\\'];
const WORKTREE_MARKERS: [&str; 4] = ["/.claude/worktrees/", r"\.claude\worktrees\", "/.worktrees/", r"\.worktrees\"];

/// A git working tree, as observed while it existed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkingTree {
    pub root: String,
    /// The main working tree or bare repository for a linked worktree; otherwise `root`.
    pub repository: String,
}

/// The working tree that contains `directory`, if `directory` exists. A repository at `home` holds dotfiles and is
/// no project.
pub fn find_working_tree(directory: &str, home: Option<&Path>) -> Option<WorkingTree> {
    let directory = Some(Path::new(directory)).filter(|path| path.is_absolute() && path.is_dir())?;
    let root = directory.ancestors().take_while(|&path| Some(path) != home).find(|path| path.join(".git").exists())?;
    let find_main_tree = || {
        let git_directory = root.join(files::read_text(&root.join(".git")).ok()?.strip_prefix("gitdir:")?.trim());
        // A submodule has a `.git` file too, but its git directory is not under `worktrees`.
        let common = discover::resolved(git_directory.parent().filter(|path| path.ends_with("worktrees"))?.parent()?);
        let is_hidden = common.file_name()?.as_encoded_bytes().starts_with(b".");
        Some(if is_hidden { common.parent()?.to_owned() } else { common })
    };
    let to_text = |path: &Path| text::clean(&path.to_string_lossy());
    Some(WorkingTree { root: to_text(root), repository: to_text(find_main_tree().as_deref().unwrap_or(root)) })
}

/// The project of `directory` as the file system shows it now.
pub fn find_project(directory: &str, home: Option<&Path>) -> String {
    let tree = find_working_tree(directory, home);
    tree.map_or_else(|| strip_worktree(directory).to_owned(), |tree| tree.repository)
}

/// The directory above a conventional worktree location, or else `directory`.
pub fn strip_worktree(directory: &str) -> &str {
    let end = WORKTREE_MARKERS.iter().filter_map(|marker| directory.find(marker)).min();
    end.filter(|&end| end > 0).map_or(directory, |end| &directory[..end])
}

/// `directory`, then each of its parents.
pub fn list_ancestors(directory: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(directory), |path| Some(path.rsplit_once(SEPARATORS)?.0)).filter(|path| !path.is_empty())
}

/// Equal for two spellings of one directory. Windows paths ignore case and the kind of separator.
pub fn normalize(directory: &str) -> String {
    let is_windows = matches!(directory.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', ..] | [b'\\', b'\\', ..]);
    let directory = directory.trim_end_matches(SEPARATORS);
    if is_windows { directory.to_lowercase().replace('/', "\\") } else { directory.to_owned() }
}

/// A session without any `cwd` has only the encoded name of its directory, which is no path.
pub fn is_path(directory: &str) -> bool {
    directory.contains(['/', '\\'])
}

/// The name of the directory under `projects/` for `directory`, in lower case and without the hash of a long one.
pub fn encode(directory: &str) -> String {
    let encode_unit = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    directory.encode_utf16().take(MAX_ENCODED_LENGTH).map(encode_unit).collect::<String>().to_lowercase()
}

/// The directory in which a session was started. A record's `cwd` follows `cd`, so the ancestor that gave the session's
/// directory under `projects/` its `encoded_name` takes precedence.
pub fn find_start_directory<'a>(cwd: &'a str, encoded_name: &str) -> &'a str {
    let encoded_name = encode(encoded_name);
    list_ancestors(cwd).find(|ancestor| encode(ancestor) == encoded_name).unwrap_or(cwd)
}
