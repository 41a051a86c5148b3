//! Ledgers added up by one or two keys.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::ledgers::{LedgerError, Ledgers};
use super::query::{self, By, Query};
use crate::base::calendar::Date;
use crate::base::span::{self, Millis, QUARTER};
use crate::base::tokens::{Name, RateKey, UsageTotals};
use crate::ledger::Ledger;
use crate::ledger::data_loss::DataLossInterval;
use crate::ledger::kinds::{Kind, Purpose};
use crate::ledger::queries::{SessionInfo, UsageAmount, UsageRow};
use crate::model::{Statement, UnpricedUsage};
use crate::pricing::Pricer;

/// The interned keys of a row. Time, session and kind each set their own and leave the other 0, so they can be added.
type Keys = [u32; 2];

#[derive(Debug, Default, Serialize)]
pub struct TotalsRow {
    /// The first of `keys`.
    pub key: String,
    pub keys: Vec<String>,
    #[serde(flatten)]
    pub session: Option<SessionDetails>,
    #[serde(flatten)]
    pub statement: Statement,
    /// The seconds in which anything worked.
    pub work: Option<f64>,
    /// A percentage of the largest row: by cost if all are in the same units, else by tokens.
    pub bar: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct SessionDetails {
    pub project: String,
    pub name: Option<String>,
    /// That of its first response.
    pub date: Option<String>,
    /// That of its latest response.
    pub branch: Option<Name>,
}

#[derive(Debug, Serialize)]
pub struct Totals {
    /// The first of `keys`.
    pub by: By,
    pub keys: Vec<By>,
    pub rows: Vec<TotalsRow>,
    pub total: TotalsRow,
    /// The intervals that overlap the days which the report covers.
    #[serde(skip)]
    pub data_loss: Vec<DataLossInterval>,
}

#[derive(Default)]
struct RowSum {
    usage: UnpricedUsage,
    work: Millis,
}

/// Gives each distinct value an index, so that a ledger's rows can be added up without their text.
struct Interner<T> {
    values: Vec<T>,
    indexes: HashMap<T, u32>,
}

struct SessionKeys {
    keys: Keys,
    /// Its interned id.
    name: u32,
    /// Whether an earlier ledger has it too. Its unattributed usage is then that one's.
    is_repeated: bool,
}

struct KindKeys {
    /// `None` if the query excludes it.
    keys: Option<Keys>,
    rate_key: u32,
    branch: Name,
}

struct Accumulator<'a> {
    query: &'a Query,
    block_starts: Vec<i64>,
    data_loss: Vec<DataLossInterval>,
    keys: Interner<String>,
    rate_keys: Interner<(Purpose, RateKey)>,
    /// By ledger, and there by id. They hold only the sessions that the query includes.
    sessions: Vec<HashMap<i64, SessionKeys>>,
    kinds: Vec<HashMap<i64, KindKeys>>,
    /// The keys of dollars without tokens.
    default_kind: Option<Keys>,
    details: HashMap<u32, SessionDetails>,
    tokens: HashMap<(Keys, u32), UsageTotals>,
    sums: HashMap<Keys, RowSum>,
    total_work: Millis,
    /// The time keys of the rows that a data loss overlaps, and the earliest quarter with a row.
    incomplete_times: HashSet<Keys>,
    first_quarter: Option<i64>,
    /// Rows arrive in order of time. This is the latest quarter, with its keys if the query includes it.
    latest: Option<(i64, Option<Keys>)>,
}

