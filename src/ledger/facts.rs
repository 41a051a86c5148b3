//! The JSON in `transcripts.facts`. Its keys are a stored format, independent of the names in the source.
//!
//! Serde's remote derive constructs the source's types, so a field that is missing here does not compile.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::Error;
use crate::base::span::{Millis, Span};
use crate::base::text;
use crate::base::tokens::{Counts, Name, RateKey, UsageByRateKey, UsageTotals};
use crate::claude::transcript::target::CallPlace;
use crate::session::aggregate::activity::{Activity, Streak};
use crate::session::aggregate::timeline::Exit;
use crate::session::aggregate::turns::{Pending, Phase};
use crate::session::{Actor, DialogClosing, Fragment, Launch, ParentStatusReport};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Actor", default = "Actor::default")]
struct ActorJson {
    id: String,
    description: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    name: Option<String>,
    parent: Option<String>,
    depth: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    launch: Launch,
    #[serde(with = "usage")]
    usage: UsageByRateKey,
    life: Option<Span>,
    /// It has a table of its own.
    #[serde(skip)]
    work: Vec<Span>,
    dialogs: Vec<Span>,
    closings: Vec<DialogClosing>,
    open_since: Option<Millis>,
    #[serde(rename = "last_heard")]
    last_record_at: Option<Millis>,
    phase: Phase,
    pending: Pending,
    #[serde(rename = "told")]
    parent_report: Option<ParentStatusReport>,
    #[serde(rename = "stopped_by_user")]
    is_stopped_by_user: bool,
    #[serde(rename = "replied")]
    has_replied: bool,
    #[serde(rename = "empty")]
    is_empty: bool,
    tool: Option<Name>,
    tool_count: u64,
    #[serde(with = "activity")]
    activity: Option<Arc<Activity>>,
    context: Option<u64>,
    #[serde(skip)]
    call: Option<Arc<CallPlace>>,
    #[serde(skip)]
    recent: UsageByRateKey,
    #[serde(skip)]
    is_missing: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Activity", default = "Activity::default")]
struct ActivityJson {
    tools: Vec<(Name, u64)>,
    last_tool: Name,
    failures: u64,
    failing: Streak,
    repeating: Streak,
    retrying: Streak,
    added: u64,
    removed: u64,
    files: Vec<u32>,
    misses: u64,
    #[serde(with = "usage")]
    missed: UsageByRateKey,
    #[serde(with = "dated_usage")]
    last_miss: Option<(Millis, UsageByRateKey)>,
    expired_misses: u64,
    model_misses: u64,
    error: Option<Name>,
}

#[derive(Serialize)]
struct FactsToWrite<'a> {
    #[serde(flatten, serialize_with = "ActorJson::serialize")]
    actor: &'a Actor,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    exits: &'a [Exit],
}

pub fn encode_facts(fragment: &Fragment) -> Result<String, Error> {
    Ok(serde_json::to_string(&FactsToWrite { actor: &fragment.actor, exits: &fragment.exits })?)
}

/// Anybody can edit a ledger, so its text is sanitized like any outside text.
pub fn decode_facts(json: &str) -> Result<(Actor, Vec<Exit>), Error> {
    let mut facts: serde_json::Value = serde_json::from_str(json)?;
    text::clean_json(&mut facts);
    Ok((ActorJson::deserialize(&facts)?, Option::deserialize(&facts["exits"])?.unwrap_or_default()))
}

/// `[rate key, counts, responses, unmetered responses]` for each entry. Schemas 1 and 2 lack the last two.
mod usage {
    use super::*;

    #[derive(Deserialize)]
    struct Entry(RateKey, Counts, #[serde(default)] u64, #[serde(default)] u64);

    pub fn serialize<S: Serializer>(usage: &UsageByRateKey, serializer: S) -> Result<S::Ok, S::Error> {
        let entries = usage.entries().iter();
        serializer.collect_seq(entries.map(|(key, all)| (key, all.counts, all.response_count, all.unmetered_count)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<UsageByRateKey, D::Error> {
        let mut usage = UsageByRateKey::default();
        for Entry(rate_key, counts, response_count, unmetered_count) in Vec::deserialize(deserializer)? {
            usage.add(&rate_key, UsageTotals { counts, response_count, unmetered_count });
        }
        Ok(usage)
    }
}

mod dated_usage {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Dated(Millis, #[serde(with = "usage")] UsageByRateKey);

    pub fn serialize<S: Serializer>(
        value: &Option<(Millis, UsageByRateKey)>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        value.clone().map(|(at, usage)| Dated(at, usage)).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<(Millis, UsageByRateKey)>, D::Error> {
        Ok(Option::deserialize(deserializer)?.map(|Dated(at, usage)| (at, usage)))
    }
}

mod activity {
    use super::*;

    #[derive(Serialize)]
    struct Borrowed<'a>(#[serde(serialize_with = "ActivityJson::serialize")] &'a Activity);
    #[derive(Deserialize)]
    struct Owned(#[serde(with = "ActivityJson")] Activity);

    pub fn serialize<S: Serializer>(value: &Option<Arc<Activity>>, serializer: S) -> Result<S::Ok, S::Error> {
        value.as_deref().map(Borrowed).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Arc<Activity>>, D::Error> {
        Ok(Option::deserialize(deserializer)?.map(|Owned(activity)| Arc::new(activity)))
    }
}
