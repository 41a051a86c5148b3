//! Derives unattributed usage: what the client's totals contain beyond the transcripts.
//!
//! A client process starts from the last total in the transcript, or from 0, and adds only its own spending. So the
//! session's bill is the sum of each process's *increment* over its *base*. In order of time, each increment first
//! covers the responses that no earlier one has covered, and its remainder was spent on auxiliary requests.

use std::collections::BTreeMap;

use crate::base::span::{Millis, QUARTER};
use crate::base::tokens::{Counts, Name, RateKey};
use crate::claude::model_id;
use crate::pricing::builtin::ListPrices;
use crate::session::Session;
use crate::session::aggregate::timeline::Exit;
use crate::session::client_totals::{ClientTotals, LiveTotal};

/// Sums of prices differ by this much with the order of addition.
const TOLERANCE: f64 = 1e-6;
const MAX_BASE_CANDIDATES: usize = 8;
/// An interpretation that makes more of an increment auxiliary gives way to one that makes less of it so.
const MAX_PLAUSIBLE_SHARE: f64 = 0.5;
/// A total that exceeds an earlier one by more than this share, with no response to explain it, is another process's.
const MAX_UNEXPLAINED_SHARE: f64 = 0.25;
const COUNT_KINDS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub enum Amount {
    Tokens(RateKey, Counts),
    /// An estimate at list prices, from a total that was seen only in dollars.
    Dollars(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub at: Millis,
    pub amount: Amount,
    /// Whether it belongs to another session if this one is a fork.
    pub may_be_inherited: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnattributedUsage {
    pub entries: Vec<Entry>,
    /// Whether some total has covered all responses before it, so that no `Dollars` entry means 0, not unknown.
    pub is_estimate_known: bool,
    /// The most used rate key. The estimate applies only for a user who prices that at list prices.
    pub reference: Option<RateKey>,
}

/// One client process: its totals in the hook's inputs, and its exit if it had one.
struct Process<'a> {
    exit: Option<&'a Exit>,
    /// They are sorted by time.
    totals: Vec<LiveTotal>,
}

/// The responses that no increment has covered yet.
struct Pool {
    /// Canonical model ids.
    models: Vec<String>,
    /// Each segment of the usage timeline with its end.
    segments: Vec<(Millis, Vec<PoolEntry>)>,
}

struct PoolEntry {
    model_index: usize,
    counts: [f64; COUNT_KINDS],
    /// Dollars for one of each count, if the model has a list price.
    prices: Option<[f64; COUNT_KINDS]>,
}

/// An amount is a vector: one number in dollars, or `COUNT_KINDS` numbers for each model in tokens.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Dollars,
    Tokens,
}

/// The responses later than `after`, up to and including `until`.
#[derive(Clone, Copy)]
struct Window {
    after: Millis,
    until: Millis,
}

/// It reads the fields `client_totals`, `usage_timeline`, `total` and `hosts` of `session`.
pub fn derive_unattributed_usage(session: &Session) -> UnattributedUsage {
    let totals = &session.client_totals;
    let has_totals =
        !totals.exits.is_empty() || !totals.live.processes.is_empty() || totals.migrated != Default::default();
    if !has_totals || session.usage_timeline.is_empty() {
        return UnattributedUsage::default();
    }
    let mut pool = Pool::new(session);
    let processes = identify_processes(totals, &pool);
    let is_org_priced = totals.exits.iter().any(|exit| exit.state.is_org_priced);
    let has_opening = totals.exits.iter().any(|exit| exit.is_opening);
    let most_used = session.total.iter().max_by_key(|(_, counts)| counts.prompt().saturating_add(counts.output));
    let mut result = UnattributedUsage { reference: most_used.map(|(key, _)| key.clone()), ..Default::default() };
    let mut covered_windows = Vec::new();
    // An inherited total whose end is unknown covers what the session's own processes leave.
    let mut order: Vec<_> = processes.iter().enumerate().collect();
    order.sort_by_key(|(_, process)| process.exit.is_some_and(|exit| exit.is_opening && exit.next_at.is_none()));
    for (index, process) in order {
        let unit = pool.choose_unit(process, totals);
        let is_list_priced = !is_org_priced && process.totals.iter().all(|total| total.is_list_priced);
        if unit == Unit::Dollars && !is_list_priced {
            continue;
        }
        let Some((base, window)) = choose_base(process, &processes[..index], unit, &pool) else { continue };
        let increment = pool.compute_increment(process, base, unit);
        if is_at_least(&increment, &pool.measure(window, unit).unwrap_or_default()) {
            covered_windows.push(window);
        }
        let amounts = match unit {
            Unit::Tokens => pool.cover_with_tokens(window, increment, process, session),
            Unit::Dollars => pool.cover_with_dollars(window, increment[0], process),
        };
        let may_be_inherited = !has_opening || process.exit.is_some_and(|exit| exit.is_opening);
        result.entries.extend(amounts.into_iter().map(|(at, amount)| Entry { at, amount, may_be_inherited }));
    }
    add_migrated_usage(&mut result.entries, totals, &covered_windows);
    result.is_estimate_known = !covered_windows.is_empty() || result.entries.iter().any(Entry::is_estimate);
    result
}

