//! The JSON that Claude Code sends on stdin.

use std::path::PathBuf;

use serde_json::Value;

use crate::base::budget::Budget;
use crate::base::problems::{Origin, Problems};
use crate::base::span::{self, Millis};
use crate::base::tokens::{Counts, Name};
use crate::base::{json, platform, text};

const LARGEST_INPUT: usize = 16 << 20;
const UNLIMITED_PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct Hook {
    /// As it came, for commands.
    pub raw: String,
    /// Always an object, with its text cleaned.
    pub value: Value,
    pub transcript: Option<PathBuf>,
    pub directory: Option<PathBuf>,
    /// The worktree in use, if `directory` is not in it.
    pub worktree: Option<PathBuf>,
    /// Whether we put it together for a session that is seen from outside.
    pub is_made_up: bool,
}

impl Hook {
    pub fn new(mut value: Value) -> Self {
        if !value.is_object() {
            value = Value::Object(Default::default());
        }
        let path = |pointer| at(&value, pointer)?.as_str().filter(|path| !path.is_empty()).map(PathBuf::from);
        let (transcript, directory) =
            (path("/transcript_path"), path("/workspace/current_dir").or_else(|| path("/cwd")));
        // After a session has entered a worktree, its directory can still be the project's.
        let is_in_project = |tree: &PathBuf| {
            let project = path("/worktree/original_cwd");
            directory
                .as_ref()
                .is_none_or(|here| !here.starts_with(tree) && project.is_none_or(|project| here.starts_with(project)))
        };
        let worktree = path("/worktree/path").filter(is_in_project);
        let raw = value.to_string();
        text::clean_json(&mut value);
        if value["model"].is_string() {
            value["model"] = serde_json::json!({ "id": value["model"] });
        }
        Self { raw, value, transcript, directory, worktree, is_made_up: false }
    }

    /// Reads until the JSON is whole, so a stdin that is never closed costs nothing.
    pub fn read(budget: Budget, problems: &Problems) -> Self {
        let (mut bytes, mut chunk) = (Vec::new(), [0; 8192]);
        let mut next_try = 0;
        while let Ok(count @ 1..) = platform::read_stdin(&mut chunk, budget.left_or(UNLIMITED_PATIENCE)) {
            bytes.extend(&chunk[..count]);
            if bytes.len() > LARGEST_INPUT {
                problems.add(Origin::Stdin, format_args!("larger than {} MiB; ignored", LARGEST_INPUT >> 20));
                return Self::new(Value::Null);
            }
            if bytes.len() >= next_try && bytes.trim_ascii_end().ends_with(b"}") {
                match json::value(&bytes) {
                    Err(error) if error.is_eof() => next_try = bytes.len() + bytes.len() / 8,
                    parsed => return Self::new(parsed.unwrap_or_default()),
                }
            }
            if budget.is_spent() && count < chunk.len() {
                break;
            }
        }
        Self::new(json::value(&bytes).unwrap_or_default())
    }

    /// Removes the values that cannot be true, so that they count as absent.
    pub fn drop_impossible(&mut self, now: Millis) {
        let is_percentage =
            |value: &Value, most: f64| value.as_f64().is_some_and(|value| (0.0..=most).contains(&value));
        let counts = [
            "total_input_tokens",
            "current_usage/input_tokens",
            "current_usage/cache_read_input_tokens",
            "current_usage/cache_creation_input_tokens",
        ];
        let has_tokens = counts.iter().any(|count| self.positive(&format!("/context_window/{count}")).is_some());
        if let Some(window) = self.value.get_mut("context_window").and_then(Value::as_object_mut)
            && window
                .get("used_percentage")
                .is_some_and(|used| !is_percentage(used, 100.0) || (has_tokens && used == 0.0))
        {
            window.shift_remove("used_percentage");
            window.shift_remove("remaining_percentage");
        }
        if let Some(limits) = self.value.get_mut("rate_limits").and_then(Value::as_object_mut) {
            limits.retain(|name, limit| {
                // Only a spend limit can be exceeded, though not by a timestamp's worth.
                let most = if name == "spend_limit" { 1e6 } else { 100.0 };
                let (used, ends) = (&limit["used_percentage"], limit["resets_at"].as_f64());
                (used.is_null() || is_percentage(used, most)) && ends.is_none_or(|ends| ends > span::seconds(now))
            });
        }
    }

    /// What the client has counted for each agent and model. Only our plugin passes that on.
    pub fn agents_usage(&self) -> Vec<(&str, Vec<(Name, Counts)>)> {
        let read = |usage: &Value| {
            let keys = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
            let [input, output, cache_read, cache_write] = keys.map(|key| usage[key].as_u64().unwrap_or(0));
            let counts = Counts { input, output, cache_read, cache_write, ..Counts::default() };
            Some((usage["model"].as_str()?.into(), counts.capped()))
        };
        let tasks = self.value["tasks"].as_array().into_iter().flatten();
        tasks
            .filter_map(|task| {
                Some((task["id"].as_str()?, task["usage"].as_array()?.iter().filter_map(read).collect()))
            })
            .collect()
    }

    /// Whether it comes from the agent panel or the mod, which state neither the session's total nor its context.
    pub fn is_from_panel(&self) -> bool {
        self.value.get("tasks").is_some() && self.value.get("cost").is_none()
    }

    /// Without a display name the id stands in, and of an ARN only its end.
    pub fn model_name(&self) -> Option<&str> {
        let name = self.text("/model/display_name").or_else(|| self.text("/model/id"))?;
        Some(if name.starts_with("arn:") { super::model_id::bare(name) } else { name })
    }

    pub fn text(&self, pointer: &str) -> Option<&str> {
        at(&self.value, pointer)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn number(&self, pointer: &str) -> Option<f64> {
        at(&self.value, pointer)?.as_f64()
    }

    pub fn positive(&self, pointer: &str) -> Option<u64> {
        self.number(pointer).map(|number| number as u64).filter(|&count| count > 0)
    }
}

/// Our pointers have no escapes, for which `Value::pointer` would copy every key twice.
fn at<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    pointer.split('/').skip(1).try_fold(value, |value, key| value.get(key))
}
