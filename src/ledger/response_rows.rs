//! The SQL for the tables `responses` and `response_copies`, which together hold every observed response.

use rusqlite::{Connection, Row, params};

use super::connection::{execute, query_all};
use super::error::Result;
use super::transcripts::{HISTORY, REPLACED};
use crate::base::span::{Millis, QUARTER, Span};
use crate::base::tokens::Counts;
use crate::session::dedup::{CallSet, ResponseKey};

pub const COUNT_COLUMNS: &str = "input, output, cache_read, cache_write, cache_write_1h, web_searches";

/// A response as one transcript has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObservedResponse {
    pub key: ResponseKey,
    pub session: i64,
    pub transcript: i64,
    pub kind: i64,
    /// Release 0.1 did not store it.
    pub prompt: Option<u64>,
    /// JSON arrays of names, or `None` if empty.
    pub tools: Option<String>,
    pub failed_tools: Option<String>,
    pub parser_version: u32,
    /// Whether its transcript's source is `replaced` or `history`, so that a current file takes precedence.
    pub is_outdated: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResponseRow {
    pub observed: ObservedResponse,
    /// It makes `(at, id, twin)` unique within its table.
    pub twin: i64,
    /// The session in which the response counts, if this row is in `response_copies`.
    pub original_session: Option<i64>,
}

#[derive(Clone, Copy)]
pub enum Table {
    Originals,
    Copies,
}

pub const BOTH_TABLES: [Table; 2] = [Table::Originals, Table::Copies];

impl Table {
    fn get_name(self) -> &'static str {
        match self {
            Self::Originals => "responses",
            Self::Copies => "response_copies",
        }
    }

    pub fn has_rows(self, db: &Connection) -> Result<bool> {
        Ok(db.query_row(&format!("SELECT EXISTS (SELECT 1 FROM {})", self.get_name()), [], |row| row.get(0))?)
    }

    /// The rows with the id of `key` that have its time or the sum of its input counts.
    pub fn find_candidates(self, db: &Connection, key: &ResponseKey) -> Result<Vec<ResponseRow>> {
        let (id, input_sum) = (key.id.cast_signed(), key.counts.prompt());
        let mut rows = self.select(db, "at = ? AND id = ?", params![key.at, id])?;
        // Without usage a copy changes no total, and behind a relay with one id every such response would be a candidate.
        if !key.counts.is_zero() {
            let condition = "id = ? AND input + cache_read + cache_write = ? AND at != ?";
            rows.extend(self.select(db, condition, params![id, input_sum, key.at])?);
        }
        Ok(rows)
    }

    /// `span` includes its end.
    pub fn list_in_span(self, db: &Connection, span: Span) -> Result<Vec<ResponseRow>> {
        self.select(db, "at BETWEEN ? AND ?", [span.start, span.end])
    }

    fn select(self, db: &Connection, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<ResponseRow>> {
        let original_session = if matches!(self, Self::Copies) { "original_session" } else { "NULL" };
        let sql = format!(
            "SELECT at, id, twin, session, transcript, kind, prompt, is_final, {COUNT_COLUMNS}, calls, has_reused_id, tools,
            failed_tools, parser_version, {original_session},
            (SELECT source IN ('{REPLACED}', '{HISTORY}') FROM transcripts WHERE transcripts.id = transcript) IS TRUE
            FROM {} WHERE {condition}",
            self.get_name()
        );
        query_all(db, &sql, parameters, read_row)
    }
}

/// Every row of `session`. `sums` must be current, because it gives the quarters to search.
pub fn list_session_rows(db: &Connection, session: i64) -> Result<Vec<ResponseRow>> {
    let mut rows = Table::Copies.select(db, "session = ?", [session])?;
    let quarters =
        query_all(db, "SELECT DISTINCT quarter FROM sums WHERE session = ?", [session], |row| row.get::<_, i64>(0))?;
    for start in quarters.into_iter().map(|quarter| quarter.saturating_mul(QUARTER)) {
        let parameters = [start, start.saturating_add(QUARTER), session];
        rows.extend(Table::Originals.select(db, "at >= ? AND at < ? AND session = ?", parameters)?);
    }
    Ok(rows)
}

