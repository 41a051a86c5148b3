//! The table of named times.

use rusqlite::{Connection, params};

use super::connection::{execute, query_all};
use super::error::Result;
use crate::base::span::Millis;

pub const CREATED: &str = "created";
pub const BACKED_UP: &str = "backed up";
/// The first and the last listing of all transcripts. The first is set only by the migration to schema 3.
pub const FIRST_SWEPT: &str = "first swept";
pub const SWEPT: &str = "swept";
/// The import of release 0.1's files.
pub const IMPORTED: &str = "imported";

pub fn get_moment(db: &Connection, name: &str) -> Result<Option<Millis>> {
    Ok(query_all(db, "SELECT at FROM moments WHERE name = ?", [name], |row| row.get(0))?.pop())
}

pub fn set_moment(db: &Connection, name: &str, at: Millis) -> Result<()> {
    execute(db, "REPLACE INTO moments VALUES (?, ?)", params![name, at]).map(drop)
}
