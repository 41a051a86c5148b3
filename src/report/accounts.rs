//! The ledgers of other config directories and other machines. Nothing of theirs is written.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::app::history;
use crate::app::setup::Setup;
use crate::base::{files, text};
use crate::claude::discover;
use crate::ledger::{DataDirectory, Ledger};
use crate::sync::SyncTrigger;

const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Account {
    pub name: String,
    pub path: PathBuf,
    pub ledger: Ledger,
    _copy: Option<TempDir>,
}

/// An account that has no name in the config is named after its directory.
pub fn get_default_name(directory: Option<&Path>) -> String {
    text::clean(&directory.and_then(Path::file_name).unwrap_or_default().to_string_lossy())
}

pub fn describe_account(name: &str, path: &Path) -> String {
    format!("the account {name}: {}", path.display())
}

/// Opens each account once, however it is named, and leaves out the user's own.
pub fn open_accounts(setup: &Setup, notes: &mut Vec<String>) -> anyhow::Result<Vec<Account>> {
    let named = setup.config.accounts.iter().map(|(name, path)| (text::clean(name), setup.config.locate(path)));
    let listed =
        setup.env.further_configs.iter().map(|directory| (get_default_name(Some(directory)), directory.clone()));
    let identify =
        |path: &Path| [discover::resolved(path), discover::resolved(&get_data_directory(path).get_ledger_path())];
    let mut seen: Vec<_> = setup.env.claude.as_deref().into_iter().flat_map(identify).collect();
    let mut accounts = Vec::new();
    for (name, path) in named.chain(listed) {
        if !seen.contains(&discover::resolved(&path)) {
            seen.extend(identify(&path));
            accounts.push(open_account(setup, &name, &path, notes).with_context(|| describe_account(&name, &path))?);
        }
    }
    Ok(accounts)
}

fn open_account(setup: &Setup, name: &str, path: &Path, notes: &mut Vec<String>) -> anyhow::Result<Account> {
    ensure!(path.exists(), "it does not exist");
    let create_account = |ledger, copy| Account { name: name.to_owned(), path: path.to_owned(), ledger, _copy: copy };
    let data = get_data_directory(path);
    let ledger_path = if path.is_dir() { data.get_ledger_path() } else { path.to_owned() };
    let original = match Ledger::open_read_only(&ledger_path, LOCK_TIMEOUT)? {
        Some(ledger) if ledger.is_current() && !path.is_dir() => return Ok(create_account(ledger, None)),
        original => original,
    };
    // An older schema is migrated, and a directory's transcripts are entered, in a copy.
    let directory = tempfile::Builder::new().prefix("status-line-").tempdir()?;
    let copy = DataDirectory(directory.path().to_owned());
    if let Some(original) = original {
        original.copy_to(&copy.get_ledger_path(), false)?;
    } else {
        ensure!(path.join("projects").is_dir(), "it has neither a ledger nor transcripts");
        let ledger_path = ledger_path.display();
        notes.push(format!(
            "The account `{name}` has no ledger yet, so its deleted sessions are missing: {ledger_path}"
        ));
    }
    if path.is_dir() {
        files::optional(
            files::read(&data.get_spool_path())
                .and_then(|bytes| files::overwrite_private(&copy.get_spool_path(), &bytes)),
        )?;
        let mut other_setup = Setup { data: Some(copy.clone()), ..setup.clone() };
        other_setup.env.session_files_in(path);
        history::sync_with_progress(&other_setup, SyncTrigger::TemporaryCopy, |_| Ok(()))?;
    }
    let ledger = Ledger::open_read_only(&copy.get_ledger_path(), Duration::ZERO)?.context("it has no ledger")?;
    Ok(create_account(ledger, Some(directory)))
}

fn get_data_directory(config_directory: &Path) -> DataDirectory {
    DataDirectory(config_directory.join("status_line/data"))
}
