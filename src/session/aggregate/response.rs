//! One API response, assembled from its records.

use serde::{Deserialize, Serialize};

use super::hosts::Hosts;
use crate::base::tokens::{Class, Counts, Name, RateKey};
use crate::claude::transcript::record::Labels;
use crate::session::dedup::ResponseKey;

const MAX_TOOL_LIST_BYTES: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Response {
    pub key: ResponseKey,
    /// An index into its transcript's labels.
    pub labels: u32,
    /// The size of the prompt, in tokens.
    pub prompt: u64,
    pub tools: ToolList,
    pub failed_tools: ToolList,
}

/// Tool names in call order. Sanitized names have no control characters, so each ends with a tab.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct ToolList(Name);

impl ToolList {
    pub fn push(&mut self, tool: &str) {
        if self.0.len() < MAX_TOOL_LIST_BYTES {
            self.0.extend([tool, "\t"]);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\t')
    }
}

impl Response {
    /// Applies a later record of the same response: the last non-zero value of each count wins.
    pub fn update(&mut self, record: &Self) {
        let (old, new) = (self.key.counts.to_array(), record.key.counts.to_array());
        let mut counts = Counts::from_array(std::array::from_fn(|i| if new[i] > 0 { new[i] } else { old[i] }));
        counts.cache_write_1h = counts.cache_write_1h.min(counts.cache_write);
        if !record.key.counts.is_zero() {
            // A response with several iterations states its prompt size separately.
            self.prompt = if record.prompt == record.key.counts.prompt() { counts.prompt() } else { record.prompt };
            self.labels = record.labels;
        }
        self.key.counts = counts;
        self.key.is_final |= record.key.is_final;
        self.key.calls.0 |= record.key.calls.0;
    }

    pub fn get_rate_key(&self, labels: &Labels, hosts: &Hosts) -> RateKey {
        build_rate_key(labels, self.prompt, hosts.get_host(self.key.at))
    }
}

pub fn build_rate_key(labels: &Labels, prompt: u64, host: Option<&Name>) -> RateKey {
    RateKey {
        model: labels.model.clone(),
        requested: (!labels.requested.is_empty()).then(|| labels.requested.clone()),
        host: host.cloned(),
        class: Class::new(prompt, labels.fast, labels.us_only),
    }
}
