//! Turns the bytes of a transcript into [`record::Record`]s.

pub mod blocks;
pub mod damage;
mod decode;
pub mod events;
pub mod marks;
pub mod opening;
pub mod record;
mod schema;
mod skim;
pub mod target;

pub use record::id_hash;

/// Increase this whenever the same transcript can give different responses, facts or work. Every cache is then
/// dropped, and the next sync replaces the ledger's rows of each transcript that is still whole.
pub const PARSER_VERSION: u32 = 1;
