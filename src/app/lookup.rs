//! Finds the session that a user means.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::history;
use super::setup::{NO_HOME, Setup};
use crate::claude::discover::{self, SessionFiles};
use crate::claude::project;
use crate::claude::transcript::opening::Opening;
use crate::ledger::Ledger;

const MAX_LISTED_MATCHES: usize = 5;

pub fn list_sessions(setup: &Setup) -> anyhow::Result<Vec<SessionFiles>> {
    Ok(SessionFiles::find_all(setup.env.projects.as_ref().context(NO_HOME)?, &setup.problems))
}

/// The newest session of this directory, or else of any.
pub fn find_newest_session(setup: &Setup) -> Option<SessionFiles> {
    find_session(setup, None).ok().or_else(|| list_sessions(setup).ok()?.into_iter().max_by_key(SessionFiles::modified))
}

/// `requested` is the start of its id, its name, its transcript or its directory. The default is this directory.
pub fn find_session(setup: &Setup, requested: Option<&str>) -> anyhow::Result<SessionFiles> {
    let path = setup.env.directory.join(setup.env.expand(Path::new(requested.unwrap_or_default())));
    if path.is_file() {
        return Ok(find_by_transcript(setup, &path));
    }
    let mut sessions = list_sessions(setup)?;
    let Some(requested) = requested else { return find_by_directory(setup, sessions, path) };
    if let Some(index) = sessions.iter().position(|files| files.id == requested) {
        return Ok(sessions.swap_remove(index));
    }
    let matches: Vec<_> = sessions.iter().filter(|files| files.id.starts_with(requested)).collect();
    match matches[..] {
        [files] => Ok(files.clone()),
        [_, _, ..] => {
            let ids: Vec<_> = matches.iter().take(MAX_LISTED_MATCHES).map(|files| &*files.id).collect();
            bail!("`{requested}` starts {} sessions: {}", matches.len(), ids.join(", "))
        }
        // A project's directory may be gone.
        [] if path.is_dir() || requested.contains(std::path::is_separator) => find_by_directory(setup, sessions, path),
        [] => {
            let id = find_id_by_title(setup, requested)?;
            let id =
                id.with_context(|| format!("no session `{requested}`; `status-line report --by session` lists them"))?;
            sessions.into_iter().find(|files| files.id == id).with_context(|| format!("the transcript of {id} is gone"))
        }
    }
}

fn find_by_transcript(setup: &Setup, path: &Path) -> SessionFiles {
    let id = SessionFiles::id("", Some(path));
    // A session of the user's with the same id is no part of somebody else's transcript.
    let alone = SessionFiles::find(None, &id, Some(path), &setup.problems);
    if setup.is_foreign(&alone) {
        return alone;
    }
    let mut files = SessionFiles::find(setup.env.projects.as_deref(), &id, Some(path), &setup.problems);
    files.add_flat_agents(&setup.problems);
    files
}

/// The name of a directory under `projects/` is ambiguous and can be overridden, so the records' `cwd` decides.
fn find_by_directory(setup: &Setup, mut sessions: Vec<SessionFiles>, path: PathBuf) -> anyhow::Result<SessionFiles> {
    let directory = dunce::canonicalize(&path).unwrap_or(path);
    sessions.sort_by_cached_key(|files| std::cmp::Reverse(files.modified()));
    let read_locations = |files: &SessionFiles| {
        let main = files.main_path()?;
        let Some(cwd) = Opening::read(&main)?.directory else {
            return Some(Err(discover::project_folder_name(&main, &files.id)?));
        };
        let project = project::find_project(&cwd.to_string_lossy(), setup.env.home.as_deref());
        Some(Ok([cwd, project.into()].map(|path| project::normalize(&discover::resolved(&path).to_string_lossy()))))
    };
    let locations: Vec<_> = sessions.iter().map(|_| OnceCell::new()).collect();
    let find_newest = |directory: &Path| {
        let directory = directory.to_string_lossy();
        let has_run_there =
            |(files, cell): &(&SessionFiles, &OnceCell<_>)| match cell.get_or_init(|| read_locations(files)) {
                Some(Ok(paths)) => paths.contains(&project::normalize(&directory)),
                Some(Err(encoded_name)) => project::encode(encoded_name) == project::encode(&directory),
                None => false,
            };
        Some(sessions.iter().zip(&locations).find(has_run_there)?.0.clone())
    };
    // Inside a repository, the sessions of the directories above it in that repository are meant too.
    let level_count = directory.ancestors().position(|path| path.join(".git").exists()).unwrap_or(0) + 1;
    let found = directory.ancestors().take(level_count).find_map(find_newest);
    found.with_context(|| format!("no session in {}; `status-line report --by session` lists all", directory.display()))
}

/// A whole title takes precedence over a part of one.
fn find_id_by_title(setup: &Setup, words: &str) -> anyhow::Result<Option<String>> {
    history::sync_quietly(setup);
    let sessions = history::try_query(setup, Ledger::list_sessions).ok().flatten().unwrap_or_default();
    let lowercase = words.to_lowercase();
    let titled = sessions.into_iter().filter_map(|session| Some((session.row.name, session.title?)));
    let mut found: Vec<_> = titled.filter(|(_, title)| title.to_lowercase().contains(&lowercase)).collect();
    if found.iter().any(|(_, title)| title.to_lowercase() == lowercase) {
        found.retain(|(_, title)| title.to_lowercase() == lowercase);
    }
    let listed: Vec<_> =
        found.iter().take(MAX_LISTED_MATCHES).map(|(id, title)| format!("{id:.8} ({title})")).collect();
    ensure!(found.len() < 2, "`{words}` is in the names of {} sessions: {}", found.len(), listed.join(", "));
    Ok(found.pop().map(|(id, _)| id))
}
