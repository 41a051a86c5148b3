//! The table of the client's totals.

use rusqlite::{Connection, params};

use super::connection::{execute, query_all};
use super::error::Result;
use crate::base::span::QUARTER;
use crate::session::client_totals::{LiveTotal, LiveTotals, ProcessId};

pub fn insert_total(db: &Connection, session: i64, total: &LiveTotal) -> Result<()> {
    let LiveTotal { process: ProcessId { pid, start }, at, dollars, carried_dollars, is_list_priced } = *total;
    let pid = pid as i64;
    let sql = "INSERT OR IGNORE INTO client_totals VALUES (?, ?, ?, ?, ?, ?, ?)";
    execute(db, sql, params![session, pid, start, at, dollars, carried_dollars, is_list_priced])?;
    // Reports have no finer unit than the quarter, so the totals within one carry no information.
    let of_process = "FROM client_totals WHERE (session, pid, process_start) = (?1, ?2, ?3)";
    let in_quarter = format!("at BETWEEN ?4 AND ?4 + {QUARTER} - 1");
    let sql = format!(
        "DELETE {of_process} AND {in_quarter} AND dollars > (SELECT dollars {of_process} ORDER BY at, dollars LIMIT 1)
        AND dollars < (SELECT max(dollars) {of_process} AND {in_quarter})"
    );
    execute(db, &sql, [session, pid, start, at - at.rem_euclid(QUARTER)]).map(drop)
}

pub fn load_live_totals(db: &Connection, session: i64) -> Result<LiveTotals> {
    let sql =
        "SELECT pid, process_start, at, dollars, carried_dollars, is_list_priced FROM client_totals WHERE session = ?";
    let mut totals = LiveTotals::default();
    for row in query_all(db, sql, [session], |row| <(i64, _, _, _, _, _)>::try_from(row))? {
        let (pid, start, at, dollars, carried_dollars, is_list_priced) = row;
        let process = ProcessId { pid: pid as u64, start };
        totals.insert(LiveTotal { process, at, dollars, carried_dollars, is_list_priced });
    }
    Ok(totals)
}

/// The totals that `pid` has had in sessions other than `session_name`.
pub fn list_other_totals(db: &Connection, session_name: &str, pid: u64) -> Result<Vec<(ProcessId, f64)>> {
    let sql = "SELECT process_start, max(dollars) FROM client_totals JOIN sessions ON id = session
        WHERE pid = ? AND name != ? GROUP BY process_start";
    query_all(db, sql, params![pid as i64, session_name], |row| {
        Ok((ProcessId { pid, start: row.get(0)? }, row.get(1)?))
    })
}
