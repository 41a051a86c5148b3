//! Functions that choose which agents to show when not all fit.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::value::{Kwargs, merge_maps};
use minijinja::{Environment, Error, Value, context};

use super::lines::shows_models;
use crate::model::{Group, Groups};
use crate::providers::columns::Line;
use crate::session::ALWAYS_LISTED;
use crate::view::data::{GroupObject, Root};

/// Deeper agents are drawn at this depth.
const DEEPEST_BRANCH: usize = 12;

pub fn register(environment: &mut Environment, root: &Arc<Root>) {
    let (for_fit, for_pick) = (root.clone(), root.clone());
    environment.add_function("fit", move |options: Kwargs| fit(&for_fit, &options));
    environment.add_function("pick", move |options: Kwargs| pick(&for_pick, &options));
    environment.add_function("tree", tree);
}

/// The lines left beside those that the template `reserve`s, and the cap on agents.
fn limits(root: &Root, options: &Kwargs) -> Result<(usize, usize), Error> {
    let reserved = options.get::<Option<usize>>("reserve")?.unwrap_or(0);
    let cap = options.get::<Option<usize>>("cap")?.unwrap_or(root.data.config.max_agents);
    Ok((root.terminal.height.map_or(usize::MAX, |height| height.saturating_sub(reserved)), cap))
}

/// Groups that list this many of the most important agents.
fn holding(root: &Root, count: usize) -> &Arc<Groups> {
    if count <= ALWAYS_LISTED { &root.data.model.groups } else { root.data.all_groups() }
}

#[derive(Clone, Copy)]
struct Layout {
    start: bool,
    per_model: bool,
    main: bool,
    heading: bool,
    marker: bool,
    sum: bool,
}

/// The first sacrifices are made for every agent that runs or needs attention.
const CHEAP_SACRIFICES: usize = 2;
/// A lean table also gives up main's row and its heading for those that run.
const LEAN_SACRIFICES: usize = 4;
/// What the table gives up, in turn, where it would otherwise show no agent.
const SACRIFICES: [fn(&mut Layout); 6] = [
    |layout| layout.start = false,
    |layout| layout.per_model = false,
    |layout| layout.main = !layout.sum,
    |layout| layout.heading = false,
    |layout| layout.marker = false,
    |layout| layout.sum = false,
];

fn fit(root: &Root, options: &Kwargs) -> Result<Value, Error> {
    let (room, cap) = limits(root, options)?;
    let per_model = options.get::<Option<bool>>("per_model")?.unwrap_or_else(|| shows_models(root));
    let is_lean = options.get::<Option<bool>>("lean")?.unwrap_or(false);
    options.assert_all_used()?;
    let groups = holding(root, room.min(cap));
    let (all, agents) = (&groups.all, groups.agents());
    let totals = |layout: Layout| {
        let wanted = [(Groups::START, layout.start), (Groups::SUM, layout.sum), (Groups::MAIN, layout.main)];
        wanted.into_iter().filter(|&(at, wanted)| wanted && at < all.len()).map(|(at, _)| at)
    };
    let ranked = by_importance(agents);
    let fits = |layout: Layout, count: usize| {
        let shown = totals(layout).map(|at| &all[at]).chain(ranked[..count].iter().map(|&at| &agents[at]));
        let extra = usize::from(layout.heading) + usize::from(layout.marker && count < groups.agent_count());
        extra + shown.map(|group| Line::count(group, layout.per_model)).sum::<usize>() <= room
    };
    let (most, least) = (cap.min(agents.len()).min(room), cap.min(agents.len()).min(1));
    let mut layout =
        Layout { start: true, per_model, main: true, heading: true, marker: true, sum: !agents.is_empty() };
    let urgent = agents.iter().filter(|agent| agent.is_running() || agent.attention.is_some()).count();
    let running = agents.iter().filter(|agent| agent.is_running()).count();
    let mut made = 0;
    let count = loop {
        let needed = match made {
            ..CHEAP_SACRIFICES => urgent,
            CHEAP_SACRIFICES..LEAN_SACRIFICES if is_lean => running,
            _ => 0,
        };
        let needed = needed.min(cap).max(least);
        match ((needed..=most).rfind(|&count| fits(layout, count)), SACRIFICES.get(made)) {
            (Some(count), _) => break count,
            (None, Some(sacrifice)) => sacrifice(&mut layout),
            (None, None) => break least,
        }
        made += 1;
    };
    let table = context! {
        heading => layout.heading,
        per_model => layout.per_model,
        totals => totals(layout).map(|at| root.groups(groups)[at].clone()).collect::<Vec<_>>(),
    };
    Ok(root.misspellings.watch("fit()", merge_maps([table, choice(root, groups, ranked, count, layout.marker)])))
}

