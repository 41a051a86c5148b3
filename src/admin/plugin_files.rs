//! Finds or builds a plugin's library, and keeps our own copy of it.

use std::env::consts::DLL_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

use crate::app::console::say;
use crate::base::{files, platform};

const EXTENSIONS: [&str; 3] = ["so", "dylib", "dll"];

/// The libraries that a path stands for: itself, what its source builds, or the builds in it and its folders.
pub fn libraries(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let folders = if path.join("Cargo.toml").is_file() {
        build(path, &["cargo", "build", "--release", "--target-dir", "target"])?;
        vec![path.join("target/release")]
    } else if path.join("Makefile").is_file() {
        build(path, &["make"])?;
        vec![path.to_owned()]
    } else {
        [path.to_owned()].into_iter().chain(entries(path)).collect()
    };
    let is_library =
        |file: &PathBuf| file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known));
    let found: Vec<_> = folders.iter().flat_map(|folder| entries(folder)).filter(is_library).collect();
    ensure!(
        found.iter().any(|file| is_native(file)),
        "{} has no source, and no library that ends in {DLL_SUFFIX}",
        path.display()
    );
    Ok(found)
}

pub fn is_native(library: &Path) -> bool {
    let extension = library.extension().unwrap_or_default();
    extension == &DLL_SUFFIX[1..] || EXTENSIONS.iter().all(|known| extension != *known)
}

/// Copies the library that loads here, and any builds for other systems, to `stem` with their extensions.
pub fn keep(native: &Path, all: &[PathBuf], stem: &Path) -> anyhow::Result<()> {
    platform::create_private_folder(stem.parent().context("no folder")?)?;
    let others =
        all.iter().filter(|file| !is_native(file)).filter_map(|file| Some((&**file, file.extension()?.to_str()?)));
    for (file, extension) in others.chain([(native, &DLL_SUFFIX[1..])]) {
        // A render may have the old one loaded, so it is replaced and not overwritten.
        let new = stem.with_added_extension("new");
        std::fs::copy(file, &new)
            .and_then(|_| std::fs::rename(&new, stem.with_added_extension(extension)))
            .with_context(|| file.display().to_string())?;
    }
    Ok(())
}

pub fn delete(stem: &Path) {
    for extension in EXTENSIONS {
        let _ = std::fs::remove_file(stem.with_added_extension(extension));
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut names = files::names_in(folder);
    names.sort();
    names.into_iter().map(|name| folder.join(name)).collect()
}

fn build(folder: &Path, command: &[&str]) -> anyhow::Result<()> {
    say(format_args!("Building {} with `{}`, which runs its code.", folder.display(), command.join(" ")))?;
    let status = Command::new(command[0]).args(&command[1..]).current_dir(folder).status();
    ensure!(status.with_context(|| format!("cannot run {}", command[0]))?.success(), "the build failed");
    Ok(())
}
