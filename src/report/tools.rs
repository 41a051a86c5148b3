//! What each tool's results cost a session, by being carried in its later prompts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::app::assemble::Assembled;
use crate::base::tokens::{Counts, Name, RateKey, UsageByRateKey};
use crate::base::{text, threads};
use crate::claude::transcript::events::{Cursor, Extent, Kind, ResultText, Subscriber};
use crate::model::Spending;

const BYTES_PER_TOKEN: u64 = 4;

#[derive(Debug, Serialize)]
pub struct ToolRow {
    pub key: String,
    pub calls: u64,
    pub failures: u64,
    pub result_tokens: u64,
    /// Its results as they were written to the cache once, and read with each later prompt.
    #[serde(flatten)]
    pub carried: Spending,
}

/// Both lists have the costliest first. A server's tools are among the rows too.
#[derive(Debug, Serialize)]
pub struct Tools {
    pub rows: Vec<ToolRow>,
    pub servers: Vec<ToolRow>,
    pub is_estimate: bool,
}

#[derive(Default)]
struct Use {
    calls: u64,
    failures: u64,
    result_tokens: u64,
    carried: UsageByRateKey,
}

impl Use {
    fn add(&mut self, more: &Self) {
        (self.calls, self.failures) = (self.calls + more.calls, self.failures + more.failures);
        self.result_tokens += more.result_tokens;
        self.carried.merge(&more.carried);
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    tool: String,
    model: Name,
    failed: bool,
    #[serde(rename = "text")]
    bytes: u64,
}

impl Tools {
    pub fn read(assembled: &Assembled) -> Self {
        let (mut tools, host) =
            (BTreeMap::<String, Use>::new(), assembled.loaded.refreshed.session.hosts.get_latest_host());
        let extents = assembled.loaded.refreshed.handle.list_extents();
        for (name, own) in
            threads::map(extents.len(), extents.values(), |files| follow(files, host)).into_iter().flatten()
        {
            tools.entry(name).or_default().add(&own);
        }
        let mut servers = BTreeMap::<String, Use>::new();
        for (name, own) in &tools {
            if let Some((server, _)) = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
                servers.entry(server.to_owned()).or_default().add(own);
            }
        }
        let prices = assembled.pricer.resolve(tools.values().flat_map(|tool| tool.carried.rate_keys()));
        let priced = |uses: BTreeMap<String, Use>| {
            let row = |(name, Use { calls, failures, result_tokens, carried }): (String, Use)| ToolRow {
                key: text::clean(&name),
                calls,
                failures,
                result_tokens,
                carried: Spending::new(&carried, &prices),
            };
            let mut rows: Vec<_> = uses.into_iter().map(row).collect();
            let size = |row: &ToolRow| row.carried.costs.first().map_or(0.0, |cost| cost.amount);
            rows.sort_by(|one, other| {
                size(other).total_cmp(&size(one)).then(other.result_tokens.cmp(&one.result_tokens))
            });
            rows
        };
        Self { rows: priced(tools), servers: priced(servers), is_estimate: true }
    }
}

/// One agent's calls, by tool.
fn follow(files: &[Extent], host: Option<&Name>) -> BTreeMap<String, Use> {
    let mut tools = BTreeMap::<String, Use>::new();
    // For each tool, the tokens that the next prompt writes to the cache and those that it reads.
    let mut held = BTreeMap::<String, Counts>::new();
    let mut take = |kind: Kind, event: String| {
        let Event { tool, model, failed, bytes } = serde_json::from_str(&event).unwrap_or_default();
        match kind {
            Kind::Call => tools.entry(tool).or_default().calls += 1,
            Kind::Result => {
                let tokens = bytes / BYTES_PER_TOKEN;
                held.entry(tool.clone()).or_default().cache_write += tokens;
                let own = tools.entry(tool).or_default();
                (own.failures, own.result_tokens) = (own.failures + u64::from(failed), own.result_tokens + tokens);
            }
            Kind::Response => {
                let rate_key = RateKey { model: text::clean(&model).into(), host: host.cloned(), ..RateKey::default() };
                for (tool, counts) in &mut held {
                    tools.get_mut(tool).iter_mut().for_each(|own| own.carried.add(&rate_key, *counts));
                    *counts = Counts { cache_read: counts.prompt(), ..Counts::default() };
                }
            }
            Kind::Compaction => held.clear(),
            Kind::Prompt | Kind::Text => {}
        }
    };
    let wants = |kind| !matches!(kind, Kind::Prompt | Kind::Text);
    let (mut subscriber, mut cursor) =
        (Subscriber { wants: &wants, result_text: ResultText::Length, take: &mut take }, Cursor::default());
    for file in files {
        cursor.offset = 0;
        // A file that is gone has no results to count.
        let _ = cursor.read(file, &mut subscriber, &|| false);
    }
    tools
}
