//! All that knows Claude Code's formats: the hook's input, its settings, its state and its transcripts.

pub mod client;
pub mod command;
pub mod discover;
mod env;
mod hook;
mod meta;
pub mod model_id;
pub mod project;
pub mod settings;
pub mod tasks;
pub mod transcript;

pub use env::Env;
pub use hook::Hook;
pub use meta::Meta;
