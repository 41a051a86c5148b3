//! Reduces the records of one transcript to a [`TranscriptSummary`] and a log of responses.

pub mod activity;
mod hosts;
pub mod log;
pub mod response;
pub mod responses;
mod summary;
pub mod timeline;
pub mod todos;
pub mod turns;

pub use self::hosts::Hosts;
pub use self::summary::{AggregationContext, TranscriptSummary};
pub use self::todos::Progress;
