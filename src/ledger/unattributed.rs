//! The tables `side_calls` and `gaps`, which hold the result of `derive_unattributed_usage` for reports.

use std::collections::BTreeMap;

use rusqlite::{Connection, params, params_from_iter};

use super::connection::{execute, query_all};
use super::error::Result;
use super::kinds::{Kind, KindTable, Purpose};
use super::observations;
use super::response_rows::{self, COUNT_COLUMNS, read_counts};
use super::sessions::{self, SessionRow};
use super::transcripts::{self, REPLACED};
use crate::base::span::{Millis, QUARTER};
use crate::base::tokens::{RateKey, UsageTotals};
use crate::claude::discover::Role;
use crate::model::unattributed::{Amount, derive_unattributed_usage};
use crate::session::aggregate::timeline::Exit;
use crate::session::client_totals::{ClientTotals, MigratedUsage};
use crate::session::{Session, create_segments, find_segment};

/// Derives the rows of the session with this `id` again. A fork's total starts from that of its original, so
/// `excludes_inherited` leaves that part to the original.
pub fn save_usage(
    db: &Connection,
    kinds: &mut KindTable,
    id: i64,
    session: &Session,
    excludes_inherited: bool,
) -> Result<()> {
    execute(db, "DELETE FROM side_calls WHERE session = ?", [id])?;
    execute(db, "DELETE FROM gaps WHERE session = ?", [id])?;
    let usage = derive_unattributed_usage(session);
    let mut get_kind = |rate_key: &RateKey| {
        kinds.get_id(db, &Kind { purpose: Purpose::Auxiliary, rate_key: rate_key.clone(), ..Kind::default() })
    };
    let mut estimates = BTreeMap::<i64, f64>::new();
    for entry in usage.entries.iter().filter(|entry| !(excludes_inherited && entry.may_be_inherited)) {
        match &entry.amount {
            Amount::Tokens(rate_key, counts) => {
                let counts = counts.capped().to_array().map(|count| count as i64);
                let values = [entry.at, id, get_kind(rate_key)?].into_iter().chain(counts);
                execute(db, "INSERT INTO side_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", params_from_iter(values))?;
            }
            Amount::Dollars(dollars) => *estimates.entry(entry.at.div_euclid(QUARTER)).or_default() += dollars,
        }
    }
    for (quarter, dollars) in estimates {
        let kind = usage.reference.as_ref().map(&mut get_kind).transpose()?;
        execute(db, "INSERT INTO gaps VALUES (?, ?, ?, ?)", params![quarter, id, dollars, kind])?;
    }
    // It includes inherited dollars, so that a render can subtract it from its own estimate.
    execute(db, "UPDATE sessions SET gap = ? WHERE id = ?", params![usage.get_estimate(), id]).map(drop)
}

/// Derives the rows of `row` from the ledger alone, which knows what the session's files do not: other sessions, and
/// earlier versions of main. `sums` must be current.
pub fn derive_from_stored_rows(db: &Connection, kinds: &mut KindTable, row: &SessionRow) -> Result<()> {
    let (live, migrated) = (observations::load_live_totals(db, row.id)?, load_migrated_usage(db, row.id)?);
    let mut totals = ClientTotals { exits: load_exits(db, row.id)?, live, migrated };
    if totals.exits.is_empty() && totals.live.processes.is_empty() && !row.is_fork() {
        return Ok(());
    }
    let mut excludes_inherited = row.is_fork();
    if let Some(opening) = totals.exits.iter_mut().find(|exit| exit.is_opening && exit.state.dollars > 0.0) {
        // Its transcript proves it a fork, even if file times make its original look younger.
        let last_shared = response_rows::list_related_copies(db, row.id)?.iter().map(|copy| copy.observed.key.at).max();
        opening.next_at = opening.next_at.or(row.copied_until.or(last_shared).map(|at| at + 1));
        excludes_inherited = last_shared.is_some();
    }
    let mut session = Session {
        hosts: sessions::load_hosts(db, row.id)?,
        usage_timeline: create_segments(&totals.list_boundaries()),
        client_totals: totals,
        ..Session::default()
    };
    // The copies that `/branch` marks precede `began`, and are in no total of this session.
    let is_marked_copy = |at: Millis| row.copied_until.is_some_and(|until| at <= until) && !row.is_fork();
    for stored in response_rows::list_session_rows(db, row.id)?
        .into_iter()
        .filter(|stored| stored.original_session != Some(row.id))
    {
        let key = stored.observed.key;
        if !is_marked_copy(key.at) {
            let (rate_key, totals) =
                (&kinds.get_kind(db, stored.observed.kind)?.rate_key, UsageTotals::from_response(key.counts));
            find_segment(&mut session.usage_timeline, key.at).add(rate_key, totals);
            session.total.add(rate_key, totals);
        }
    }
    save_usage(db, kinds, row.id, &session, excludes_inherited)
}

/// The exits of every version of main, sorted by time.
fn load_exits(db: &Connection, session: i64) -> Result<Vec<Exit>> {
    let mut versions = transcripts::list_fragments(db, session, Some(transcripts::get_source(Role::Main)))?;
    let starts: Vec<_> = versions.iter().filter_map(|(_, main)| main.opened).collect();
    versions.extend(transcripts::list_fragments(db, session, Some(REPLACED))?);
    let mut exits: Vec<_> = versions.into_iter().flat_map(|(_, main)| main.exits).collect();
    for exit in exits.iter_mut().filter(|exit| !exit.is_opening) {
        exit.next_at = exit.next_at.or(starts.iter().copied().filter(|&start| start > exit.at).min());
    }
    exits.sort_by_key(|exit| exit.at);
    Ok(exits)
}

pub fn load_migrated_usage(db: &Connection, session: i64) -> Result<MigratedUsage> {
    let (mut usage, mut kinds) = (MigratedUsage::default(), KindTable::default());
    let sql = format!("SELECT at, kind, {COUNT_COLUMNS} FROM migrated_side_calls WHERE session = ?");
    for (at, kind, counts) in
        query_all(db, &sql, [session], |row| Ok((row.get(0)?, row.get(1)?, read_counts(row, 2)?)))?
    {
        usage.tokens.push((at, kinds.get_kind(db, kind)?.rate_key.clone(), counts));
    }
    let sql =
        "SELECT quarter, dollars, migrated_until FROM migrated_gaps JOIN sessions ON id = session WHERE session = ?";
    for (quarter, dollars, until) in query_all(db, sql, [session], |row| <(i64, f64, Option<Millis>)>::try_from(row))? {
        let at = quarter.saturating_mul(QUARTER);
        usage.dollars.push((at, dollars));
        usage.until = usage.until.max(until.unwrap_or(at));
    }
    Ok(usage)
}
