//! The command line: each module parses its arguments and calls the layers below.

pub mod cli;
pub mod hook;
pub mod panel;
pub mod preview;
pub mod report;
pub mod sessions;
pub mod subagents;
pub mod sync;
pub mod templates;
