//! What a group has done, and what its cache misses cost.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Cost, Spending};
use crate::base::span;
use crate::base::tokens::{Counts, UsageByRateKey};
use crate::claude::Hook;
use crate::pricing::Prices;
use crate::session::Actor;
use crate::session::aggregate::activity::Activity;

/// The client dates a miss by its request, and the transcript by its reply.
const SAME_MISS_SECONDS: f64 = 600.0;

/// Its fields are spelt out only for the groups that are read. They are unknown without an activity.
#[derive(Clone, Debug, Default)]
pub struct ActivityStats {
    pub activity: Option<Arc<Activity>>,
    cost_of_misses: Option<Cost>,
}

impl ActivityStats {
    /// `spending` gives the units of a cost of 0.
    pub fn new(activity: &Arc<Activity>, spending: &Spending, prices: &Prices) -> Self {
        let cost_of_misses =
            if activity.misses == 0 { spending.nothing() } else { surcharge(&activity.missed, prices) };
        Self { activity: Some(activity.clone()), cost_of_misses }
    }
}

impl Serialize for ActivityStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let of = self.activity.as_deref();
        let tools = |of: &Activity| Value::from_iter(of.tools.iter().map(|(tool, calls)| (tool.as_str(), *calls)));
        json!({
            "tools": of.map(tools),
            "failures": of.map(|of| of.failures),
            "failing": of.map(|of| of.failing.count),
            "retries": of.map(|of| of.retrying.count),
            "lines": of.map(|of| json!({ "added": of.added, "removed": of.removed })),
            "files": of.map(|of| of.files.len()),
            "cache_misses": of.map(|of| json!({ "count": of.misses, "causes": causes(of), "cost": self.cost_of_misses })),
        })
        .serialize(serializer)
    }
}

/// Such as `2 after a pause`.
fn causes(activity: &Activity) -> Vec<String> {
    let others = activity.misses.saturating_sub(activity.expired_misses + activity.model_misses);
    let causes = [
        (activity.expired_misses, "a pause"),
        (activity.model_misses, "a change of model"),
        (others, "a change to the prompt's start"),
    ];
    causes.iter().filter(|(count, _)| *count > 0).map(|(count, cause)| format!("{count} after {cause}")).collect()
}

/// What these tokens cost beyond reading them from the cache.
fn surcharge(paid: &UsageByRateKey, prices: &Prices) -> Option<Cost> {
    let mut read = UsageByRateKey::default();
    for (rate_key, counts) in paid.iter() {
        read.add(rate_key, Counts { cache_read: counts.prompt(), ..Counts::default() });
    }
    let (paid, read) = (Spending::new(paid, prices).cost?, Spending::new(&read, prices).cost?);
    Some(Cost { amount: (paid.amount - read.amount).max(0.0), ..paid })
}

/// Main's prompt cache.
#[derive(Clone, Debug, Serialize)]
pub struct PromptCache {
    pub warm: Option<bool>,
    pub expires_at: Option<f64>,
    /// What writing it again will cost, while it is cold.
    pub rebuild: Option<Cost>,
    pub last_miss: Option<Miss>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Miss {
    pub at: f64,
    pub cause: Option<String>,
    pub cost: Option<Cost>,
}

impl PromptCache {
    pub fn new(hook: &Hook, main: Option<&Actor>, now: f64, prices: &Prices) -> Self {
        let input = &hook.value["prompt_cache"];
        let expires_at = input["expires_at"].as_f64();
        let stated = input["warm"].as_bool().filter(|_| input["caching_observed"] != false);
        let warm = stated.map(|warm| warm && expires_at.is_none_or(|end| end > now));
        let written = |key: &str| {
            let (cache_write, mut usage) = (input[key].as_u64().filter(|&count| count > 0)?, UsageByRateKey::default());
            let cache_write_1h = if input["ttl"] == "1h" { cache_write } else { 0 };
            usage.add(
                main?.usage.rate_keys().last()?,
                Counts { cache_write, cache_write_1h, ..Counts::default() }.capped(),
            );
            Some(usage)
        };
        let rebuild = written("recache_tokens_if_cold").filter(|_| warm == Some(false));
        let recorded = main.and_then(|main| main.activity.as_ref()?.last_miss.clone());
        let recorded = recorded.map(|(at, paid)| (span::seconds(at), paid));
        let last_miss = input["last_miss_at"].as_f64().or(recorded.as_ref().map(|(at, _)| *at)).map(|at| {
            // The input has only the tokens of all misses together.
            let stated = written("miss_recache_tokens").filter(|_| input["misses"] == 1);
            let recorded = recorded.filter(|(recorded, _)| (recorded - at).abs() <= SAME_MISS_SECONDS);
            Miss {
                at,
                cause: input["last_miss_cause"]["causes"][0].as_str().map(|cause| cause.replace('_', " ")),
                cost: stated.or(recorded.map(|(_, paid)| paid)).and_then(|paid| surcharge(&paid, prices)),
            }
        });
        Self { warm, expires_at, rebuild: rebuild.and_then(|usage| Spending::new(&usage, prices).cost), last_miss }
    }
}