/// What schema 2 stored stays until the totals that it was derived from are observed again.
fn add_migrated_usage(entries: &mut Vec<Entry>, totals: &ClientTotals, covered_windows: &[Window]) {
    let migrated = &totals.migrated;
    for (at, rate_key, counts) in &migrated.tokens {
        if totals.exits.iter().all(|exit| exit.at < *at || exit.state.models.is_empty()) {
            entries.push(Entry { at: *at, amount: Amount::Tokens(rate_key.clone(), *counts), may_be_inherited: false });
        }
    }
    let is_covered = |from, to| covered_windows.iter().any(|window| window.after < to && from <= window.until);
    // A quarter hour that precedes every observed process holds the estimate for an earlier process, which crashed.
    let is_superseded = |at: Millis| is_covered(migrated.until, migrated.until) && is_covered(at, at + QUARTER);
    let to_entry = |&(at, dollars)| Entry { at, amount: Amount::Dollars(dollars), may_be_inherited: false };
    entries.extend(migrated.dollars.iter().filter(|(at, _)| !is_superseded(*at)).map(to_entry));
}

/// The processes that have spent anything, in the order in which their last totals were observed.
fn identify_processes<'a>(totals: &'a ClientTotals, pool: &Pool) -> Vec<Process<'a>> {
    let has_spent = |series: &&Vec<LiveTotal>| series.last().is_some_and(|last| last.dollars > last.carried_dollars);
    let mut unassigned: Vec<_> = totals.live.processes.iter().filter(has_spent).cloned().collect();
    unassigned.sort_by(|one, other| one[0].dollars.total_cmp(&other[0].dollars).then(one[0].at.cmp(&other[0].at)));
    let mut processes = Vec::<Process>::new();
    for exit in totals.exits.iter().filter(|exit| exit.state.dollars > 0.0 || !exit.state.models.is_empty()) {
        // A process that spent nothing repeats the total that it started from.
        if processes.iter().all(|earlier| earlier.exit.is_none_or(|earlier| earlier.state != exit.state)) {
            let mut process = Process { exit: Some(exit), totals: Vec::new() };
            if !exit.is_opening {
                process.absorb_predecessors(&mut unassigned, totals, pool);
            }
            processes.push(process);
        }
    }
    while let Some(series) = unassigned.pop() {
        let mut process = Process { exit: None, totals: series };
        process.absorb_predecessors(&mut unassigned, totals, pool);
        processes.push(process);
    }
    processes.sort_by_key(Process::get_time);
    processes
}

