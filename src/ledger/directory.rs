//! The paths under `status_line/data`.

use std::path::{Path, PathBuf};

use crate::base::files;

#[derive(Clone, Debug)]
pub struct DataDirectory(pub PathBuf);

impl DataDirectory {
    pub fn get_ledger_path(&self) -> PathBuf {
        self.0.join("ledger.sqlite")
    }

    pub fn get_backup_path(&self) -> PathBuf {
        self.0.join("ledger.backup.sqlite")
    }

    pub fn get_spool_path(&self) -> PathBuf {
        self.0.join("observations.jsonl")
    }

    pub fn get_cache_path(&self) -> PathBuf {
        self.0.join("cache")
    }

    /// It lies outside the cache, because deleting it would let two syncs run.
    pub fn get_lock_path(&self) -> PathBuf {
        self.0.join("sync.lock")
    }
}

/// SQLite keeps the rollback journal beside the target of a link.
pub fn get_journal_path(database: &Path) -> PathBuf {
    let mut path = files::follow_links(database).into_os_string();
    path.push("-journal");
    path.into()
}
