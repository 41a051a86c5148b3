//! What the tests and the benchmark share: a scratch home and a builder of transcripts.

mod home;
pub mod libraries;
mod transcript;

pub use home::{Home, SESSION, finish, text};
pub use transcript::{OPUS, SONNET, T0, Transcript, usage};
