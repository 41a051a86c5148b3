//! Counts each API response of a transcript once, though several records describe it.
//!
//! The latest responses are *open*: they stay in the summary, where further records update them. Older ones are
//! *closed*: they are added to the totals and remain only in the log.

use serde::{Deserialize, Serialize};

use super::hosts::Hosts;
use super::log::Log;
use super::response::{Response, build_rate_key};
use crate::base::span::{MINUTE, Millis, SECOND};
use crate::base::tokens::{Class, Counts, UsageByRateKey, UsageTotals};
use crate::claude::transcript::record::{Call, Labels, Reply, Spend, Stop};
use crate::session::dedup::{Relation, ResponseKey, mix};

const MAX_OPEN_RESPONSES: usize = 6;
const MAX_LABELS: usize = 1024;
/// The period over which the current rate of spending is measured.
pub const RECENT: Millis = 10 * MINUTE;
/// Recent responses within one such interval are stored as one entry.
const RECENT_RESOLUTION: Millis = 5 * SECOND;

/// Where a record stands among its transcript's responses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    /// It belongs to the response with this index.
    Response(u64),
    /// It repeats an earlier response.
    Repeat,
    /// It describes no API response.
    Unbilled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct RecentUsage {
    at: Millis,
    labels: u32,
    prompt: u64,
    counts: Counts,
}

/// Invariant: `open[i]` has the index `closed_count + i`, and `closed_usage` sums the indexes in
/// `copy_count..closed_count`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Responses {
    pub labels: Vec<Labels>,
    open: Vec<Response>,
    closed_count: u64,
    closed_usage: UsageByRateKey,
    /// How many responses at the start of the file are copies.
    copy_count: u64,
    /// The first own response with usage, once it is closed.
    first: Option<Box<Response>>,
    /// The own closed responses from `recent_since` on.
    recent: Vec<RecentUsage>,
    #[serde(skip)]
    recent_since: Millis,
    /// The highest time of any response, and of any closed one.
    pub newest: Millis,
    pub newest_closed: Millis,
    /// The lowest time of any response.
    pub oldest: Option<Millis>,
}

/// One record's contribution to a response.
struct Part<'a> {
    id: u64,
    spend: &'a Spend,
    calls: &'a [Call],
    at: Millis,
    is_final: bool,
    /// Whether it is evidence of a response even if it has no usage.
    is_response: bool,
}

impl Responses {
    pub fn add_reply(&mut self, reply: &Reply, at: Option<Millis>, hosts: &Hosts, log: &mut Log) -> Position {
        let is_anonymous = reply.id & Reply::ANONYMOUS != 0;
        let id = if is_anonymous { mix(reply.id, [self.len(), reply.spend.counts.output]) } else { reply.id };
        let part = Part {
            id,
            spend: &reply.spend,
            calls: &reply.calls,
            at: at.unwrap_or(self.newest),
            is_final: reply.stop != Stop::Unstated,
            is_response: !is_anonymous && !reply.synthetic && reply.error.is_none(),
        };
        let previous_len = self.len();
        let position = self.add_part(&part, hosts, log);
        if position == Position::Repeat {
            return position;
        }
        // Closing only when a response begins keeps its extras open with it.
        if self.len() > previous_len {
            self.close_all_but(MAX_OPEN_RESPONSES, hosts, log);
        }
        for (spend, index) in reply.extras.iter().zip(0..) {
            self.add_part(&Part { id: mix(id, [index]), spend, calls: &[], is_response: false, ..part }, hosts, log);
        }
        position
    }

    /// Adds a request that a single record describes.
    pub fn add_complete(
        &mut self,
        id: u64,
        spend: &Spend,
        at: Option<Millis>,
        hosts: &Hosts,
        log: &mut Log,
    ) -> Position {
        let at = at.unwrap_or(self.newest);
        self.add_part(&Part { id, spend, calls: &[], at, is_final: true, is_response: false }, hosts, log)
    }