impl Process<'_> {
    /// Moves the series that this process continues out of `unassigned`. An exit does not name its process, and an input
    /// need not either, so amounts and times decide.
    fn absorb_predecessors(&mut self, unassigned: &mut Vec<Vec<LiveTotal>>, all: &ClientTotals, pool: &Pool) {
        loop {
            let candidates = unassigned.iter().enumerate().filter(|(_, series)| self.continues(series, all, pool));
            let get_last = |series: &[LiveTotal]| series[series.len() - 1];
            let best = candidates.max_by(|(_, one), (_, other)| {
                let (one, other) = (get_last(one), get_last(other));
                one.dollars.total_cmp(&other.dollars).then(one.at.cmp(&other.at))
            });
            let Some((index, _)) = best else { return };
            self.totals.splice(..0, unassigned.remove(index));
        }
    }

    fn continues(&self, series: &[LiveTotal], all: &ClientTotals, pool: &Pool) -> bool {
        let last = series[series.len() - 1];
        let (dollars, until) = match (self.totals.first(), self.exit) {
            (Some(first), _) => (first.dollars, first.at),
            (None, Some(exit)) => (exit.state.dollars, exit.get_end()),
            (None, None) => return false,
        };
        let start = self.exit.map_or(Millis::MIN, |exit| exit.state.start_time);
        if (dollars - last.dollars).abs() <= TOLERANCE {
            return last.at >= start && (self.totals.is_empty() || last.at <= until);
        }
        let pids = self.totals.first().map(|first| [first.process.pid, last.process.pid]);
        let is_other_process = pids.is_some_and(|[own, other]| own != other && own != 0 && other != 0);
        if dollars < last.dollars || is_other_process || !(start..=until).contains(&last.at) {
            return false;
        }
        let get_cost = |after| pool.measure(Window { after, until }, Unit::Dollars).map_or(0.0, |cost| cost[0]);
        // The responses in between prove nothing if a third process was spending meanwhile.
        let is_own = |total: &LiveTotal| self.totals.iter().any(|own| own.process == total.process);
        let is_concurrent = all.live.iter_latest().any(|other| {
            other.process != last.process
                && !is_own(other)
                && other.at > last.at
                && other.at <= until
                && other.process.pid != last.process.pid
        });
        let between = if is_concurrent { 0.0 } else { get_cost(last.at) };
        let unexplained = dollars - last.dollars - between;
        if unexplained < -TOLERANCE {
            // A total lags while responses are in flight. A new process would have little beyond these responses.
            return between < dollars * (1.0 - MAX_PLAUSIBLE_SHARE);
        }
        unexplained <= dollars * MAX_UNEXPLAINED_SHARE || dollars + TOLERANCE >= get_cost(start.saturating_sub(1))
    }

    fn get_time(&self) -> Millis {
        self.exit.map(|exit| exit.at).or(self.totals.last().map(|last| last.at)).unwrap_or(Millis::MAX)
    }

    fn get_end(&self) -> Millis {
        self.exit.map(Exit::get_end).or(self.totals.last().map(LiveTotal::get_end)).unwrap_or(Millis::MAX)
    }

    fn get_dollars(&self) -> f64 {
        self.exit.map(|exit| exit.state.dollars).or(self.totals.last().map(|last| last.dollars)).unwrap_or(0.0)
    }

    fn get_carried_dollars(&self) -> f64 {
        self.totals.first().map_or(0.0, |first| first.carried_dollars)
    }
}

