//! The user's history, in one SQLite file that outlives the transcripts.
//!
//! A sync is its only writer. A render appends its observations to the spool, and reads the ledger only when it has no
//! cache, without waiting.

pub mod backup;
mod connection;
pub mod data_loss;
mod directory;
mod error;
mod facts;
pub mod first_release;
mod history;
pub mod kinds;
mod moments;
mod observations;
#[cfg(test)]
mod path_tests;
mod projects;
pub mod queries;
mod response_rows;
mod responses;
mod sessions;
pub mod spool;
mod spool_import;
mod transcripts;
mod unattributed;
mod upsert;
pub mod work;
mod writer;

pub use self::connection::Ledger;
pub use self::directory::DataDirectory;
pub use self::error::{Error, Result};
pub use self::history::HistoryReader;
pub use self::sessions::SyncState;
pub use self::upsert::{UpsertOptions, upsert_session};
pub use self::writer::Writer;
