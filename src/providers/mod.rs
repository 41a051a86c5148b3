//! What comes from outside a session: columns, git, shell commands and plugins.

pub mod columns;
pub mod git;
pub mod jobs;
mod on_demand;
pub mod plugin;

pub use self::on_demand::{Deferred, OnDemand, Shares};
use crate::base::budget::Budget;
use crate::base::cache::Cache;
use crate::base::clock::Clock;
use crate::base::problems::Problems;

/// What it takes to run a child process: how long to wait, where its results are kept, and where its faults go.
#[derive(Clone)]
pub struct Supervisor {
    pub clock: Clock,
    pub budget: Budget,
    pub cache: Cache,
    pub problems: Problems,
}
