//! All live sessions, with those that need the user first.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Context;
use minijinja::value::{Serde, merge_maps};
use minijinja::{Value, context};

use super::assemble::{Assembled, WithoutPrices};
use super::console;
use super::setup::{NO_HOME, Setup};
use crate::claude::client::Client;
use crate::claude::discover::SessionFiles;
use crate::model::neighbour::{Neighbour, State};
use crate::model::{Groups, Reason};
use crate::view::data::misspellings::Misspellings;
use crate::view::data::{Root, Terminal};
use crate::view::templates::Choice;
use crate::view::{self, Engine, Renderer};

const WATCH_INTERVAL: Duration = Duration::from_secs(2);
const BELL: &str = "\x07";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub watch: bool,
    pub json: bool,
    pub template: Option<&'a str>,
}

struct Entry {
    pid: u64,
    session: Neighbour,
    reason: Option<Reason>,
    root: std::sync::Arc<Root>,
}

pub fn print_sessions(setup: impl Fn() -> Setup, options: Options) -> anyhow::Result<()> {
    let first = setup();
    first.ensure_one_config()?;
    let engine = Engine::new(Choice::new(options.template, "sessions"), &first.config);
    if !options.watch {
        return console::print(&render_entries(&first, &list_entries(&first)?, &engine, options)?);
    }
    let (mut shown, mut waiting) = (String::new(), None);
    loop {
        let setup = setup();
        let entries = list_entries(&setup)?;
        let is_waiting = |entry: &&Entry| entry.session.state == State::Waiting;
        let now_waiting: BTreeSet<_> =
            entries.iter().filter(is_waiting).map(|entry| (entry.pid, entry.session.since.map(f64::to_bits))).collect();
        let rings = !options.json && waiting.is_some_and(|before| !now_waiting.is_subset(&before));
        let text = render_entries(&setup, &entries, &engine, options)?;
        if text != shown || rings {
            let frame = if options.json { text.clone() } else { console::frame(&text, shown.is_empty()) };
            // Unlike elsewhere, a closed pipe has to end this.
            write!(io::stdout(), "{frame}{}", if rings { BELL } else { "" })?;
            io::stdout().flush()?;
        }
        (shown, waiting) = (text, Some(now_waiting));
        std::thread::sleep(WATCH_INTERVAL);
    }
}

fn list_entries(setup: &Setup) -> anyhow::Result<Vec<Entry>> {
    let entry = |client: &Client| {
        let files = SessionFiles::find(setup.env.projects.as_deref(), &client.session, None, &setup.problems);
        let seen = Assembled::from_outside(setup, &files, Some(client), WithoutPrices::UseBuiltin);
        seen.finish(setup);
        let reason = seen.data.model.groups.all.get(Groups::SUM).and_then(|sum| Some(sum.attention.as_ref()?.kind));
        let root = Root::new(seen.data, Terminal::default(), Misspellings::default());
        Entry { pid: client.pid, session: Neighbour::new(client), reason, root }
    };
    let mut entries: Vec<_> =
        Client::all_alive(setup.env.claude.as_ref().context(NO_HOME)?).iter().map(entry).collect();
    entries.sort_by_key(|Entry { pid, session, reason, .. }| {
        let waits_since = session.since.filter(|_| session.state == State::Waiting).map(|since| since as u64);
        (session.state != State::Waiting, waits_since, reason.is_none(), *reason, session.state, *pid)
    });
    Ok(entries)
}

fn render_entries(setup: &Setup, entries: &[Entry], engine: &Engine, options: Options) -> anyhow::Result<String> {
    let sessions: Vec<_> = entries.iter().map(to_template_value).collect();
    if options.json {
        return Ok(serde_json::to_string(&context! { sessions })? + "\n");
    }
    let rows = terminal_size::terminal_size_of(io::stdout()).map(|(_, rows)| usize::from(rows.0).saturating_sub(1));
    let height = rows.filter(|_| options.watch && io::stdout().is_terminal());
    let terminal = Terminal { height, ..Terminal::of_width(console::columns(&setup.env)) };
    let nothing = Assembled::empty(setup, WithoutPrices::UseBuiltin);
    let renderer = Renderer::with(engine.clone(), &nothing.data, terminal, Misspellings::default());
    let text = renderer.render(Some(context! { sessions }), "sessions") + "\n";
    nothing.finish(setup);
    Ok(view::fitted(&text, terminal) + &view::fitted(&nothing.data.notice().unwrap_or_default(), terminal))
}

fn to_template_value(Entry { session, root, .. }: &Entry) -> Value {
    let at = |path: &[&str]| {
        let found = path.iter().try_fold(root.value(), |value, key| value.get_attr(key).ok());
        found.unwrap_or_default()
    };
    let agents = root.agents().iter().zip(root.data.all_groups().agents());
    let running: Vec<_> = agents.filter(|(_, agent)| agent.is_running()).map(|(value, _)| value.clone()).collect();
    let facts = context! {
        branch => at(&["git", "branch"]),
        cost => at(&["bill", "cost"]),
        costs => at(&["bill", "costs"]),
        unpriced => at(&["bill", "unpriced"]),
        burn => at(&["sum", "burn"]),
        limit_share => at(&["sum", "limit_share"]),
        attention => at(&["sum", "attention"]),
        tool => at(&["main", "tool"]),
        target => at(&["main", "target"]),
        running => running.len(),
        agents => running,
    };
    merge_maps([root.misspellings.watch("session", Serde(session).into()), facts])
}
