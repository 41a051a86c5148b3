//! What the model lacks. A render shows it as nothing; `preview` and `doctor` name what is misspelt.

use std::sync::{Arc, Mutex, PoisonError};

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ValueKind};

use super::group::Agents;
use super::{GroupObject, Root};
use crate::base::text;

/// Maps in which a key may well be absent, so that only a near miss counts.
const OPEN_MAPS: [&str; 2] = ["hook", "vars"];

#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    pub name: String,
    /// The map that lacks it; empty at the top.
    pub owner: String,
    pub hint: String,
}

impl Miss {
    pub fn at_top(name: &str) -> Self {
        Self { name: name.to_owned(), owner: String::new(), hint: text::suggestion(name, Root::names()) }
    }
}

/// The default notices nothing.
#[derive(Clone, Debug, Default)]
pub struct Misspellings(Option<Arc<Mutex<Vec<Miss>>>>);

impl Misspellings {
    pub fn checked() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn is_checked(&self) -> bool {
        self.0.is_some()
    }

    pub fn misses(&self) -> Vec<Miss> {
        self.0.as_ref().map_or_default(|misses| misses.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }

    pub fn missed_name(&self, name: &str) {
        self.note(|| Miss::at_top(name));
    }

    /// The same value, except that reading what it lacks is noticed, and that what is unknown in it is
    /// undefined: Jinja would spell it `None` in `~` and `join`, and pass it through `default`.
    pub fn watch(&self, path: &str, value: Value) -> Value {
        if value.downcast_object_ref::<GroupObject>().is_some() || value.downcast_object_ref::<Agents>().is_some() {
            return value;
        }
        match value.kind() {
            ValueKind::None => Value::UNDEFINED,
            ValueKind::Map => {
                let path = if self.is_checked() { path.to_owned() } else { String::new() };
                Value::from_object(Watched { value, path, misspellings: self.clone() })
            }
            ValueKind::Seq if value.get_item_by_index(0).is_ok_and(|item| item.kind() == ValueKind::Map) => {
                value.try_iter().into_iter().flatten().map(|item| self.watch(path, item)).collect::<Vec<_>>().into()
            }
            _ => value,
        }
    }

    fn note(&self, miss: impl FnOnce() -> Miss) {
        if let Some(misses) = &self.0 {
            let (mut misses, miss) = (misses.lock().unwrap_or_else(PoisonError::into_inner), miss());
            if !misses.contains(&miss) {
                misses.push(miss);
            }
        }
    }
}

#[derive(Debug)]
struct Watched {
    value: Value,
    path: String,
    misspellings: Misspellings,
}

impl Object for Watched {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let found = self.value.as_object()?.get_value(key);
        if !self.misspellings.is_checked() {
            return found.map(|found| self.misspellings.watch("", found));
        }
        let name = key.to_string();
        if let Some(found) = found {
            return Some(self.misspellings.watch(&format!("{}.{name}", self.path), found));
        }
        let known: Vec<_> = self.value.try_iter().ok()?.map(|key| key.to_string()).collect();
        let is_open = OPEN_MAPS.iter().any(|open| self.path.split('.').next() == Some(open));
        let is_near =
            |known: &String| name.len() > 3 && strsim::damerau_levenshtein(known, &name) <= 1 + name.len() / 8;
        if !is_open || known.iter().any(is_near) {
            let hint = text::suggestion(&name, known.iter().map(String::as_str));
            self.misspellings.note(|| Miss { name, owner: self.path.clone(), hint });
        }
        None
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.value.try_iter().into_iter().flatten().collect())
    }
}
