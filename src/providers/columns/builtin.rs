//! The columns that come with the program. A new one is one entry in [`ALL`].

use super::{Column, Line, Provider, Request, UNKNOWN};
use crate::base::text::Align::{self, Left, Right};
use crate::base::tokens::Counts;
use crate::base::{format, text};
use crate::claude::model_id;
use crate::model::{Cost, Group, Spending, Time};

#[derive(PartialEq)]
enum Shown {
    Always,
    WithPrices,
    OnRequest,
}
use Shown::*;

/// Name, alignment, least width, gap, priority, when it shows, and its cell.
type Spec = (&'static str, Align, u8, u8, i64, Shown, fn(&Line) -> String);

const UNITS: &str = "units";
const ALL: [Spec; 18] = [
    ("model", Left, 0, 2, 40, WithPrices, model),
    ("in", Right, 7, 1, 10, Always, |line| tokens(line, |tokens| tokens.input)),
    ("out", Right, 7, 1, 30, Always, |line| tokens(line, |tokens| tokens.output)),
    ("cached", Right, 7, 2, 20, Always, |line| tokens(line, |tokens| tokens.cache_read)),
    ("written", Right, 7, 2, 15, OnRequest, |line| tokens(line, |tokens| tokens.cache_write)),
    ("hit", Right, 0, 2, 15, OnRequest, hit_rate),
    ("cost", Right, 0, 1, 95, WithPrices, |line| cost(line).0),
    (UNITS, Left, 0, 2, 95, Always, |line| cost(line).1.to_owned()),
    ("share", Right, 0, 2, 35, OnRequest, share),
    ("tool", Left, 0, 2, 35, OnRequest, tool),
    ("target", Left, 0, 2, 25, OnRequest, |line| once(line, |group| Some(text::truncate(&group.target()?, 32).into()))),
    ("failures", Right, 0, 2, 35, OnRequest, |line| {
        once(line, |group| Some(group.stats.activity.as_ref()?.failures.to_string()))
    }),
    ("lines", Right, 0, 2, 25, OnRequest, |line| once(line, lines)),
    ("burn", Right, 0, 2, 35, OnRequest, |line| once(line, burn)),
    ("attention", Left, 0, 2, 92, OnRequest, |line| once(line, |group| Some(group.attention.clone()?.detail))),
    ("work", Right, 5, 1, 90, Always, |line| time(line, |time| time.work)),
    ("wait", Right, 5, 1, 80, Always, |line| time(line, |time| time.wait)),
    ("total", Right, 5, 1, 85, Always, |line| time(line, |time| time.total)),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.into_iter().map(|spec| spec.0).filter(|&name| name != UNITS)
}

/// Whether it is optional, and says something that the other views of agents do not.
pub fn is_addition(name: &str) -> bool {
    ALL.iter().any(|spec| spec.0 == name && spec.5 == OnRequest) && !matches!(name, "tool" | "target" | "attention")
}

pub struct Builtin {
    pub priced: bool,
}

impl Provider for Builtin {
    fn columns(&self) -> Vec<(Column, bool)> {
        let column = |(name, align, min_width, gap, priority, shown, _): Spec| {
            let attached = name == UNITS;
            let heading = if attached { "" } else { name }.to_owned();
            let column =
                Column { name: name.to_owned(), heading, align, min_width, gap, priority, shrink: None, attached };
            (column, shown == Always || (shown == WithPrices && self.priced))
        };
        ALL.into_iter().map(column).collect()
    }

    fn cells(&self, names: &[&str], request: &Request) -> Vec<Vec<String>> {
        let specs = names.iter().filter_map(|name| ALL.iter().find(|spec| spec.0 == *name));
        specs.map(|(.., cell)| request.lines.iter().map(cell).collect()).collect()
    }
}

fn tokens(line: &Line, count: fn(&Counts) -> u64) -> String {
    let group = line.group();
    if group.complete || !group.spending.rows.is_empty() {
        format::tokens(count(&line.row().tokens))
    } else {
        UNKNOWN.into()
    }
}

fn model(line: &Line) -> String {
    let id = &line.row().model;
    if !line.is_brief {
        return id.clone();
    }
    let (first, others) = id.split_at(id.find(' ').unwrap_or(id.len()));
    text::truncate(model_id::bare(first).trim_start_matches("claude-"), 16).into_owned() + others
}

fn hit_rate(line: &Line) -> String {
    let tokens = &line.row().tokens;
    let rate = (tokens.prompt() > 0).then(|| 100.0 * tokens.cache_read as f64 / tokens.prompt() as f64);
    rate.map_or_default(|rate| format::percent(rate, 0))
}

/// The amount, and its units if they stand in a column of their own.
fn cost(line: &Line) -> (String, &str) {
    let (spending, spell) = (&line.group().spending, if line.is_brief { format::money } else { format::amount });
    // The specified table has no mark for responses without usage.
    if line.is_brief && line.first && spending.unmetered > 0 {
        return (
            Cost::describe(if line.is_merged() { &spending.costs } else { line.row().cost.as_slice() }, true, spell),
            "",
        );
    }
    match &line.row().cost {
        Some(Cost { amount, units }) if format::is_prefix(units) => (format::with_units(&spell(*amount), units), ""),
        Some(Cost { amount, units }) => (spell(*amount), units),
        None if spending.rows.is_empty() => (String::new(), ""),
        None if line.is_merged() => (Cost::describe(&spending.costs, !spending.unpriced.is_empty(), spell), ""),
        None => (format::UNKNOWN.to_owned(), ""),
    }
}

fn share(line: &Line) -> String {
    match Spending::share_of(line.row().cost.as_ref(), line.whole()) {
        _ if line.group().spending.rows.is_empty() => String::new(),
        Some(share) => format::percent(share, 0),
        None => format::UNKNOWN.to_owned(),
    }
}

fn tool(line: &Line) -> String {
    once(line, |group| Some(text::truncate(group.tool.as_ref()?, 24).into()))
}

fn lines(group: &Group) -> Option<String> {
    group.stats.activity.as_ref().map(|lines| format!("+{} -{}", lines.added, lines.removed))
}

fn burn(group: &Group) -> Option<String> {
    group.burn.as_ref().map(|burn| format::with_units(&format::amount(burn.amount), &burn.units) + "/h")
}

/// A cell of a group's first row.
fn once(line: &Line, cell: fn(&Group) -> Option<String>) -> String {
    if line.first { cell(line.group()).unwrap_or_default() } else { String::new() }
}

fn time(line: &Line, part: fn(&Time) -> f64) -> String {
    let spell = if line.is_brief { format::fine } else { format::clock };
    line.group().time.as_ref().filter(|_| line.first).map_or_default(|time| spell(part(time)))
}
