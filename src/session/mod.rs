//! A session's facts, brought up to date from its files. Nothing here depends on prices.
//!
//! [`refresh_session`] serves renders and commands, and [`export_changes`] serves the ledger. Storage is private.

mod actor;
mod actor_builder;
mod agent_usage;
pub mod aggregate;
mod checkpoint;
pub mod client_totals;
mod copies;
pub mod dedup;
mod dialogs;
mod discovery;
mod export;
mod facts;
mod handle;
mod history;
mod hook_input;
mod reconcile;
mod refresh;
mod scan;
mod state;
mod store;
mod succession;
mod teammates;
mod throttle;
mod transcript;
mod update;
mod usage_timeline;

pub use self::actor::{Actor, DialogClosing, Fragment, Launch, ParentStatusReport};
pub use self::aggregate::Hosts;
pub use self::aggregate::responses::RECENT;
pub use self::checkpoint::compute_fingerprint_of;
pub use self::discovery::FileSource;
pub use self::export::{SessionUpdate, TranscriptUpdate, export_changes};
pub use self::facts::Session;
pub use self::history::{HistoryStore, Observation, SessionHistory};
pub use self::hook_input::HookInput;
pub use self::refresh::{RefreshedSession, refresh_session};
pub use self::state::Cursor;
pub use self::store::{ALWAYS_LISTED, delete_cache, get_cache_metadata, list_cached_ids};
pub use self::update::RefreshOptions;
pub use self::usage_timeline::{create_segments, find_segment};
