//! The weekly backup, and the recovery of a damaged ledger.
//!
//! Invariants: only a verified ledger becomes the backup, and no file that may hold history is ever overwritten without
//! being kept under another name.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;

use super::connection::{Ledger, query_all};
use super::data_loss::record_data_loss;
use super::directory::{DataDirectory, get_journal_path};
use super::error::{Error, Result};
use super::moments::{BACKED_UP, CREATED, get_moment, set_moment};
use super::{kinds, sessions, transcripts};
use crate::base::files;
use crate::base::span::{DAY, Millis};

const BACKUP_INTERVAL: Millis = 7 * DAY;

/// With `may_defer`, the first backup waits for a day, so that the first report does not.
pub fn is_backup_due(ledger: &Ledger, data: &DataDirectory, now: Millis, may_defer: bool) -> Result<bool> {
    if let Some(last) = get_moment(&ledger.db, BACKED_UP)?.filter(|_| data.get_backup_path().exists()) {
        return Ok((now - last).abs() >= BACKUP_INTERVAL);
    }
    Ok(!may_defer || get_moment(&ledger.db, CREATED)?.is_none_or(|created| (now - created).abs() >= DAY))
}

pub fn create_backup(ledger: &Ledger, data: &DataDirectory, now: Millis) -> Result<()> {
    log::debug!("ledger: backing up");
    ledger.read_consistently(verify)?;
    let path = files::follow_links(&data.get_backup_path());
    if path.exists() {
        keep_previous_backup(ledger, &path, now)?;
    }
    replace_with_copy(ledger, &path, |copy| set_moment(&copy.db, BACKED_UP, now))?;
    set_moment(&ledger.db, BACKED_UP, now)
}

/// Sets the ledger aside, and puts the backup in its place if that is sound. The transcripts supply the rest.
pub fn restore_backup(data: &DataDirectory, now: Millis) -> Result<()> {
    log::debug!("ledger: damaged or lost, so it is restored");
    let load_backup = || {
        let backup = Ledger::open_read_only(&data.get_backup_path(), Duration::ZERO)?.ok_or(Error::Corrupt)?;
        let copy = Ledger::create_temporary(Some(&backup))?;
        verify(&copy).map(|()| copy)
    };
    let (replacement, cause) = match load_backup() {
        Err(Error::Corrupt) => (Ledger::create_temporary(None)?, "the ledger was damaged, and had no sound backup"),
        backup => (backup?, "the ledger was damaged, and was restored from its backup"),
    };
    record_data_loss(&replacement.db, get_moment(&replacement.db, BACKED_UP)?, now, cause)?;
    let path = files::follow_links(&data.get_ledger_path());
    replace_with_copy(&replacement, &path, |_| {
        if path.exists() {
            let kept = keep_under_another_name(&path)?;
            files::optional(fs::rename(get_journal_path(&path), get_journal_path(&kept)))?;
        }
        Ok(())
    })
}

/// Fails with [`Error::Corrupt`] unless every row can be read and the sums match the responses.
fn verify(ledger: &Ledger) -> Result<()> {
    let db = &ledger.db;
    let list_schema_objects = |ledger: &Ledger| {
        let sql = "SELECT name, tbl_name FROM sqlite_schema WHERE type IN ('table', 'index')";
        query_all(&ledger.db, sql, [], |row| <(String, String)>::try_from(row))
    };
    let (expected, found) = (list_schema_objects(&Ledger::create_temporary(None)?)?, list_schema_objects(ledger)?);
    if !expected.iter().all(|entry| found.contains(entry))
        || db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? != "ok"
    {
        return Err(Error::Corrupt);
    }
    let tokens = "total(input + 2 * output + 3 * cache_read + 5 * cache_write + 7 * cache_write_1h + web_searches)";
    let sql =
        format!("SELECT (SELECT count(*), {tokens} FROM responses) = (SELECT total(responses), {tokens} FROM sums)");
    if !db.query_row(&sql, [], |row| row.get::<_, bool>(0))? {
        return Err(Error::Corrupt);
    }
    kinds::list_kinds(db)?;
    sessions::verify_rows(db)?;
    transcripts::verify_rows(db)
}

/// Keeps the backup at `path` if it has more of some session than `ledger`, or cannot be compared with it.
fn keep_previous_backup(ledger: &Ledger, path: &Path, now: Millis) -> Result<()> {
    let measure_sessions = |ledger: &Ledger| -> Result<HashMap<String, f64>> {
        let sql = "SELECT name, (SELECT total(input + output + cache_read + cache_write) FROM sums WHERE session = sessions.id)
            FROM sessions";
        let sql = if ledger.is_current() {
            sql
        } else {
            "SELECT name, total(input + output + cache_read + cache_write) FROM sums JOIN sessions ON id = session GROUP BY name"
        };
        Ok(query_all(&ledger.db, sql, [], |row| row.try_into())?.into_iter().collect())
    };
    let current = measure_sessions(ledger)?;
    let read_previous = || Ledger::open_read_only(path, Duration::ZERO)?.as_ref().map(measure_sessions).transpose();
    let previous = read_previous().ok().map(Option::unwrap_or_default);
    let has_less = |(name, tokens): (&String, &f64)| current.get(name).unwrap_or(&0.0) < tokens;
    if previous.as_ref().is_some_and(|previous| !previous.iter().any(has_less)) {
        return Ok(());
    }
    let kept = keep_under_another_name(path)?;
    if previous.iter().flatten().any(|(name, tokens)| *tokens > 0.0 && !current.contains_key(name)) {
        let name = kept.file_name().unwrap_or_default().display();
        record_data_loss(&ledger.db, None, now, &format!("the ledger lacks sessions that {name} has"))?;
    }
    Ok(())
}

/// `before_rename` runs when the copy is complete.
fn replace_with_copy(original: &Ledger, path: &Path, before_rename: impl FnOnce(&Ledger) -> Result<()>) -> Result<()> {
    let temporary = path.with_added_extension("tmp");
    if let Err(error) = original.copy_to(&temporary, true).and_then(|copy| before_rename(&copy)) {
        let _ = fs::remove_file(&temporary);
        return Err(error);
    }
    fs::rename(&temporary, path)?;
    // A directory cannot be opened as a file on Windows, where the rename is journaled anyway.
    let _ = path.parent().map(|directory| fs::File::open(directory)?.sync_all());
    Ok(())
}

/// A second name keeps the file, so that `path` is at no time missing.
fn keep_under_another_name(path: &Path) -> Result<PathBuf> {
    let kept = files::unused_path(&path.with_added_extension("set-aside"));
    if fs::hard_link(path, &kept).is_err() {
        fs::copy(path, &kept)?;
    }
    Ok(kept)
}
