//! Writes a [`SessionUpdate`] to the ledger.
//!
//! Invariant: a stored response is dropped only if its file is still whole and no longer yields it, or if the user has
//! asked for a rebuild. The responses of a file that is gone, shrank or was rewritten otherwise stay.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use rusqlite::params;

use super::connection::execute;
use super::error::Result;
use super::kinds::{Kind, Purpose};
use super::response_rows::{self, ObservedResponse};
use super::sessions::{self, SyncState};
use super::transcripts::{self, HISTORY, REPLACED, ROSTER, TranscriptRow};
use super::writer::Writer;
use super::{first_release, projects, unattributed};
use crate::base::span::Millis;
use crate::base::tokens::Class;
use crate::claude::discover::Role;
use crate::claude::project::{self, WorkingTree};
use crate::claude::transcript::PARSER_VERSION;
use crate::session::aggregate::log::ResponseEvent;
use crate::session::aggregate::response::ToolList;
use crate::session::{Fragment, Session, SessionUpdate, TranscriptUpdate, compute_fingerprint_of};

#[derive(Clone, Copy)]
pub struct UpsertOptions<'a> {
    pub signature: Option<i64>,
    /// Whether each file on disk replaces its rows even if it shrank or was rewritten.
    pub is_rebuild: bool,
    pub home: Option<&'a Path>,
}

struct Upsert<'a, 'b> {
    writer: &'a mut Writer<'b>,
    update: &'a SessionUpdate,
    is_rebuild: bool,
    session: i64,
    /// The stored transcripts that no file of the update has claimed yet, by source and agent.
    stored: HashMap<(String, String), Vec<TranscriptRow>>,
    /// Their responses by transcript. They are loaded only for an update that is not incremental.
    stored_responses: HashMap<i64, Vec<ObservedResponse>>,
}

pub fn upsert_session(writer: &mut Writer, update: &SessionUpdate, options: UpsertOptions) -> Result<()> {
    writer.begin()?;
    let session = writer.sessions.find_or_insert(writer.db, &update.session.id)?;
    update_session_row(writer, session, &update.session, options.home)?;
    let rows = transcripts::list_transcripts(writer.db, session)?;
    let has_first_release_rows = rows.iter().any(|row| [ROSTER, HISTORY].contains(&&*row.source));
    let (stored, stored_responses) = Default::default();
    let mut upsert = Upsert { writer, update, is_rebuild: options.is_rebuild, session, stored, stored_responses };
    upsert.load_stored(rows)?;
    upsert.write_transcripts()?;
    if has_first_release_rows && !update.is_incremental {
        first_release::drop_superseded_rows(writer, session, &update.transcripts)?;
    }
    let has_inherited =
        update.session.client_totals.exits.iter().any(|exit| exit.is_opening && exit.state.dollars > 0.0);
    if has_inherited
        || writer.sessions.get(writer.db, session)?.is_fork()
        || transcripts::has_earlier_versions(writer.db, session)?
    {
        writer.sessions_to_derive.insert(session);
    } else if !update.session.usage_timeline.is_empty() {
        unattributed::save_usage(writer.db, &mut writer.kinds, session, &update.session, false)?;
    }
    sessions::save_sync_state(
        writer.db,
        session,
        SyncState { signature: options.signature, cursor: update.cursor },
        writer.now,
    )
}

