//! Dates, time zones and timestamp formats. This is the only module that names chrono.

use std::fmt;

use chrono::{DateTime, Datelike, Local, Months, NaiveDate, NaiveDateTime, Offset, SecondsFormat, TimeDelta, Weekday};
use serde::{Deserialize, Serialize};

use super::span::{DAY, Millis};

/// A calendar day without a time zone. It displays as `2027-01-31`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Date(NaiveDate);

impl Date {
    pub const MIN: Self = Self(NaiveDate::MIN);
    pub const MAX: Self = Self(NaiveDate::MAX);

    /// The day that contains `at` in the local time zone.
    pub fn from_local(at: Millis) -> Self {
        Self(to_local(at).date_naive())
    }

    /// `pattern` uses `strftime` specifiers.
    pub fn parse(text: &str, pattern: &str) -> Option<Self> {
        NaiveDate::parse_from_str(text, pattern).ok().map(Self)
    }

    /// The start of this day in UTC.
    pub fn to_utc_millis(self) -> Millis {
        Millis::from(self.0.to_epoch_days()) * DAY
    }

    pub fn add_days(self, day_count: i64) -> Option<Self> {
        self.0.checked_add_signed(TimeDelta::try_days(day_count)?).map(Self)
    }

    pub fn add_months(self, month_count: u32) -> Option<Self> {
        self.0.checked_add_months(Months::new(month_count)).map(Self)
    }

    /// Monday is 0.
    pub fn get_weekday(self) -> u32 {
        self.0.weekday().num_days_from_monday()
    }

    /// The Monday on or before this day.
    pub fn get_week_start(self) -> Self {
        self.add_days(-i64::from(self.get_weekday())).unwrap_or(Self::MIN)
    }

    pub fn get_month_start(self) -> Self {
        self.0.with_day(1).map_or(self, Self)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Parses an English weekday name or its abbreviation. Monday is 0.
pub fn parse_weekday(text: &str) -> Option<u32> {
    text.parse::<Weekday>().ok().map(|weekday| weekday.num_days_from_monday())
}

/// Parses RFC 3339. A timestamp without an offset is in UTC.
pub fn parse_timestamp(text: &str) -> Option<Millis> {
    match DateTime::parse_from_rfc3339(text) {
        Ok(time) => Some(time.timestamp_millis()),
        Err(_) => text.parse().ok().map(|time: NaiveDateTime| time.and_utc().timestamp_millis()),
    }
}

/// RFC 3339 in UTC, with milliseconds.
pub fn format_timestamp(at: Millis) -> String {
    DateTime::from_timestamp_millis(at).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// Formats `at` in the local time zone; an `at` that is out of range gives empty text.
/// It fails if `pattern` has an invalid `strftime` specifier.
pub fn format_local(at: Millis, pattern: &str) -> Result<String, fmt::Error> {
    let mut text = String::new();
    if let Some(time) = DateTime::from_timestamp_millis(at) {
        time.with_timezone(&Local).format(pattern).write_to(&mut text)?;
    }
    Ok(text)
}

/// The seconds by which local time is ahead of UTC.
pub fn get_local_offset(at: Millis) -> i32 {
    to_local(at).offset().fix().local_minus_utc()
}

fn to_local(at: Millis) -> DateTime<Local> {
    DateTime::from_timestamp_millis(at).unwrap_or_default().with_timezone(&Local)
}
