//! The parts of the model that cost time. Each is worked out when a template first reads it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::Supervisor;
use super::columns::{Columns, Programs};
use super::git::{self, Repository};
use super::jobs::{self, GitStatus};
use super::plugin::{Function, Lookup, Plugins, Results};
use crate::claude::Hook;
use crate::config::Config;
use crate::model::limits::Limits;
use crate::model::neighbour::Neighbour;
use crate::model::{Group, Groups, Kind, Model, Usage};
use crate::session::aggregate::Progress;

pub type Shares = HashMap<Option<String>, f64>;
type Later<T> = Box<dyn Fn() -> T + Send + Sync>;

/// The parts that only a command knows how to get.
pub struct Deferred {
    /// The groups with every agent listed.
    pub all_groups: Later<Arc<Groups>>,
    pub usage: Later<Usage>,
    pub todos: Later<Option<Progress>>,
    pub sessions: Later<Vec<Neighbour>>,
    /// Those of them that wait, which takes less work to find out.
    pub waiting: Later<Vec<Neighbour>>,
    pub limits: Later<Limits>,
    /// The points of the 5-hour limit by the agent's id, with an empty one for main and `None` for the session.
    pub limit_shares: Later<Option<Shares>>,
}

pub struct OnDemand {
    pub plugins: Plugins,
    pub deferred: Deferred,
    pub repository: OnceLock<Option<Repository>>,
    pub git_status: OnceLock<Option<GitStatus>>,
    pub limits: OnceLock<Limits>,
    pub all_groups: OnceLock<Arc<Groups>>,
    config: Arc<Config>,
    supervisor: Supervisor,
    hook: Arc<Hook>,
    directory: PathBuf,
    priced: bool,
    columns: OnceLock<Columns>,
    commands: Mutex<HashMap<String, Option<String>>>,
    plugin_values: OnceLock<HashMap<String, Option<Results>>>,
    usage: OnceLock<Usage>,
    limit_shares: OnceLock<Option<Shares>>,
    /// Once this is set, git status, commands and usage give only what a template has already paid for.
    settled: AtomicBool,
}

impl OnDemand {
    pub fn new(
        model: &Model,
        config: Arc<Config>,
        plugins: Plugins,
        deferred: Deferred,
        supervisor: Supervisor,
    ) -> Self {
        Self {
            plugins,
            repository: OnceLock::new(),
            git_status: OnceLock::new(),
            limits: OnceLock::new(),
            all_groups: OnceLock::new(),
            config,
            supervisor,
            hook: model.hook.clone(),
            directory: model.directory.clone(),
            priced: model.priced,
            columns: OnceLock::new(),
            commands: Mutex::default(),
            plugin_values: OnceLock::new(),
            usage: OnceLock::new(),
            limit_shares: OnceLock::new(),
            deferred,
            settled: AtomicBool::new(false),
        }
    }

    pub fn settle(&self) {
        self.settled.store(true, Relaxed);
    }

    pub fn columns(&self) -> &Columns {
        self.columns.get_or_init(|| {
            let (config, supervisor) = (self.config.clone(), self.supervisor.clone());
            let session = self.hook.text("/session_id").unwrap_or_default().to_owned();
            Columns::new(
                Programs { config, supervisor, session, directory: self.directory.clone() },
                self.priced,
                &self.plugins,
            )
        })
    }

    pub fn repository(&self) -> Option<&Repository> {
        self.repository
            .get_or_init(|| {
                git::find(self.hook.worktree.as_ref().unwrap_or(&self.directory), &self.config.git, &self.supervisor)
            })
            .as_ref()
    }

    pub fn git_status(&self) -> Option<GitStatus> {
        *self.demand(&self.git_status, || {
            jobs::git_status(&self.repository()?.root, &self.config.git, &self.supervisor)
        })?
    }

    pub fn command(&self, name: &str) -> Option<String> {
        let mut outputs = self.commands.lock().unwrap_or_else(PoisonError::into_inner);
        if !outputs.contains_key(name) && !self.settled.load(Relaxed) {
            let output =
                jobs::command(name, self.config.commands.get(name)?, &self.hook, &self.directory, &self.supervisor);
            outputs.insert(name.to_owned(), output);
        }
        outputs.get(name)?.clone()
    }

    pub fn usage(&self) -> Option<&Usage> {
        self.demand(&self.usage, &self.deferred.usage)
    }

    pub fn limits(&self) -> &Limits {
        self.limits.get_or_init(&self.deferred.limits)
    }

    pub fn limit_share(&self, group: &Group) -> Option<f64> {
        let key = match group.kind {
            Kind::Start => return None,
            Kind::Sum => None,
            Kind::Main | Kind::Agent => Some(group.id.clone().unwrap_or_default()),
        };
        Some(self.limit_shares.get_or_init(&self.deferred.limit_shares).as_ref()?.get(&key).copied().unwrap_or(0.0))
    }

    /// Whether a template has read a usage that may lack something.
    pub fn is_counting_usage(&self) -> bool {
        self.usage.get().is_some_and(|usage| usage.counting)
    }

    /// Each plugin's values, by its name. All plugins work on them side by side.
    pub fn plugin_values(&self, lookup: Lookup) -> &HashMap<String, Option<Results>> {
        self.plugin_values.get_or_init(|| {
            let asked: Vec<_> = self.plugins.loaded().filter(|(_, declared)| declared.offers_values).collect();
            asked.iter().for_each(|(plugin, _)| plugin.begin(Function::Values, &[()]));
            asked.iter().map(|(plugin, _)| (plugin.name.clone(), plugin.finish(lookup).pop().flatten())).collect()
        })
    }

    fn demand<'a, T>(&self, cell: &'a OnceLock<T>, compute: impl FnOnce() -> T) -> Option<&'a T> {
        if self.settled.load(Relaxed) { cell.get() } else { Some(cell.get_or_init(compute)) }
    }
}
