//! Writes a new plugin, with its own copy of the SDK or the header, so that it builds with nothing else of ours.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::app::console;
use crate::app::console::say;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    C,
}

macro_rules! files {
    ($($target:literal = $source:literal),* $(,)?) => {
        &[$(($target, include_str!(concat!("../../plugins/", $source)))),*]
    };
}

const RUST: &[(&str, &str)] = files![
    "Cargo.toml" = "starters/rust/manifest.toml",
    "src/lib.rs" = "starters/rust/lib.rs",
    "sdk/Cargo.toml" = "starters/rust/sdk-manifest.toml",
    "sdk/src/lib.rs" = "rust/sdk.rs",
    "sdk/src/abi.rs" = "rust/abi.rs",
    "sdk/src/glue.rs" = "rust/glue.rs",
];
const C: &[(&str, &str)] = files![
    "Makefile" = "starters/c/Makefile",
    "plugin.c" = "starters/c/plugin.c",
    "status_line_plugin.h" = "include/status_line_plugin.h",
];
const PLACEHOLDER: &str = "plugin_name";

pub fn write(language: Language, folder: &Path) -> anyhow::Result<()> {
    let is_free = folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
    ensure!(is_free, "{} is not an empty folder", folder.display());
    let name = identifier(&std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy());
    let (files, build) = match language {
        Language::Rust => (RUST, "cargo build --release"),
        Language::C => (C, "make"),
    };
    for (target, text) in files {
        let path = folder.join(target);
        let written = fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text.replace(PLACEHOLDER, &name)));
        written.with_context(|| path.display().to_string())?;
    }
    say(format_args!("Created the plugin `{name}`. Next:"))?;
    say(format_args!("  cd {}", shlex::try_quote(&folder.to_string_lossy())?))?;
    console::print(&format!(
        "  status-line plugin add --link .\n  status-line preview\nAfter a change, run `{build}`.\n"
    ))
}

/// A name that C, Cargo and templates all accept.
pub fn identifier(text: &str) -> String {
    let name: String =
        text.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' }).collect();
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("plugin_{name}") }
}