    /// Adds the searches that a tool made, under the model that called it.
    pub fn add_searches(
        &mut self,
        call: u64,
        count: u64,
        at: Option<Millis>,
        hosts: &Hosts,
        log: &mut Log,
    ) -> Position {
        let Some(caller) = self.open.last() else { return Position::Unbilled };
        let spend = Spend {
            labels: self.labels[caller.labels as usize].clone(),
            prompt: caller.prompt,
            counts: Counts { web_searches: count, ..Counts::default() },
        };
        self.add_complete(mix(call, [count]), &spend, at, hosts, log)
    }

    pub fn add_failure(&mut self, call: u64, tool: &str) {
        if let Some(caller) = self.open.iter_mut().rfind(|response| response.key.calls.contains(call)) {
            caller.failed_tools.push(tool);
        }
    }

    fn add_part(&mut self, part: &Part, hosts: &Hosts, log: &mut Log) -> Position {
        let latest = self.open.iter().rposition(|open| open.key.id == part.id);
        if part.spend.counts.is_zero() && !part.is_response {
            return latest.map_or(Position::Unbilled, |latest| Position::Response(self.closed_count + latest as u64));
        }
        let mut key = ResponseKey {
            id: part.id,
            at: part.at,
            counts: part.spend.counts,
            is_final: part.is_final,
            has_reused_id: latest.is_some(),
            ..ResponseKey::default()
        };
        part.calls.iter().for_each(|call| key.calls.insert(call.id));
        let labels = self.intern_labels(&part.spend.labels);
        let record = Response { key, labels, prompt: part.spend.prompt, ..Response::default() };
        let relation = key.classify(latest.map(|latest| &self.open[latest].key), self.newest, |hash| {
            let mut earlier = log.find_closed(hash, self.closed_count);
            let open = (self.closed_count..).zip(self.open.iter().map(|open| open.key));
            earlier.extend(open.filter(|(_, open)| open.id == key.id));
            earlier
        });
        let open_index = match (relation, latest) {
            (Relation::Duplicate(index), _) => {
                if key.at > self.newest && key.is_final {
                    self.update_closed(index, &record, hosts, log);
                }
                return Position::Repeat;
            }
            (Relation::Update, Some(latest)) => {
                self.open[latest].update(&record);
                latest
            }
            _ => {
                self.newest = self.newest.max(key.at);
                self.oldest = Some(self.oldest.map_or(key.at, |oldest| oldest.min(key.at)));
                self.open.push(record);
                self.open.len() - 1
            }
        };
        part.calls.iter().for_each(|call| self.open[open_index].tools.push(&call.name));
        Position::Response(self.closed_count + open_index as u64)
    }

    fn update_closed(&mut self, index: u64, record: &Response, hosts: &Hosts, log: &mut Log) {
        if let Some([before, after]) = log.update_closed(index, record).filter(|_| index >= self.copy_count) {
            let rate_key = before.get_rate_key(&self.labels[before.labels as usize], hosts);
            let mut usage = std::mem::take(&mut self.closed_usage);
            self.add_to(&mut usage, &after, hosts);
            usage.subtract(&rate_key, UsageTotals::from_response(before.key.counts));
            self.closed_usage = usage;
        }
    }

    fn intern_labels(&mut self, labels: &Labels) -> u32 {
        if let Some(index) = self.labels.iter().rposition(|known| known == labels) {
            return index as u32;
        }
        // Past `MAX_LABELS` a response keeps only what sets its price, and past twice that not even its model.
        let reduced = match self.labels.len() / MAX_LABELS {
            0 => labels.clone(),
            1 => Labels { branch: "".into(), skill: "".into(), mcp_server: "".into(), ..labels.clone() },
            _ => Labels { model: "other".into(), ..Labels::default() },
        };
        let index = self.labels.iter().position(|known| *known == reduced).unwrap_or(self.labels.len());
        if index == self.labels.len() {
            self.labels.push(reduced);
        }
        index as u32
    }

