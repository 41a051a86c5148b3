//! The table of transcripts, through which an agent outlives both its files and the cache.

use rusqlite::{Connection, params};

use super::connection::{execute, query_all};
use super::error::Result;
use super::facts::decode_facts;
use crate::base::span::Millis;
use crate::claude::discover::Role;
use crate::session::Fragment;

/// An agent from the roster of release 0.1.
pub const ROSTER: &str = "roster";
/// A session's responses in the history of release 0.1, which did not say whose they were.
pub const HISTORY: &str = "history";
/// The responses of earlier versions and of diverged copies of a file.
pub const REPLACED: &str = "replaced";

/// `(session, source, agent, opened)` is unique.
#[derive(Clone, Debug, Default)]
pub struct TranscriptRow {
    pub id: i64,
    pub source: String,
    pub agent: String,
    /// It is 0 if the file had no timestamp.
    pub opened: Millis,
    pub directory: Option<String>,
    pub bytes: Option<u64>,
    /// A hash of everything that [`save_facts`] stored.
    pub digest: Option<i64>,
    /// How many bytes were read, and their fingerprint. Schemas 1 and 2 lack it.
    pub checkpoint: Option<(u64, u64)>,
}

pub fn get_source(role: Role) -> &'static str {
    match role {
        Role::Main => "main",
        Role::Agent => "agent",
        Role::Calls => "calls",
    }
}

pub fn list_transcripts(db: &Connection, session: i64) -> Result<Vec<TranscriptRow>> {
    let sql = "SELECT id, source, agent, opened, folder, bytes, digest, bytes_read, fingerprint FROM transcripts WHERE session = ?";
    query_all(db, sql, [session], |row| {
        let (id, source, agent, opened, directory, bytes, digest, offset, fingerprint): (
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            Option<u64>,
            Option<i64>,
        ) = row.try_into()?;
        let checkpoint = offset.zip(fingerprint.map(i64::cast_unsigned));
        Ok(TranscriptRow { id, source, agent, opened, directory, bytes, digest, checkpoint })
    })
}

/// Returns the row's id.
pub fn find_or_insert(db: &Connection, session: i64, source: &str, agent: &str, opened: Millis) -> Result<i64> {
    let sql = "SELECT id FROM transcripts WHERE (session, source, agent, opened) = (?, ?, ?, ?)";
    match query_all(db, sql, params![session, source, agent, opened], |row| row.get(0))?.pop() {
        Some(id) => Ok(id),
        None => insert(db, session, source, agent, opened),
    }
}

pub fn insert(db: &Connection, session: i64, source: &str, agent: &str, opened: Millis) -> Result<i64> {
    let sql = "INSERT INTO transcripts (session, source, agent, opened) VALUES (?, ?, ?, ?)";
    Ok(db.prepare_cached(sql)?.insert(params![session, source, agent, opened])?)
}

pub fn save_facts(
    db: &Connection,
    id: i64,
    fragment: &Fragment,
    facts: &str,
    digest: i64,
    checkpoint: Option<(u64, u64)>,
) -> Result<()> {
    let sql = "UPDATE transcripts SET (opened, folder, bytes, facts, digest, bytes_read, fingerprint) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?";
    let (offset, fingerprint) = checkpoint.map(|(offset, fingerprint)| (offset, fingerprint.cast_signed())).unzip();
    let opened = fragment.opened.unwrap_or(0);
    execute(db, sql, params![opened, fragment.directory, fragment.bytes, facts, digest, offset, fingerprint, id])
        .map(drop)
}

/// A session's fragments from `source`, or from all current ones, each with its row's id and without its work. It reads any schema.
pub fn list_fragments(db: &Connection, session: i64, source: Option<&str>) -> Result<Vec<(i64, Fragment)>> {
    let sql = "SELECT id, source, nullif(opened, 0), folder, bytes, facts FROM transcripts
        WHERE session = ?1 AND facts IS NOT NULL AND (source = ?2 OR ?2 IS NULL AND source != 'replaced')";
    let mut select = db.prepare_cached(sql)?;
    let (mut rows, mut fragments) = (select.query(params![session, source])?, Vec::new());
    while let Some(row) = rows.next()? {
        let (id, source, opened, directory, bytes, facts): (_, String, _, _, _, String) = row.try_into()?;
        let role =
            [Role::Main, Role::Calls].into_iter().find(|&role| get_source(role) == source).unwrap_or(Role::Agent);
        let (actor, exits) = decode_facts(&facts)?;
        fragments.push((id, Fragment { role, opened, directory, bytes, actor, exits, dated_usage: Vec::new() }));
    }
    Ok(fragments)
}

pub fn verify_rows(db: &Connection) -> Result<()> {
    for session in query_all(db, "SELECT DISTINCT session FROM transcripts", [], |row| row.get(0))? {
        list_transcripts(db, session)?;
        list_fragments(db, session, None)?;
    }
    Ok(())
}

/// Whether the session has responses or exits of files that others have replaced.
pub fn has_earlier_versions(db: &Connection, session: i64) -> Result<bool> {
    let sql = "SELECT total(source = 'replaced') > 0 OR total(source = 'main') > 1 FROM transcripts
        WHERE session = ? AND source IN ('replaced', 'main')";
    Ok(db.prepare_cached(sql)?.query_row([session], |row| row.get(0))?)
}