fn update_session_row(writer: &mut Writer, id: i64, session: &Session, home: Option<&Path>) -> Result<()> {
    let row = writer.sessions.get(writer.db, id)?;
    row.began = session.began.or(row.began);
    // A copy or a restore changes a file's creation time, so a record's timestamp takes precedence.
    let created_at = session.first_original.or(row.created_at.into_iter().chain(session.created_at).min());
    writer.set_creation_time(id, created_at)?;
    sessions::save_hosts(writer.db, id, &session.hosts)?;
    if let Some(title) = &session.title {
        execute(writer.db, "UPDATE sessions SET title = ? WHERE id = ?", params![title, id])?;
    }
    let sql = "SELECT directory, parser_version = 0 FROM sessions WHERE id = ?";
    let (stored, is_migrated): (Option<String>, bool) =
        writer.db.prepare_cached(sql)?.query_row([id], |row| row.try_into())?;
    // An agent's directory is weaker evidence than the one stored from main.
    let has_main = session.main.as_ref().is_some_and(|main| main.life.is_some() && !main.is_missing);
    let observed = session
        .directory
        .as_ref()
        .filter(|_| has_main || stored.as_ref().filter(|stored| project::is_path(stored)).is_none());
    let Some(directory) = observed.or(stored.as_ref()).or(session.encoded_directory.as_ref()) else { return Ok(()) };
    if stored.as_ref() == Some(directory) && !is_migrated {
        return Ok(());
    }
    // Schemas 1 and 2 stored only the project, which is the one trace of a worktree that has been removed since.
    let is_unrelated = |repository: &&String| {
        let is_inside = |inner: &str, outer: &str| project::list_ancestors(inner).any(|path| path == outer);
        is_migrated && !is_inside(repository, directory)
    };
    if let Some(repository) = stored.as_ref().filter(|stored| project::is_path(stored)).filter(is_unrelated) {
        let tree = WorkingTree { root: directory.clone(), repository: repository.clone() };
        projects::insert_working_tree(writer.db, created_at.unwrap_or(0), &tree)?;
    } else if let Some(tree) = project::find_working_tree(directory, home) {
        projects::insert_working_tree(writer.db, writer.now, &tree)?;
    }
    writer.are_projects_outdated = true;
    execute(writer.db, "UPDATE sessions SET directory = ? WHERE id = ?", params![directory, id]).map(drop)
}

impl Upsert<'_, '_> {
    fn load_stored(&mut self, rows: Vec<TranscriptRow>) -> Result<()> {
        if !rows.is_empty() && !self.update.is_incremental {
            self.writer.responses.flush_sums(self.writer.db)?;
            for row in response_rows::list_session_rows(self.writer.db, self.session)? {
                self.stored_responses.entry(row.observed.transcript).or_default().push(row.observed);
            }
        }
        for row in rows {
            self.stored.entry((row.source.clone(), row.agent.clone())).or_default().push(row);
        }
        Ok(())
    }

    /// Files that share a role, an agent and a first timestamp have one row, which the largest current one describes.
    fn write_transcripts(&mut self) -> Result<()> {
        let mut primaries = HashMap::<_, &TranscriptUpdate>::default();
        let mut secondaries = Vec::new();
        for transcript in self.update.transcripts.iter().rev() {
            let key = (transcript.fragment.role, &transcript.fragment.actor.id, transcript.fragment.opened);
            match primaries.get(&key) {
                None if !transcript.is_partial_copy => {
                    primaries.insert(key, transcript);
                    self.write_primary(transcript)?;
                }
                Some(primary)
                    if starts_with(primary, transcript.offset, transcript.fingerprint) && transcript.is_replaced => {}
                _ => secondaries.push(transcript),
            }
        }
        if self.is_rebuild {
            primaries
                .values()
                .filter(|primary| primary.path.is_some())
                .try_for_each(|primary| self.drop_earlier_versions(primary))?;
        }
        for transcript in secondaries {
            let events = transcript.decode_events();
            if events.iter().any(|event| event.index >= transcript.copy_count) {
                let row = self.get_replaced_row(transcript)?;
                let responses = self.convert_events(transcript, events, row, true)?;
                self.apply_changes(responses)?;
            }
        }
        Ok(())
    }

