//! Keeps each transcript's spans of work as its latest reading has them, and `work_sums` in step.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, params};

use super::connection::{execute, query_all};
use super::error::Result;
use super::sessions::{SessionRow, SessionTable};
use crate::base::cache;
use crate::base::span::{self, Millis, QUARTER, Span};

/// One session's work in one quarter. Time in which several sessions worked counts for the oldest, so that
/// `in_project` and `overall` can be added up.
#[derive(Clone, Copy)]
pub struct WorkShares {
    pub own: Millis,
    /// The part in which no older session of its project worked.
    pub in_project: Millis,
    /// The part in which no older session worked.
    pub overall: Millis,
}

#[derive(Default)]
pub(super) struct WorkTable {
    /// The quarters whose sums have to be computed again.
    outdated_quarters: BTreeSet<i64>,
}

impl WorkTable {
    /// `spans` must be a [`span::union`].
    pub fn replace(&mut self, db: &Connection, session: i64, transcript: i64, spans: &[Span]) -> Result<()> {
        let pieces: Vec<_> = spans.iter().flat_map(|span| span.cut_every(QUARTER)).collect();
        // The pieces before the last quarter seldom change, so a digest stands in for reading them back.
        let get_last_quarter_start = |end: Millis| (end - 1).div_euclid(QUARTER) * QUARTER;
        let count_older = |end: Millis| pieces.partition_point(|piece| piece.start < get_last_quarter_start(end));
        let compute_digest = |end: Millis| cache::hash(&&pieces[..count_older(end)]).cast_signed();
        let (mut stored, mut unchanged_count) = (Vec::new(), 0);
        if let Some((mut extent, stored_digest)) = load_extent(db, transcript)? {
            if compute_digest(extent.end) == stored_digest {
                extent.start = get_last_quarter_start(extent.end);
                unchanged_count = count_older(extent.end);
            }
            stored = load_pieces(db, transcript, extent)?;
        }
        let current = &pieces[unchanged_count..];
        for removed in stored.iter().filter(|piece| current.binary_search(piece).is_err()) {
            execute(db, "DELETE FROM work WHERE (start, transcript) = (?, ?)", [removed.start, transcript])?;
            self.outdated_quarters.insert(removed.start.div_euclid(QUARTER));
        }
        let mut insert = db.prepare_cached("REPLACE INTO work VALUES (?, ?, ?, ?)")?;
        for added in current.iter().filter(|piece| stored.binary_search(piece).is_err()) {
            insert.execute([added.start, transcript, session, added.end])?;
            self.outdated_quarters.insert(added.start.div_euclid(QUARTER));
        }
        let (start, end) = (pieces.first().map(|first| first.start), pieces.last().map(|last| last.end));
        let sql = "UPDATE transcripts SET (work_start, work_end, settled_digest) = (?, ?, ?) WHERE id = ?";
        execute(db, sql, params![start, end, end.map(compute_digest), transcript]).map(drop)
    }

    /// Call it when the age, the project or the copies of `session` have changed.
    pub fn invalidate_session(&mut self, db: &Connection, session: i64) -> Result<()> {
        let sql = format!(
            "SELECT quarter FROM work_sums WHERE session = ?1 AND quarter BETWEEN
            (SELECT min(work_start) / {QUARTER} FROM transcripts WHERE session = ?1) AND
            (SELECT max(work_end) / {QUARTER} FROM transcripts WHERE session = ?1)"
        );
        self.outdated_quarters.extend(query_all(db, &sql, [session], |row| row.get::<_, i64>(0))?);
        Ok(())
    }

    /// Call it before each commit.
    pub fn flush_sums(&mut self, db: &Connection, sessions: &mut SessionTable) -> Result<()> {
        for quarter in std::mem::take(&mut self.outdated_quarters) {
            let mut work = Vec::new();
            for (id, spans) in load_quarter(db, quarter)? {
                work.push((sessions.get(db, id)?.clone(), spans));
            }
            execute(db, "DELETE FROM work_sums WHERE quarter = ?", [quarter])?;
            let shares = divide_work(work.iter().map(|(session, spans)| (session, &spans[..])).collect());
            for ((session, _), WorkShares { own, in_project, overall }) in work.iter().zip(shares) {
                execute(
                    db,
                    "INSERT INTO work_sums VALUES (?, ?, ?, ?, ?)",
                    [quarter, session.id, own, in_project, overall],
                )?;
            }
        }
        Ok(())
    }
}

/// The shares of the sessions that worked in one quarter, in the order of `work`. A session that several ledgers
/// have may occur more than once.
pub fn divide_work(work: Vec<(&SessionRow, &[Span])>) -> Vec<WorkShares> {
    let mut order: Vec<_> = (0..work.len()).collect();
    order.sort_by_key(|&index| work[index].0.get_age_key());
    let mut shares = vec![WorkShares { own: 0, in_project: 0, overall: 0 }; work.len()];
    let (mut starts, mut overall) = (HashSet::default(), Vec::new());
    let (mut by_project, mut by_name) = (HashMap::default(), HashMap::default());
    for index in order {
        let (session, spans) = work[index];
        // A fork opens with the turns of its original.
        let is_own = |span: &Span| Some(span.start) > session.copied_until || !starts.contains(&span.start);
        let own: Vec<_> = spans.iter().copied().filter(is_own).collect();
        starts.extend(own.iter().map(|span| span.start));
        let add_to = |covered: &mut Vec<Span>| {
            let previous_length = span::length(covered);
            *covered = span::union([&covered[..], &own].concat());
            span::length(covered) - previous_length
        };
        shares[index] = WorkShares {
            own: add_to(by_name.entry(&session.name).or_default()),
            in_project: add_to(by_project.entry(&session.project).or_default()),
            overall: add_to(&mut overall),
        };
    }
    shares
}

pub(super) fn load_quarter(db: &Connection, quarter: i64) -> Result<HashMap<i64, Vec<Span>>> {
    let mut by_session = HashMap::<i64, Vec<Span>>::default();
    let sql = "SELECT session, start, end FROM work WHERE start >= ? AND start < ?";
    let start = quarter.saturating_mul(QUARTER);
    for (session, start, end) in query_all(db, sql, [start, start.saturating_add(QUARTER)], |row| row.try_into())? {
        by_session.entry(session).or_default().push(Span::new(start, end));
    }
    Ok(by_session)
}

/// All of a transcript's work, as a [`span::union`].
pub(super) fn load_transcript_work(db: &Connection, transcript: i64) -> Result<Vec<Span>> {
    match load_extent(db, transcript)? {
        Some((extent, _)) => Ok(span::union(load_pieces(db, transcript, extent)?)),
        None => Ok(Vec::new()),
    }
}

/// The span that contains a transcript's work, and the digest of the pieces before its last quarter.
fn load_extent(db: &Connection, transcript: i64) -> Result<Option<(Span, i64)>> {
    let mut select = db.prepare_cached("SELECT work_start, work_end, settled_digest FROM transcripts WHERE id = ?")?;
    let (start, end, digest): (Option<_>, Option<_>, Option<_>) =
        select.query_row([transcript], |row| row.try_into())?;
    Ok(start.zip(end).map(|(start, end)| Span::new(start, end)).zip(digest))
}

fn load_pieces(db: &Connection, transcript: i64, extent: Span) -> Result<Vec<Span>> {
    let sql = "SELECT start, end FROM work WHERE start >= ? AND start < ? AND transcript = ? ORDER BY start";
    query_all(db, sql, [extent.start, extent.end, transcript], |row| Ok(Span::new(row.get(0)?, row.get(1)?)))
}
