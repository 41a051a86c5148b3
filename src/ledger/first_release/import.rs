//! The one-time import of the directories `roster/` and `history/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rusqlite::params;

use super::formats::{self, Part};
use super::roster;
use crate::base::calendar::Date;
use crate::base::span::{self, DAY, Millis};
use crate::base::tokens::RateKey;
use crate::base::{cache, files, platform};
use crate::ledger::connection::execute;
use crate::ledger::data_loss::record_data_loss;
use crate::ledger::directory::DataDirectory;
use crate::ledger::error::Result;
use crate::ledger::kinds::Kind;
use crate::ledger::moments::{IMPORTED, get_moment, set_moment};
use crate::ledger::response_rows::ObservedResponse;
use crate::ledger::transcripts::{self, HISTORY, ROSTER};
use crate::ledger::writer::Writer;
use crate::ledger::{sessions, work};
use crate::session::dedup::ResponseKey;
use crate::session::{Hosts, SessionHistory};

const MAX_FILE_BYTES: u64 = 1 << 30;
const IMPORTED_DIRECTORY: &str = "first-release";

pub fn is_import_pending(data: &DataDirectory) -> bool {
    iter_pending_directories(data).next().is_some()
}

/// A session's roster, for a render that comes before the first sync.
pub fn load_roster(data: &DataDirectory, session_id: &str) -> Option<SessionHistory> {
    let path = data.0.join(ROSTER).join(format!("{}.roster", cache::file_stem(session_id)));
    Some(formats::read_roster(&files::read_at_most(&path, MAX_FILE_BYTES).ok()?).0)
}

/// It is one transaction that also records its own completion, so a kill neither loses nor repeats it.
pub fn import_once(writer: &mut Writer, data: &DataDirectory) -> Result<()> {
    if get_moment(writer.db, IMPORTED)?.is_some() {
        return Ok(());
    }
    log::debug!("ledger: importing the roster and the history of release 0.1");
    writer.begin()?;
    let mut import =
        Import { writer, sessions: BTreeSet::new(), roster_hosts: BTreeMap::new(), history_hosts: BTreeMap::new() };
    for (session_id, path) in list_files(&data.0.join(ROSTER), ".roster")? {
        import.add_roster(&session_id, &files::read_at_most(&path, MAX_FILE_BYTES)?)?;
    }
    for (date, path) in list_files(&data.0.join(HISTORY), ".day")? {
        import.add_day(&date, &files::read_at_most(&path, MAX_FILE_BYTES)?)?;
    }
    let Import { sessions, roster_hosts, mut history_hosts, .. } = import;
    // Where the roster is gone, only the history says which provider served the session.
    history_hosts.extend(roster_hosts);
    for (session, mut hosts) in history_hosts {
        hosts.merge(&sessions::load_hosts(writer.db, session)?);
        sessions::save_hosts(writer.db, session, &hosts)?;
    }
    for session in sessions {
        roster::drop_superseded_rows(writer, session, &[])?;
        // Its transcripts have to be compared with what was imported.
        execute(writer.db, "UPDATE sessions SET (signature, log_generation) = (NULL, NULL) WHERE id = ?", [session])?;
    }
    writer.are_projects_outdated = true;
    set_moment(writer.db, IMPORTED, writer.now)?;
    writer.commit()
}

/// Moves the directories to `first-release/`. The import must have been committed.
pub fn move_imported_files(data: &DataDirectory) -> Result<()> {
    platform::create_private_folder(&data.0.join(IMPORTED_DIRECTORY))?;
    iter_pending_directories(data).try_for_each(|(from, to)| Ok(std::fs::rename(from, to)?))
}

/// Each directory that has not been moved, with its destination.
fn iter_pending_directories(data: &DataDirectory) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let paths = [ROSTER, HISTORY].map(|name| (data.0.join(name), data.0.join(IMPORTED_DIRECTORY).join(name)));
    paths.into_iter().filter(|(from, to)| from.is_dir() && !to.exists())
}

