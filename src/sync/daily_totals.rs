//! The totals of the last days. A render adds what its own session has logged since they were read, so its sum is
//! current without a look at any other session.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::base::cache;
use crate::base::calendar::Date;
use crate::base::clock::Clock;
use crate::base::span::{DAY, Millis, QUARTER};
use crate::base::tokens::UsageTotals;
use crate::claude::discover::Role;
use crate::ledger::kinds::Purpose;
use crate::ledger::queries::{UsageAmount, UsageRow};
use crate::ledger::{self, Ledger};
use crate::model::UnpricedUsage;
use crate::model::unattributed::UnattributedUsage;
use crate::session::{Cursor, RefreshedSession};

const DAY_COUNT: Millis = 8;
const MAX_SESSIONS: usize = 64;

/// The dates are local.
pub type Days = BTreeMap<Date, UnpricedUsage>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DailyTotals {
    pub read_at: Clock,
    pub days: Days,
    /// The time of the latest response.
    newest: Millis,
    sessions: Vec<IncludedSession>,
}

/// How much of a session `days` include.
#[derive(Debug, Serialize, Deserialize)]
struct IncludedSession {
    name_hash: u64,
    cursor: Cursor,
    synced_at: Millis,
    newest: Option<Millis>,
    estimate_dollars: Option<f64>,
}

impl DailyTotals {
    pub fn read(ledger: &Ledger, clock: Clock) -> ledger::Result<Self> {
        let quarters = ((clock.now - DAY_COUNT * DAY) / QUARTER).max(1)..=(clock.now + DAY) / QUARTER;
        let mut tokens = BTreeMap::<(Date, i64), UsageTotals>::new();
        let mut estimates = BTreeMap::<(Date, Option<i64>), f64>::new();
        let mut last_date = (0, Date::MIN);
        let mut add_row = |row: UsageRow| {
            if last_date.0 != row.quarter {
                last_date = (row.quarter, Date::from_local(row.quarter * QUARTER));
            }
            match row.amount {
                UsageAmount::Tokens { kind, totals } => tokens.entry((last_date.1, kind)).or_default().add(&totals),
                UsageAmount::Dollars { reference_kind, dollars } => {
                    *estimates.entry((last_date.1, reference_kind)).or_default() += dollars
                }
            }
        };
        ledger.visit_response_sums(&quarters, &mut add_row)?;
        ledger.visit_unattributed(&quarters, &mut add_row)?;
        let kinds: HashMap<_, _> =
            ledger.load_kinds(tokens.keys().map(|key| key.1).chain(estimates.keys().filter_map(|key| key.1)))?;
        let mut days = Days::new();
        for ((date, kind), totals) in tokens {
            kinds[&kind].purpose.select_part(days.entry(date).or_default()).add(&kinds[&kind].rate_key, totals);
        }
        for ((date, kind), dollars) in estimates {
            days.entry(date).or_default().add_estimate(kind.map(|kind| &kinds[&kind].rate_key), dollars);
        }
        let sessions = ledger.list_synced_sessions(MAX_SESSIONS)?.into_iter().map(|session| IncludedSession {
            name_hash: cache::hash(&session.name),
            cursor: session.cursor,
            synced_at: session.synced_at,
            newest: session.newest,
            estimate_dollars: session.estimate_dollars,
        });
        let newest = ledger.get_newest_response_time(clock.now + DAY)?;
        Ok(Self { read_at: clock, days, newest, sessions: sessions.collect() })
    }

    /// Where the log of `own` continues these totals, if it does.
    pub fn get_cursor(&self, own: &RefreshedSession) -> Option<Cursor> {
        Some(self.find_session(own)?.cursor).filter(|&cursor| own.handle.get_cursor().is_continuation_of(cursor))
    }

    /// The days with the new spending of `own`. In doubt that is too little, never too much.
    pub fn add_own_changes(&self, own: &RefreshedSession, unattributed: &UnattributedUsage, now: Millis) -> Days {
        let (included, cursor) = (self.find_session(own), self.get_cursor(own));
        let new_after = match included {
            // A session's copies of another precede its first own response.
            Some(IncludedSession { newest: Some(_), .. }) if cursor.is_some() => Millis::MIN,
            Some(IncludedSession { newest: Some(newest), .. }) => *newest,
            Some(IncludedSession { synced_at, .. }) => self.newest.min(*synced_at),
            None => self.newest,
        };
        let mut days = self.days.clone();
        // The difference is negative once responses that the client had already counted reach the disk.
        let included_dollars = included.map_or(self.days.is_empty().then_some(0.0), |session| session.estimate_dollars);
        if let Some(included_dollars) = included_dollars.filter(|_| unattributed.get_estimate() > 0.0) {
            let today = days.entry(Date::from_local(now)).or_default();
            today.add_estimate(unattributed.reference.as_ref(), unattributed.get_estimate() - included_dollars);
        }
        for change in own.handle.list_usage_changes(cursor).into_iter().filter(|change| change.at > new_after) {
            let purpose = if change.role == Role::Calls { Purpose::Compaction } else { Purpose::Reply };
            let usage = purpose.select_part(days.entry(Date::from_local(change.at)).or_default());
            usage.add(&change.rate_key, UsageTotals::from_response(change.counts));
            if let Some(previous) = change.previous {
                usage.subtract(&change.rate_key, UsageTotals::from_response(previous));
            }
        }
        days
    }

    fn find_session(&self, own: &RefreshedSession) -> Option<&IncludedSession> {
        let name_hash = cache::hash(&own.session.id);
        self.sessions.iter().find(|session| session.name_hash == name_hash)
    }
}
