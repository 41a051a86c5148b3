//! Dates as people type them.

use crate::base::calendar::{self, Date};

const EXPECTED: &str = "expected a date such as 2027-01-31, 2026-12, today, yesterday, monday, last-month, 7d or 4w";

/// Text that is known to name some days.
#[derive(Clone, PartialEq)]
pub struct Period(String);

impl Period {
    pub fn parse(text: &str) -> Result<Self, String> {
        let period = Self(text.trim().to_lowercase().replace([' ', '_'], "-"));
        period.get_days(Date::default()).map(|_| period).ok_or_else(|| EXPECTED.to_owned())
    }

    /// Its first and its last day.
    pub fn get_days(&self, today: Date) -> Option<(Date, Date)> {
        let text = &*self.0;
        let ago = |days: i64| today.add_days(-days);
        let week = |day: Date| Some((day.get_week_start(), day.get_week_start().add_days(6)?));
        let months = |first: Date, count| Some((first, first.add_months(count)?.add_days(-1)?));
        let count = |unit: char| text.strip_suffix(unit)?.parse::<u16>().ok().map(i64::from);
        // Any other order of day and month could mean two dates.
        let date = |text: &str| {
            let starts_with_year = text.len() >= 8 && text.bytes().take(4).all(|byte| byte.is_ascii_digit());
            let shapes = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"].into_iter().filter(|_| starts_with_year);
            shapes.into_iter().find_map(|shape| Date::parse(text, shape))
        };
        let day = match text {
            "today" => today,
            "yesterday" => ago(1)?,
            "this-week" => return week(today),
            "last-week" => return week(ago(7)?),
            "this-month" => return months(today.get_month_start(), 1),
            "last-month" => return months(today.get_month_start().add_days(-1)?.get_month_start(), 1),
            _ if text.len() == 4 && text.starts_with("20") && count('d').or(count('w')).is_none() => {
                return months(date(&format!("{text}-01-01"))?, 12);
            }
            _ => match (calendar::parse_weekday(text), count('d').or(count('w').map(|weeks| 7 * weeks)), date(text)) {
                (Some(weekday), ..) => ago(((today.get_weekday() + 7 - weekday) % 7).into())?,
                (_, Some(days), _) => ago(days)?,
                (.., Some(date)) => date,
                _ => return months(date(&format!("{}-01", text.replace('/', "-")))?, 1),
            },
        };
        Some((day, day))
    }

    /// Whether it counts back from today, and so as a range reaches up to today.
    pub fn is_relative(&self) -> bool {
        self.0.starts_with(char::is_numeric) && self.0.ends_with(['d', 'w'])
    }
}
