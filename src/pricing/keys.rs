//! The names under which a model's price is looked up.

use crate::base::tokens::RateKey;
use crate::claude::model_id::{bare, canonical, without_route, without_window};

/// The most specific comes first. Nothing is matched by prefix.
pub fn candidates(rate_key: &RateKey) -> Vec<String> {
    let (model, plain) = (rate_key.model.as_str(), canonical(&rate_key.model));
    let spellings = |id| [id, without_window(id), without_route(id)];
    let requested = rate_key.requested.as_deref().filter(|requested| canonical(requested) == plain);
    // Bedrock answers with the bare model, so only the request names its region.
    let (on_bedrock, elsewhere): (Vec<_>, Vec<_>) = requested.into_iter().partition(|id| id.contains("anthropic."));
    let ids = on_bedrock.into_iter().chain([model]).chain(elsewhere).flat_map(spellings).chain([bare(model), &plain]);
    let mut keys = Vec::new();
    for id in ids {
        for key in rate_key.host.iter().map(|host| normal(&format!("{id}@{host}"))).chain([normal(id)]) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    keys
}

/// Case and stray spaces never tell two models apart.
pub fn normal(key: &str) -> String {
    key.trim().to_lowercase()
}