/// One line for each agent, and one for the count of the rest.
fn pick(root: &Root, options: &Kwargs) -> Result<Value, Error> {
    let (room, cap) = limits(root, options)?;
    options.assert_all_used()?;
    let groups = holding(root, room.min(cap).max(1));
    let (agents, all) = (groups.agents(), groups.agent_count());
    let count = if all <= room.min(cap) { all } else { room.saturating_sub(1).max(1).min(cap) };
    Ok(root.misspellings.watch("pick()", choice(root, groups, by_importance(agents), count, room > count)))
}

/// The agents' places: those that run, then those that need attention, and within each kind the newest first.
fn by_importance(agents: &[Group]) -> Vec<usize> {
    let mut order: Vec<_> = (0..agents.len()).rev().collect();
    order.sort_by_key(|&at| (!agents[at].is_running(), agents[at].attention.is_none()));
    order
}

/// The first `count` in launch order, and what the rest are if there is a line to say so.
fn choice(root: &Root, groups: &Arc<Groups>, mut ranked: Vec<usize>, count: usize, has_marker: bool) -> Value {
    let hidden = ranked.split_off(count);
    let hidden = hidden.iter().filter(|_| has_marker).map(|&at| &groups.agents()[at]);
    ranked.sort_unstable();
    context! {
        agents => ranked.into_iter().map(|at| root.groups(groups)[Groups::FIRST_AGENT + at].clone()).collect::<Vec<_>>(),
        skipped => hidden.clone().count() + if has_marker { groups.unlisted } else { 0 },
        skipped_running => hidden.clone().filter(|agent| agent.is_running()).count(),
        skipped_attention => hidden.filter(|agent| agent.attention.is_some()).count(),
    }
}

/// The agents with each under its parent, if that is among them, and the lines that lead to it.
fn tree(agents: &Value) -> Result<Vec<Value>, Error> {
    let agents = agents.try_iter()?.map(|agent| GroupObject::from_value(&agent)).collect::<Result<Vec<_>, _>>()?;
    let places: HashMap<_, _> =
        agents.iter().zip(0..).filter_map(|(agent, at)| Some((agent.group().id.as_ref()?, at))).collect();
    let top = agents.len();
    let mut children = vec![Vec::new(); top + 1];
    for (at, agent) in agents.iter().enumerate() {
        // A parent is launched before its child; insisting on that rules out circles.
        let parent = agent.group().parent.as_ref().and_then(|id| places.get(id).copied()).filter(|&parent| parent < at);
        children[parent.unwrap_or(top)].push(at);
    }
    let (mut nodes, mut waiting) = (Vec::new(), vec![(top, String::new(), true, 0)]);
    while let Some((at, mut trunk, is_last, depth)) = waiting.pop() {
        if let Some(agent) = agents.get(at) {
            let branch = format!("{trunk}{}", if is_last { "└─ " } else { "├─ " });
            nodes.push(context! { agent => Value::from_dyn_object(agent.clone()), branch });
            trunk.push_str(if depth >= DEEPEST_BRANCH {
                ""
            } else if is_last {
                "   "
            } else {
                "│  "
            });
        }
        waiting.extend(
            children[at]
                .iter()
                .rev()
                .zip(0..)
                .map(|(&child, from_end)| (child, trunk.clone(), from_end == 0, depth + 1)),
        );
    }
    Ok(nodes)
}
