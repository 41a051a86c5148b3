//! Gives a session back what the ledger and the spool hold of it.

use std::path::Path;

use rusqlite::Connection;

use super::connection::{Ledger, SCHEMA_VERSION};
use super::directory::DataDirectory;
use super::error::{Error, Result};
use super::kinds::KindTable;
use super::spool::{self, Spool};
use super::writer::Writer;
use super::{first_release, observations, response_rows, sessions, transcripts, unattributed, work};
use crate::base::problems::{Origin, Problems};
use crate::base::tokens::{UsageByRateKey, UsageTotals};
use crate::claude::discover::{Role, TranscriptLocation};
use crate::session::client_totals::{ClientTotals, ProcessId};
use crate::session::{Fragment, HistoryStore, Observation, SessionHistory};

/// The history store of a render. It never waits for the ledger.
pub struct HistoryReader<'a> {
    /// Without it nothing is stored.
    pub data: Option<&'a DataDirectory>,
    pub problems: &'a Problems,
}

impl HistoryStore for HistoryReader<'_> {
    fn load_session_history(&self, session_id: &str, with_fragments: bool) -> Option<SessionHistory> {
        let Some(data) = self.data else { return Some(SessionHistory::default()) };
        // A sync commits before it truncates the spool, so reading in this order misses nothing.
        let spool = Spool::read(data);
        let load = || match Ledger::try_open_any_schema(data)? {
            _ if first_release::is_import_pending(data) => {
                first_release::load_roster(data, session_id).ok_or(Error::Busy)
            }
            Some(ledger) => load_history(&ledger.db, ledger.version, session_id, with_fragments),
            None => Ok(SessionHistory::default()),
        };
        let mut history = match load() {
            Ok(history) => history,
            Err(Error::Busy | Error::Corrupt) => return None,
            Err(error) => {
                if matches!(error, Error::NewerSchema { .. }) {
                    self.problems.in_file(&data.get_ledger_path(), None, &error);
                }
                log::debug!("the ledger cannot be read: {error}");
                SessionHistory { is_provisional: true, ..SessionHistory::default() }
            }
        };
        spool
            .lines
            .into_iter()
            .filter(|line| line.session == session_id)
            .for_each(|line| history.apply(line.observation));
        Some(history)
    }

    fn append_observations(&self, session_id: &str, observations: &[Observation]) -> bool {
        let result = self.data.map(|data| spool::append_observations(data, session_id, observations));
        if let Some(Err(error)) = &result
            && error.kind() != std::io::ErrorKind::WouldBlock
        {
            self.problems.add(Origin::DataDirectory, format_args!("cannot write: {error}"));
        }
        matches!(result, Some(Ok(())))
    }

    fn find_last_total(&self, session_id: &str, process: ProcessId) -> Option<f64> {
        let spooled = Spool::read(self.data?).lines.into_iter().filter_map(|line| match line.observation {
            Observation::Total(total) if line.session != session_id => Some((total.process, total.dollars)),
            _ => None,
        });
        let ledger = Ledger::try_open_read_only(self.data?).ok().flatten();
        let stored =
            ledger.and_then(|ledger| observations::list_other_totals(&ledger.db, session_id, process.pid).ok());
        let own = spooled.chain(stored.into_iter().flatten()).filter(|(other, _)| other.is_near(process));
        own.map(|(_, dollars)| dollars).reduce(f64::max)
    }
}

impl Writer<'_> {
    /// The history as the open transaction sees it.
    pub fn load_session_history(&mut self, session_id: &str, with_fragments: bool) -> Result<SessionHistory> {
        self.responses.flush_sums(self.db)?;
        load_history(self.db, SCHEMA_VERSION, session_id, with_fragments)
    }
}

/// It reads every schema, so that a render need not wait for a migration.
fn load_history(db: &Connection, version: u32, session_id: &str, with_fragments: bool) -> Result<SessionHistory> {
    let mut history = SessionHistory { is_provisional: version < SCHEMA_VERSION, ..SessionHistory::default() };
    let Some(session) = sessions::find_session(db, session_id)? else { return Ok(history) };
    history.hosts = sessions::load_hosts(db, session)?;
    let mut fragments = if with_fragments { transcripts::list_fragments(db, session, None)? } else { Vec::new() };
    for (transcript, fragment) in &mut fragments {
        fragment.actor.work = work::load_transcript_work(db, *transcript)?;
    }
    if !history.is_provisional {
        history.live_totals = observations::load_live_totals(db, session)?;
        history.migrated_usage = unattributed::load_migrated_usage(db, session)?;
        let exits = fragments.iter().flat_map(|(_, fragment)| fragment.exits.clone()).collect();
        let totals = ClientTotals { exits, live: history.live_totals.clone(), ..ClientTotals::default() };
        add_dated_usage(db, session, session_id, &mut fragments, &totals)?;
    }
    history.fragments = fragments.into_iter().map(|(_, fragment)| fragment).collect();
    Ok(history)
}

/// Divides the usage of each missing file in whose life one of the client's `totals` falls.
fn add_dated_usage(
    db: &Connection,
    session: i64,
    session_id: &str,
    fragments: &mut [(i64, Fragment)],
    totals: &ClientTotals,
) -> Result<()> {
    let boundaries = totals.list_boundaries();
    let find_segment = |at| boundaries.partition_point(|&boundary| boundary < at);
    let is_missing = |Fragment { role, actor, directory, .. }: &Fragment| {
        let name = match role {
            Role::Main => format!("{session_id}.jsonl"),
            Role::Agent => actor.id.clone(),
            Role::Calls => crate::claude::discover::CALLS_FILE.to_owned(),
        };
        !TranscriptLocation { folder: 0, role: *role, name: name.into() }.path_in(Path::new(directory)).exists()
    };
    let is_divided = |fragment: &Fragment| {
        let extent = fragment.opened.zip(fragment.actor.last_record_at);
        extent.is_some_and(|(start, end)| find_segment(start) != find_segment(end)) && is_missing(fragment)
    };
    let mut divided: foldhash::HashMap<_, _> = fragments
        .iter_mut()
        .filter(|(_, fragment)| is_divided(fragment))
        .map(|(id, fragment)| (*id, fragment))
        .collect();
    if divided.is_empty() {
        return Ok(());
    }
    let mut kinds = KindTable::default();
    for observed in response_rows::list_session_rows(db, session)?.into_iter().map(|row| row.observed) {
        let at = observed.key.at;
        // Main's rows include the marked copies before its own conversation.
        let is_own = |fragment: &&mut &mut Fragment| fragment.actor.life.is_none_or(|life| at >= life.start);
        let Some(fragment) = divided.get_mut(&observed.transcript).filter(is_own) else { continue };
        let segments = &mut fragment.dated_usage;
        let index =
            segments.iter().position(|(known, _)| find_segment(*known) == find_segment(at)).unwrap_or_else(|| {
                segments.push((at, UsageByRateKey::default()));
                segments.len() - 1
            });
        let rate_key = &kinds.get_kind(db, observed.kind)?.rate_key;
        segments[index].1.add(rate_key, UsageTotals::from_response(observed.key.counts));
    }
    Ok(())
}
