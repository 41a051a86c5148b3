//! Opens, copies and migrates ledgers.

use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use super::directory::{DataDirectory, get_journal_path};
use super::error::{Error, Result};
use crate::base::files;

/// Entry `n` takes the schema from version `n` to `n + 1`. Never change a released one.
const MIGRATIONS: [&str; 3] = [include_str!("schema.sql"), include_str!("schema_2.sql"), include_str!("schema_3.sql")];
pub(super) const SCHEMA_VERSION: u32 = MIGRATIONS.len() as u32;
const PAGE_CACHE_KIB: i32 = 3 << 10;

pub struct Ledger {
    pub(super) db: Connection,
    pub(super) version: u32,
}

impl Ledger {
    /// Opens the user's ledger without waiting. `None` means that nothing has been stored yet.
    pub fn try_open_read_only(data: &DataDirectory) -> Result<Option<Self>> {
        let ledger = Self::try_open_any_schema(data)?;
        if ledger.as_ref().is_some_and(|ledger| !ledger.is_current()) { Err(Error::Busy) } else { Ok(ledger) }
    }

    pub(super) fn try_open_any_schema(data: &DataDirectory) -> Result<Option<Self>> {
        let ledger = Self::open_read_only(&data.get_ledger_path(), Duration::ZERO)?;
        if ledger.is_none() && data.get_backup_path().exists() { Err(Error::Busy) } else { Ok(ledger) }
    }

    /// Opens a ledger of any schema up to the current one. All reads through it see one transaction.
    pub fn open_read_only(path: &Path, timeout: Duration) -> Result<Option<Self>> {
        match files::optional(path.metadata())? {
            None => return Ok(None),
            Some(metadata) if !metadata.is_file() => return Err(io::Error::other("not a regular file").into()),
            Some(_) => {}
        }
        let db = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY, timeout)?;
        db.execute_batch("BEGIN")?;
        match read_version(&db) {
            Ok(version) => Ok((version > 0).then_some(Self { db, version })),
            // Only a writer can roll back what a killed one left.
            Err(Error::Database(_)) if get_journal_path(path).exists() => Err(Error::Busy),
            Err(error) => Err(error),
        }
    }

    /// An empty ledger beside a backup has lost its content, which is [`Error::Corrupt`].
    pub fn open_for_writing(data: &DataDirectory, timeout: Duration) -> Result<Self> {
        let path = data.get_ledger_path();
        // SQLite would create the file readable by others.
        files::open_private(&path)?;
        let db = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE, timeout)?;
        if read_version(&db)? == 0 && data.get_backup_path().exists() {
            return Err(Error::Corrupt);
        }
        Self::migrate(db)
    }

    /// A migrated copy of `original`, or an empty ledger, that is deleted when it is closed.
    pub fn create_temporary(original: Option<&Self>) -> Result<Self> {
        let mut db = Connection::open("")?;
        db.set_prepared_statement_cache_capacity(64);
        original.map(|original| copy_pages(&original.db, &mut db)).transpose()?;
        Self::migrate(db)
    }

    /// Writes a migrated copy to `path`, replacing any file there.
    pub fn copy_to(&self, path: &Path, is_durable: bool) -> Result<Self> {
        files::optional(std::fs::remove_file(get_journal_path(path)))?;
        files::overwrite_private(path, &[])?;
        let mut db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, Duration::ZERO)?;
        db.pragma_update(None, "synchronous", if is_durable { "full" } else { "off" })?;
        copy_pages(&self.db, &mut db)?;
        Self::migrate(db)
    }

    pub fn is_current(&self) -> bool {
        self.version == SCHEMA_VERSION
    }

    /// Runs `query` in one read transaction. Outside one, each statement would lock the file anew.
    pub fn read_consistently<T>(&self, query: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _transaction = self.db.is_autocommit().then(|| self.db.unchecked_transaction()).transpose()?;
        query(self)
    }

    /// All pending migrations are one transaction, so a kill leaves the old schema intact.
    fn migrate(db: Connection) -> Result<Self> {
        // The references are documentation; checking them would double the time of every insert.
        db.pragma_update(None, "foreign_keys", false)?;
        // Without this, macOS acknowledges a commit that is still in the drive's cache.
        db.pragma_update(None, "fullfsync", true)?;
        db.pragma_update(None, "cache_size", -PAGE_CACHE_KIB)?;
        let version = read_version(&db)?;
        if version < SCHEMA_VERSION {
            log::debug!("ledger: migrating from schema {version} to {SCHEMA_VERSION}");
            let migrations = MIGRATIONS[version as usize..].join(";");
            db.execute_batch(&format!(
                "BEGIN IMMEDIATE; {migrations}; PRAGMA user_version = {SCHEMA_VERSION}; COMMIT"
            ))?;
        }
        Ok(Self { db, version: SCHEMA_VERSION })
    }
}

fn connect(path: &Path, flags: OpenFlags, timeout: Duration) -> Result<Connection> {
    let db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(timeout)?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

fn read_version(db: &Connection) -> Result<u32> {
    let found = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found > SCHEMA_VERSION { Err(Error::NewerSchema { found, supported: SCHEMA_VERSION }) } else { Ok(found) }
}

fn copy_pages(from: &Connection, to: &mut Connection) -> Result<()> {
    if Backup::new(from, to)?.step(-1)? == StepResult::Done { Ok(()) } else { Err(Error::Busy) }
}

/// All rows of a query, each converted by `convert`.
pub(super) fn query_all<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    convert: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    Ok(db.prepare_cached(sql)?.query_map(parameters, convert)?.collect::<rusqlite::Result<_>>()?)
}

pub(super) fn execute(db: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
    Ok(db.prepare_cached(sql)?.execute(parameters)?)
}
