//! A write transaction. Invariant: a commit holds whole sessions, and every derived row matches the observations.

use std::collections::BTreeSet;

use rusqlite::Connection;

use super::connection::Ledger;
use super::error::Result;
use super::facts::encode_facts;
use super::kinds::KindTable;
use super::response_rows::{self, ObservedResponse};
use super::responses::ResponseTable;
use super::sessions::{self, SessionTable, SyncState};
use super::work::WorkTable;
use super::{moments, projects, transcripts, unattributed};
use crate::base::cache;
use crate::base::span::Millis;
use crate::session::Fragment;

pub struct Writer<'a> {
    /// The exclusive borrow lets threads take turns with the writer.
    pub(super) db: &'a mut Connection,
    pub(super) sessions: SessionTable,
    pub(super) kinds: KindTable,
    pub(super) responses: ResponseTable,
    pub(super) work: WorkTable,
    pub(super) now: Millis,
    pub(super) are_projects_outdated: bool,
    /// The sessions whose unattributed usage depends on more than their own files.
    pub(super) sessions_to_derive: BTreeSet<i64>,
    /// How many responses the open transaction has added.
    pub uncommitted_count: usize,
}

impl<'a> Writer<'a> {
    pub fn new(ledger: &'a mut Ledger, now: Millis) -> Result<Self> {
        let (sessions, kinds, work) = Default::default();
        let responses = ResponseTable::new(&ledger.db)?;
        Ok(Self {
            db: &mut ledger.db,
            sessions,
            kinds,
            responses,
            work,
            now,
            are_projects_outdated: false,
            sessions_to_derive: BTreeSet::new(),
            uncommitted_count: 0,
        })
    }

    /// The state of the session `name`, or of all, by name.
    pub fn list_sync_states(&self, name: Option<&str>) -> Result<foldhash::HashMap<String, SyncState>> {
        sessions::list_sync_states(self.db, name)
    }

    pub(super) fn begin(&mut self) -> Result<()> {
        if self.db.is_autocommit() {
            self.db.execute_batch("BEGIN IMMEDIATE")?;
            if moments::get_moment(self.db, moments::CREATED)?.is_none() {
                moments::set_moment(self.db, moments::CREATED, self.now)?;
            }
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.db.is_autocommit() {
            return Ok(());
        }
        self.responses.flush_sums(self.db)?;
        self.update_forks()?;
        for session in std::mem::take(&mut self.sessions_to_derive) {
            unattributed::derive_from_stored_rows(self.db, &mut self.kinds, self.sessions.get(self.db, session)?)?;
        }
        self.update_projects()?;
        self.work.flush_sums(self.db, &mut self.sessions)?;
        self.sessions.flush(self.db)?;
        self.db.execute_batch("COMMIT")?;
        self.uncommitted_count = 0;
        Ok(())
    }

    pub(super) fn add_response(&mut self, observed: ObservedResponse) -> Result<()> {
        self.uncommitted_count += 1;
        self.responses.add(self.db, &mut self.sessions, observed)
    }

    pub(super) fn remove_response(&mut self, observed: &ObservedResponse) -> Result<()> {
        self.responses.remove(self.db, &mut self.sessions, observed)
    }

    /// Changes which of several sessions counts as the oldest.
    pub(super) fn set_creation_time(&mut self, session: i64, created_at: Option<Millis>) -> Result<()> {
        let row = self.sessions.get(self.db, session)?;
        if std::mem::replace(&mut row.created_at, created_at) != created_at {
            self.responses.resolve_session(self.db, &mut self.sessions, session)?;
            self.work.invalidate_session(self.db, session)?;
            self.are_projects_outdated = true;
        }
        Ok(())
    }

    /// Stores the facts and the work of `fragment`, unless they have `stored_digest`.
    pub(super) fn save_fragment(
        &mut self,
        session: i64,
        transcript: i64,
        fragment: &Fragment,
        checkpoint: Option<(u64, u64)>,
        stored_digest: Option<i64>,
    ) -> Result<()> {
        let facts = encode_facts(fragment)?;
        let Fragment { opened, directory, bytes, actor, .. } = fragment;
        let digest = cache::hash(&(&facts, opened, directory, bytes, &actor.work, checkpoint)).cast_signed();
        if stored_digest != Some(digest) {
            transcripts::save_facts(self.db, transcript, fragment, &facts, digest, checkpoint)?;
            self.work.replace(self.db, session, transcript, &actor.work)?;
        }
        Ok(())
    }

    /// The transcript must have no responses left.
    pub(super) fn delete_transcript(&mut self, session: i64, transcript: i64) -> Result<()> {
        self.work.replace(self.db, session, transcript, &[])?;
        super::connection::execute(self.db, "DELETE FROM transcripts WHERE id = ?", [transcript]).map(drop)
    }

    fn update_forks(&mut self) -> Result<()> {
        for session in std::mem::take(&mut self.responses.sessions_with_changed_copies) {
            let (previous, mut copied_until) = (self.sessions.get(self.db, session)?.clone(), None);
            for (owner, at) in response_rows::list_owners(self.db, session)? {
                if self.sessions.get(self.db, owner)?.get_age_key() < previous.get_age_key() {
                    copied_until = copied_until.max(Some(at));
                }
            }
            self.sessions.get(self.db, session)?.copied_until = copied_until;
            self.sessions_to_derive.insert(session);
            if copied_until != previous.copied_until {
                self.work.invalidate_session(self.db, session)?;
            }
        }
        Ok(())
    }

    fn update_projects(&mut self) -> Result<()> {
        if std::mem::take(&mut self.are_projects_outdated) {
            self.sessions.flush(self.db)?;
            for (session, project) in projects::list_changed_projects(self.db)? {
                // A session's first project arrives in the transaction that adds its work.
                if self.sessions.get(self.db, session)?.project.replace(project).is_some() {
                    self.work.invalidate_session(self.db, session)?;
                }
            }
        }
        Ok(())
    }
}
