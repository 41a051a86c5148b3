//! Reports: a request becomes one session's model or totals over ledgers, and then text.

mod accounts;
mod chart;
mod generate;
mod ledgers;
mod output;
mod period;
mod query;
mod rows;
mod spreadsheet;
mod tools;
mod totals;

pub use self::generate::{Report, ReportRequest, generate_report};
pub use self::output::Format;
pub use self::query::{By, Filters};
