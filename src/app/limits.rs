//! Shares the readings of the account's limits among the sessions, and divides the points used.

use std::time::Duration;

use super::history;
use super::load::LoadedSession;
use super::setup::Setup;
use crate::base::cache::Lock;
use crate::base::span::{HOUR, Millis, QUARTER, SECOND};
use crate::base::tokens::UsageByRateKey;
use crate::claude::Hook;
use crate::ledger::queries::UsageAmount;
use crate::ledger::{self, Ledger};
use crate::model::limits::{Limits, Readings};
use crate::pricing::builtin::ListPrices;
use crate::providers::Shares;
use crate::session::{RefreshedSession, Session};

const FILE: &str = "limits";
const LOCK: &str = "limits-lock";

/// Passes on the input's readings, and returns the freshest of all.
pub fn share_readings(setup: &Setup, hook: &Hook, session: &Session) -> Limits {
    let (cache, now) = (setup.cache(), setup.env.clock.now);
    let with_own = || {
        let stored: Readings = cache.load(FILE).unwrap_or_default();
        let mut readings = stored.clone();
        readings.add(hook, session.newest, now);
        (readings != stored, readings)
    };
    let (is_news, readings) = with_own();
    if is_news && let Lock::Held(_lock) = cache.lock(LOCK, Duration::from_millis(10)) {
        cache.replace(FILE, &with_own().1);
    }
    readings.limits(now)
}

/// Each one's part of the 5-hour limit, by what it used in the window at Claude's list prices.
pub fn compute_shares(setup: &Setup, hook: &Hook, loaded: &LoadedSession) -> Option<Shares> {
    let RefreshedSession { session, handle, .. } = &loaded.refreshed;
    let limit = share_readings(setup, hook, session).five_hour.filter(|_| session.counting.is_none())?;
    let start = (limit.resets_at? as Millis).saturating_mul(SECOND) - 5 * HOUR;
    let (since, mut list_prices) = (start - start % QUARTER, ListPrices::default());
    let mut get_weight = |usage: &UsageByRateKey| {
        usage
            .iter()
            .filter_map(|(rate_key, counts)| Some(list_prices.get_rates(rate_key)?.cost_of(counts)))
            .sum::<f64>()
    };
    let others = history::try_query(setup, |ledger| read_other_sessions(ledger, &session.id, since)).ok()?;
    let mut shares = Shares::new();
    for (agent, usage) in handle.list_usage_since(since) {
        let weight = get_weight(&usage);
        for key in [None, Some(agent.to_owned())] {
            *shares.entry(key).or_default() += weight;
        }
    }
    let total = shares.get(&None).unwrap_or(&0.0) + others.as_ref().map_or(0.0, get_weight);
    shares.values_mut().for_each(|share| *share *= limit.percent / total);
    (total > 0.0).then_some(shares)
}

/// The tokens of all sessions but `own_id`, from the quarter hour in which `since` lies.
fn read_other_sessions(ledger: &Ledger, own_id: &str, since: Millis) -> ledger::Result<UsageByRateKey> {
    let (own, mut rows) = (ledger.find_session(own_id)?, Vec::new());
    ledger.visit_response_sums(&(since / QUARTER..=i64::MAX), &mut |row| match row.amount {
        UsageAmount::Tokens { kind, totals } if Some(row.session) != own => rows.push((kind, totals)),
        _ => {}
    })?;
    let (kinds, mut usage) = (ledger.load_kinds(rows.iter().map(|(kind, _)| *kind))?, UsageByRateKey::default());
    rows.into_iter().for_each(|(kind, totals)| usage.add(&kinds[&kind].rate_key, totals));
    Ok(usage)
}