    fn write_primary(&mut self, transcript: &TranscriptUpdate) -> Result<()> {
        let fragment = &transcript.fragment;
        let (source, opened) = (transcripts::get_source(fragment.role), fragment.opened.unwrap_or(0));
        let stored = self.stored.get_mut(&(source.to_owned(), fragment.actor.id.clone())).and_then(|rows| {
            // A file that had no timestamp yet keeps its row when it gets one.
            let index = [opened, 0].into_iter().find_map(|opened| rows.iter().position(|row| row.opened == opened))?;
            Some(rows.swap_remove(index))
        });
        let row = match stored {
            Some(row) => row,
            None => TranscriptRow {
                id: transcripts::insert(self.writer.db, self.session, source, &fragment.actor.id, opened)?,
                ..TranscriptRow::default()
            },
        };
        let events = transcript.decode_events();
        let previous = self.stored_responses.remove(&row.id).unwrap_or_default();
        let ids: HashSet<_> =
            events.iter().filter(|_| !previous.is_empty()).map(|event| event.response.key.id).collect();
        let mut responses = self.convert_events(transcript, events, row.id, false)?;
        if !previous.is_empty() {
            let obsolete = remove_unchanged(previous, &mut responses);
            let has_same_path = row.directory.as_ref() == Some(&fragment.directory);
            let has_all_bytes = Some(fragment.bytes) >= row.bytes;
            let is_forced = self.is_rebuild && transcript.path.is_some() && (has_same_path || has_all_bytes);
            let is_whole = || {
                row.checkpoint
                    .map_or(has_all_bytes, |(offset, fingerprint)| starts_with(transcript, offset, fingerprint))
            };
            let is_whole = is_whole();
            if !is_whole && !is_forced && fragment.role == Role::Main {
                self.keep_exits(transcript, row.id)?;
            }
            for observed in obsolete {
                self.writer.remove_response(&observed)?;
                // Schemas 1 and 2 kept the responses of a file's earlier versions in the same row.
                let is_from_earlier_version = observed.parser_version == 0 && !ids.contains(&observed.key.id);
                if !is_forced && (!is_whole || is_from_earlier_version) {
                    let transcript = self.get_replaced_row(transcript)?;
                    self.writer.add_response(ObservedResponse { transcript, is_outdated: true, ..observed })?;
                }
            }
        }
        self.apply_changes(responses)?;
        let checkpoint = Some((transcript.offset, transcript.fingerprint));
        self.writer.save_fragment(self.session, row.id, fragment, checkpoint, row.digest)
    }

    /// Copies the exits of the main transcript with `row_id` to the row for its earlier versions.
    fn keep_exits(&mut self, transcript: &TranscriptUpdate, row_id: i64) -> Result<()> {
        let replaced = self.get_replaced_row(transcript)?;
        let mut versions = transcripts::list_fragments(self.writer.db, self.session, Some(REPLACED))?;
        versions.extend(transcripts::list_fragments(
            self.writer.db,
            self.session,
            Some(transcripts::get_source(Role::Main)),
        )?);
        let mut kept = Fragment { opened: Some(get_replaced_key(transcript)), ..Fragment::default() };
        for exit in versions
            .into_iter()
            .filter(|(id, _)| [replaced, row_id].contains(id))
            .flat_map(|(_, version)| version.exits)
        {
            if kept.exits.iter().all(|known| known.state != exit.state) {
                kept.exits.push(exit);
            }
        }
        self.writer.save_fragment(self.session, replaced, &kept, None, None)
    }

    /// Drops what is stored of the versions of a file that overlap it. One that ended before it began was another file.
    fn drop_earlier_versions(&mut self, transcript: &TranscriptUpdate) -> Result<()> {
        let fragment = &transcript.fragment;
        let mut take_rows =
            |source: &str| self.stored.remove(&(source.to_owned(), fragment.actor.id.clone())).unwrap_or_default();
        let mut rows = take_rows(transcripts::get_source(fragment.role));
        rows.retain(|row| row.directory.as_ref() == Some(&fragment.directory));
        let replaced = self.stored.get(&(REPLACED.to_owned(), fragment.actor.id.clone())).into_iter().flatten();
        rows.extend(replaced.filter(|row| row.opened == get_replaced_key(transcript)).cloned());
        for row in rows {
            let responses = self.stored_responses.remove(&row.id).unwrap_or_default();
            if row.source == REPLACED || responses.iter().any(|observed| Some(observed.key.at) >= fragment.opened) {
                responses.iter().try_for_each(|observed| self.writer.remove_response(observed))?;
                self.writer.delete_transcript(self.session, row.id)?;
            }
        }
        Ok(())
    }

    fn get_replaced_row(&self, transcript: &TranscriptUpdate) -> Result<i64> {
        let agent = &transcript.fragment.actor.id;
        transcripts::find_or_insert(self.writer.db, self.session, REPLACED, agent, get_replaced_key(transcript))
    }

