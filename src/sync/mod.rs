//! Brings the ledger up to date with the sessions. One sync runs at a time.

mod cache_cleanup;
mod daily_totals;
pub mod helper;
mod pipeline;
mod snapshot;
mod worker;

pub use self::daily_totals::{DailyTotals, Days};
pub use self::snapshot::Snapshot;
pub use self::worker::{SyncTrigger, Syncer};
