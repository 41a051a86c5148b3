//! What reports and renders read from a ledger.

use std::ops::RangeInclusive;

use super::connection::{Ledger, query_all};
use super::error::Result;
use super::kinds::{self, Kind};
use super::response_rows::{COUNT_COLUMNS, Table, read_counts};
use super::sessions::SessionRow;
use super::work::{self, WorkShares};
use crate::base::span::{Millis, QUARTER, Span};
use crate::base::text;
use crate::base::tokens::UsageTotals;
use crate::session::Cursor;
use crate::session::dedup::ResponseKey;

/// What one session used in one quarter hour.
pub struct UsageRow {
    pub quarter: i64,
    pub session: i64,
    pub amount: UsageAmount,
}

pub enum UsageAmount {
    Tokens {
        kind: i64,
        totals: UsageTotals,
    },
    /// Auxiliary requests that are known only as an amount. It counts if `reference_kind` is priced at list prices.
    Dollars {
        reference_kind: Option<i64>,
        dollars: f64,
    },
}

pub struct SessionInfo {
    pub row: SessionRow,
    pub title: Option<String>,
}

/// How much of a session the last sync has entered.
pub struct SyncedSession {
    pub name: String,
    pub cursor: Cursor,
    pub synced_at: Millis,
    /// The time of its last own response.
    pub newest: Option<Millis>,
    pub estimate_dollars: Option<f64>,
}

impl Ledger {
    /// How many sessions and how many responses it holds.
    pub fn count_sessions_and_responses(&self) -> Result<(u64, u64)> {
        let sql = "SELECT count(DISTINCT session), coalesce(sum(responses), 0) FROM sums";
        Ok(self.db.query_row(sql, [], |row| row.try_into())?)
    }

    pub fn list_kinds(&self) -> Result<Vec<(i64, Kind)>> {
        kinds::list_kinds(&self.db)
    }

    pub fn load_kinds(&self, ids: impl Iterator<Item = i64>) -> Result<foldhash::HashMap<i64, Kind>> {
        let mut table = kinds::KindTable::default();
        ids.map(|id| Ok((id, table.get_kind(&self.db, id)?.clone()))).collect()
    }

    /// The most recently active comes first. The text is sanitized.
    pub fn list_sessions(&self) -> Result<Vec<SessionInfo>> {
        let sql =
            "SELECT id, name, project, born, began, copied_until, newest, title FROM sessions ORDER BY newest DESC";
        query_all(&self.db, sql, [], |row| {
            let (id, name, project, created_at, began, copied_until, newest, title): (
                _,
                String,
                Option<String>,
                _,
                _,
                _,
                _,
                Option<String>,
            ) = row.try_into()?;
            let (name, project) = (text::clean(&name), project.as_deref().map(text::clean));
            let row = SessionRow { id, name, project, created_at, began, copied_until, newest };
            Ok(SessionInfo { row, title: title.as_deref().map(text::clean) })
        })
    }

    /// The most recently synced sessions that have a cache.
    pub fn list_synced_sessions(&self, max_count: usize) -> Result<Vec<SyncedSession>> {
        let sql = "SELECT name, log_generation, log_length, synced, newest, gap FROM sessions
            WHERE log_generation IS NOT NULL ORDER BY synced DESC LIMIT ?";
        query_all(&self.db, sql, [max_count], |row| {
            let (name, generation, len, synced_at, newest, estimate_dollars) = row.try_into()?;
            Ok(SyncedSession { name, cursor: Cursor { generation, len }, synced_at, newest, estimate_dollars })
        })
    }

    pub fn find_session(&self, name: &str) -> Result<Option<i64>> {
        super::sessions::find_session(&self.db, name)
    }

    /// The time of the latest response up to `until`, or 0.
    pub fn get_newest_response_time(&self, until: Millis) -> Result<Millis> {
        Ok(self.db.query_row("SELECT coalesce(max(at), 0) FROM responses WHERE at <= ?", [until], |row| row.get(0))?)
    }

    /// The quarter of the session's first dated response.
    pub fn get_first_quarter(&self, session: i64) -> Result<Option<i64>> {
        let sql = "SELECT min(quarter) FROM sums WHERE session = ? AND quarter > 0";
        Ok(self.db.prepare_cached(sql)?.query_row([session], |row| row.get(0))?)
    }

