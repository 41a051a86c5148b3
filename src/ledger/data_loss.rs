//! The periods from which the ledger may lack sessions.

use rusqlite::{Connection, params};

use super::connection::{Ledger, execute, query_all};
use super::error::Result;
use super::moments::{CREATED, FIRST_SWEPT, SWEPT, get_moment, set_moment};
use super::writer::Writer;
use crate::base::span::{HOUR, Millis};
use crate::base::text;

const EXPIRED: &str = "Claude Code may have deleted them before any sync";

#[derive(Clone, Debug)]
pub struct DataLossInterval {
    /// `None` means that it has no lower bound.
    pub start: Option<Millis>,
    pub end: Millis,
    pub cause: String,
}

pub(super) fn record_data_loss(db: &Connection, start: Option<Millis>, end: Millis, cause: &str) -> Result<()> {
    let start = start.map(|start| start.min(end));
    let sql = "INSERT INTO doubts SELECT ?1, ?2, ?3
        WHERE NOT EXISTS (SELECT 1 FROM doubts WHERE start IS ?1 AND end = ?2 AND cause = ?3)";
    execute(db, sql, params![start, end, cause]).map(drop)
}

/// Records that all transcripts have been listed. Claude Code deletes one `retention` after its last change, so those
/// that changed after the previous sweep and before `oldest_change`, that of the oldest one left, may be lost.
pub fn record_sweep(
    writer: &mut Writer,
    oldest_change: Option<Millis>,
    get_retention: &dyn Fn() -> Millis,
) -> Result<()> {
    let (previous, now) = (get_moment(writer.db, SWEPT)?, writer.now);
    let first = get_moment(writer.db, FIRST_SWEPT)?;
    // Recording every sweep would make each report write.
    if first.is_none() && previous.is_some_and(|previous| now - previous < HOUR) {
        return Ok(());
    }
    writer.begin()?;
    let retention = get_retention();
    if let Some(first) = first {
        let created = get_moment(writer.db, CREATED)?.unwrap_or(first);
        record_data_loss(writer.db, None, first.min(created) - retention, EXPIRED)?;
        execute(writer.db, "DELETE FROM moments WHERE name = ?", [FIRST_SWEPT])?;
    }
    let end = oldest_change.unwrap_or(now).min(now - retention);
    if previous.is_none_or(|previous| previous < end) {
        record_data_loss(writer.db, previous, end, EXPIRED)?;
    }
    set_moment(writer.db, SWEPT, now)
}

impl Ledger {
    pub fn list_data_loss(&self) -> Result<Vec<DataLossInterval>> {
        query_all(&self.db, "SELECT start, end, cause FROM doubts ORDER BY end", [], |row| {
            Ok(DataLossInterval { start: row.get(0)?, end: row.get(1)?, cause: text::clean(&row.get::<_, String>(2)?) })
        })
    }
}

impl DataLossInterval {
    /// Whether it is due to Claude Code's cleanup, which every history has before its start.
    pub fn is_expiry(&self) -> bool {
        self.cause == EXPIRED
    }
}
