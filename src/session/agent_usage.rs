//! Each agent's auxiliary requests, from the usage that the client states for it.

use std::collections::BTreeMap;

use super::actor::Actor;
use crate::base::tokens::{Counts, Name, RateKey, UsageByRateKey};
use crate::claude::model_id;

/// What `stated` has beyond the agent's transcript. It is `None` if the client has counted less, as after a restart.
pub fn compute_auxiliary_usage(
    agent: &Actor,
    stated: &[(Name, Counts)],
    host: Option<&Name>,
) -> Option<UsageByRateKey> {
    let mut recorded = BTreeMap::<String, Counts>::new();
    for (rate_key, counts) in agent.usage.iter() {
        recorded.entry(model_id::canonical(&rate_key.model)).or_default().add(counts);
    }
    let mut auxiliary = UsageByRateKey::default();
    for (model, stated) in stated {
        let recorded = recorded.remove(&model_id::canonical(model)).unwrap_or_default();
        if stated.output < recorded.output {
            return None;
        }
        let model = model_id::without_window(model).into();
        auxiliary.add(&RateKey { model, host: host.cloned(), ..RateKey::default() }, stated.without(&recorded));
    }
    recorded.is_empty().then_some(auxiliary)
}
