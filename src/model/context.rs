//! How full the context window is.

use serde::Serialize;

use crate::claude::{Hook, client};

/// Before this client, `total_input_tokens` was a running total.
const FIRST_WITH_WINDOW_TOTALS: [u64; 3] = [2, 1, 132];

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Context {
    pub tokens: Option<u64>,
    pub limit: u64,
    pub percent: Option<f64>,
    #[serde(skip)]
    pub limit_is_assumed: bool,
    #[serde(skip)]
    pub percent_is_stated: bool,
}

impl Context {
    /// `recorded` is the prompt size after the last response or compaction in main's transcript.
    pub fn new(hook: &Hook, fixed_limit: Option<u64>, recorded: Option<u64>) -> Self {
        let given = given_tokens(hook);
        let stated_empty = hook.number("/context_window/total_input_tokens") == Some(0.0);
        let tokens = given.or(recorded).or(stated_empty.then_some(0));
        let is_long =
            hook.text("/model/id").is_some_and(|id| id.contains("[1m]")) || hook.value["exceeds_200k_tokens"] == true;
        let window = hook.positive("/context_window/context_window_size");
        let limit = fixed_limit.or(window).unwrap_or(if is_long { 1_000_000 } else { 200_000 });
        // The client's percentage follows the auto-compact window, which can be smaller than the model's.
        let stated = hook.number("/context_window/used_percentage");
        let stated = stated.filter(|_| fixed_limit.is_none() && (given.is_some() || tokens.is_none()));
        let percent = stated.or(tokens.map(|tokens| 100.0 * tokens as f64 / limit as f64));
        Self {
            tokens,
            limit,
            percent,
            limit_is_assumed: fixed_limit.or(window).is_none(),
            percent_is_stated: stated.is_some(),
        }
    }
}

fn given_tokens(hook: &Hook) -> Option<u64> {
    let parts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    let current = parts.iter().filter_map(|part| hook.positive(&format!("/context_window/current_usage/{part}")));
    current.reduce(u64::saturating_add).or_else(|| {
        let version = hook.text("/version").map_or_default(client::version_numbers);
        let is_running_total = !version.is_empty() && version[..] < FIRST_WITH_WINDOW_TOTALS[..];
        hook.positive("/context_window/total_input_tokens").filter(|_| !is_running_total)
    })
}