    /// The quarters with a response, sorted.
    pub fn list_response_quarters(&self) -> Result<Vec<i64>> {
        query_all(&self.db, "SELECT DISTINCT quarter FROM sums ORDER BY quarter", [], |row| row.get(0))
    }

    pub fn list_work_quarters(&self) -> Result<Vec<i64>> {
        query_all(&self.db, "SELECT DISTINCT quarter FROM work_sums", [], |row| row.get(0))
    }

    /// Visits the sums of responses in order of time.
    pub fn visit_response_sums(&self, quarters: &RangeInclusive<i64>, visit: &mut dyn FnMut(UsageRow)) -> Result<()> {
        let sql = format!(
            "SELECT quarter, session, kind, responses, unmetered, {COUNT_COLUMNS} FROM sums WHERE quarter BETWEEN ? AND ?"
        );
        self.visit_tokens(&sql, [*quarters.start(), *quarters.end()], visit)
    }

    /// Visits the unattributed tokens, then the estimates, each in order of time.
    pub fn visit_unattributed(&self, quarters: &RangeInclusive<i64>, visit: &mut dyn FnMut(UsageRow)) -> Result<()> {
        let (first, last) = (*quarters.start(), *quarters.end());
        let times = [first.saturating_mul(QUARTER), last.saturating_mul(QUARTER).saturating_add(QUARTER - 1)];
        let sql = format!(
            "SELECT at / {QUARTER}, session, kind, 0, 0, {COUNT_COLUMNS} FROM side_calls WHERE at BETWEEN ? AND ? ORDER BY at"
        );
        self.visit_tokens(&sql, times, visit)?;
        let mut select =
            self.db.prepare("SELECT quarter, session, kind, dollars FROM gaps WHERE quarter BETWEEN ? AND ?")?;
        let mut rows = select.query([first, last])?;
        while let Some(row) = rows.next()? {
            let (quarter, session, reference_kind, dollars) = row.try_into()?;
            visit(UsageRow { quarter, session, amount: UsageAmount::Dollars { reference_kind, dollars } });
        }
        Ok(())
    }

    /// Each response of `quarter`.
    pub fn list_responses(&self, quarter: i64) -> Result<Vec<(ResponseKey, UsageRow)>> {
        let start = quarter.saturating_mul(QUARTER);
        let rows = Table::Originals.list_in_span(&self.db, Span::new(start, start.saturating_add(QUARTER - 1)))?;
        let convert = |row: super::response_rows::ResponseRow| {
            let observed = row.observed;
            let amount =
                UsageAmount::Tokens { kind: observed.kind, totals: UsageTotals::from_response(observed.key.counts) };
            (observed.key, UsageRow { quarter, session: observed.session, amount })
        };
        Ok(rows.into_iter().map(convert).collect())
    }

    /// Visits each quarter and session that has work, in order of time.
    pub fn visit_work_sums(
        &self,
        quarters: &RangeInclusive<i64>,
        visit: &mut dyn FnMut(i64, i64, WorkShares),
    ) -> Result<()> {
        let sql = "SELECT quarter, session, own, in_project, overall FROM work_sums WHERE quarter BETWEEN ? AND ?";
        let mut select = self.db.prepare(sql)?;
        let mut rows = select.query([quarters.start(), quarters.end()])?;
        while let Some(row) = rows.next()? {
            let (quarter, session, own, in_project, overall) = row.try_into()?;
            visit(quarter, session, WorkShares { own, in_project, overall });
        }
        Ok(())
    }

    /// The spans of work in `quarter`, by session.
    pub fn list_work(&self, quarter: i64) -> Result<foldhash::HashMap<i64, Vec<Span>>> {
        work::load_quarter(&self.db, quarter)
    }

    fn visit_tokens(&self, sql: &str, range: [i64; 2], visit: &mut dyn FnMut(UsageRow)) -> Result<()> {
        let mut select = self.db.prepare(sql)?;
        let mut rows = select.query(range)?;
        while let Some(row) = rows.next()? {
            let totals =
                UsageTotals { response_count: row.get(3)?, unmetered_count: row.get(4)?, counts: read_counts(row, 5)? };
            visit(UsageRow {
                quarter: row.get(0)?,
                session: row.get(1)?,
                amount: UsageAmount::Tokens { kind: row.get(2)?, totals },
            });
        }
        Ok(())
    }
}
