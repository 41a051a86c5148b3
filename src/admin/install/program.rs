//! Where the installed command finds this program.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::app::setup::NO_HOME;
use crate::base::platform;
use crate::claude::{Env, command};

/// What lies below a folder of such a name can be purged, or replaced by an upgrade.
const PASSING_FOLDERS: [&str; 9] =
    ["_npx", "node_modules", ".cache", "cache", "caches", "npm-cache", "archive-v0", "cellar", "fnm_multishells"];

/// A path that lasts: a link on the `PATH`, the program itself, or else a copy of it.
pub fn lasting_path(env: &Env) -> anyhow::Result<PathBuf> {
    let real = dunce::canonicalize(std::env::current_exe()?)?;
    let on_path = real.file_name().and_then(|name| which::which_global(name).ok());
    let link =
        on_path.filter(|link| link.is_absolute() && dunce::canonicalize(link).is_ok_and(|target| target == real));
    let is_usable = |path: &PathBuf| !is_passing(path, env) && (cfg!(unix) || command::is_bare(&env.portable(path)));
    let copy = copy_path(env).context(NO_HOME)?;
    match link.into_iter().chain([real.clone()]).find(is_usable) {
        Some(path) => Ok(path),
        None if is_current(&copy) => Ok(copy),
        None => replace_copy(&real, &copy).with_context(|| copy.display().to_string()).map(|()| copy),
    }
}

pub fn copy_path(env: &Env) -> Option<PathBuf> {
    Some(env.own("bin")?.join(format!("status-line{EXE_SUFFIX}")))
}

/// Whether this file is the very program that runs now.
pub fn is_current(file: &Path) -> bool {
    let own = std::env::current_exe().and_then(fs::read);
    own.is_ok_and(|own| fs::read(file).is_ok_and(|other| other == own))
}

fn is_passing(path: &Path, env: &Env) -> bool {
    let has_version =
        |name: &str| name.as_bytes().windows(3).any(|part| matches!(part, [b'0'..=b'9', b'.', b'0'..=b'9']));
    let below_home = env.portable(path).to_lowercase();
    below_home.split('/').any(|name| PASSING_FOLDERS.contains(&name) || has_version(name))
        || path.starts_with("/nix/store")
}

fn replace_copy(real: &Path, copy: &Path) -> std::io::Result<()> {
    platform::create_private_folder(copy.parent().unwrap_or(copy))?;
    let (new, old) = (copy.with_extension("new"), copy.with_extension("old"));
    fs::copy(real, &new)?;
    // Windows can rename a program that is running, but not replace it.
    if cfg!(windows) {
        let _ = fs::remove_file(&old);
        let _ = fs::rename(copy, &old);
    }
    fs::rename(new, copy)
}
