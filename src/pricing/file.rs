//! Prices that the user lists, in a JSON file or in a table of the config.

use std::path::Path;

use foldhash::HashMap;

use super::{List, Source, keys};
use crate::base::problems::Problems;
use crate::base::{files, json};
use crate::config::prices::PriceEntry;

pub struct Table(HashMap<String, PriceEntry>);

impl Table {
    /// Of two entries for one model, the later stands.
    pub fn new(entries: impl Iterator<Item = (String, PriceEntry)>, origin: &Path, problems: &Problems) -> Self {
        let mut table = HashMap::default();
        for (model, entry) in entries {
            match entry.misspelling() {
                Some(cause) => problems.in_file(origin, None, format_args!("{model}: {cause}")),
                None => drop(table.insert(keys::normal(&model), entry)),
            }
        }
        Self(table)
    }
}

impl List for Table {
    fn entry(&self, key: &str) -> Option<PriceEntry> {
        self.0.get(key).cloned()
    }
}

/// A file with one invalid entry gives no prices at all.
pub fn load(path: &Path, required: bool, problems: &Problems) -> Option<Box<dyn Source>> {
    let text = files::read_text(path);
    let text = if required { text.map(Some) } else { files::optional(text) };
    let text = text.inspect_err(|error| problems.in_file(path, None, error)).ok()??;
    let entries = serde_json::from_str::<Vec<PriceEntry>>(&text);
    let entries =
        entries.inspect_err(|error| problems.in_file(path, Some(error.line()), json::cause(&text, error))).ok()?;
    let named = entries.into_iter().zip(1..).map(|(entry, number)| match entry.other.get("model") {
        Some(serde_json::Value::String(model)) if !model.trim().is_empty() => Ok((model.clone(), entry)),
        _ => Err(format!("entry {number} needs a `model`")),
    });
    let named = named.collect::<Result<Vec<_>, _>>().inspect_err(|cause| problems.in_file(path, None, cause)).ok()?;
    Some(Box::new(Table::new(named.into_iter(), path, problems)))
}