impl Totals {
    pub fn read(ledgers: &Ledgers, query: &Query, pricer: &Pricer) -> Result<Self, LedgerError> {
        let mut accumulator = Accumulator::new(query, ledgers)?;
        let sessions = ledgers
            .query_each(|ledger| Ok(ledger.list_sessions()?.into_iter().map(|info| (info.row.id, info)).collect()))?;
        let mut seen_names = HashSet::default();
        for (index, (account, _)) in ledgers.accounts.iter().enumerate() {
            ledgers
                .query(index, |ledger| accumulator.add_ledger(account, ledger, &sessions[index], &mut seen_names))?;
        }
        let quarters = query.get_quarters();
        ledgers.visit_responses(&quarters, &mut |index, row| _ = accumulator.add_usage(index, row))?;
        for index in 0..ledgers.accounts.len() {
            let mut add_unattributed = |row: UsageRow| {
                if accumulator.sessions[index].get(&row.session).is_some_and(|session| !session.is_repeated) {
                    accumulator.add_usage(index, row);
                }
            };
            ledgers.query(index, |ledger| ledger.visit_unattributed(&quarters, &mut add_unattributed))?;
        }
        if query.has_work() {
            ledgers.visit_work(&quarters, &sessions, &mut |index, quarter, session, shares| {
                let in_total = if query.project.is_some() { shares.in_project } else { shares.overall };
                let in_row = match () {
                    () if query.by.contains(&By::Session) => shares.own,
                    () if query.by.contains(&By::Project) => shares.in_project,
                    () => in_total,
                };
                accumulator.add_work(index, quarter, session, in_row, in_total);
            })?;
        }
        Ok(accumulator.price(pricer))
    }
}

impl<'a> Accumulator<'a> {
    fn new(query: &'a Query, ledgers: &Ledgers) -> Result<Self, LedgerError> {
        let mut active_quarters = Vec::new();
        if query.by.contains(&By::Block) {
            active_quarters = ledgers.query_each(Ledger::list_response_quarters)?.concat();
        }
        let (sessions, kinds, details, tokens, sums, incomplete_times) = Default::default();
        let mut accumulator = Self {
            query,
            block_starts: query::find_block_starts(active_quarters),
            data_loss: ledgers.query_each(Ledger::list_data_loss)?.concat(),
            keys: Interner::new(),
            rate_keys: Interner::new(),
            sessions,
            kinds,
            details,
            tokens,
            sums,
            incomplete_times,
            default_kind: None,
            total_work: 0,
            first_quarter: None,
            latest: None,
        };
        // No key may have the index 0.
        accumulator.keys.intern("\0".to_owned());
        accumulator.default_kind = accumulator.intern_kind(Kind::default()).keys;
        Ok(accumulator)
    }

    fn add_ledger(
        &mut self,
        account: &str,
        ledger: &Ledger,
        sessions: &HashMap<i64, SessionInfo>,
        seen_names: &mut HashSet<u32>,
    ) -> crate::ledger::Result<()> {
        let mut included = HashMap::default();
        for SessionInfo { row, title } in sessions.values() {
            let project = row.project.as_deref().unwrap_or(query::UNKNOWN);
            if !self.query.includes_project(project) {
                continue;
            }
            let keys = self.keys.intern_keys(self.query, |by| match by {
                By::Session => Some(row.name.clone()),
                By::Project => Some(project.to_owned()),
                By::Account => Some(account.to_owned()),
                _ => None,
            });
            let name = self.keys.intern(row.name.clone());
            if self.query.by.contains(&By::Session) && !self.details.contains_key(&name) {
                // `created_at` may be the time of a file, which a copy or a restore changes.
                let began =
                    ledger.get_first_quarter(row.id)?.map(|quarter| quarter.saturating_mul(QUARTER)).or(row.created_at);
                let date = began.map(|at| Date::from_local(at).to_string());
                self.details.insert(
                    name,
                    SessionDetails { project: project.to_owned(), name: title.clone(), date, branch: None },
                );
            }
            included.insert(row.id, SessionKeys { keys, name, is_repeated: !seen_names.insert(name) });
        }
        let kinds = ledger.list_kinds()?.into_iter().map(|(id, kind)| (id, self.intern_kind(kind))).collect();
        self.sessions.push(included);
        self.kinds.push(kinds);
        Ok(())
    }

