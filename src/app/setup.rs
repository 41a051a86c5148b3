//! What every command starts from: the environment, the config, the data folder and the time allowed.
//!
//! Only commands see this. The layers below them are handed the parts that they read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::budget::Budget;
use crate::base::cache::Cache;
use crate::base::problems::{Origin, Problems};
use crate::base::{debug_log, files};
use crate::claude::Env;
use crate::claude::discover::{self, SessionFiles};
use crate::config::{self, Config};
use crate::ledger::DataDirectory;
use crate::pricing::Pricer;
use crate::providers::Supervisor;
use crate::providers::plugin::{self, Plugins};
use crate::sync::Syncer;
use crate::view::data::Terminal;

pub const NO_HOME: &str = "no home folder: set HOME or CLAUDE_CONFIG_DIR";

#[derive(Clone, Debug)]
pub struct Setup {
    pub env: Env,
    pub config: Arc<Config>,
    pub problems: Problems,
    /// Without it nothing is stored.
    pub data: Option<DataDirectory>,
    /// Where commands' output is kept even if nothing else is, for a preview that is drawn again and again.
    pub commands_cache: Option<Cache>,
    pub budget: Budget,
}

impl Setup {
    /// It has no limit on time.
    pub fn new(env: Env, config_flag: Option<&Path>) -> Self {
        let problems = Problems::default();
        if let Some(Err(error)) = env.log_file.as_ref().map(|path| debug_log::start(&env.expand(path))) {
            problems.add(Origin::Variable("STATUS_LINE_LOG".to_owned()), error);
        }
        log::debug!("status-line {} at {}, in {:?}", env!("CARGO_PKG_VERSION"), env.clock.now, env.claude);
        let named = config_flag.or(env.config_file.as_deref()).map(|path| env.directory.join(env.expand(path)));
        let path = named.clone().or_else(|| env.own("config.toml"));
        let config = Arc::new(config::load(path.as_deref(), named.is_some(), env.home.as_deref(), &problems));
        Self {
            data: env.own("data").map(DataDirectory),
            commands_cache: None,
            budget: Budget::new(env.started, None),
            config,
            problems,
            env,
        }
    }

    /// With the time that a hook may take.
    pub fn limited(self) -> Self {
        Self { budget: Budget::new(self.env.started, Some(self.config.time_budget.0)), ..self }
    }

    /// With a list of problems of its own.
    pub fn afresh(&self) -> Self {
        Self { problems: Problems::default(), ..self.clone() }
    }

    /// For commands that would otherwise pass a part off as the whole.
    pub fn ensure_one_config(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.env.further_configs.is_empty(),
            "CLAUDE_CONFIG_DIR lists several folders; name one at a time"
        );
        Ok(())
    }

    /// Whether `session` is somebody else's, of which nothing may be stored.
    pub fn is_foreign(&self, session: &SessionFiles) -> bool {
        let Some((main, projects)) = session.main_path().zip(self.env.projects.as_ref()) else { return false };
        let is_its_directory = |name: &String| main.parent() == Some(&discover::resolved(&projects.join(name)));
        !files::names_in(projects).iter().any(is_its_directory)
    }

    pub fn keeping_commands(self) -> Self {
        Self { commands_cache: Some(self.cache()), ..self }
    }

    pub fn storing_nothing(self) -> Self {
        Self { data: None, ..self }
    }

    pub fn cache(&self) -> Cache {
        Cache::new(self.data.as_ref().map(DataDirectory::get_cache_path), self.problems.clone())
    }

    pub fn supervisor(&self) -> Supervisor {
        let cache = self.commands_cache.clone().unwrap_or_else(|| self.cache());
        Supervisor { clock: self.env.clock, budget: self.budget, cache, problems: self.problems.clone() }
    }

    pub fn start_plugins(&self) -> Plugins {
        Plugins::start(&self.config, &self.supervisor())
    }

    pub fn terminal(&self) -> Terminal {
        let terminal = Terminal::under_prompt(self.env.columns, self.env.lines);
        let width = terminal.width.map(|width| width.saturating_sub(2 * self.env.padding).max(1));
        let height = self.config.max_lines.map_or(terminal.height, |most| Some(most).filter(|&most| most > 0));
        Terminal { width, height, ..terminal }
    }

    pub fn pricer(&self, plugins: &Plugins) -> Pricer {
        let plugin = |name: &str| plugin::prices::source(name, plugins, self.config.name(), &self.problems);
        Pricer::new(&self.config, self.own_prices().as_deref(), plugin, &self.cache(), &self.problems)
    }

    /// The built-in prices, if the user has set up none.
    pub fn fallback_pricer(&self) -> Option<Pricer> {
        Pricer::fallback(&self.config, self.own_prices().as_deref())
    }

    pub fn syncer<'a>(&'a self, progress: &'a (dyn Fn(u64, u64) + Sync)) -> Option<Syncer<'a>> {
        Some(Syncer {
            data: self.data.as_ref()?,
            cache: self.cache(),
            env: &self.env,
            config: &self.config,
            problems: &self.problems,
            progress,
        })
    }

    fn own_prices(&self) -> Option<PathBuf> {
        self.env.own("prices.json")
    }
}
