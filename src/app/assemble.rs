//! Puts a session, its prices and the providers together into what a template reads.

use std::sync::Arc;

use super::load::{self, LoadedSession};
use super::setup::Setup;
use super::{history, limits, usage};
use crate::base::tokens::UsageByRateKey;
use crate::claude::client::Client;
use crate::claude::discover::SessionFiles;
use crate::claude::transcript::record::Verdict;
use crate::claude::{Hook, tasks};
use crate::model::neighbour::Neighbour;
use crate::model::{Groups, Model, Situation, Status, UnpricedUsage};
use crate::pricing::Pricer;
use crate::providers::columns::{self, Line};
use crate::providers::plugin::Plugins;
use crate::providers::{Deferred, OnDemand};
use crate::session::aggregate::Progress;
use crate::session::{Actor, Session};
use crate::view::data::{Root, TemplateData};

/// What to do if the user has set up no prices.
#[derive(Clone, Copy, PartialEq)]
pub enum WithoutPrices {
    ShowNone,
    UseBuiltin,
}

pub struct Assembled {
    pub data: Arc<TemplateData>,
    pub loaded: Arc<LoadedSession>,
    pub pricer: Arc<Pricer>,
}

impl Assembled {
    /// The session that a hook's input names.
    pub fn live(setup: &Setup, mut hook: Hook, plugins: Plugins, without_prices: WithoutPrices) -> Self {
        let (env, id) = (&setup.env, load::get_session_id(&hook));
        hook.drop_impossible(env.clock.now);
        let client = env.claude.as_ref().zip(env.client_pid).and_then(|(claude, pid)| Client::read(claude, pid));
        let client = client.filter(|client| client.session == id);
        let pricer = create_pricer(setup, &plugins, without_prices);
        let loaded = load::load_live_session(setup, &hook, client.as_ref());
        if hook.value["rate_limits"].as_object().is_some_and(|limits| !limits.is_empty()) {
            limits::share_readings(setup, &hook, &loaded.refreshed.session);
        }
        let situation =
            Situation { attended: true, ..assess_situation(setup, &loaded.refreshed.session, client.as_ref()) };
        Self::new(setup, loaded, hook, situation, plugins, pricer)
    }

    /// A session seen from outside, whose clock stops at its last record.
    pub fn recorded(setup: &Setup, files: &SessionFiles, without_prices: WithoutPrices) -> Self {
        let setup = &if setup.is_foreign(files) { setup.clone().storing_nothing() } else { setup.clone() };
        Self::from_outside(setup, files, None, without_prices)
    }

    /// With its `client`, the session is seen as that client's own status line would see it.
    pub fn from_outside(
        setup: &Setup,
        files: &SessionFiles,
        client: Option<&Client>,
        without_prices: WithoutPrices,
    ) -> Self {
        let (plugins, loaded) = (setup.start_plugins(), load::load_recorded_session(setup, files));
        let session = &loaded.refreshed.session;
        let model =
            session.main.as_ref().and_then(|main| main.usage.rate_keys().last()).map(|rate_key| &rate_key.model);
        let mut hook = Hook::new(serde_json::json!({
            "session_id": session.id,
            "session_name": session.title,
            "transcript_path": files.main_path().map(|main| main.to_string_lossy().into_owned()),
            "cwd": client.and_then(|client| client.directory.as_ref()).or(session.directory.as_ref()),
            "context_window": { "context_window_size": session.last_input.and_then(|last| last.window) },
            "model": { "id": model, "display_name": model },
        }));
        hook.is_made_up = true;
        let situation = Situation { attended: client.is_some(), ..assess_situation(setup, session, client) };
        let pricer = create_pricer(setup, &plugins, without_prices);
        Self::new(setup, loaded, hook, situation, plugins, pricer)
    }

    /// No session at all, for what needs only prices and templates.
    pub fn empty(setup: &Setup, without_prices: WithoutPrices) -> Self {
        let loaded = load::load_recorded_session(&setup.clone().storing_nothing(), &SessionFiles::default());
        let (situation, plugins) = (Situation::unattended(setup.env.clock.now), setup.start_plugins());
        let pricer = create_pricer(setup, &plugins, without_prices);
        Self::new(setup, loaded, Hook::new(Default::default()), situation, plugins, pricer)
    }

    fn new(
        setup: &Setup,
        loaded: LoadedSession,
        hook: Hook,
        situation: Situation,
        plugins: Plugins,
        pricer: Pricer,
    ) -> Self {
        let (loaded, pricer, config) = (Arc::new(loaded), Arc::new(pricer), setup.config.clone());
        let (session, hook) = (&loaded.refreshed.session, Arc::new(hook));
        let parts =
            Arc::new(Parts { setup: setup.clone(), loaded: loaded.clone(), pricer: pricer.clone(), hook, situation });
        let model = parts.build_model(session);
        for (group, actor) in model.groups.all.iter().skip(2).zip(session.iter_actors()) {
            log::debug!(
                "{:?} {}: {:?}, {:?}, {:?}",
                group.kind,
                actor.id,
                group.status,
                group.spending.tokens,
                group.spending.costs
            );
        }
        let deferred = Deferred {
            all_groups: parts.defer(|parts| {
                parts
                    .build_model(&parts.loaded.refreshed.handle.list_all_agents(&parts.loaded.refreshed.session))
                    .groups
            }),
            usage: parts.defer(|parts| usage::compute_usage(&parts.setup, &parts.loaded, &parts.pricer)),
            todos: parts.defer(|parts| read_todos(&parts.setup, &parts.loaded.refreshed.session)),
            sessions: parts.defer(|parts| list_neighbours(&parts.setup, &parts.loaded.refreshed.session, |_| true)),
            waiting: parts
                .defer(|parts| list_neighbours(&parts.setup, &parts.loaded.refreshed.session, Client::is_waiting)),
            limits: parts
                .defer(|parts| limits::share_readings(&parts.setup, &parts.hook, &parts.loaded.refreshed.session)),
            limit_shares: parts.defer(|parts| limits::compute_shares(&parts.setup, &parts.hook, &parts.loaded)),
        };
        plugins.catch_up(&session.id, &model.groups, || loaded.refreshed.handle.list_extents());
        let on_demand = OnDemand::new(&model, config.clone(), plugins, deferred, setup.supervisor());
        let data = TemplateData { model, on_demand, config, problems: setup.problems.clone(), color: setup.env.color };
        Self { data: with_plugins_attention(Arc::new(data)), loaded, pricer }
    }

