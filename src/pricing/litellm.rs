//! A copy of LiteLLM's price list. It is megabytes long, so its answers are cached until it changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{DOLLARS, List, keys};
use crate::base::cache::{self, Cache};
use crate::base::files::{self, FileMetadata};
use crate::base::problems::Problems;
use crate::base::tokens::TIER_LIMITS;
use crate::base::{format, json};
use crate::config::prices::{Limit, PriceEntry, Tier, unchanged};
use crate::config::{Label, NonNegative, Positive};

const MILLION: f64 = 1e6;
const INPUT: &str = "input_cost_per_token";
const OUTPUT: &str = "output_cost_per_token";
const READ: &str = "cache_read_input_token_cost";
const WRITE: &str = "cache_creation_input_token_cost";
const WRITE_1H: &str = "cache_creation_input_token_cost_above_1hr";

type Fault = (Option<usize>, String);

#[derive(Default, Serialize, Deserialize)]
struct Memo {
    stamp: Option<FileMetadata>,
    /// Each key that was asked for, with the list's JSON for it.
    answers: HashMap<String, Option<String>>,
    fault: Option<Fault>,
}

pub(super) struct LiteLlm {
    path: PathBuf,
    cache_name: String,
    cache: Cache,
    problems: Problems,
    memo: Mutex<Memo>,
    list: OnceLock<Result<HashMap<String, Box<RawValue>>, Fault>>,
}

impl LiteLlm {
    pub fn new(path: PathBuf, cache: &Cache, problems: &Problems) -> Self {
        let (cache_name, stamp) = (cache::name_for("litellm", &path), FileMetadata::of(&path));
        let memo = cache.load::<Memo>(&cache_name).filter(|memo| memo.stamp == stamp);
        let memo = Mutex::new(memo.unwrap_or(Memo { stamp, ..Memo::default() }));
        Self { path, cache_name, cache: cache.clone(), problems: problems.clone(), memo, list: OnceLock::new() }
    }
}

impl List for LiteLlm {
    fn entry(&self, key: &str) -> Option<PriceEntry> {
        let mut memo = self.memo.lock().unwrap_or_else(PoisonError::into_inner);
        // A fault without a line is one of access, which can end while the file stays the same.
        if !memo.answers.contains_key(key) && !matches!(memo.fault, Some((Some(_), _))) {
            let list = self.list.get_or_init(|| read(&self.path));
            memo.fault = list.as_ref().err().cloned();
            if let Ok(list) = list {
                memo.answers.insert(key.to_owned(), list.get(key).map(|raw| raw.get().to_owned()));
            }
            self.cache.save(&self.cache_name, &*memo);
        }
        if let Some((line, cause)) = &memo.fault {
            self.problems.in_file(&self.path, *line, cause);
        }
        convert(key, &serde_json::from_str(memo.answers.get(key)?.as_ref()?).ok()?)
    }
}

pub fn read(path: &Path) -> Result<HashMap<String, Box<RawValue>>, Fault> {
    let text = files::read_text(path).map_err(|error| (None, error.to_string()))?;
    let list: HashMap<String, _> =
        serde_json::from_str(&text).map_err(|error| (Some(error.line()), json::cause(&text, &error)))?;
    Ok(list.into_iter().map(|(model, entry)| (keys::normal(&model), entry)).collect())
}

/// `None` for a model that is not priced by the token, or whose tiers we cannot tell apart.
pub fn convert(model: &str, listed: &Value) -> Option<PriceEntry> {
    let ranges = listed["tiered_pricing"].as_array().map_or(&[][..], Vec::as_slice);
    let base = ranges.first().filter(|_| listed[INPUT].is_null()).unwrap_or(listed);
    let is_claude = model.contains("claude");
    let prices = |from: &Value, suffix: &str, above: u64| {
        let price = |key: &str| {
            let per_token = from[format!("{key}{suffix}")].as_f64().filter(|&price| price >= 0.0)?;
            Some(NonNegative(format::settled(per_token * MILLION)))
        };
        let by_rule = price(INPUT).filter(|_| is_claude).map(|input| NonNegative(2.0 * input.0));
        let (input, output, cache, cache_write) = (price(INPUT), price(OUTPUT), price(READ), price(WRITE));
        Tier { above: Limit(above), input, output, cache, cache_write, cache_write_1h: price(WRITE_1H).or(by_rule) }
    };
    let mut tiers: Vec<_> =
        TIER_LIMITS.map(|limit| prices(listed, &format!("_above_{}k_tokens", limit / 1000), limit)).into();
    for range in ranges.iter().skip(1) {
        tiers.push(prices(range, "", Limit::try_from(range["range"][0].as_f64()?).ok()?.0));
    }
    tiers.retain(|tier| tier.input.is_some() || tier.output.is_some());
    let base = prices(base, "", 0);
    let input = base.input?;
    let multiplier = |key: &str| listed["provider_specific_entry"][key].as_f64().map(Positive).or_else(unchanged);
    let search = listed["search_context_cost_per_query"]["search_context_size_medium"].as_f64();
    Some(PriceEntry {
        input,
        output: base.output?,
        // Without a price of their own, cached tokens are input like any other.
        cache: base.cache.unwrap_or(input),
        cache_write: base.cache_write.or((!is_claude).then_some(input)),
        cache_write_1h: base.cache_write_1h,
        web_search: NonNegative(search.unwrap_or(if is_claude { 0.01 } else { 0.0 })),
        per: Positive(MILLION),
        units: Some(Label(DOLLARS.to_owned())),
        fast: multiplier("fast"),
        us_only: multiplier("us"),
        tiers,
        other: Default::default(),
    })
}
