//! Turns a hook's input and environment into observations.

use super::agent_usage::compute_auxiliary_usage;
use super::client_totals::{LiveTotal, ProcessId};
use super::facts::Session;
use super::history::Observation;
use super::state::{LastInput, State};
use super::store::Store;
use super::throttle::SyncPriority;
use super::update::{RefreshOptions, set_hosts};
use crate::base::span::{MINUTE, Millis};
use crate::claude::client::{self, Client};
use crate::claude::{Env, Hook, model_id, project};

/// Before this version, the client's total carried over to the next session after `/clear`.
const FIRST_VERSION_THAT_RESETS: [u64; 3] = [2, 1, 211];

#[derive(Clone, Copy)]
pub struct HookInput<'a> {
    pub hook: &'a Hook,
    pub env: &'a Env,
    /// The state of the client that runs the hook.
    pub client: Option<&'a Client>,
    /// It reads files, so it is called once for each client process.
    pub has_managed_pricing: &'a dyn Fn() -> bool,
}

/// What an input's total is to those that the session has recorded.
#[derive(Clone, Copy)]
enum TotalChange {
    Absent,
    Unchanged(LiveTotal),
    Increased(LiveTotal),
    NewProcess(ProcessId),
}

/// Collects the observations of one render. The state reflects them only once they are stored, so a render that cannot
/// store them leaves them to the next.
pub struct HookRecorder<'a> {
    input: HookInput<'a>,
    dollars: Option<f64>,
    change: TotalChange,
    /// The start of the host period that this render has added.
    claimed_after: Option<Millis>,
}

impl<'a> HookRecorder<'a> {
    /// Call it before the scan, which attributes each response to a host.
    pub fn begin(store: &mut Store, input: HookInput<'a>) -> Self {
        let dollars = input.hook.number("/cost/total_cost_usd").filter(|&dollars| dollars >= 0.0);
        let change = dollars.map_or(TotalChange::Absent, |dollars| classify_total(&store.state, &input, dollars));
        let mut recorder = Self { input, dollars, change, claimed_after: None };
        let mut hosts = store.state.header.hosts.clone();
        if let Some(after) = hosts.get_next_period_start(input.env.host.as_deref())
            && (hosts.periods.is_empty() || recorder.may_have_spent())
        {
            hosts.insert_period(after, input.env.host.as_deref().map(Into::into));
            set_hosts(store, hosts);
            recorder.claimed_after = Some(after);
        }
        recorder
    }

    /// Of two terminals on one session, only one whose total has grown can have caused the new responses.
    fn may_have_spent(&self) -> bool {
        match self.change {
            TotalChange::Absent => !self.input.hook.is_from_panel(),
            TotalChange::Unchanged(_) => false,
            TotalChange::Increased(_) | TotalChange::NewProcess(_) => self.dollars > Some(0.0),
        }
    }

    /// Call it after the scan.
    pub fn record_hook_input(self, state: &mut State, session: &mut Session, options: &RefreshOptions) {
        self.record_last_input(state);
        self.record_agent_usage(state, session);
        if !state.has_files() {
            return;
        }
        let mut observations = Vec::from_iter(self.observe_host(state));
        let total = self.observe_total(session, options);
        observations.extend(total.map(Observation::Total));
        let new_directory = session.directory.as_deref().filter(|_| !state.header.is_working_tree_observed);
        let tree = new_directory.and_then(|path| project::find_working_tree(path, self.input.env.home.as_deref()));
        observations.extend(tree.map(|tree| Observation::WorkingTree { at: state.now, tree }));
        let is_stored = observations.is_empty() || options.history.append_observations(&session.id, &observations);
        state.header.is_working_tree_observed |= is_stored && new_directory.is_some();
        if let Some(total) = total {
            session.client_totals.live.insert(total);
            session.client_totals.live.trim();
            if is_stored {
                state.live_totals.clone_from(&session.client_totals.live);
                state.header.throttle.raise_priority(SyncPriority::Growth);
            }
        }
        session.hosts.clone_from(&state.header.hosts);
        session.last_input = state.header.last_input;
    }