/// The exit that `process` started from, if any, and the responses that it can have made. The result is `None` if those
/// cannot be measured in `unit`.
fn choose_base<'a>(
    process: &Process,
    earlier: &[Process<'a>],
    unit: Unit,
    pool: &Pool,
) -> Option<(Option<&'a Exit>, Window)> {
    let start = process.exit.map_or(Millis::MIN, |exit| exit.state.start_time.saturating_sub(1));
    let get_window =
        |base: Option<&Exit>| Window { after: base.map_or(start, |base| base.at.max(start)), until: process.get_end() };
    let get_increment = |base: Option<&Exit>| pool.compute_increment(process, base, unit);
    let first = process.totals.first();
    let is_possible = |base: &&Exit| {
        process.exit.is_none_or(|exit| exit.state.start_time == base.state.start_time)
            && first.is_none_or(|first| base.at <= first.at && base.state.dollars <= first.dollars + TOLERANCE)
            && get_increment(Some(base)).iter().all(|&part| part >= -TOLERANCE)
    };
    let exits = earlier.iter().rev().filter_map(|earlier| earlier.exit).filter(is_possible);
    let mut candidates: Vec<_> = exits.take(MAX_BASE_CANDIDATES).map(Some).collect();
    // Only a process that began before every such exit starts from 0. A fork's transcript opens with one, and where the
    // status line was running, it would have shown the process before the exit.
    let precedes_process = |other: &Process| {
        let was_observed =
            |exit: &Exit| !other.totals.is_empty() && first.is_some_and(|first| exit.get_end() < first.at);
        other.exit.filter(is_possible).is_some_and(|exit| exit.is_opening || was_observed(exit))
    };
    if !earlier.iter().any(precedes_process) {
        candidates.push(None);
    }
    let uncovered = pool.measure(get_window(None), unit)?;
    let measure_window = |base: Option<&Exit>| pool.measure(get_window(base), unit).unwrap_or_default();

    // A total that was observed before the process spent anything is its base.
    let get_base_dollars = |base: Option<&Exit>| base.map_or(process.get_carried_dollars(), |base| base.state.dollars);
    if let Some(first) = first
        && let Some(&base) =
            candidates.iter().find(|&&base| (get_base_dollars(base) - first.dollars).abs() <= TOLERANCE)
    {
        let mut window = get_window(base);
        if !is_at_least(&get_increment(base), &measure_window(base)) {
            window.after = window.after.max(first.at);
        }
        return Some((base, window));
    }

    let get_auxiliary_share = |base: Option<&Exit>| {
        let (increment, responses) = (get_increment(base), measure_window(base));
        let remainder: f64 = increment.iter().zip(responses).map(|(part, covered)| (part - covered).max(0.0)).sum();
        remainder / increment.iter().sum::<f64>().max(TOLERANCE)
    };
    // A total continues an earlier one unless it is smaller than that one plus the responses which that one lacks.
    let covers_all = |base: &&Option<&Exit>| is_at_least(&get_increment(**base), &uncovered);
    // The responses of a crashed process are in no total, so no candidate may cover all.
    let covers_own_window = |base: &&Option<&Exit>| {
        is_at_least(&get_increment(**base), &measure_window(**base))
            && get_auxiliary_share(**base) <= MAX_PLAUSIBLE_SHARE
    };
    let mut base = *candidates
        .iter()
        .find(covers_all)
        .or_else(|| candidates.iter().find(covers_own_window))
        .or(candidates.last())?;
    if get_auxiliary_share(base) > MAX_PLAUSIBLE_SHARE {
        base = *candidates
            .iter()
            .min_by(|&&one, &&other| get_auxiliary_share(one).total_cmp(&get_auxiliary_share(other)))?;
    }
    let mut window = get_window(base);
    // A total that is too small for all responses lacks those before its process, whose start the input may state.
    if let Some(first) = first.filter(|first| first.process.start < first.at)
        && !is_at_least(&get_increment(base), &measure_window(base))
    {
        window.after = window.after.max(first.process.start);
    }
    Some((base, window))
}

fn is_at_least(amount: &[f64], minimum: &[f64]) -> bool {
    amount.iter().zip(minimum).all(|(amount, minimum)| amount + TOLERANCE >= *minimum)
}

impl Pool {
    fn new(session: &Session) -> Self {
        let (mut pool, mut list_prices) = (Self { models: Vec::new(), segments: Vec::new() }, ListPrices::default());
        let mut model_indexes = BTreeMap::<&Name, usize>::new();
        let of_responses = session.usage_timeline.iter().flat_map(|(_, usage)| usage.iter()).map(|(key, _)| &key.model);
        let of_exits = session.client_totals.exits.iter().flat_map(|exit| &exit.state.models).map(|(model, _)| model);
        for model in of_responses.chain(of_exits) {
            model_indexes.entry(model).or_insert_with(|| {
                let canonical = model_id::canonical(model);
                pool.find_model(&canonical).unwrap_or_else(|| {
                    pool.models.push(canonical);
                    pool.models.len() - 1
                })
            });
        }
        for (end, usage) in &session.usage_timeline {
            let to_entry = |(rate_key, counts): (&RateKey, &Counts)| PoolEntry {
                model_index: model_indexes[&rate_key.model],
                counts: split_cache_writes(counts),
                prices: list_prices.get_rates(rate_key).map(|rates| rates.get_unit_prices()),
            };
            pool.segments.push((*end, usage.iter().map(to_entry).collect()));
        }
        pool
    }

