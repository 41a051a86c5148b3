//! A group as a template value. A session can have thousands, so each is converted when first read.

use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use minijinja::value::{Enumerator, Object, ObjectRepr, Serde};
use minijinja::{Error, ErrorKind, Value, context};

use super::misspellings::Misspellings;
use super::{Root, TemplateData};
use crate::base::span::{self, Span};
use crate::model::{Group, Groups};

/// The fields that are worked out only when read.
pub(super) const ON_DEMAND: [&str; 3] = ["intervals", "target", "limit_share"];

pub struct GroupObject {
    data: Arc<TemplateData>,
    pub groups: Arc<Groups>,
    pub index: usize,
    misspellings: Misspellings,
    fields: OnceLock<Value>,
}

impl GroupObject {
    pub(super) fn value(root: &Root, groups: &Arc<Groups>, index: usize) -> Value {
        let (data, groups, misspellings) = (root.data.clone(), groups.clone(), root.misspellings.clone());
        Value::from_object(Self { data, groups, index, misspellings, fields: OnceLock::new() })
    }

    /// For functions that take a group.
    pub fn from_value(value: &Value) -> Result<Arc<Self>, Error> {
        let wrong = || Error::new(ErrorKind::InvalidOperation, format!("expected a group, found {}", value.kind()));
        value.downcast_object().ok_or_else(wrong)
    }

    pub fn group(&self) -> &Group {
        &self.groups.all[self.index]
    }

    fn intervals(&self) -> Value {
        let interval = |span: &Span| context! { start => span::seconds(span.start), end => span::seconds(span.end) };
        self.group().intervals.iter().map(interval).collect::<Vec<_>>().into()
    }

    fn fields(&self) -> &Value {
        self.fields.get_or_init(|| self.misspellings.watch("group", Serde(self.group()).into()))
    }
}

impl fmt::Debug for GroupObject {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.group().fmt(formatter)
    }
}

impl Object for GroupObject {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let group = self.group();
        Some(match key {
            // A table reads only these of each group, which spares converting the rest.
            "kind" => Serde(group.kind).into(),
            "status" => self.misspellings.watch(key, Serde(group.status).into()),
            "description" => self.misspellings.watch(key, group.description.as_deref().into()),
            "attention" => self.misspellings.watch(key, Serde(&group.attention).into()),
            "time" => self.misspellings.watch("group.time", Serde(group.time).into()),
            "tool" => self.misspellings.watch(key, group.tool.as_deref().into()),
            "intervals" => self.intervals(),
            "target" => self.misspellings.watch(key, group.target().into()),
            "limit_share" => self.misspellings.watch(key, self.data.on_demand.limit_share(group).into()),
            _ => return self.fields().as_object()?.get_value_by_str(key),
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.fields().try_iter().into_iter().flatten().chain(ON_DEMAND.map(Value::from)).collect())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}

/// The list of all agents. Its length is known sooner than its items.
#[derive(Debug)]
pub(super) struct Agents(pub Weak<Root>);

impl Object for Agents {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let index = key.as_usize()?;
        self.0.upgrade()?.agents().get(index).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.upgrade().map_or(0, |root| root.data.model.groups.agent_count()))
    }
}
