//! Connects the lower layers: loads a session, builds its model and renders it.

pub mod agent_rows;
pub mod assemble;
pub mod console;
pub mod guard;
pub mod history;
pub mod limits;
pub mod live_sessions;
pub mod load;
pub mod lookup;
pub mod panel;
pub mod preview;
pub mod sample;
pub mod setup;
pub mod stage;
mod usage;
