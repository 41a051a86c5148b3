//! The plugin host. Each library runs in a child of our own executable, so nothing it does can reach us.

#[path = "../../../plugins/rust/abi.rs"]
#[expect(dead_code, reason = "only plugins name the defaults")]
pub mod abi;
pub mod child;
mod folding;
mod health;
mod library;
mod link;
pub mod prices;
pub mod protocol;
mod states;

use std::collections::BTreeMap;
use std::env::consts::DLL_SUFFIX;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once, OnceLock};

use serde::Serialize;

pub use self::health::Health;
use self::link::{Fault, Link};
pub use self::protocol::{Declaration, Function, Results};
use self::protocol::{Reply, Request};
pub use self::states::State;
use super::Supervisor;
use crate::base::problems::Origin;
use crate::claude::transcript::events::Extent;
use crate::config::Config;
use crate::model::{Group, Groups, Kind};

/// Finds the part of the model at these keys.
pub type Lookup<'a> = &'a dyn Fn(&[String]) -> Option<minijinja::Value>;

/// A config can leave out the extension, which differs from system to system.
pub fn library_file(path: PathBuf) -> PathBuf {
    if path.is_file() || path.to_string_lossy().ends_with(DLL_SUFFIX) {
        path
    } else {
        path.with_added_extension(&DLL_SUFFIX[1..])
    }
}

#[derive(Clone, Default)]
pub struct Plugins {
    pub all: Vec<Arc<Plugin>>,
}

impl Plugins {
    /// Starts the processes, so that they are ready when the scan ends.
    pub fn start(config: &Config, supervisor: &Supervisor) -> Self {
        let started = config.plugins.iter().map(|(name, plugin)| {
            Arc::new(Plugin::start(name, library_file(config.locate(&plugin.path)), plugin.options.clone(), supervisor))
        });
        Self { all: started.collect() }
    }

    /// Has all libraries load, side by side, without waiting for them.
    pub fn begin_loading(&self) {
        self.all.iter().for_each(|plugin| plugin.begin_loading());
    }

    /// Those that load.
    pub fn loaded(&self) -> impl Iterator<Item = (&Arc<Plugin>, &Declaration)> {
        self.begin_loading();
        self.all.iter().filter_map(|plugin| Some((plugin, plugin.declaration()?)))
    }

    /// Brings the states of those that subscribe to events up to date. `extents` is called only if one does.
    pub fn catch_up(&self, session: &str, groups: &Groups, extents: impl Fn() -> BTreeMap<String, Vec<Extent>>) {
        let extents = std::cell::LazyCell::new(extents);
        for (plugin, _) in self.loaded().filter(|(_, declared)| declared.events != 0) {
            let mut by_agent = plugin.fold(session, &extents);
            let state = |group: &Group| match group.kind {
                Kind::Start | Kind::Sum => State::Current(String::new()),
                _ => by_agent.remove(group.id.as_deref().unwrap_or_default()).unwrap_or(State::Unknown),
            };
            let _ = plugin.states.set(groups.all.iter().map(state).collect());
        }
    }

    pub fn stop(&self) {
        self.all.iter().for_each(|plugin| plugin.stop());
    }
}

pub struct Plugin {
    pub name: String,
    pub path: PathBuf,
    options: Results,
    supervisor: Supervisor,
    /// `None` once it has failed for good, and while it is left to rest.
    link: Mutex<Option<Link>>,
    resting: Option<String>,
    loading: Once,
    declaration: OnceLock<Option<Declaration>>,
    /// They are in the order of [`Groups::all`], and set only if it subscribes to events.
    pub states: OnceLock<Vec<State>>,
}

impl Plugin {
    pub fn start(name: &str, path: PathBuf, options: Results, supervisor: &Supervisor) -> Self {
        let Supervisor { clock, budget, cache, .. } = supervisor;
        // Only renders have to be spared; a command that somebody waits for tries again.
        let resting = budget.is_limited().then(|| Health::load(cache, &path)?.resting(*clock, &path)).flatten();
        Self {
            name: name.to_owned(),
            link: Mutex::new(resting.is_none().then(|| Link::start(*budget))),
            options,
            supervisor: supervisor.clone(),
            loading: Once::new(),
            declaration: OnceLock::new(),
            states: OnceLock::new(),
            resting,
            path,
        }
    }

