//! Migrates what release 0.1 stored: a roster of each session's agents, and a history of responses by day.
//!
//! Both overlap with each other and with the transcripts that remain. The history's responses are observations like
//! any other. The roster has only totals, which become estimated rows until the agent's transcript is read.

mod formats;
mod import;
mod roster;

pub use self::import::{import_once, is_import_pending, load_roster, move_imported_files};
pub(super) use self::roster::drop_superseded_rows;