    /// Ends the plugins, and starts the sync that this run asked for.
    pub fn finish(&self, setup: &Setup) {
        self.data.on_demand.plugins.stop();
        if self.loaded.awaits_helper {
            history::start_helper(setup);
        }
    }
}

/// The plugins read the model as it stands, and what they raise then becomes a part of it.
fn with_plugins_attention(mut data: Arc<TemplateData>) -> Arc<TemplateData> {
    let mut raised = Vec::new();
    for (plugin, _) in data.on_demand.plugins.loaded().filter(|(_, declared)| declared.offers_attention) {
        let (groups, root) = (&data.model.groups, Root::new(data.clone(), Default::default(), Default::default()));
        let asked =
            (Groups::MAIN..groups.all.len()).filter(|&index| index == Groups::MAIN || groups.all[index].is_running());
        let lines: Vec<_> = asked.flat_map(|index| Line::of(groups, index, false)).collect();
        let details = columns::attention(plugin, &lines, &|keys| root.part_for_plugin(keys));
        raised.extend(lines.iter().zip(details).filter_map(|(line, detail)| Some((line.index, detail?))));
    }
    if let Some(groups) = Arc::get_mut(&mut data).and_then(|data| Arc::get_mut(&mut data.model.groups)) {
        raised.into_iter().for_each(|(index, detail)| groups.raise(index, detail));
    }
    data
}

/// What the parts of the model that are worked out on demand need.
struct Parts {
    setup: Setup,
    loaded: Arc<LoadedSession>,
    pricer: Arc<Pricer>,
    hook: Arc<Hook>,
    situation: Situation,
}

impl Parts {
    fn build_model(&self, session: &Session) -> Model {
        let own = UnpricedUsage::from_session(session, &self.loaded.unattributed);
        let auxiliary = session.auxiliary_usage.values().flat_map(UsageByRateKey::rate_keys);
        let prices = self.pricer.resolve(own.rate_keys().chain(session.start.rate_keys()).chain(auxiliary));
        let Setup { env, config, .. } = &self.setup;
        Model::new(session, &own, self.hook.clone(), self.situation, env, &config.attention, &prices)
    }

    fn defer<T: 'static>(self: &Arc<Self>, work: fn(&Self) -> T) -> Box<dyn Fn() -> T + Send + Sync> {
        let parts = self.clone();
        Box::new(move || work(&parts))
    }
}

fn list_neighbours(setup: &Setup, own: &Session, is_included: fn(&Client) -> bool) -> Vec<Neighbour> {
    let clients = setup.env.claude.as_deref().map_or_default(|claude| Client::alive(claude, is_included));
    let is_other = |client: &&Client| setup.env.client_pid.map_or(client.session != own.id, |pid| client.pid != pid);
    let mut others: Vec<_> = clients.iter().filter(is_other).map(Neighbour::new).collect();
    others.sort_by_key(|other| (other.state, other.since.map(|since| since as u64), other.id.clone()));
    others
}

fn create_pricer(setup: &Setup, plugins: &Plugins, without_prices: WithoutPrices) -> Pricer {
    let fallback = if without_prices == WithoutPrices::UseBuiltin { setup.fallback_pricer() } else { None };
    fallback.unwrap_or_else(|| setup.pricer(plugins))
}

fn assess_situation(setup: &Setup, session: &Session, client: Option<&Client>) -> Situation {
    let activity = client.and_then(|client| Some((client.activity, client.since?)));
    let client_started = client.and_then(|client| client.started);
    let mut situation = Situation { activity, client_started, ..Situation::unattended(setup.env.clock.now) };
    // An agent that seems to have lost its client may belong to another terminal in the same session.
    let seems_left = |agent: &Actor| {
        agent.parent_report.is_some_and(|told| told.verdict == Verdict::Orphaned)
            || situation.status(agent) == Status::Lost
    };
    if let Some(claude) = setup.env.claude.as_ref().filter(|_| session.agents.iter().any(seems_left)) {
        let others = Client::all_alive(claude).into_iter().filter(|other| other.session == session.id);
        situation.client_started = others.filter_map(|other| other.started).chain(client_started).min();
    }
    situation
}

fn read_todos(setup: &Setup, session: &Session) -> Option<Progress> {
    let list = setup.env.task_list.as_ref().unwrap_or(&session.id);
    match setup.env.claude.as_ref().filter(|_| !session.has_private_todos).and_then(|claude| tasks::read(claude, list))
    {
        Some(states) => Progress::of(&states),
        None => session.todos,
    }
}
