//! Installation, configuration, diagnostics and plugin management.

pub mod configure;
pub mod doctor;
pub mod import;
pub mod install;
pub mod plugin;
mod plugin_files;
mod scaffold;
