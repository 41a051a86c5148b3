//! Rewrites the built-in price table from a copy of LiteLLM's `model_prices_and_context_window.json`:
//!
//! ```sh
//! cargo run --example refresh_prices -- model_prices_and_context_window.json
//! ```

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use serde_json::{Value, json};
use status_line::model_id;
use status_line::pricing::litellm;

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/pricing/builtin.txt");

/// Models that old transcripts name and the list has dropped, with their input price. The rest follows from it.
const RETIRED: [(&str, f64); 6] = [
    ("claude-opus-4-1", 15.0),
    ("claude-opus-4", 15.0),
    ("claude-sonnet-4", 3.0),
    ("claude-3-7-sonnet", 3.0),
    ("claude-3-5-sonnet", 3.0),
    ("claude-3-5-haiku", 0.8),
];

/// Where Anthropic's page says otherwise, or nothing yet. A null multiplier makes the cost unknown.
fn corrections() -> [(&'static str, Value); 6] {
    [
        ("claude-opus-4-6", json!({ "fast": 6.0 })),
        ("claude-opus-4-7", json!({ "fast": 6.0 })),
        ("claude-opus-4-8", json!({ "fast": 2.0 })),
        ("claude-opus-5-6", json!({ "fast": null, "us_only": 1.1 })),
        ("claude-sonnet-5-6", json!({ "fast": null, "us_only": 1.1 })),
        (
            "claude-mythos-preview",
            json!({ "in": 25.0, "out": 125.0, "cache": 2.5, "cache_write": 31.25, "cache_write_1h": 50.0 }),
        ),
    ]
}

fn main() -> anyhow::Result<()> {
    let path = PathBuf::from(std::env::args_os().nth(1).context("give the path of LiteLLM's price list")?);
    let list = litellm::read(&path).map_err(|(_, cause)| anyhow!("{}: {cause}", path.display()))?;
    let mut table = BTreeMap::new();
    for (model, input) in RETIRED {
        let listed = json!({
            "input_cost_per_token": input / 1e6,
            "output_cost_per_token": 5.0 * input / 1e6,
            "cache_read_input_token_cost": 0.1 * input / 1e6,
            "cache_creation_input_token_cost": 1.25 * input / 1e6,
        });
        table.insert(model.to_owned(), serde_json::to_value(litellm::convert(model, &listed))?);
    }
    for (key, listed) in list {
        let listed: Value = serde_json::from_str(listed.get())?;
        if let Some((id, entry)) = id_in_transcripts(&key, &listed).zip(litellm::convert(&key, &listed)) {
            table.insert(id.to_owned(), serde_json::to_value(entry)?);
        }
    }
    for (model, changes) in corrections() {
        let entry = table.get_mut(model).with_context(|| format!("the list no longer has {model}"))?;
        changes.as_object().into_iter().flatten().for_each(|(key, value)| entry[key] = value.clone());
    }
    let mut text = format!("{}\n", chrono::Utc::now().date_naive());
    for (id, entry) in &table {
        let (mut entry, bare) = (entry.clone(), table.get(model_id::bare(id)).filter(|_| model_id::bare(id) != id));
        // The list has multipliers under a model's own id only.
        bare.inspect(|bare| (entry["fast"], entry["us_only"]) = (bare["fast"].clone(), bare["us_only"].clone()));
        // An id that costs what its bare form does is found through that.
        if bare != Some(&entry) {
            text += &format!("{id} {entry}\n");
        }
    }
    std::fs::write(TABLE, &text)?;
    println!("Wrote {} prices to {TABLE}.", text.lines().count() - 1);
    Ok(())
}

/// The id under which Anthropic, Bedrock or Vertex answers, for a Claude model whose cache prices are listed.
fn id_in_transcripts<'a>(key: &'a str, listed: &Value) -> Option<&'a str> {
    let id = match listed["litellm_provider"].as_str()? {
        "anthropic" => key,
        "bedrock" | "bedrock_converse" if key.contains("anthropic.") && !key.contains('/') => key,
        "vertex_ai-anthropic_models" if key.contains('@') => key.strip_prefix("vertex_ai/")?,
        _ => return None,
    };
    (id.contains("claude") && listed["cache_creation_input_token_cost"].is_number()).then_some(id)
}