/// The files with `suffix`, by their stem. A listing that fails is an error, not an empty directory.
fn list_files(directory: &Path, suffix: &str) -> Result<BTreeMap<String, PathBuf>> {
    let mut found = BTreeMap::new();
    for entry in files::optional(directory.read_dir())?.into_iter().flatten() {
        let path = entry?.path();
        let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(suffix));
        if let Some(stem) = stem.filter(|_| path.is_file()) {
            found.insert(stem.to_owned(), path);
        }
    }
    Ok(found)
}

struct Import<'a, 'b> {
    writer: &'a mut Writer<'b>,
    sessions: BTreeSet<i64>,
    roster_hosts: BTreeMap<i64, Hosts>,
    history_hosts: BTreeMap<i64, Hosts>,
}

impl Import<'_, '_> {
    fn add_roster(&mut self, session_id: &str, bytes: &[u8]) -> Result<()> {
        let (SessionHistory { hosts, fragments, .. }, is_intact) = formats::read_roster(bytes);
        if !is_intact {
            let start = Some(hosts.seen_until).filter(|&until| until > 0);
            self.record_damage(start, self.writer.now, &format!("{session_id}.roster"))?;
        }
        let writer = &mut *self.writer;
        let session = writer.sessions.find_or_insert(writer.db, session_id)?;
        for mut fragment in fragments {
            fragment.actor.work.retain(|span| span.end <= writer.now);
            let transcript = transcripts::find_or_insert(writer.db, session, ROSTER, &fragment.actor.id, 0)?;
            writer.save_fragment(session, transcript, &fragment, None, None)?;
        }
        self.sessions.insert(session);
        if !hosts.periods.is_empty() {
            self.roster_hosts.insert(session, hosts);
        }
        Ok(())
    }

    fn add_day(&mut self, date: &str, bytes: &[u8]) -> Result<()> {
        let Some((parts, _)) = formats::HISTORY.decode::<Vec<Part>>(bytes) else {
            let start = Date::parse(date, "%Y-%m-%d").map(Date::to_utc_millis);
            let end = start.map_or(self.writer.now, |start| start + DAY - 1);
            return self.record_damage(start, end, &format!("{date}.day"));
        };
        parts.iter().try_for_each(|part| self.add_part(part))
    }

    fn add_part(&mut self, part: &Part) -> Result<()> {
        let writer = &mut *self.writer;
        let session = writer.sessions.find_or_insert(writer.db, &part.session)?;
        let stored = writer.sessions.get(writer.db, session)?.created_at;
        writer
            .set_creation_time(session, stored.into_iter().chain([part.born]).min().filter(|&at| at != Millis::MAX))?;
        execute(
            writer.db,
            "UPDATE sessions SET directory = coalesce(directory, ?) WHERE id = ?",
            params![part.project, session],
        )?;
        let transcript = transcripts::find_or_insert(writer.db, session, HISTORY, "", 0)?;
        for response in part.decode_responses() {
            let (model, host) = part.models[response.model as usize].clone();
            if host.is_some() || self.history_hosts.contains_key(&session) {
                let hosts = self.history_hosts.entry(session).or_default();
                if let Some(after) = hosts.get_next_period_start(host.as_deref()) {
                    hosts.insert_period(after, host.clone());
                }
                hosts.seen_until = response.at;
            }
            let rate_key = RateKey { model, requested: None, host, class: response.class };
            let kind = writer.kinds.get_id(writer.db, &Kind { rate_key, ..Kind::default() })?;
            let (id, at, counts) = (response.id, response.at, response.counts.capped());
            let key = ResponseKey { id, at, counts, has_reused_id: part.reuses_ids, ..ResponseKey::default() };
            writer.add_response(ObservedResponse {
                key,
                session,
                transcript,
                kind,
                is_outdated: true,
                ..ObservedResponse::default()
            })?;
        }
        let mut spans = work::load_transcript_work(writer.db, transcript)?;
        spans.extend(part.work.iter().filter(|span| span.end <= writer.now));
        self.sessions.insert(session);
        writer.work.replace(writer.db, session, transcript, &span::union(spans))
    }

    fn record_damage(&self, start: Option<Millis>, end: Millis, file_name: &str) -> Result<()> {
        record_data_loss(self.writer.db, start, end, &format!("{file_name} of the first release was damaged"))
    }
}
