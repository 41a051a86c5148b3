//! What a report asks for, and which of its rows each part of a ledger belongs to.

use std::ops::RangeInclusive;

use anyhow::ensure;
use serde::Serialize;

use super::period::Period;
use crate::base::calendar::{self, Date};
use crate::base::span::{DAY, HOUR, Millis, QUARTER};
use crate::claude::{Env, discover, model_id, project};
use crate::ledger::kinds::Kind;

/// The key of what has no such key.
const NONE: &str = "(none)";
pub const UNKNOWN: &str = "unknown";
const BLOCK_QUARTERS: i64 = 5 * HOUR / QUARTER;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum By {
    Day,
    Week,
    Month,
    Block,
    Project,
    Session,
    Branch,
    Type,
    Model,
    Skill,
    Mcp,
    Account,
    /// Within one session
    Tool,
}

#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct Filters {
    /// The first day: 2027-01-31, 2026-12, today, yesterday, monday, last-month, 7d or 4w
    #[arg(long, value_name = "DATE", value_parser = Period::parse)]
    since: Option<Period>,
    /// The last day
    #[arg(long, value_name = "DATE", value_parser = Period::parse)]
    until: Option<Period>,
    /// Both at once, as in `--in last-month`
    #[arg(long = "in", value_name = "DATE", value_parser = Period::parse, conflicts_with_all = ["since", "until"])]
    period: Option<Period>,
    /// Only this project: its directory, or that directory's name
    #[arg(long)]
    project: Option<String>,
    /// Only this git branch
    #[arg(long)]
    branch: Option<String>,
    /// Only this model: its id, or a part such as opus
    #[arg(long)]
    model: Option<String>,
}

pub struct Query {
    /// One or two keys.
    pub by: Vec<By>,
    /// `None` stands for responses without a timestamp.
    pub dates: RangeInclusive<Option<Date>>,
    /// A directory, or its last name.
    pub project: Option<String>,
    pub branch: Option<String>,
    /// A model's id in any spelling, or a part of one.
    pub model: Option<String>,
}

impl By {
    pub fn is_time(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month | Self::Block)
    }

    pub fn get_name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// `blocks` are the quarters at which the blocks start.
    pub(super) fn get_time_key(self, quarter: i64, blocks: &[i64]) -> Option<String> {
        let at = quarter.saturating_mul(QUARTER);
        let block = || blocks.get(blocks.partition_point(|&start| start <= quarter).saturating_sub(1));
        match self {
            _ if !self.is_time() => None,
            _ if quarter == 0 => Some(UNKNOWN.to_owned()),
            Self::Day => Some(Date::from_local(at).to_string()),
            Self::Week => Some(Date::from_local(at).get_week_start().to_string()),
            Self::Month => calendar::format_local(at, "%Y-%m").ok(),
            _ => block().map_or(Some(UNKNOWN.to_owned()), |start| {
                calendar::format_local(start * QUARTER, "%Y-%m-%d %H:%M").ok()
            }),
        }
    }

    /// Dollars without tokens have the default kind.
    pub(super) fn get_kind_key(self, kind: &Kind) -> Option<&str> {
        let name = match self {
            Self::Model if kind.rate_key.model.is_empty() => UNKNOWN,
            Self::Model => &kind.rate_key.model,
            Self::Branch => &kind.branch,
            Self::Type => &kind.agent_type,
            Self::Skill => &kind.skill,
            Self::Mcp => &kind.mcp_server,
            _ => return None,
        };
        Some(if name.is_empty() { NONE } else { name })
    }
}

impl Query {
    pub fn new(by: &[By], filters: &Filters, env: &Env) -> anyhow::Result<Self> {
        ensure!(
            by.len() < 2 || matches!(by, [one, other] if one != other),
            "--by takes one key, or two different ones"
        );
        let today = Date::from_local(env.clock.now);
        let since = filters.since.as_ref().or(filters.period.as_ref());
        let until = filters.until.as_ref().or(filters.period.as_ref().filter(|period| !period.is_relative()));
        let first = since.and_then(|period| period.get_days(today)).map(|(first, _)| first);
        let last = until.and_then(|period| period.get_days(today)).map(|(_, last)| last);
        // Responses without a date belong to no range.
        let dates = first.or(last.and(Some(Date::MIN)))..=last.or(Some(Date::MAX));
        ensure!(!dates.is_empty(), "--since is after --until");
        let resolve_project = |name: &String| {
            let path = env.expand(name.as_ref());
            if name.starts_with(['.', '~']) && path.is_dir() {
                project::find_project(&discover::resolved(&path).to_string_lossy(), env.home.as_deref())
            } else {
                name.trim_end_matches(['/', '\\']).to_owned()
            }
        };
        Ok(Self {
            by: if by.is_empty() { vec![By::Day] } else { by.to_vec() },
            dates,
            project: filters.project.as_ref().map(resolve_project),
            branch: filters.branch.clone(),
            model: filters.model.clone(),
        })
    }

    /// Every quarter that can fall on one of the dates, in any time zone.
    pub(super) fn get_quarters(&self) -> RangeInclusive<i64> {
        let get_quarter = |date: Date, day_offset: Millis| (date.to_utc_millis() + day_offset * DAY) / QUARTER;
        let first = self.dates.start().map_or(i64::MIN, |date| get_quarter(date, -1));
        first..=self.dates.end().map_or(0, |date| get_quarter(date, 2))
    }

    pub(super) fn includes_quarter(&self, quarter: i64) -> bool {
        self.dates.contains(&(quarter != 0).then(|| Date::from_local(quarter.saturating_mul(QUARTER))))
    }

    pub(super) fn includes_project(&self, project: &str) -> bool {
        let is_match = |requested: &str| {
            project.rsplit(['/', '\\']).next() == Some(requested)
                || project::normalize(project) == project::normalize(requested)
        };
        self.project.as_deref().is_none_or(is_match)
    }

    pub(super) fn includes_kind(&self, kind: &Kind) -> bool {
        let is_match = |requested: &str| {
            let (model, requested) = (model_id::canonical(&kind.rate_key.model), model_id::canonical(requested));
            // A whole id must not also match its successors.
            let is_whole_id = requested.starts_with("claude-") && requested.contains(char::is_numeric);
            if is_whole_id { model == requested } else { model.contains(&requested) }
        };
        self.branch.as_ref().is_none_or(|branch| kind.branch == *branch) && self.model.as_deref().is_none_or(is_match)
    }

    /// Work is stored by session and time, so it is unknown for a part of a session's responses.
    pub(super) fn has_work(&self) -> bool {
        self.branch.is_none()
            && self.model.is_none()
            && self.by.iter().all(|by| by.get_kind_key(&Kind::default()).is_none())
    }
}

/// A block starts at the full hour of the first response after the preceding block has ended.
pub(super) fn find_block_starts(mut active_quarters: Vec<i64>) -> Vec<i64> {
    active_quarters.sort_unstable();
    let mut starts: Vec<i64> = Vec::new();
    for quarter in active_quarters.into_iter().filter(|&quarter| quarter > 0) {
        if starts.last().is_none_or(|start| quarter >= start + BLOCK_QUARTERS) {
            starts.push(quarter - quarter % (HOUR / QUARTER));
        }
    }
    starts
}