    pub fn declaration(&self) -> Option<&Declaration> {
        self.begin_loading();
        let receive = || match self.receive(&|_| None)? {
            Reply::Declared(declaration) => Some(declaration),
            other => self.unexpected(other),
        };
        self.declaration.get_or_init(receive).as_ref()
    }

    /// Sends a request without waiting, so that several plugins can work at once.
    pub fn begin(&self, function: Function, subjects: &[impl Serialize]) {
        self.send(&Request::Call(function, subjects));
    }

    /// The results of what was begun, for each subject.
    pub fn finish(&self, lookup: Lookup) -> Vec<Option<Results>> {
        match self.receive(lookup) {
            Some(Reply::Done(results, failure)) => {
                failure.inspect(|failure| self.fail(failure));
                results
            }
            other => other.and_then(|other| self.unexpected(other)).unwrap_or_default(),
        }
    }

    /// Begins and finishes a call that has no model to read.
    pub fn call(&self, function: Function, subjects: &[impl Serialize]) -> Option<Vec<Option<Results>>> {
        if self.link.try_lock().ok()?.as_ref()?.is_busy() {
            // It is reading the model, which needs this answer, so a second process gives it.
            let twin = Self::start(&self.name, self.path.clone(), self.options.clone(), &self.supervisor);
            return twin.declaration().and_then(|_| twin.call(function, subjects));
        }
        self.begin(function, subjects);
        Some(self.finish(&|_| None))
    }

    /// The state of the group at this place, if it is current and not empty.
    pub fn state(&self, index: usize) -> Option<&str> {
        match self.states.get()?.get(index)? {
            State::Current(state) if !state.is_empty() => Some(state),
            _ => None,
        }
    }

    pub fn fail(&self, cause: &str) {
        self.record(&Fault { cause: cause.to_owned(), hung: false });
    }

    pub fn stop(&self) {
        drop(self.link.try_lock().map(|mut link| link.take()));
    }

    fn begin_loading(&self) {
        self.loading.call_once(|| match &self.resting {
            Some(cause) => self.report(cause),
            None => self.send(&Request::<()>::Load { path: self.path.clone(), options: self.options.clone() }),
        });
    }

    fn send(&self, request: &impl Serialize) {
        self.with_link(|link| link.send(request));
    }

    fn receive(&self, lookup: Lookup) -> Option<Reply> {
        loop {
            match self.with_link(Link::receive)? {
                Reply::Need(keys) if keys.first().is_some_and(|key| key == "states") => {
                    let states = (0..self.states.get().map_or(0, Vec::len)).map(|index| self.state(index));
                    let part = serde_json::json!({ "main": self.state(Groups::MAIN), "agents": Vec::from_iter(states.skip(Groups::FIRST_AGENT)) });
                    self.send(&Request::Part([keys.get(1).map_or(&part, |key| &part[key])]));
                }
                Reply::Need(keys) => self.send(&Request::Part([lookup(&keys)])),
                reply => return Some(reply),
            }
        }
    }

    fn with_link<T>(&self, step: impl FnOnce(&mut Link) -> Result<T, Fault>) -> Option<T> {
        let result = step(self.link.try_lock().ok()?.as_mut()?);
        if let Err(fault) = &result {
            self.stop();
            self.record(fault);
        }
        result.ok()
    }

    fn unexpected<T>(&self, reply: Reply) -> Option<T> {
        self.stop();
        self.fail(if let Reply::Refused(cause) = &reply { cause } else { "answered out of turn" });
        None
    }

    fn record(&self, fault: &Fault) {
        self.report(&fault.cause);
        let Supervisor { cache, clock, .. } = &self.supervisor;
        // A first start can be slow for reasons that pass, such as a virus scan.
        let is_excused = self.declaration.get().is_none() && !Health::has_just_failed(cache, *clock, &self.path);
        Health::record(cache, *clock, &self.path, &fault.cause, fault.hung && !is_excused);
    }

    fn report(&self, cause: &str) {
        self.supervisor.problems.add(Origin::Plugin(self.name.clone()), cause);
    }
}
