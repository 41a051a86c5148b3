//! One line of a table: a group with one of its rows, or with all of them merged.

use std::sync::Arc;

use crate::model::{Group, Groups, Kind, Row, Spending};

#[derive(Debug)]
enum Shown {
    Model(usize),
    Merged(Row),
}

#[derive(Debug)]
pub struct Line {
    pub groups: Arc<Groups>,
    /// The place of its group among all.
    pub index: usize,
    shown: Shown,
    pub first: bool,
    pub last: bool,
    /// Whether names are shorter and figures finer than in the specified table.
    pub is_brief: bool,
}

impl Line {
    /// A group without rows still has one line.
    pub fn of(groups: &Arc<Groups>, index: usize, per_model: bool) -> impl Iterator<Item = Self> + use<> {
        let (groups, count) = (groups.clone(), Self::count(&groups.all[index], per_model));
        (0..count).map(move |row| {
            let spending = &groups.all[index].spending;
            let shown = if count == spending.rows.len() { Shown::Model(row) } else { Shown::Merged(spending.merged()) };
            Self { groups: groups.clone(), index, shown, first: row == 0, last: row + 1 == count, is_brief: false }
        })
    }

    pub fn count(group: &Group, per_model: bool) -> usize {
        if per_model { group.spending.rows.len().max(1) } else { 1 }
    }

    pub fn group(&self) -> &Group {
        &self.groups.all[self.index]
    }

    pub fn row(&self) -> &Row {
        match &self.shown {
            Shown::Model(index) => &self.group().spending.rows[*index],
            Shown::Merged(row) => row,
        }
    }

    pub fn is_merged(&self) -> bool {
        matches!(self.shown, Shown::Merged(_))
    }

    /// The whole session's spending.
    pub fn whole(&self) -> &Spending {
        &self.groups.all[Groups::SUM].spending
    }

    /// The JSON Pointer of the group.
    pub fn pointer(&self) -> String {
        match self.group().kind {
            Kind::Start => "/start".to_owned(),
            Kind::Sum => "/sum".to_owned(),
            Kind::Main => "/main".to_owned(),
            Kind::Agent => format!("/agents/{}", self.index - Groups::FIRST_AGENT),
        }
    }
}