    fn intern_kind(&mut self, kind: Kind) -> KindKeys {
        let get_key = |by: By| by.get_kind_key(&kind).map(str::to_owned);
        let keys = self.query.includes_kind(&kind).then(|| self.keys.intern_keys(self.query, get_key));
        KindKeys { keys, rate_key: self.rate_keys.intern((kind.purpose, kind.rate_key)), branch: kind.branch }
    }

    /// The result is `None` if the query excludes `quarter`.
    fn get_time_keys(&mut self, quarter: i64) -> Option<Keys> {
        if self.latest.is_none_or(|(latest, _)| latest != quarter) {
            let get_key = |by: By| by.get_time_key(quarter, &self.block_starts);
            let keys = self.query.includes_quarter(quarter).then(|| self.keys.intern_keys(self.query, get_key));
            if let Some(keys) = keys.filter(|_| quarter != 0) {
                let at = quarter.saturating_mul(QUARTER);
                if self.data_loss.iter().any(|loss| loss.start < Some(at.saturating_add(QUARTER)) && at <= loss.end) {
                    self.incomplete_times.insert(keys);
                }
                self.first_quarter = self.first_quarter.into_iter().chain([quarter]).min();
            }
            self.latest = Some((quarter, keys));
        }
        self.latest?.1
    }

    /// The result is `None` if the query excludes `row`.
    fn add_usage(&mut self, ledger_index: usize, row: UsageRow) -> Option<()> {
        let &SessionKeys { keys: session_keys, name, .. } = self.sessions[ledger_index].get(&row.session)?;
        let time_keys = self.get_time_keys(row.quarter)?;
        let combine = |kind_keys: Keys| [0, 1].map(|index| time_keys[index] + session_keys[index] + kind_keys[index]);
        match row.amount {
            UsageAmount::Tokens { kind, totals } => {
                let kind = self.kinds[ledger_index].get(&kind)?;
                self.tokens.entry((combine(kind.keys?), kind.rate_key)).or_default().add(&totals);
                if let Some(details) = self.details.get_mut(&name).filter(|_| !kind.branch.is_empty()) {
                    details.branch = Some(kind.branch.clone());
                }
            }
            UsageAmount::Dollars { reference_kind, dollars } => {
                let reference = reference_kind.and_then(|kind| self.kinds[ledger_index].get(&kind));
                let reference = reference.map(|kind| &self.rate_keys.values[kind.rate_key as usize].1);
                self.sums.entry(combine(self.default_kind?)).or_default().usage.add_estimate(reference, dollars);
            }
        }
        Some(())
    }

    fn add_work(&mut self, ledger_index: usize, quarter: i64, session: i64, in_row: Millis, in_total: Millis) {
        let Some(session_keys) = self.sessions[ledger_index].get(&session).map(|session| session.keys) else { return };
        let Some(time_keys) = self.get_time_keys(quarter) else { return };
        self.total_work += in_total;
        if in_row > 0 {
            self.sums.entry([0, 1].map(|index| time_keys[index] + session_keys[index])).or_default().work += in_row;
        }
    }

    /// A report without a first day covers the days from its first row on, so an expiry before that is no loss to it.
    fn take_relevant_data_loss(&mut self) -> Vec<DataLossInterval> {
        let (start, end) = (self.query.dates.start().filter(|&start| start != Date::MIN), *self.query.dates.end());
        let first_row = self.first_quarter.map(|quarter| quarter.saturating_mul(QUARTER));
        let is_relevant = |loss: &DataLossInterval| {
            let reaches_report = match start {
                Some(start) => Date::from_local(loss.end) >= start,
                None => !loss.is_expiry() || first_row.is_some_and(|first| loss.end >= first),
            };
            reaches_report && loss.start.map(Date::from_local) <= end
        };
        std::mem::take(&mut self.data_loss).into_iter().filter(is_relevant).collect()
    }

