//! One sync: it recovers, migrates, imports the spool, enters the sessions that changed, and backs up.

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::HashSet;

use super::cache_cleanup;
use super::daily_totals::DailyTotals;
use super::helper;
use super::pipeline::{self, Candidate, PipelineOptions};
use super::snapshot::Snapshot;
use crate::base::cache::{self, Cache};
use crate::base::files;
use crate::base::problems::{Origin, Problems};
use crate::base::span::Millis;
use crate::claude::discover::{Role, SessionFiles};
use crate::claude::{Env, settings};
use crate::config::Config;
use crate::ledger::spool::Spool;
use crate::ledger::{DataDirectory, Error, Ledger, Result, Writer, backup, data_loss, first_release};
use crate::session;

const FOREGROUND_LOCK_TIMEOUT: Duration = Duration::from_secs(120);
/// A render holds the lock for an instant, to see whether it is free.
const BACKGROUND_LOCK_TIMEOUT: Duration = Duration::from_millis(50);
const DATABASE_TIMEOUT: Duration = Duration::from_secs(5);
/// `LISTING_DELAY_PER_FILE` throttles background listings in histories of more than `MAX_UNTHROTTLED_FILES`.
const MAX_UNTHROTTLED_FILES: usize = 300;
const LISTING_DELAY_PER_FILE: Millis = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum SyncTrigger {
    /// A render requested it.
    Background,
    Command,
    /// Afterwards every file on disk is read again, and replaces its rows.
    Rebuild,
    /// The caller needs figures even where nothing can be stored.
    Report,
    /// The ledger is a copy of another account's, which is neither backed up nor restored.
    TemporaryCopy,
}

pub struct Syncer<'a> {
    pub data: &'a DataDirectory,
    pub cache: Cache,
    pub env: &'a Env,
    pub config: &'a Config,
    pub problems: &'a Problems,
    /// It is told how many bytes there are to read, and how many more have been read.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

/// The result of listing all sessions.
struct Sweep {
    file_count: usize,
    cache_file_names: Vec<String>,
}