    fn observe_host(&self, state: &mut State) -> Option<Observation> {
        let newest_response = state.get_newest();
        let latest_records = state.iter_on_disk().filter_map(|transcript| transcript.get_summary().latest);
        let latest_record = latest_records.chain(state.archived_totals.as_ref().map(|all| all.latest)).max();
        let (hosts, host) = (&mut state.header.hosts, self.input.env.host.as_deref());
        // Without a total, only a new response is evidence of a change of provider.
        let is_unfounded = |after: Millis| after != Millis::MIN && self.dollars.is_none() && newest_response <= after;
        if let Some(after) = self.claimed_after.filter(|&after| is_unfounded(after)) {
            hosts.periods.retain(|(start, _)| *start != after);
            return None;
        }
        if hosts.get_next_period_start(host).is_none() && !self.input.hook.is_from_panel() {
            let limit = if let TotalChange::Unchanged(last) = self.change { last.at } else { Millis::MAX };
            hosts.seen_until = hosts.seen_until.max(latest_record.unwrap_or(0).min(limit));
        }
        let after = self.claimed_after?;
        state.header.throttle.raise_priority(if after == Millis::MIN {
            SyncPriority::Immediate
        } else {
            SyncPriority::TurnEnded
        });
        Some(Observation::Host { after, host: host.map(Into::into) })
    }

    fn observe_total(&self, session: &Session, options: &RefreshOptions) -> Option<LiveTotal> {
        let (hook, dollars, at) = (self.input.hook, self.dollars?, options.clock.now);
        let process = match self.change {
            TotalChange::Absent | TotalChange::Unchanged(_) => return None,
            TotalChange::Increased(last) => return Some(LiveTotal { at: at.max(last.at), dollars, ..last }),
            TotalChange::NewProcess(process) => process,
        };
        let version = hook.text("/version").map_or_default(client::version_numbers);
        let mut carried_dollars = 0.0;
        if !version.is_empty() && version[..] < FIRST_VERSION_THAT_RESETS[..] {
            // If the process's earlier sessions were not observed, all of its first total may be theirs.
            let is_older_than_session = session.began.is_some_and(|began| process.start < began - MINUTE);
            let last_total = options.history.find_last_total(&session.id, process).filter(|&last| last <= dollars);
            carried_dollars = last_total.unwrap_or(if is_older_than_session { dollars } else { 0.0 });
        }
        let is_other_vendor = hook.text("/model/id").is_some_and(model_id::is_other_vendors);
        let is_list_priced = !is_other_vendor && !(self.input.has_managed_pricing)();
        Some(LiveTotal { process, at, dollars, carried_dollars, is_list_priced })
    }

    fn record_last_input(&self, state: &mut State) {
        let hook = self.input.hook;
        let window = hook.positive("/context_window/context_window_size");
        // Two idle terminals with different totals must not overwrite each other on every refresh.
        let has_new_total = matches!(self.change, TotalChange::Increased(_) | TotalChange::NewProcess(_));
        if !hook.is_from_panel() && (has_new_total || state.header.last_input.is_none_or(|last| last.window != window))
        {
            state.header.last_input =
                Some(LastInput { dollars: self.dollars, since: get_start(hook, state.now), window });
        }
    }

    fn record_agent_usage(&self, state: &mut State, session: &mut Session) {
        for (id, stated) in self.input.hook.agents_usage().iter().filter(|_| session.counting.is_none()) {
            let agent = session.agents.iter().find(|agent| agent.id == *id);
            if let Some(usage) =
                agent.and_then(|agent| compute_auxiliary_usage(agent, stated, session.hosts.get_latest_host()))
            {
                state.details.auxiliary_usage.insert((*id).to_owned(), usage.clone());
                session.auxiliary_usage.insert((*id).to_owned(), usage);
            }
        }
    }
}

fn get_start(hook: &Hook, now: Millis) -> Option<Millis> {
    hook.positive("/cost/total_duration_ms").map(|duration| now.saturating_sub_unsigned(duration).max(0))
}

fn classify_total(state: &State, input: &HookInput, dollars: f64) -> TotalChange {
    let (pid, start) = (input.env.client_pid.unwrap_or(0), get_start(input.hook, state.now));
    let mut process = ProcessId { pid, start: start.unwrap_or(state.now) };
    let latest = || state.live_totals.iter_latest().filter(|last| last.process.pid == pid);
    if let Some(last) = latest().find(|last| last.dollars == dollars) {
        return TotalChange::Unchanged(*last);
    }
    let is_same_process = |last: &LiveTotal| if start.is_some() { last.process.is_near(process) } else { pid != 0 };
    let earlier = latest().filter(|last| last.dollars < dollars && is_same_process(last));
    if let Some(last) = earlier.max_by(|one, other| one.dollars.total_cmp(&other.dollars)) {
        return TotalChange::Increased(*last);
    }
    while latest().any(|last| last.process == process) {
        process.start += 1;
    }
    TotalChange::NewProcess(process)
}