    fn price(mut self, pricer: &Pricer) -> Totals {
        let (query, data_loss) = (self.query, self.take_relevant_data_loss());
        for ((keys, rate_key), totals) in BTreeMap::from_iter(self.tokens) {
            let (purpose, rate_key) = &self.rate_keys.values[rate_key as usize];
            purpose.select_part(&mut self.sums.entry(keys).or_default().usage).add(rate_key, totals);
        }
        let (sums, mut total) = (BTreeMap::from_iter(self.sums), RowSum { work: self.total_work, ..RowSum::default() });
        sums.values().for_each(|sum| total.usage.merge(&sum.usage));
        let prices = pricer.resolve(total.usage.rate_keys());
        let build_row = |keys: Vec<String>, session, sum: RowSum, may_be_incomplete| {
            let mut statement = sum.usage.price(&prices);
            statement.spending.may_be_incomplete = may_be_incomplete;
            statement.bill.may_be_incomplete = may_be_incomplete;
            let work = (sum.work > 0).then(|| span::seconds(sum.work));
            TotalsRow { key: keys[0].clone(), keys, session, statement, work, bar: None }
        };
        let mut rows = Vec::with_capacity(sums.len());
        for (keys, sum) in sums {
            let time_keys =
                [0, 1].map(|index| if query.by.get(index).is_some_and(|by| by.is_time()) { keys[index] } else { 0 });
            let keys = &keys[..query.by.len()];
            let session = keys.iter().find_map(|key| {
                if keys.len() == 1 { self.details.remove(key) } else { self.details.get(key).cloned() }
            });
            // What is lost are whole sessions, so the row of a session that is there lacks nothing.
            let is_affected =
                if time_keys == [0; 2] { !data_loss.is_empty() } else { self.incomplete_times.contains(&time_keys) };
            let may_be_incomplete = is_affected && session.is_none();
            rows.push(build_row(
                keys.iter().map(|&key| self.keys.values[key as usize].clone()).collect(),
                session,
                sum,
                may_be_incomplete,
            ));
        }
        let total = build_row(vec!["total".to_owned()], None, total, !data_loss.is_empty());
        sort_rows(&mut rows, query, total.statement.bill.costs.len() == 1);
        Totals { by: query.by[0], keys: query.by.clone(), rows, total, data_loss }
    }
}

/// Sets each row's `bar`. Times are sorted chronologically, and other keys by size, largest first.
fn sort_rows(rows: &mut [TotalsRow], query: &Query, is_by_cost: bool) {
    let get_size = |row: &TotalsRow| {
        let bill = &row.statement.bill;
        if is_by_cost {
            bill.costs.first().map(|cost| cost.amount)
        } else {
            Some(bill.tokens.prompt() as f64 + bill.tokens.output as f64)
        }
    };
    let largest = rows.iter().filter_map(get_size).fold(f64::MIN_POSITIVE, f64::max);
    let mut first_key_sizes = HashMap::<String, f64>::default();
    for row in &mut *rows {
        row.bar = get_size(row).map(|size| 100.0 * size / largest);
        *first_key_sizes.entry(row.key.clone()).or_default() += row.bar.unwrap_or(-1e-9);
    }
    let get_rank = |index: usize, size: f64| {
        if query.by.get(index).is_some_and(|by| by.is_time()) { 0 } else { (-1e12 * size) as i64 }
    };
    rows.sort_by_cached_key(|row| {
        (
            get_rank(0, first_key_sizes[&row.key]),
            row.key.clone(),
            get_rank(1, row.bar.unwrap_or(-1.0)),
            row.keys.get(1).cloned(),
        )
    });
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn new() -> Self {
        Self { values: Vec::new(), indexes: HashMap::default() }
    }

    fn intern(&mut self, value: T) -> u32 {
        *self.indexes.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    fn intern_keys(&mut self, query: &Query, mut get_key: impl FnMut(By) -> Option<T>) -> Keys {
        [0, 1].map(|index| query.by.get(index).and_then(|&by| get_key(by)).map_or(0, |key| self.intern(key)))
    }
}