    fn find_model(&self, canonical: &str) -> Option<usize> {
        self.models.iter().position(|known| known == canonical)
    }

    /// Tokens are usable unless the exit spells a model differently from the transcripts.
    fn choose_unit(&self, process: &Process, totals: &ClientTotals) -> Unit {
        let Some(exit) = process.exit.filter(|_| process.get_carried_dollars() == 0.0) else { return Unit::Dollars };
        let list_models = |exit: &Exit| {
            Vec::from_iter(
                exit.state.models.iter().filter_map(|(model, _)| self.find_model(&model_id::canonical(model))),
            )
        };
        let own_models = list_models(exit);
        let window = Window { after: exit.state.start_time.saturating_sub(1), until: exit.get_end() };
        let mut missing =
            self.iter_entries(window).map(|entry| entry.model_index).filter(|index| !own_models.contains(index));
        let is_recorded =
            |index: &usize| self.segments.iter().flat_map(|(_, all)| all).any(|entry| entry.model_index == *index);
        // Another terminal can have used a model that this process did not.
        let is_misspelt = (own_models.is_empty() || !own_models.iter().all(is_recorded))
            && missing.any(|index| totals.exits.iter().all(|other| !list_models(other).contains(&index)));
        if is_misspelt { Unit::Dollars } else { Unit::Tokens }
    }

    fn get_range(&self, window: Window) -> std::ops::Range<usize> {
        let find_index = |at: Millis| self.segments.partition_point(|(end, _)| *end <= at);
        find_index(window.after)..find_index(window.until.max(window.after))
    }

    fn iter_entries(&self, window: Window) -> impl Iterator<Item = &PoolEntry> {
        self.segments[self.get_range(window)].iter().flat_map(|(_, entries)| entries)
    }

    /// It is `None` in dollars if a model has no list price.
    fn measure(&self, window: Window, unit: Unit) -> Option<Vec<f64>> {
        if unit == Unit::Dollars {
            return Some(vec![self.iter_entries(window).map(PoolEntry::get_cost).sum::<Option<f64>>()?]);
        }
        let mut tokens = vec![0.0; self.models.len() * COUNT_KINDS];
        for entry in self.iter_entries(window) {
            let of_model = &mut tokens[entry.model_index * COUNT_KINDS..];
            of_model.iter_mut().zip(entry.counts).for_each(|(total, count)| *total += count);
        }
        Some(tokens)
    }

    fn compute_increment(&self, process: &Process, base: Option<&Exit>, unit: Unit) -> Vec<f64> {
        if unit == Unit::Dollars {
            return vec![process.get_dollars() - base.map_or(process.get_carried_dollars(), |base| base.state.dollars)];
        }
        let mut tokens = vec![0.0; self.models.len() * COUNT_KINDS];
        for (exit, sign) in process.exit.zip(Some(1.0)).into_iter().chain(base.zip(Some(-1.0))) {
            for (model, counts) in &exit.state.models {
                let Some(index) = self.find_model(&model_id::canonical(model)) else { continue };
                let of_model = &mut tokens[index * COUNT_KINDS..];
                of_model.iter_mut().zip(split_cache_writes(counts)).for_each(|(total, count)| *total += sign * count);
            }
        }
        tokens
    }

    /// Covers the oldest responses in `window` with `increment`, and returns its remainder.
    fn cover_with_tokens(
        &mut self,
        window: Window,
        mut increment: Vec<f64>,
        process: &Process,
        session: &Session,
    ) -> Vec<(Millis, Amount)> {
        let range = self.get_range(window);
        for entry in self.segments[range].iter_mut().flat_map(|(_, entries)| entries) {
            let available = &mut increment[entry.model_index * COUNT_KINDS..];
            // Older clients do not divide their cache writes by lifetime, so either kind covers the other.
            for (kind, covering_kind) in (0..COUNT_KINDS).map(|kind| (kind, kind)).chain([(4, 3), (3, 4)]) {
                let covered = entry.counts[kind].min(available[covering_kind]).max(0.0);
                entry.counts[kind] -= covered;
                available[covering_kind] -= covered;
            }
        }
        let (at, mut amounts) = (process.get_time(), Vec::new());
        for (model, _) in process.exit.iter().flat_map(|exit| &exit.state.models) {
            let Some(index) = self.find_model(&model_id::canonical(model)) else { continue };
            let take_count = |kind: usize| std::mem::take(&mut increment[index * COUNT_KINDS + kind]).round() as u64;
            let mut counts = Counts::from_array(std::array::from_fn(take_count));
            counts.cache_write += counts.cache_write_1h;
            if !counts.is_zero() {
                let (model, host) = (model_id::without_window(model).into(), session.hosts.get_host(at).cloned());
                amounts.push((at, Amount::Tokens(RateKey { model, host, ..RateKey::default() }, counts)));
            }
        }
        amounts
    }