    fn apply_changes(&mut self, responses: Vec<ResponseChange>) -> Result<()> {
        for ResponseChange { observed, previous } in responses {
            if let Some(previous) = previous {
                self.writer.remove_response(&previous)?;
            }
            self.writer.add_response(observed)?;
        }
        Ok(())
    }

    fn convert_events(
        &mut self,
        transcript: &TranscriptUpdate,
        events: Vec<ResponseEvent>,
        row: i64,
        is_outdated: bool,
    ) -> Result<Vec<ResponseChange>> {
        let (role, actor, hosts) = (transcript.fragment.role, &transcript.fragment.actor, &self.update.session.hosts);
        let (mut changes, mut last_kind) = (Vec::with_capacity(events.len()), None);
        for ResponseEvent { response, previous, .. } in
            events.into_iter().filter(|event| event.index >= transcript.copy_count)
        {
            let Some(labels) = transcript.labels.get(response.labels as usize) else { continue };
            let kind_key =
                (response.labels, Class::new(response.prompt, false, false), hosts.get_host(response.key.at));
            let kind = match last_kind {
                Some((key, kind)) if key == kind_key => kind,
                _ => self.writer.kinds.get_id(
                    self.writer.db,
                    &Kind {
                        purpose: if role == Role::Calls { Purpose::Compaction } else { Purpose::Reply },
                        rate_key: response.get_rate_key(labels, hosts),
                        branch: actor.branch.as_deref().unwrap_or(&labels.branch).into(),
                        agent_type: if role == Role::Agent {
                            actor.kind.as_deref().unwrap_or_default()
                        } else {
                            "main"
                        }
                        .into(),
                        skill: labels.skill.clone(),
                        mcp_server: labels.mcp_server.clone(),
                    },
                )?,
            };
            last_kind = Some((kind_key, kind));
            let observed = ObservedResponse {
                key: response.key,
                session: self.session,
                transcript: row,
                kind,
                prompt: Some(response.prompt),
                tools: encode_tools(&response.tools)?,
                failed_tools: encode_tools(&response.failed_tools)?,
                parser_version: PARSER_VERSION,
                is_outdated,
            };
            let previous = previous.map(|counts| {
                let mut previous = Box::new(observed.clone());
                previous.key.counts = counts;
                previous
            });
            changes.push(ResponseChange { observed, previous });
        }
        Ok(changes)
    }
}

struct ResponseChange {
    observed: ObservedResponse,
    /// The observation that it replaces.
    previous: Option<Box<ObservedResponse>>,
}

/// Removes from `changes` what `stored` already has, and returns the rest of `stored`.
fn remove_unchanged(stored: Vec<ObservedResponse>, changes: &mut Vec<ResponseChange>) -> Vec<ObservedResponse> {
    let mut by_key = HashMap::<(Millis, u64), Vec<ObservedResponse>>::default();
    stored
        .into_iter()
        .for_each(|observed| by_key.entry((observed.key.at, observed.key.id)).or_default().push(observed));
    changes.retain(|ResponseChange { observed, .. }| {
        let candidates = by_key.get_mut(&(observed.key.at, observed.key.id));
        candidates.and_then(|all| Some(all.swap_remove(all.iter().position(|stored| stored == observed)?))).is_none()
    });
    by_key.into_values().flatten().collect()
}

/// Whether the file of `transcript` starts with the `length` bytes that have `fingerprint`.
fn starts_with(transcript: &TranscriptUpdate, length: u64, fingerprint: u64) -> bool {
    if transcript.offset <= length {
        return (transcript.offset, transcript.fingerprint) == (length, fingerprint);
    }
    transcript
        .path
        .as_ref()
        .is_some_and(|path| compute_fingerprint_of(path, length).is_ok_and(|own| own == fingerprint))
}

/// The `opened` of the row for a file's earlier versions. Main and the log of compactions share the empty agent id.
fn get_replaced_key(transcript: &TranscriptUpdate) -> Millis {
    transcript.fragment.opened.unwrap_or(0) + Millis::from(transcript.fragment.role == Role::Calls)
}

fn encode_tools(tools: &ToolList) -> Result<Option<String>> {
    let names: Vec<_> = tools.iter().collect();
    Ok((!names.is_empty()).then(|| serde_json::to_string(&names)).transpose()?)
}
