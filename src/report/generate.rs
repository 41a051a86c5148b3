//! Answers a request with the text of a report.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::accounts;
use super::ledgers::{LedgerError, Ledgers};
use super::output::{Format, Output};
use super::query::{By, Filters, Query};
use super::totals::Totals;
use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::setup::Setup;
use crate::app::{history, lookup};
use crate::base::calendar::Date;
use crate::ledger::data_loss::DataLossInterval;
use crate::model::Spending;
use crate::pricing::{Pricer, builtin};
use crate::sync::SyncTrigger;

pub struct ReportRequest<'a> {
    pub session: Option<&'a str>,
    pub by: &'a [By],
    pub filters: &'a Filters,
    pub format: Format,
    pub template: Option<&'a str>,
}

pub struct Report {
    pub text: String,
    /// What the reader has to know about the figures. A document has them in its text instead.
    pub notes: Vec<String>,
}

pub fn generate_report(setup: &Setup, request: &ReportRequest) -> anyhow::Result<Report> {
    let mut notes = Vec::new();
    let (assembled, totals) = match build_query(setup, request)? {
        Some(query) => {
            let assembled = Assembled::empty(setup, WithoutPrices::UseBuiltin);
            let totals = read_totals(setup, &query, &assembled.pricer, &mut notes)?;
            (assembled, Some(Arc::new(totals)))
        }
        None => {
            let files = lookup::find_session(setup, request.session)?;
            if !setup.is_foreign(&files) {
                history::sync_quietly(setup);
            }
            (Assembled::recorded(setup, &files, WithoutPrices::UseBuiltin), None)
        }
    };
    let statement = totals.as_ref().map(|totals| &totals.total.statement).or(assembled.data.model.statement.as_ref());
    add_price_notes(&statement.context("the session has no transcript")?.bill, &assembled.pricer, &mut notes);
    let output =
        Output { setup, assembled: &assembled, format: request.format, template: request.template, notes: &notes };
    let text = match &totals {
        Some(totals) => output.format_totals(totals)?,
        None => output.format_session(!request.by.is_empty())?,
    };
    assembled.finish(setup);
    ensure!(!text.is_empty() || setup.problems.all().is_empty(), setup.problems.messages().join("; "));
    Ok(Report { text, notes: if request.format.is_document() { Vec::new() } else { notes } })
}

/// The result is `None` for a report on one session.
fn build_query(setup: &Setup, request: &ReportRequest) -> anyhow::Result<Option<Query>> {
    let is_filtered = *request.filters != Filters::default();
    if request.by.contains(&By::Tool) {
        ensure!(request.by.len() == 1 && !is_filtered, "--by tool is for one session, with no other key or filter");
        return Ok(None);
    }
    if request.by.is_empty() && !is_filtered {
        return Ok(None);
    }
    ensure!(request.session.is_none(), "one session can only be divided --by tool");
    Query::new(request.by, request.filters, &setup.env).map(Some)
}

fn read_totals(setup: &Setup, query: &Query, pricer: &Pricer, notes: &mut Vec<String>) -> anyhow::Result<Totals> {
    let own_name = accounts::get_default_name(setup.env.claude.as_deref());
    let others = accounts::open_accounts(setup, notes)?;
    let result = history::sync_with_progress(setup, SyncTrigger::Report, |own| {
        let other_ledgers = others.iter().map(|account| (&*account.name, &account.ledger));
        let ledgers = Ledgers { accounts: [(&*own_name, own)].into_iter().chain(other_ledgers).collect() };
        // Only damage to the user's own ledger may cause a restore.
        match Totals::read(&ledgers, query, pricer) {
            Err(LedgerError { index: 0, error }) => Err(error),
            result => Ok(result),
        }
    })?;
    let totals = result.map_err(|LedgerError { index, error }| {
        anyhow::Error::from(error).context(accounts::describe_account(&others[index - 1].name, &others[index - 1].path))
    })?;
    for note in totals.data_loss.iter().map(describe_data_loss) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    if totals.rows.is_empty() && [&query.project, &query.branch, &query.model].into_iter().any(Option::is_some) {
        notes.push("Nothing matches. `--by project`, `--by branch` and `--by model` list the names.".to_owned());
    }
    Ok(totals)
}

fn describe_data_loss(DataLossInterval { start, end, cause }: &DataLossInterval) -> String {
    let last = Date::from_local(*end);
    let days =
        start.map_or_else(|| format!("up to {last}"), |start| format!("from {} to {last}", Date::from_local(start)));
    format!("The days {days} may lack sessions whose transcripts are gone: {cause}.")
}

fn add_price_notes(bill: &Spending, pricer: &Pricer, notes: &mut Vec<String>) {
    if pricer.is_fallback {
        notes.push(format!("Costs are at the built-in list prices of {}.", builtin::date()));
    }
    if !bill.unpriced.is_empty() {
        notes.push(format!("No price for {}: the total cost lacks it.", bill.unpriced.join(", ")));
    }
    if bill.unmetered > 0 {
        let responses = if bill.unmetered == 1 { "response" } else { "responses" };
        notes.push(format!(
            "The provider recorded no usage for {} {responses}: tokens and costs lack that.",
            bill.unmetered
        ));
    }
}
