//! Reports as CSV. There is no total row, which would double a column's sum.

use super::query::By;
use super::tools::{ToolRow, Tools};
use super::totals::Totals;
use crate::base::format;
use crate::model::{Cost, Group, Spending, Statement};

const SPENDING: [&str; 7] = ["input", "output", "cache_read", "cache_write", "cost", "units", "unpriced"];
/// Without it Excel reads UTF-8 as a legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn of_groups(groups: &[Group], other: &Spending) -> anyhow::Result<String> {
    let heading = [
        &["id", "parent", "description", "status"][..],
        &SPENDING,
        &["share", "work_seconds", "wait_seconds", "unmetered"],
    ];
    let row = |group: &Group| {
        let status = serde_json::to_value(group.status).unwrap_or_default();
        let names = [
            group.id.as_deref().or(Some("main")),
            group.parent.as_deref(),
            group.description.as_deref(),
            status.as_str(),
        ];
        let numbers = [group.share, group.time.map(|time| time.work), group.time.map(|time| time.wait)];
        [
            &names.map(|name| text(name.unwrap_or_default()))[..],
            &spending(&group.spending),
            &numbers.map(number),
            &[group.spending.unmetered.to_string()],
        ]
        .concat()
    };
    let other = (!other.rows.is_empty() || other.costs.iter().any(|cost| cost.amount > 0.0))
        .then(|| [&["other", "", "", ""].map(text)[..], &spending(other), &[None; 4].map(number)].concat());
    write(heading.concat(), groups.iter().map(row).chain(other))
}

pub fn of_totals(totals: &Totals) -> anyhow::Result<String> {
    let has_sessions = totals.keys.contains(&By::Session);
    let has_project = has_sessions && !totals.keys.contains(&By::Project);
    let rows = totals.rows.iter().map(|row| {
        let project = row.session.iter().map(|about| &about.project).filter(|_| has_project);
        let names = row.keys.iter().chain(project).map(|name| text(name));
        let Statement { spending: own, other, bill } = &row.statement;
        let amounts = [&other.spending, bill].map(|part| number(known(part).map(|cost| cost.amount)));
        let about = row
            .session
            .iter()
            .flat_map(|about| [about.name.as_deref(), about.date.as_deref(), about.branch.as_deref()]);
        names
            .chain(spending(own))
            .chain([number(row.work)])
            .chain(amounts)
            .chain(about.map(|fact| text(fact.unwrap_or_default())))
            .chain([bill.unmetered.to_string()])
            .collect()
    });
    let names: Vec<_> = totals.keys.iter().map(|by| by.get_name()).collect();
    let names: Vec<_> = names.iter().map(String::as_str).chain(has_project.then_some("project")).collect();
    let about: &[&str] = if has_sessions { &["name", "date", "last_branch"] } else { &[] };
    write([&names, &SPENDING[..], &["work_seconds", "other_cost", "total_cost"], about, &["unmetered"]].concat(), rows)
}

pub fn of_tools(tools: &Tools) -> anyhow::Result<String> {
    let row = |row: &ToolRow| {
        let counts = [row.calls, row.failures, row.result_tokens].map(|count| count.to_string());
        [&[text(&row.key)][..], &counts, &spending(&row.carried)].concat()
    };
    write([&["tool", "calls", "failures", "result_tokens"][..], &SPENDING].concat(), tools.rows.iter().map(row))
}

/// What has a price. A cost in several units is no number.
fn known(spending: &Spending) -> Option<&Cost> {
    spending.costs.first().filter(|_| spending.costs.len() == 1)
}

fn spending(whole @ Spending { tokens, unpriced, .. }: &Spending) -> [String; 7] {
    let cost = known(whole);
    let [input, output, read, written] =
        [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write].map(|count| count.to_string());
    let (amount, units) = (cost.as_ref().map(|cost| cost.amount), cost.as_ref().map_or("", |cost| &cost.units));
    [input, output, read, written, number(amount), text(units), text(&unpriced.join(" "))]
}

fn number(number: Option<f64>) -> String {
    number.map_or_default(|number| format::settled(number).to_string())
}

/// A spreadsheet would run text that starts like a formula.
fn text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.to_owned() }
}

fn write(heading: Vec<&str>, rows: impl Iterator<Item = Vec<String>>) -> anyhow::Result<String> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    writer.write_record(heading)?;
    for row in rows {
        writer.write_record(row)?;
    }
    let csv = String::from_utf8(writer.into_inner()?)?;
    Ok(if csv.is_ascii() { csv } else { format!("{BYTE_ORDER_MARK}{csv}") })
}
