//! Derives each session's project from its directory and from the working trees that have been observed.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rusqlite::{Connection, params};

use super::connection::{execute, query_all};
use super::error::Result;
use crate::base::span::Millis;
use crate::claude::project::{self, WorkingTree};

const ENCODED_WORKTREE_MARKERS: [&str; 2] = ["--claude-worktrees-", "--worktrees-"];

pub fn insert_working_tree(db: &Connection, at: Millis, tree: &WorkingTree) -> Result<()> {
    execute(db, "INSERT OR IGNORE INTO working_trees VALUES (?, ?, ?)", params![tree.root, at, tree.repository])
        .map(drop)
}

/// The id and the new project of each session whose project has changed.
pub fn list_changed_projects(db: &Connection) -> Result<Vec<(i64, String)>> {
    let sql = "SELECT id, project, directory, coalesce(born, 0) FROM sessions WHERE directory IS NOT NULL";
    let sessions = query_all(db, sql, [], |row| <(i64, Option<String>, String, Millis)>::try_from(row))?;
    let trees = query_all(db, "SELECT at, root, repository FROM working_trees", [], |row| {
        Ok((row.get(0)?, WorkingTree { root: row.get(1)?, repository: row.get(2)? }))
    })?;
    let directories: Vec<_> = sessions.iter().map(|(_, _, directory, born)| (directory.as_str(), *born)).collect();
    let projects = sessions.iter().zip(derive_projects(&directories, &trees));
    Ok(projects
        .filter(|((_, old, ..), new)| old.as_deref() != Some(new))
        .map(|((id, ..), new)| (*id, new.to_owned()))
        .collect())
}

/// The project of each session, given as its directory and its start. The result does not depend on the order of either list.
fn derive_projects<'a>(sessions: &[(&'a str, Millis)], trees: &'a [(Millis, WorkingTree)]) -> Vec<&'a str> {
    let mut repositories = HashMap::<String, BTreeMap<Millis, &str>>::default();
    for (at, tree) in trees {
        repositories.entry(project::normalize(&tree.root)).or_default().insert(*at, &tree.repository);
    }
    let find_project = |&(directory, start): &(&'a str, Millis)| {
        let observed = project::list_ancestors(directory).find_map(|path| repositories.get(&project::normalize(path)));
        // A path can be reused for another repository, so the first observation after the session's start counts.
        let nearest = observed.and_then(|observed| observed.range(start..).next().or(observed.last_key_value()));
        nearest.map_or(project::strip_worktree(directory), |(_, repository)| *repository)
    };
    let projects: Vec<_> = sessions.iter().map(find_project).collect();
    let mut spellings = HashMap::<String, &str>::default();
    for (&(directory, _), &path) in
        sessions.iter().zip(&projects).filter(|((directory, _), _)| project::is_path(directory))
    {
        for key in [project::normalize(path), project::encode(path), project::encode(directory)] {
            spellings.entry(key).and_modify(|known| *known = path.min(known)).or_insert(path);
        }
    }
    let choose_spelling = |name: &'a str| {
        let find_path = || {
            let end =
                ENCODED_WORKTREE_MARKERS.iter().filter_map(|marker| name.find(marker)).min().unwrap_or(name.len());
            spellings.get(&project::encode(&name[..end])).copied()
        };
        let path = if project::is_path(name) { Some(name) } else { find_path() };
        path.and_then(|path| spellings.get(&project::normalize(path)).copied()).unwrap_or(name)
    };
    projects.into_iter().map(choose_spelling).collect()
}

#[test]
fn directories_of_one_repository_are_one_project() {
    let observe =
        |at, root: &str, repository: &str| (at, WorkingTree { root: root.into(), repository: repository.into() });
    let trees = [observe(10, "/tmp/tree", "/shop"), observe(30, "/tmp/tree", "/blog"), observe(10, "/shop", "/shop")];
    let cases = [
        ("/tmp/tree", 5, "/shop"),
        ("/tmp/tree/src", 20, "/blog"),
        ("/shop/src", 0, "/shop"),
        ("/shopping", 0, "/shopping"),
        ("/wiki/.worktrees/search/src", 0, "/wiki"),
        (r"c:\Work\shop\.claude\worktrees\a", 0, r"C:\work\shop"),
        (r"C:\work\shop", 0, r"C:\work\shop"),
        ("c--work-shop", 0, r"C:\work\shop"),
        ("-wiki--claude-worktrees-a", 0, "/wiki"),
        ("-unknown", 0, "-unknown"),
    ];
    let sessions = cases.map(|(directory, start, _)| (directory, start));
    assert_eq!(derive_projects(&sessions, &trees), cases.map(|(.., expected)| expected));
}
