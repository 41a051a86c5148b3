//! Whether the models in use have prices, and how our cost compares with Claude Code's.

use std::collections::BTreeSet;

use super::Findings;
use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::load;
use crate::app::setup::Setup;
use crate::base::format;
use crate::base::span::MINUTE;
use crate::base::tokens::UsageByRateKey;
use crate::claude::discover::SessionFiles;
use crate::claude::model_id;
use crate::model::unattributed::Amount;
use crate::model::{Cost, Spending};
use crate::pricing::builtin;

const RECENT_SESSIONS: usize = 20;
const NEGLIGIBLE_DOLLARS: f64 = 0.005;
/// Calls on the side can be more of a bill than this, but then it is worth a look.
const USUAL_SIDE_SHARE: f64 = 0.25;

/// `sessions` are the newest first.
pub fn check_prices(setup: Setup, sessions: &[SessionFiles], findings: &mut Findings) {
    // A config that cannot be read has been named, and may well have prices.
    if setup.config.file.is_broken {
        return;
    }
    let pricer = Assembled::empty(&setup, WithoutPrices::ShowNone).pricer;
    let (mut unpriced, mut free_writes) = (BTreeSet::new(), BTreeSet::new());
    for files in sessions.iter().take(RECENT_SESSIONS) {
        let session = load::load_recorded_session(&setup, files).refreshed.session;
        let prices = pricer.resolve(session.total.rate_keys());
        for (rate_key, counts) in session.total.iter() {
            let model = rate_key.model.as_str();
            match prices.rates(rate_key) {
                None => unpriced.insert(model.to_owned()),
                Some(rates) => {
                    counts.cache_write > 0
                        && rates.cache_write == 0.0
                        && rates.input > 0.0
                        && free_writes.insert(model.to_owned())
                }
            };
        }
    }
    let list = |models: &BTreeSet<String>| Vec::from_iter(models.iter().map(String::as_str)).join(", ");
    if !pricer.resolve([]).has_sources {
        let models =
            if unpriced.is_empty() { String::new() } else { format!(" Recent sessions used {}.", list(&unpriced)) };
        findings.advise(
            format_args!("No prices are in use, so the table has no costs.{models}"),
            "run `status-line install --prices`, or write prices.json",
        );
    } else if !unpriced.is_empty() {
        findings.advise(
            format_args!("No price for {}.", list(&unpriced)),
            "give it a price in prices.json or under [[pricing]]; for Claude models, run `status-line install --prices`",
        );
    } else if free_writes.is_empty() {
        findings.fine("Every model of the recent sessions has a price.");
    }
    if !free_writes.is_empty() {
        let fact = format!("Cache writes of {} are priced at 0, so costs are too low.", list(&free_writes));
        findings.advise(fact, "add `cache_write` and `cache_write_1h` to the price entry");
    }
}

/// Explains how our cost for a session differs from the last one that Claude Code gave the status line.
pub fn compare(setup: Setup, files: &SessionFiles, findings: &mut Findings) {
    let Assembled { loaded, pricer, .. } = Assembled::recorded(&setup, files, WithoutPrices::UseBuiltin);
    let (session, name) = (&loaded.refreshed.session, format!("Session {}", files.id));
    let Some((reported, theirs)) = session.last_input.and_then(|reported| Some((reported, reported.dollars?))) else {
        return findings
            .fine(format_args!("{name}: no cost to compare, as the status line has not seen Claude Code's."));
    };
    // A teammate in a pane is billed in its own client.
    let mut usage = UsageByRateKey::default();
    session.usage_timeline.iter().for_each(|(_, segment)| usage.merge(segment));
    for entry in &loaded.unattributed.entries {
        if let Amount::Tokens(rate_key, counts) = &entry.amount {
            usage.add(rate_key, *counts);
        }
    }
    let ours = Spending::new(&usage, &pricer.resolve(usage.rate_keys()));
    let shown = Cost::describe(&ours.costs, !ours.unpriced.is_empty(), |amount| format::fixed(amount, 2));
    if let Some(rate_key) = usage.rate_keys().find(|rate_key| model_id::is_other_vendors(&rate_key.model)) {
        return findings.fine(format_args!(
            "{name}: our cost is {shown}. Claude Code prices {} as a Claude model, so its own figure means nothing.",
            rate_key.model
        ));
    }
    let Some(listed) = builtin::ListPrices::default().get_cost(&usage) else {
        return findings.advise(
            format_args!("{name}: our cost is {shown}, Claude Code's ${theirs:.2}. They cannot be compared, as a model has no list price or a regional one."),
            "compare ours with your provider's bill; calls on the side count only once Claude Code has exited",
        );
    };
    let own_prices = match ours.cost.is_some_and(|cost| *cost.units == *"$" && (cost.amount - listed).abs() < 1e-6) {
        true => String::new(),
        false => format!(" At your own prices our cost is {shown}."),
    };
    let facts =
        format!("{name}: at list prices its tokens cost ${listed:.2}, and Claude Code says ${theirs:.2}.{own_prices}");
    let (gap, has_restarted) =
        (theirs - listed, reported.since.zip(session.began).is_some_and(|(since, began)| since > began + MINUTE));
    if gap.abs() < NEGLIGIBLE_DOLLARS {
        findings.fine(facts);
    } else if gap > 0.0 && gap <= USUAL_SIDE_SHARE * theirs {
        findings.fine(format_args!(
            "{facts} The ${gap:.2} between them is its calls on the side, such as titles, suggestions and web tools."
        ));
    } else if gap > 0.0 {
        findings.advise(
            format_args!("{facts} No file explains the ${gap:.2} between them, which is {:.0}% of its figure.", 100.0 * gap / theirs),
            "exit Claude Code and run `status-line report`: its exit tells the tokens of its calls on the side. If a gap remains, transcripts are missing, or the session is a fork; STATUS_LINE_LOG lists what was read",
        );
    } else if has_restarted {
        findings.fine(format_args!(
            "{facts} It has counted only part of the session: it starts from 0 after a crash and in a second terminal."
        ));
    } else {
        findings.advise(
            format_args!("{facts} Ours is ${:.2} more, which no call on the side can explain.", -gap),
            "it starts from 0 after a crash and in a second terminal, and the session may have gone on without the status line. Otherwise STATUS_LINE_LOG lists what we counted",
        );
    }
}
