//! The model as templates see it.

mod for_columns;
mod group;
pub mod json;
pub mod misspellings;
mod root;

use std::sync::Arc;

use serde::Serialize;

pub use self::for_columns::{cells_of, lines_of, row_value};
pub use self::group::GroupObject;
pub use self::root::Root;
use crate::base::problems::Problems;
use crate::config::Config;
use crate::model::{Groups, Model};
use crate::providers::OnDemand;

/// All that a template can read.
pub struct TemplateData {
    pub model: Model,
    pub on_demand: OnDemand,
    pub config: Arc<Config>,
    pub problems: Problems,
    pub color: bool,
}

impl TemplateData {
    /// The groups with every agent listed, which can take longer to get than the model's own.
    pub fn all_groups(&self) -> &Arc<Groups> {
        let OnDemand { all_groups, deferred, .. } = &self.on_demand;
        if self.model.groups.unlisted == 0 { &self.model.groups } else { all_groups.get_or_init(&deferred.all_groups) }
    }

    /// What the last line has to say, if anything. That numbers are partial comes first, where no cut reaches it.
    pub fn notice(&self) -> Option<String> {
        let counting = match self.model.counting {
            Some(percent) => Some(format!("still counting ({}%)", percent as u64)),
            None => self.on_demand.is_counting_usage().then(|| "still counting today's usage".to_owned()),
        };
        let notes: Vec<_> = counting.into_iter().chain(self.problems.messages()).collect();
        (!notes.is_empty()).then(|| format!("! {}", notes.join("; ")))
    }
}

/// `width` and `height` are what our output may take; `None` is no limit.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Terminal {
    pub columns: Option<usize>,
    pub lines: Option<usize>,
    pub width: Option<usize>,
    pub height: Option<usize>,
}

impl Terminal {
    /// The part of the terminal that Claude Code gives its status line.
    pub fn under_prompt(columns: Option<usize>, lines: Option<usize>) -> Self {
        let width = columns.map(|columns| columns.saturating_sub(4).max(1));
        Self { columns, lines, width, height: lines.map(|lines| (lines / 2).saturating_sub(5).max(1)) }
    }

    pub fn of_width(columns: Option<usize>) -> Self {
        Self { columns, width: columns, ..Self::default() }
    }
}
