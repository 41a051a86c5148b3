//! What all sessions together have spent in the last days.

use super::history;
use super::load::LoadedSession;
use super::setup::Setup;
use crate::base::calendar::Date;
use crate::model::{UnpricedUsage, Usage};
use crate::pricing::Pricer;
use crate::sync::{DailyTotals, Days, helper};

pub fn compute_usage(setup: &Setup, loaded: &LoadedSession, pricer: &Pricer) -> Usage {
    let Some((days, is_current)) = load_recent_days(setup, loaded) else { return Usage::unknown() };
    let fallback = setup.fallback_pricer();
    let prices = fallback.as_ref().unwrap_or(pricer).resolve(days.values().flat_map(UnpricedUsage::rate_keys));
    let budget = setup.config.daily_budget.map(|budget| budget.0);
    Usage { counting: !is_current, ..Usage::new(&days, Date::from_local(setup.env.clock.now), budget, &prices) }
}

/// Also returns whether they lack nothing.
fn load_recent_days(setup: &Setup, loaded: &LoadedSession) -> Option<(Days, bool)> {
    let (LoadedSession { refreshed, unattributed, snapshot, awaits_helper }, clock) = (loaded, setup.env.clock);
    if !awaits_helper
        && snapshot.should_refresh_totals(refreshed, clock)
        && helper::request_sync(&setup.cache(), &refreshed.session.id)
    {
        history::start_helper(setup);
    }
    let from_ledger;
    let totals = match &snapshot.totals {
        Some(totals) => totals,
        None => {
            from_ledger =
                history::try_query(setup, |ledger| DailyTotals::read(ledger, clock)).ok()?.unwrap_or_default();
            &from_ledger
        }
    };
    if refreshed.session.counting.is_some() {
        return Some((totals.days.clone(), false));
    }
    // Where nothing is stored, this session is all there is.
    let is_current = setup.data.is_none() || snapshot.is_current(refreshed, clock);
    Some((totals.add_own_changes(refreshed, unattributed, clock.now), is_current))
}