/// The copies that `session` has or that count in it.
pub fn list_related_copies(db: &Connection, session: i64) -> Result<Vec<ResponseRow>> {
    let mut rows = Table::Copies.select(db, "session = ?1 AND original_session != ?1", [session])?;
    rows.extend(Table::Copies.select(db, "original_session = ?1 AND session != ?1", [session])?);
    Ok(rows)
}

/// For each session that owns responses of `session`, the time of the last one.
pub fn list_owners(db: &Connection, session: i64) -> Result<Vec<(i64, Millis)>> {
    let sql = "SELECT original_session, max(at) FROM response_copies WHERE session = ? GROUP BY original_session";
    query_all(db, sql, [session], |row| row.try_into())
}

pub fn insert_row(db: &Connection, observed: &ObservedResponse, original_session: Option<i64>) -> Result<()> {
    let ObservedResponse {
        key,
        session,
        transcript,
        kind,
        prompt,
        tools,
        failed_tools,
        parser_version,
        is_outdated: _,
    } = observed;
    let sql = match original_session {
        None => "INSERT OR IGNORE INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        Some(_) => {
            "INSERT OR IGNORE INTO response_copies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        }
    };
    let mut insert = db.prepare_cached(sql)?;
    let parameter_count = insert.parameter_count();
    let [input, output, read, written, written_1h, searches] = key.counts.to_array();
    let (id, calls) = (key.id.cast_signed(), key.calls.0.cast_signed());
    for twin in 0_i64.. {
        let values = params![
            key.at,
            id,
            twin,
            session,
            transcript,
            kind,
            prompt,
            key.is_final,
            input,
            output,
            read,
            written,
            written_1h,
            searches,
            calls,
            key.has_reused_id,
            tools,
            failed_tools,
            parser_version,
            original_session,
        ];
        if insert.execute(&values[..parameter_count])? > 0 {
            break;
        }
    }
    Ok(())
}

pub fn delete_row(db: &Connection, row: &ResponseRow) -> Result<()> {
    let table = if row.original_session.is_some() { Table::Copies } else { Table::Originals };
    let sql = format!("DELETE FROM {} WHERE (at, id, twin) = (?, ?, ?)", table.get_name());
    execute(db, &sql, [row.observed.key.at, row.observed.key.id.cast_signed(), row.twin]).map(drop)
}

/// Reads the [`COUNT_COLUMNS`], which start at `first_index`.
pub fn read_counts(row: &Row, first_index: usize) -> rusqlite::Result<Counts> {
    let mut counts = [0; 6];
    for (count, index) in counts.iter_mut().zip(first_index..) {
        *count = row.get(index)?;
    }
    Ok(Counts::from_array(counts))
}

fn read_row(row: &Row) -> rusqlite::Result<ResponseRow> {
    let key = ResponseKey {
        at: row.get(0)?,
        id: row.get::<_, i64>(1)?.cast_unsigned(),
        is_final: row.get(7)?,
        counts: read_counts(row, 8)?,
        calls: CallSet(row.get::<_, i64>(14)?.cast_unsigned()),
        has_reused_id: row.get(15)?,
    };
    let observed = ObservedResponse {
        key,
        session: row.get(3)?,
        transcript: row.get(4)?,
        kind: row.get(5)?,
        prompt: row.get(6)?,
        tools: row.get(16)?,
        failed_tools: row.get(17)?,
        parser_version: row.get(18)?,
        is_outdated: row.get(20)?,
    };
    Ok(ResponseRow { observed, twin: row.get(2)?, original_session: row.get(19)? })
}