    /// Covers the oldest responses in `window` with `increment`, and returns its remainder, dated at the totals with
    /// which it appeared.
    fn cover_with_dollars(&mut self, window: Window, increment: f64, process: &Process) -> Vec<(Millis, Amount)> {
        let base_dollars = process.get_dollars() - increment;
        let (mut cumulative, mut cost, mut after) = (Vec::new(), 0.0, window.after);
        for total in process.totals.iter().filter(|total| total.at <= window.until) {
            cost += self.iter_entries(Window { after, until: total.at }).filter_map(PoolEntry::get_cost).sum::<f64>();
            after = after.max(total.at);
            cumulative.push((total.at, total.dollars - base_dollars - cost));
        }
        let (range, mut remainder) = (self.get_range(window), increment.max(0.0));
        for (_, entries) in &mut self.segments[range] {
            let cost: f64 = entries.iter().filter_map(PoolEntry::get_cost).sum();
            let uncovered_share = if cost > remainder { 1.0 - remainder / cost } else { 0.0 };
            entries.iter_mut().flat_map(|entry| &mut entry.counts).for_each(|count| *count *= uncovered_share);
            remainder = (remainder - cost).max(0.0);
        }
        // The amount that a total exceeds the responses by can shrink again, as responses reach the disk.
        let (mut amounts, mut at) =
            (Vec::new(), process.get_time().max(cumulative.last().map_or(Millis::MIN, |last| last.0)));
        for (earlier_at, earlier) in cumulative.into_iter().rev().chain([(Millis::MIN, 0.0)]) {
            if remainder - earlier.max(0.0) > TOLERANCE {
                amounts.push((at, Amount::Dollars(remainder - earlier.max(0.0))));
                remainder = earlier.max(0.0);
            }
            at = earlier_at;
        }
        amounts
    }
}

impl PoolEntry {
    fn get_cost(&self) -> Option<f64> {
        Some(self.counts.iter().zip(self.prices?).map(|(count, price)| count * price).sum())
    }
}

impl UnattributedUsage {
    /// The sum of the amounts that are known only in dollars.
    pub fn get_estimate(&self) -> f64 {
        self.entries.iter().map(|entry| if let Amount::Dollars(dollars) = entry.amount { dollars } else { 0.0 }).sum()
    }
}

impl Entry {
    pub fn is_estimate(&self) -> bool {
        matches!(self.amount, Amount::Dollars(_))
    }
}

/// The counts with `cache_write` reduced to its five-minute part, so that none contains another.
fn split_cache_writes(counts: &Counts) -> [f64; COUNT_KINDS] {
    let cache_write = counts.cache_write.saturating_sub(counts.cache_write_1h);
    Counts { cache_write, ..*counts }.to_array().map(|count| count as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_process_supersedes_only_its_own_part_of_a_migrated_estimate() {
        let mut totals = ClientTotals::default();
        totals.migrated.dollars = vec![(0, 0.5), (4 * QUARTER, 0.1)];
        totals.migrated.until = 4 * QUARTER + 10;
        for (after, expected) in [(Millis::MIN, vec![]), (3 * QUARTER, vec![0]), (5 * QUARTER, vec![0, 4 * QUARTER])] {
            let mut entries = Vec::new();
            add_migrated_usage(&mut entries, &totals, &[Window { after, until: 6 * QUARTER }]);
            assert_eq!(Vec::from_iter(entries.iter().map(|entry| entry.at)), expected);
        }
    }
}
