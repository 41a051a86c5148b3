//! Adds and removes observed responses, and keeps what is derived from them in step.
//!
//! Invariant: of the observations that are one response, the most complete is in `responses` and counts in `sums`; among
//! equally complete ones, that of the oldest session. The others are in `response_copies`. Every change resolves its
//! whole group again, so the result does not depend on the order of changes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, params_from_iter};

use super::connection::execute;
use super::error::Result;
use super::response_rows::{self, BOTH_TABLES, COUNT_COLUMNS, ObservedResponse, ResponseRow, Table};
use super::sessions::SessionTable;
use crate::base::span::QUARTER;
use crate::session::dedup::ResponseKey;

pub struct ResponseTable {
    /// What has to be added to `sums`, by quarter, session and kind: responses, the six counts, and unmetered responses.
    sum_changes: HashMap<[i64; 3], [i64; 8]>,
    /// The lookup hashes of all rows, if both tables were empty at first. It spares a first sync its index searches.
    all_hashes: Option<HashSet<u32>>,
    has_copies: bool,
    /// The sessions that a change to `response_copies` has concerned, on either side.
    pub sessions_with_changed_copies: BTreeSet<i64>,
}

impl ResponseTable {
    pub fn new(db: &Connection) -> Result<Self> {
        Ok(Self {
            sum_changes: HashMap::default(),
            all_hashes: (!Table::Originals.has_rows(db)?).then(HashSet::default),
            has_copies: Table::Copies.has_rows(db)?,
            sessions_with_changed_copies: BTreeSet::new(),
        })
    }

    /// Adding an observation that its transcript already has replaces that one.
    pub fn add(&mut self, db: &Connection, sessions: &mut SessionTable, observed: ObservedResponse) -> Result<()> {
        if let Some(hashes) = &mut self.all_hashes
            && observed.key.get_lookup_hashes().filter(|&hash| !hashes.insert(hash)).count() == 0
        {
            return self.insert(db, sessions, &observed, None);
        }
        let mut group = self.find_group(db, &observed)?;
        let is_repeated = |row: &mut ResponseRow| is_same_observation(&row.observed, &observed);
        for row in group.extract_if(.., is_repeated).collect::<Vec<_>>() {
            self.delete(db, &row)?;
        }
        self.resolve(db, sessions, group, Some(observed))
    }

    /// Removes the observation with the transcript, the id, the time and the counts of `observed`, if there is one.
    pub fn remove(&mut self, db: &Connection, sessions: &mut SessionTable, observed: &ObservedResponse) -> Result<()> {
        let Some(row) = self
            .find_candidates(db, &observed.key)?
            .into_iter()
            .find(|row| is_same_observation(&row.observed, observed))
        else {
            return Ok(());
        };
        self.delete(db, &row)?;
        if self.has_copies {
            let group = self.find_group(db, &row.observed)?;
            self.resolve(db, sessions, group, None)?;
        }
        Ok(())
    }

    /// Decides again who owns the responses that `session` shares with others, after its age has changed.
    pub fn resolve_session(&mut self, db: &Connection, sessions: &mut SessionTable, session: i64) -> Result<()> {
        for copy in response_rows::list_related_copies(db, session)? {
            self.sessions_with_changed_copies.insert(copy.observed.session);
            let group = self.find_group(db, &copy.observed)?;
            self.resolve(db, sessions, group, None)?;
        }
        Ok(())
    }

    /// Call it before each commit, and before reading `sums`.
    pub fn flush_sums(&mut self, db: &Connection) -> Result<()> {
        let columns = ["responses"].into_iter().chain(COUNT_COLUMNS.split(", ")).chain(["unmetered"]);
        let additions: Vec<_> = columns.map(|column| format!("{column} = {column} + excluded.{column}")).collect();
        let sql = format!(
            "INSERT INTO sums VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET {}",
            additions.join(", ")
        );
        let mut changes: Vec<_> = self.sum_changes.drain().filter(|(_, change)| *change != [0; 8]).collect();
        changes.sort_unstable();
        for (key, change) in changes {
            execute(db, &sql, params_from_iter(key.iter().chain(&change)))?;
            if change[0] < 0 {
                execute(db, "DELETE FROM sums WHERE (quarter, session, kind) = (?, ?, ?) AND responses = 0", key)?;
            }
        }
        Ok(())
    }

    fn find_candidates(&self, db: &Connection, key: &ResponseKey) -> Result<Vec<ResponseRow>> {
        let mut rows = Vec::new();
        for table in BOTH_TABLES.into_iter().take(if self.has_copies { 2 } else { 1 }) {
            rows.extend(table.find_candidates(db, key)?);
        }
        Ok(rows)
    }