impl Syncer<'_> {
    /// Syncs until no request is left, unless another process does.
    pub fn serve_requests(&self) {
        let mut is_first_round = true;
        while let Ok(Some(lock)) = files::lock(&self.data.get_lock_path(), BACKGROUND_LOCK_TIMEOUT) {
            let requested = helper::take_requests(&self.cache);
            let may_run = std::mem::take(&mut is_first_round) || !requested.is_empty();
            let has_succeeded = may_run && self.run_locked(SyncTrigger::Background, &requested, |_| Ok(())).is_ok();
            drop(lock);
            if !has_succeeded || !helper::has_requests(&self.cache) {
                break;
            }
        }
    }

    /// Syncs, and then runs `query`. If `query` fails with [`Error::Corrupt`], this ledger is restored, so it must
    /// report another ledger's damage in its `T`.
    pub fn run<T>(&self, trigger: SyncTrigger, query: impl Fn(&Ledger) -> Result<T>) -> Result<T> {
        let result = match files::lock(&self.data.get_lock_path(), FOREGROUND_LOCK_TIMEOUT) {
            Ok(Some(_lock)) => self.run_locked(trigger, &helper::take_requests(&self.cache), &query),
            Ok(None) => Err(Error::Busy),
            Err(error) => Err(error.into()),
        };
        match result {
            Err(error @ (Error::Io(_) | Error::Database(_) | Error::Busy)) if trigger == SyncTrigger::Report => {
                self.problems.add(Origin::DataDirectory, format_args!("cannot write the ledger: {error}"));
                let original = Ledger::open_read_only(&self.data.get_ledger_path(), DATABASE_TIMEOUT)?;
                let mut copy = Ledger::create_temporary(original.as_ref())?;
                drop(original);
                self.write_changes(&mut copy, &Spool::read(self.data), &[], true)?;
                copy.read_consistently(query)
            }
            other => other,
        }
    }

    fn run_locked<T>(
        &self,
        trigger: SyncTrigger,
        requested: &[String],
        query: impl Fn(&Ledger) -> Result<T>,
    ) -> Result<T> {
        let clock = self.env.clock;
        let mut snapshot = Snapshot::load(&self.cache, clock);
        let mut result =
            self.update_ledger(trigger, requested, &mut snapshot).and_then(|ledger| ledger.read_consistently(&query));
        if matches!(result, Err(Error::Corrupt)) && trigger != SyncTrigger::TemporaryCopy {
            snapshot.file_count = 0;
            let ledger = backup::restore_backup(self.data, clock.now)
                .and_then(|()| self.update_ledger(trigger, requested, &mut snapshot));
            result = ledger.and_then(|ledger| ledger.read_consistently(&query));
        }
        if let Err(error) = &result {
            log::debug!("sync failed: {error}");
            // The next sync takes these sessions, even if it lists none.
            requested.iter().for_each(|session_id| _ = helper::request_sync(&self.cache, session_id));
        }
        // A lock passes by itself, and the totals stay as they were meanwhile.
        snapshot.error = result.as_ref().err().filter(|error| !matches!(error, Error::Busy)).map(Error::to_string);
        snapshot.attempted_at = clock;
        snapshot.save(&self.cache, clock);
        result
    }

    fn update_ledger(&self, trigger: SyncTrigger, requested: &[String], snapshot: &mut Snapshot) -> Result<Ledger> {
        let (data, clock) = (self.data, self.env.clock);
        let mut ledger = Ledger::open_for_writing(data, DATABASE_TIMEOUT)?;
        let (is_importing, spool) = (first_release::is_import_pending(data), Spool::read(data));
        let listing_delay =
            snapshot.file_count.saturating_sub(MAX_UNTHROTTLED_FILES) as Millis * LISTING_DELAY_PER_FILE;
        let lists_all =
            trigger != SyncTrigger::Background || is_importing || clock.since(snapshot.swept_at) >= listing_delay;
        if let Some(sweep) = self.write_changes(&mut ledger, &spool, requested, lists_all)? {
            snapshot.swept_at = clock;
            snapshot.file_count = sweep.file_count;
            cache_cleanup::delete_unused_files(&self.cache, &sweep.cache_file_names, clock.wall);
        }
        spool.truncate(data)?;
        if is_importing {
            first_release::move_imported_files(data)?;
        }
        if trigger == SyncTrigger::Rebuild {
            self.rebuild(&mut ledger)?;
        }
        if trigger == SyncTrigger::TemporaryCopy {
            return Ok(ledger);
        }
        snapshot.totals = Some(ledger.read_consistently(|ledger| DailyTotals::read(ledger, clock))?);
        if is_importing || backup::is_backup_due(&ledger, data, clock.now, trigger == SyncTrigger::Report)? {
            // Renders need not wait for the backup.
            snapshot.save(&self.cache, clock);
            backup::create_backup(&ledger, data, clock.now)?;
        }
        Ok(ledger)
    }

    /// With `lists_all` it enters every session that has changed, and otherwise those that are requested or in `spool`.
    fn write_changes(
        &self,
        ledger: &mut Ledger,
        spool: &Spool,
        requested: &[String],
        lists_all: bool,
    ) -> Result<Option<Sweep>> {
        let mut writer = Writer::new(ledger, self.env.clock.now)?;
        if first_release::is_import_pending(self.data) {
            first_release::import_once(&mut writer, self.data)?;
        }
        writer.import_spool(spool)?;
        let mut due_ids: BTreeSet<_> = spool.lines.iter().map(|line| line.session.as_str()).collect();
        let spooled_stems: HashSet<_> = due_ids.iter().map(|id| cache::file_stem(id)).collect();
        due_ids.extend(requested.iter().filter(|stem| !spooled_stems.contains(*stem)).map(String::as_str));
        let sweep = if lists_all {
            Some(self.upsert_all_sessions(&mut writer, &due_ids)?)
        } else {
            let mut candidates = Vec::new();
            for id in due_ids {
                candidates.push(Candidate {
                    id: id.to_owned(),
                    files: None,
                    state: Some(writer.list_sync_states(Some(id))?.remove(id).unwrap_or_default()),
                });
            }
            pipeline::upsert_sessions(&mut writer, candidates, self.get_pipeline_options(false))?;
            None
        };
        writer.commit()?;
        Ok(sweep)
    }

    fn upsert_all_sessions(&self, writer: &mut Writer, due_ids: &BTreeSet<&str>) -> Result<Sweep> {
        let cache_file_names = self.cache.folder().map_or_default(files::names_in);
        let mut sessions = self.list_sessions();
        let file_count = sessions.iter().map(|files| files.transcripts.len()).sum();
        if self.env.projects.as_ref().is_some_and(|projects| projects.is_dir()) {
            let mains =
                sessions.iter().flat_map(|files| &files.transcripts).filter(|file| file.location.role == Role::Main);
            let oldest_change = mains.map(|main| main.metadata.modified()).min();
            data_loss::record_sweep(writer, oldest_change, &|| settings::get_retention(self.env, self.config))?;
        }
        // A cache or the spool can hold what a render has counted of files that are gone.
        let cached_ids: HashSet<_> = session::list_cached_ids(&cache_file_names).collect();
        let mut unlisted_ids: HashSet<_> = cached_ids.iter().chain(due_ids).copied().collect();
        sessions.iter().for_each(|files| _ = unlisted_ids.remove(files.id.as_str()));
        sessions
            .extend(unlisted_ids.into_iter().map(|id| SessionFiles { id: id.to_owned(), ..SessionFiles::default() }));
        let states = writer.list_sync_states(None)?;
        sessions.retain(|files| {
            let cache = cached_ids.contains(&*files.id).then(|| session::get_cache_metadata(&self.cache, &files.id));
            let signature = pipeline::compute_signature(files, cache.flatten());
            states.get(&files.id).and_then(|state| state.signature) != Some(signature) || due_ids.contains(&*files.id)
        });
        sessions.sort_by_cached_key(SessionFiles::modified);
        let to_candidate = |files: SessionFiles| {
            // The name of a cache file need not be the session's id, so the ledger may have it after all.
            let state = states.get(&files.id).copied().or(files.transcripts.is_empty().then(Default::default));
            Candidate { id: files.id.clone(), files: Some(files), state }
        };
        pipeline::upsert_sessions(
            writer,
            sessions.into_iter().map(to_candidate).collect(),
            self.get_pipeline_options(false),
        )?;
        Ok(Sweep { file_count, cache_file_names })
    }

    /// The ledger must have everything that the caches hold, because they are deleted.
    fn rebuild(&self, ledger: &mut Ledger) -> Result<()> {
        let mut writer = Writer::new(ledger, self.env.clock.now)?;
        let to_candidate = |files: SessionFiles| Candidate {
            id: files.id.clone(),
            files: Some(files),
            state: Some(Default::default()),
        };
        let candidates = self.list_sessions().into_iter().map(to_candidate).collect();
        pipeline::upsert_sessions(&mut writer, candidates, self.get_pipeline_options(true))?;
        writer.commit()
    }

    fn list_sessions(&self) -> Vec<SessionFiles> {
        self.env.projects.as_deref().map_or_default(|projects| SessionFiles::find_all(projects, self.problems))
    }

    fn get_pipeline_options(&self, is_rebuild: bool) -> PipelineOptions<'_> {
        let Self { cache, env, problems, progress, .. } = self;
        let (projects, home) = (env.projects.as_deref(), env.home.as_deref());
        PipelineOptions { cache, projects, home, clock: env.clock, problems, progress: *progress, is_rebuild }
    }
}
