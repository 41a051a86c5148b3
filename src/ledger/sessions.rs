//! The table of sessions.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use rusqlite::{Connection, params};

use super::connection::{execute, query_all};
use super::error::Result;
use crate::base::span::Millis;
use crate::claude::transcript::PARSER_VERSION;
use crate::session::{Cursor, Hosts};

/// The columns that decide who owns a response or a span of work.
#[derive(Clone, Debug, PartialEq)]
pub struct SessionRow {
    pub id: i64,
    pub name: String,
    pub project: Option<String>,
    pub created_at: Option<Millis>,
    pub began: Option<Millis>,
    /// The time of its last response that an older session owns, and of its last own one.
    pub copied_until: Option<Millis>,
    pub newest: Option<Millis>,
}

/// How far the ledger has read a session with the current parser.
#[derive(Clone, Copy, Debug, Default)]
pub struct SyncState {
    /// It describes the session's files and cache when they were last read completely.
    pub signature: Option<i64>,
    pub cursor: Option<Cursor>,
}

impl SessionRow {
    /// The oldest session has the lowest key.
    pub fn get_age_key(&self) -> (Millis, &str) {
        (self.created_at.unwrap_or(Millis::MAX), &self.name)
    }

    /// Whether its own conversation opens with another session's responses, which the client's total then includes.
    pub fn is_fork(&self) -> bool {
        self.copied_until.is_some() && self.copied_until >= self.began
    }
}

/// A write-back cache of the rows that one transaction uses.
#[derive(Default)]
pub struct SessionTable {
    /// Each row as it is now, and as it was loaded.
    rows: HashMap<i64, (SessionRow, SessionRow)>,
}

impl SessionTable {
    pub fn find_or_insert(&mut self, db: &Connection, name: &str) -> Result<i64> {
        match find_session(db, name)? {
            Some(id) => Ok(id),
            None => Ok(db.prepare_cached("INSERT INTO sessions (name) VALUES (?)")?.insert([name])?),
        }
    }

    pub fn get(&mut self, db: &Connection, id: i64) -> Result<&mut SessionRow> {
        let (row, _) = match self.rows.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let sql = "SELECT name, project, born, began, copied_until, newest FROM sessions WHERE id = ?";
                let (name, project, created_at, began, copied_until, newest) =
                    db.prepare_cached(sql)?.query_row([id], |row| row.try_into())?;
                let row = SessionRow { id, name, project, created_at, began, copied_until, newest };
                entry.insert((row.clone(), row))
            }
        };
        Ok(row)
    }

    pub fn flush(&mut self, db: &Connection) -> Result<()> {
        let sql = "UPDATE sessions SET (project, born, began, copied_until, newest) = (?, ?, ?, ?, ?) WHERE id = ?";
        for (row, _) in self.rows.drain().map(|(_, rows)| rows).filter(|(row, loaded)| row != loaded) {
            execute(db, sql, params![row.project, row.created_at, row.began, row.copied_until, row.newest, row.id])?;
        }
        Ok(())
    }
}

pub fn find_session(db: &Connection, name: &str) -> Result<Option<i64>> {
    Ok(query_all(db, "SELECT id FROM sessions WHERE name = ?", [name], |row| row.get(0))?.pop())
}

/// The state of the session `name`, or of all, by name.
pub fn list_sync_states(db: &Connection, name: Option<&str>) -> Result<HashMap<String, SyncState>> {
    let condition = if name.is_some() { "name = ?" } else { "? IS NULL" };
    let sql =
        format!("SELECT name, parser_version, signature, log_generation, log_length FROM sessions WHERE {condition}");
    let states = query_all(db, &sql, [name], |row| {
        let (name, parser_version, signature, generation, len): (_, u32, _, Option<_>, Option<_>) = row.try_into()?;
        let state =
            SyncState { signature, cursor: generation.zip(len).map(|(generation, len)| Cursor { generation, len }) };
        Ok((name, if parser_version == PARSER_VERSION { state } else { SyncState::default() }))
    })?;
    Ok(states.into_iter().collect())
}

pub fn save_sync_state(db: &Connection, session: i64, state: SyncState, now: Millis) -> Result<()> {
    let (generation, length) = state.cursor.map(|cursor| (cursor.generation, cursor.len)).unzip();
    let sql = "UPDATE sessions SET (synced, signature, log_generation, log_length, parser_version) = (?, ?, ?, ?, ?) WHERE id = ?";
    execute(db, sql, params![now, state.signature, generation, length, PARSER_VERSION, session]).map(drop)
}

pub fn load_hosts(db: &Connection, session: i64) -> Result<Hosts> {
    let json: Option<String> =
        db.prepare_cached("SELECT hosts FROM sessions WHERE id = ?")?.query_row([session], |row| row.get(0))?;
    Ok(json.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default())
}

pub fn save_hosts(db: &Connection, session: i64, hosts: &Hosts) -> Result<()> {
    if !hosts.periods.is_empty() {
        execute(db, "UPDATE sessions SET hosts = ? WHERE id = ?", params![serde_json::to_string(hosts)?, session])?;
    }
    Ok(())
}

pub fn verify_rows(db: &Connection) -> Result<()> {
    let sql = "SELECT id, concat(name, title, project, directory) FROM sessions";
    for (id, text) in query_all(db, sql, [], |row| <(i64, String)>::try_from(row))? {
        // Stored text is sanitized, so a NUL is a zeroed sector.
        if text.contains('\0') {
            return Err(super::error::Error::Corrupt);
        }
        load_hosts(db, id)?;
    }
    Ok(())
}
