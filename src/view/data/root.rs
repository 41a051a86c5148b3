//! The names that a template starts from. A new one is one entry in [`FIELDS`].

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{Value, context};
use serde::Serialize;

use super::group::Agents;
use super::misspellings::Misspellings;
use super::{GroupObject, TemplateData, Terminal};
use crate::base::{span, text};
use crate::model::{Groups, Usage};
use crate::providers::columns::Line;
use crate::providers::git::Repository;
use crate::providers::jobs::GitStatus;
use crate::providers::plugin::protocol::style_key;
use crate::view::theme::{self, Theme};

type Field = (&'static str, fn(&Arc<Root>) -> Value);

const FIELD_COUNT: usize = 33;
const FIELDS: [Field; FIELD_COUNT] = [
    ("now", |root| span::seconds(root.data.model.now).into()),
    ("session", session),
    ("model", |root| {
        let hook = &root.data.model.hook;
        context! { id => hook.text("/model/id"), name => hook.model_name() }
    }),
    ("user", |root| root.data.model.user.as_deref().into()),
    ("context", |root| convert(root.data.model.context)),
    ("terminal", |root| convert(root.terminal)),
    ("git", git),
    ("start", |root| root.groups(&root.data.model.groups).get(Groups::START).into()),
    ("sum", |root| root.groups(&root.data.model.groups).get(Groups::SUM).into()),
    ("main", |root| root.groups(&root.data.model.groups).get(Groups::MAIN).into()),
    ("other", |root| convert(root.data.model.statement.as_ref().map(|statement| &statement.other))),
    ("bill", |root| convert(root.data.model.statement.as_ref().map(|statement| &statement.bill))),
    ("agents", |root| Value::from_object(Agents(Arc::downgrade(root)))),
    ("running", |root| root.data.model.groups.agents().iter().filter(|agent| agent.is_running()).count().into()),
    ("max_agents", |root| root.data.config.max_agents.into()),
    ("todos", |root| convert((root.data.on_demand.deferred.todos)())),
    ("sessions", |root| convert((root.data.on_demand.deferred.sessions)())),
    ("waiting", |root| convert((root.data.on_demand.deferred.waiting)())),
    ("layout", |root| convert(&root.data.config.layout)),
    ("limits", |root| convert(root.data.on_demand.limits())),
    ("cache", |root| convert(&root.data.model.cache)),
    ("compactions", |root| convert(&root.data.model.groups.compactions)),
    ("priced", |root| root.data.model.priced.into()),
    ("reported_cost", |root| convert(&root.data.model.reported_cost)),
    ("columns", |root| convert(&root.data.on_demand.columns().shown)),
    ("added_columns", |root| {
        let TemplateData { config, on_demand, .. } = &*root.data;
        let has_none = config.columns.is_empty() && config.plugins.is_empty();
        convert(if has_none { Vec::new() } else { on_demand.columns().added() })
    }),
    ("usage", |root| {
        let get = |root: &Arc<Root>, key: &str| field(root.data.on_demand.usage(), key);
        Lazy::value(root, keys(Usage::default()).collect(), get)
    }),
    ("commands", |root| {
        let names = root.data.config.commands.keys().cloned().collect();
        Lazy::value(root, names, |root, name| {
            let output = root.data.on_demand.command(name);
            if root.data.color { output.into() } else { output.map(|output| text::unstyled(&output)).into() }
        })
    }),
    ("plugins", |root| {
        let names = root.data.config.plugins.keys().cloned().collect();
        Lazy::value(root, names, plugin_values)
    }),
    ("vars", |root| convert(&root.data.config.vars)),
    ("counting", |root| root.data.model.counting.into()),
    ("hook", |root| convert(&root.data.model.hook.value)),
    ("problems", |root| root.data.problems.messages().into()),
];

fn convert(value: impl Serialize) -> Value {
    Serde(value).into()
}

fn session(root: &Arc<Root>) -> Value {
    let model = &root.data.model;
    context! {
        id => model.session_id.as_str(),
        name => model.hook.text("/session_name"),
        directory => text::clean(&model.directory.to_string_lossy()),
        host => model.host.as_deref(),
    }
}

fn plugin_values(root: &Arc<Root>, name: &str) -> Value {
    let values = root.data.on_demand.plugin_values(&|keys| root.part_for_plugin(keys)).get(name);
    let is_value = |(key, _): &(&String, _)| !key.ends_with(&style_key(""));
    convert(values.and_then(Option::as_ref).map(|values| BTreeMap::from_iter(values.iter().filter(is_value))))
}

fn git(root: &Arc<Root>) -> Value {
    let keys = ["branch", "operation", "status"].map(str::to_owned).into_iter().chain(keys(GitStatus::default()));
    Lazy::value(root, keys.collect(), |root, key| match key {
        "branch" => root.data.on_demand.repository().and_then(|repository| repository.branch.as_deref()).into(),
        "operation" => root.data.on_demand.repository().and_then(Repository::operation).into(),
        "status" => convert(root.data.on_demand.git_status()),
        _ => field(root.data.on_demand.git_status(), key),
    })
}

fn keys(of: impl Serialize) -> impl Iterator<Item = String> {
    convert(of).try_iter().into_iter().flatten().map(|key| key.to_string())
}

fn field(of: Option<impl Serialize>, key: &str) -> Value {
    of.and_then(|of| convert(of).get_attr(key).ok()).into()
}

pub struct Root {
    pub data: Arc<TemplateData>,
    pub terminal: Terminal,
    pub misspellings: Misspellings,
    values: [OnceLock<Value>; FIELD_COUNT],
    /// Those of the model, and those with every agent listed.
    groups: [OnceLock<Vec<Value>>; 2],
    theme: OnceLock<Theme>,
}

impl Root {
    pub fn new(data: Arc<TemplateData>, terminal: Terminal, misspellings: Misspellings) -> Arc<Self> {
        Arc::new(Self {
            data,
            terminal,
            misspellings,
            values: [const { OnceLock::new() }; FIELD_COUNT],
            groups: Default::default(),
            theme: OnceLock::new(),
        })
    }

    pub fn theme(&self) -> &Theme {
        self.theme_or(theme::DEFAULT)
    }

    /// The first call settles which theme stands in if the config names none.
    pub fn theme_or(&self, default: &str) -> &Theme {
        let TemplateData { config, problems, .. } = &*self.data;
        self.theme.get_or_init(|| Theme::named(config.layout.theme.as_deref().unwrap_or(default), config, problems))
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        FIELDS.into_iter().map(|(name, _)| name)
    }

    pub fn value(self: &Arc<Self>) -> Value {
        Value::from_dyn_object(self.clone())
    }

    /// What a plugin finds at these keys: anything but the plugins' own values, which it is making.
    pub fn part_for_plugin(self: &Arc<Self>, keys: &[String]) -> Option<Value> {
        keys.first().filter(|&first| first != "plugins")?;
        keys.iter().try_fold(self.value(), |value, key| match key.parse::<usize>() {
            Ok(index) if value.kind() == minijinja::value::ValueKind::Seq => value.get_item_by_index(index).ok(),
            _ => value.get_attr(key).ok(),
        })
    }

    /// The values of the model's groups, or of [`TemplateData::all_groups`], in the same order.
    pub fn groups(&self, groups: &Arc<Groups>) -> &[Value] {
        let values = &self.groups[usize::from(!Arc::ptr_eq(groups, &self.data.model.groups))];
        values.get_or_init(|| (0..groups.all.len()).map(|index| GroupObject::value(self, groups, index)).collect())
    }

    pub fn group_of(&self, line: &Line) -> Value {
        self.groups(&line.groups)[line.index].clone()
    }

    pub fn agents(&self) -> &[Value] {
        self.groups(self.data.all_groups()).get(Groups::FIRST_AGENT..).unwrap_or_default()
    }
}

impl fmt::Debug for Root {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("model")
    }
}

impl Object for Root {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let Some(index) = Self::names().position(|name| name == key) else {
            self.misspellings.missed_name(key);
            return None;
        };
        let compute = || self.misspellings.watch(key, FIELDS[index].1(self));
        Some(self.values[index].get_or_init(compute).clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(Self::names().map(Value::from).collect())
    }
}

/// A map whose values are each worked out when read. Its own name can be looked up sooner: merely
/// defining a macro looks up every name in it.
struct Lazy {
    root: Weak<Root>,
    keys: Vec<String>,
    get: fn(&Arc<Root>, &str) -> Value,
}

impl Lazy {
    fn value(root: &Arc<Root>, keys: Vec<String>, get: fn(&Arc<Root>, &str) -> Value) -> Value {
        Value::from_object(Self { root: Arc::downgrade(root), keys, get })
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.keys.fmt(formatter)
    }
}

impl Object for Lazy {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = key.as_str().filter(|key| self.keys.iter().any(|known| known == key))?;
        Some((self.get)(&self.root.upgrade()?, key))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys.iter().map(Value::from).collect())
    }
}
