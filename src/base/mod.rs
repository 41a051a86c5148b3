//! What every layer builds on. Nothing here knows Claude Code or the config.

pub mod budget;
pub mod cache;
pub mod calendar;
pub mod clock;
pub mod debug_log;
pub mod files;
pub mod format;
pub mod json;
pub mod platform;
pub mod problems;
pub mod span;
pub mod text;
pub mod threads;
pub mod tokens;