    pub fn close_all_but(&mut self, open_count: usize, hosts: &Hosts, log: &mut Log) {
        if log.is_provisional {
            return;
        }
        for response in self.open.drain(..self.open.len().saturating_sub(open_count)) {
            let ResponseKey { at, counts, .. } = response.key;
            log.record_closed(self.closed_count, &response);
            self.newest_closed = self.newest_closed.max(at);
            self.closed_count += 1;
            if self.closed_count <= self.copy_count {
                continue;
            }
            let rate_key = response.get_rate_key(&self.labels[response.labels as usize], hosts);
            self.closed_usage.add(&rate_key, UsageTotals::from_response(counts));
            let usage = RecentUsage { at, labels: response.labels, prompt: response.prompt, counts };
            match self.recent.last_mut() {
                _ if at < self.recent_since => {}
                Some(last) if last.get_slot() == usage.get_slot() => last.counts.add(&counts),
                _ => self.recent.push(usage),
            }
            if self.first.is_none() && !counts.is_zero() {
                self.first = Some(Box::new(response));
            }
        }
    }

    /// Brings the log up to date at the end of a scan.
    pub fn log_open(&self, log: &mut Log) {
        for (response, index) in self.open.iter().zip(self.closed_count..) {
            log.record_open(index, response);
        }
    }

    /// Marks every response so far as a copy.
    pub fn mark_as_copies(&mut self) {
        self.copy_count = self.len();
        self.closed_usage = UsageByRateKey::default();
        self.first = None;
        self.recent.clear();
    }

    /// Drops recent usage before `since`, and returns whether there was any.
    pub fn expire_recent(&mut self, since: Millis) -> bool {
        let expired_count = self.recent.iter().take_while(|usage| usage.at < since).count();
        self.recent_since = since;
        self.recent.drain(..expired_count);
        expired_count > 0
    }

    /// The own usage from `since` on, which must be at most [`RECENT`] ago.
    pub fn get_recent_usage(&self, since: Millis, hosts: &Hosts) -> UsageByRateKey {
        let mut usage = UsageByRateKey::default();
        for recent in self.recent.iter().filter(|recent| recent.at >= since) {
            let labels = &self.labels[recent.labels as usize];
            usage.add(&build_rate_key(labels, recent.prompt, hosts.get_host(recent.at)), recent.counts);
        }
        self.iter_own_open().filter(|open| open.key.at >= since).for_each(|open| self.add_to(&mut usage, open, hosts));
        usage
    }

    pub fn len(&self) -> u64 {
        self.closed_count + self.open.len() as u64
    }

    pub fn get_copy_count(&self) -> u64 {
        self.copy_count
    }

    pub fn get_open(&self, index: u64) -> Option<&Response> {
        self.open.get(index.checked_sub(self.closed_count)? as usize)
    }

    pub fn iter_own_open(&self) -> impl Iterator<Item = &Response> {
        self.open.iter().skip(self.copy_count.saturating_sub(self.closed_count) as usize)
    }

    /// The first own response that has usage.
    pub fn get_first(&self) -> Option<&Response> {
        self.first.as_deref().or_else(|| self.iter_own_open().find(|open| !open.key.counts.is_zero()))
    }

    /// Adds one of this transcript's responses to `usage`.
    pub fn add_to(&self, usage: &mut UsageByRateKey, response: &Response, hosts: &Hosts) {
        if let Some(labels) = self.labels.get(response.labels as usize) {
            usage.add(&response.get_rate_key(labels, hosts), UsageTotals::from_response(response.key.counts));
        }
    }

    pub fn get_own_usage(&self, hosts: &Hosts) -> UsageByRateKey {
        let mut usage = self.closed_usage.clone();
        self.iter_own_open().for_each(|open| self.add_to(&mut usage, open, hosts));
        usage
    }
}

impl RecentUsage {
    fn get_slot(&self) -> (Millis, u32, Class) {
        (self.at / RECENT_RESOLUTION, self.labels, Class::new(self.prompt, false, false))
    }
}
