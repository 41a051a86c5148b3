//! Claude Code's settings files. An edit leaves the keys that it does not name as they are written.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use crate::base::span::{DAY, Millis};
use crate::base::{files, json};
use crate::claude::Env;
use crate::config::Config;

const DEFAULT_RETENTION_DAYS: f64 = 30.0;
pub const STATUS_LINE: &str = "statusLine";
pub const SUBAGENTS: &str = "subagentStatusLine";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    User,
    Project,
    Local,
}

impl Level {
    pub fn path(self, env: &Env) -> anyhow::Result<PathBuf> {
        Ok(match self {
            Self::User => {
                env.claude.as_ref().context("no home folder: set HOME or CLAUDE_CONFIG_DIR")?.join("settings.json")
            }
            Self::Project => env.directory.join(".claude").join("settings.json"),
            Self::Local => {
                let is_root = |folder: &&Path| folder.join(".git").exists() && Some(*folder) != env.home.as_deref();
                env.directory
                    .ancestors()
                    .find(is_root)
                    .unwrap_or(&env.directory)
                    .join(".claude")
                    .join("settings.local.json")
            }
        })
    }
}

pub struct Settings {
    pub path: PathBuf,
    pub values: Value,
    text: String,
    as_read: Option<String>,
}

impl Settings {
    /// A file that is missing or empty has no settings.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let as_read = files::optional(files::read_text(path)).with_context(|| path.display().to_string())?;
        let text = as_read.clone().filter(|text| !text.trim().is_empty()).unwrap_or_else(|| "{}\n".to_owned());
        let values: Value =
            serde_json::from_str(&json::repair(text.as_bytes())).map_err(|error| json::fault(path, &text, &error))?;
        ensure!(values.is_object(), "{}: line 1: expected settings in braces", path.display());
        Ok(Self { path: path.to_owned(), values, text, as_read })
    }

    /// Null removes the key.
    pub fn set(&mut self, key: &str, value: &Value) -> anyhow::Result<()> {
        if self.values[key] == *value {
            return Ok(());
        }
        let root = CstRootNode::parse(&self.text, &Default::default())?;
        let object = root.object_value_or_set();
        let mut named = object.properties();
        named.retain(|property| property.name().is_some_and(|name| name.decoded_value().is_ok_and(|name| name == key)));
        // Of keys that are repeated, the last counts.
        match named.pop_if(|_| !value.is_null()) {
            Some(property) => property.set_value(input(value)),
            None if value.is_null() => {}
            None => drop(object.append(key, input(value))),
        }
        named.into_iter().for_each(|property| property.remove());
        (self.text, self.values[key]) = (root.to_string(), value.clone());
        Ok(())
    }

    pub fn save(&self) -> anyhow::Result<()> {
        let is_unchanged = files::optional(files::read_text(&self.path))? == self.as_read;
        ensure!(is_unchanged, "{} has changed meanwhile, so it is left alone; try again", self.path.display());
        files::replace(&self.path, &self.text).with_context(|| self.path.display().to_string())
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, field)| (key.clone(), input(field))).collect())
        }
    }
}

/// The cells by which a status line's entry is indented.
pub fn padding(entry: &Value) -> u64 {
    entry["padding"].as_f64().unwrap_or(0.0) as u64
}

/// The settings files of the user's organisation, in order of precedence.
pub fn list_managed_files(env: &Env, config: &Config) -> Vec<PathBuf> {
    let main = config.locate(&config.managed_settings);
    let directory = main.with_extension("d");
    let mut names = files::names_in(&directory);
    names.retain(|name| name.ends_with(".json") && !name.starts_with('.'));
    names.sort();
    let remote = env.claude.as_ref().map(|claude| claude.join("remote-settings.json"));
    remote.into_iter().chain(names.iter().rev().map(|name| directory.join(name))).chain([main]).collect()
}

/// Whether the organisation's `modelPricing` changes the client's totals.
pub fn has_managed_pricing(env: &Env, config: &Config) -> bool {
    find_value(list_managed_files(env, config), "modelPricing").is_some()
}

/// How long after its last change Claude Code deletes a transcript.
pub fn get_retention(env: &Env, config: &Config) -> Millis {
    let paths = list_managed_files(env, config).into_iter().chain(Level::User.path(env).ok());
    let days = find_value(paths, "cleanupPeriodDays").and_then(|days| days.as_f64());
    (days.filter(|&days| days >= 1.0).unwrap_or(DEFAULT_RETENTION_DAYS).min(1e6) * DAY as f64) as Millis
}

/// The value of `key` in the first readable file that has it.
fn find_value(paths: impl IntoIterator<Item = PathBuf>, key: &str) -> Option<Value> {
    let read_value = |path: PathBuf| json::value(&files::read(&path).ok()?).ok()?.get_mut(key).map(Value::take);
    paths.into_iter().filter_map(read_value).find(|value| !value.is_null())
}