    /// The rows that are the same response as `observed`, directly or through one another.
    fn find_group(&self, db: &Connection, observed: &ObservedResponse) -> Result<Vec<ResponseRow>> {
        let (mut group, mut candidates) = (Vec::<ResponseRow>::new(), Vec::new());
        let (mut pending, mut searched) = (vec![get_comparison_key(observed)], HashSet::default());
        while let Some(key) = pending.pop() {
            if searched.insert((key.at, key.counts.prompt())) {
                let mut found = self.find_candidates(db, &key)?;
                if searched.len() > 1 {
                    found.retain(|row| !group.contains(row) && !candidates.contains(row));
                }
                candidates.extend(found);
            }
            for row in candidates.extract_if(.., |row| key.is_same_response(&get_comparison_key(&row.observed))) {
                pending.push(get_comparison_key(&row.observed));
                group.push(row);
            }
        }
        Ok(group)
    }

    /// Moves each row of `group` to the table that it belongs in, and inserts `new` likewise.
    fn resolve(
        &mut self,
        db: &Connection,
        sessions: &mut SessionTable,
        group: Vec<ResponseRow>,
        new: Option<ObservedResponse>,
    ) -> Result<()> {
        let mut ranked = Vec::new();
        for (observed, stored) in
            group.into_iter().map(|row| (row.observed.clone(), Some(row))).chain(new.zip(Some(None)))
        {
            let (created_at, name) = sessions.get(db, observed.session)?.get_age_key();
            let key = observed.key;
            let completeness = Reverse((key.is_final, key.counts.output, key.counts.prompt()));
            let rank = (completeness, (created_at, name.to_owned()), observed.is_outdated, observed.transcript, key.at);
            ranked.push((rank, observed, stored));
        }
        ranked.sort_by(|one, other| one.0.cmp(&other.0));
        let mut originals = Vec::<ObservedResponse>::new();
        for (_, observed, stored) in ranked {
            let original_session =
                originals.iter().find(|original| is_copy_of(&observed, original)).map(|one| one.session);
            if stored.as_ref().is_none_or(|stored| stored.original_session != original_session) {
                stored.map(|stored| self.delete(db, &stored)).transpose()?;
                self.insert(db, sessions, &observed, original_session)?;
            }
            originals.extend(original_session.is_none().then_some(observed));
        }
        Ok(())
    }

    fn insert(
        &mut self,
        db: &Connection,
        sessions: &mut SessionTable,
        observed: &ObservedResponse,
        original_session: Option<i64>,
    ) -> Result<()> {
        response_rows::insert_row(db, observed, original_session)?;
        self.record_change(observed, original_session, 1);
        if original_session.is_none() {
            let session = sessions.get(db, observed.session)?;
            session.newest = session.newest.max(Some(observed.key.at));
        }
        Ok(())
    }

    fn delete(&mut self, db: &Connection, row: &ResponseRow) -> Result<()> {
        self.record_change(&row.observed, row.original_session, -1);
        response_rows::delete_row(db, row)
    }

    fn record_change(&mut self, observed: &ObservedResponse, original_session: Option<i64>, sign: i64) {
        if let Some(original_session) = original_session {
            self.has_copies = true;
            self.sessions_with_changed_copies.extend([observed.session, original_session]);
            return;
        }
        let ResponseKey { at, counts, .. } = observed.key;
        let change = self.sum_changes.entry([at.div_euclid(QUARTER), observed.session, observed.kind]).or_default();
        let values = [1].into_iter().chain(counts.to_array()).chain([counts.is_zero().into()]);
        change.iter_mut().zip(values).for_each(|(total, value)| *total += sign * value as i64);
    }
}

/// The caller has already matched their ids.
fn is_same_observation(one: &ObservedResponse, other: &ObservedResponse) -> bool {
    (one.transcript, one.key.at, one.key.counts) == (other.transcript, other.key.at, other.key.counts)
}

/// The aggregator has already told apart the responses within one version of a file.
fn is_copy_of(observed: &ObservedResponse, original: &ObservedResponse) -> bool {
    let is_same_reading = observed.transcript == original.transcript && !observed.is_outdated;
    !is_same_reading && get_comparison_key(observed).is_same_response(&get_comparison_key(original))
}

/// A rewritten file may give a response another output count, so that of an outdated observation is no evidence.
fn get_comparison_key(observed: &ObservedResponse) -> ResponseKey {
    let mut key = observed.key;
    if observed.is_outdated && !key.has_reused_id && key.counts.prompt() > 0 {
        key.counts.output = 0;
    } else if observed.is_outdated && !key.has_reused_id {
        key.is_final = false;
    }
    key
}
