//! Our plugin for Claude Code. The client loads it from its `skills` folder, with no entry in any settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::app::lookup;
use crate::app::setup::{NO_HOME, Setup};
use crate::base::files;
use crate::claude::Env;
use crate::claude::client::{self, Client};
use crate::claude::transcript::opening::Opening;

/// The oldest client that is known to have mods.
const FIRST_WITH_MODS: [u64; 3] = [2, 1, 358];
const COMMAND_FILE: &str = "hooks/command.ts";
const FILES: [(&str, &str); 3] = [
    (".claude-plugin/plugin.json", include_str!("../../../mod/.claude-plugin/plugin.json")),
    ("hooks/hooks.json", include_str!("../../../mod/hooks/hooks.json")),
    ("hooks/register.ts", include_str!("../../../mod/hooks/register.ts")),
];

/// It is `None` if no client has left its version here.
pub fn is_supported(setup: &Setup) -> Option<bool> {
    let running = Client::all_alive(setup.env.claude.as_ref()?).into_iter().filter_map(|client| client.version);
    let newest = lookup::list_sessions(setup).ok()?.into_iter().max_by_key(|files| files.modified());
    let recorded = newest.and_then(|files| Opening::read(&files.main_path()?)).map(|opening| opening.version);
    let version = running.chain(recorded).map(|version| client::version_numbers(&version)).max()?;
    (!version.is_empty()).then(|| version[..] >= FIRST_WITH_MODS[..])
}

fn folder(env: &Env) -> anyhow::Result<PathBuf> {
    Ok(env.claude.as_ref().context(NO_HOME)?.join("skills").join("status-line"))
}

pub fn is_installed(env: &Env) -> bool {
    folder(env).is_ok_and(|folder| folder.join(COMMAND_FILE).is_file())
}

/// `command` is our program, with any flags that it needs.
pub fn install(env: &Env, command: &[String]) -> anyhow::Result<PathBuf> {
    let folder = folder(env)?;
    ensure!(!folder.exists() || is_installed(env), "{} is something else, so it is left alone", folder.display());
    let command = format!("export const command = {};\n", serde_json::to_string(command)?);
    for (name, text) in [(COMMAND_FILE, &*command)].into_iter().chain(FILES) {
        files::replace(&folder.join(name), text).with_context(|| folder.display().to_string())?;
    }
    Ok(folder)
}

/// Returns whether it was there.
pub fn uninstall(env: &Env) -> anyhow::Result<bool> {
    let (folder, was_there) = (folder(env)?, is_installed(env));
    if was_there {
        std::fs::remove_dir_all(&folder).with_context(|| folder.display().to_string())?;
        // This fails, as it should, if the user has skills.
        let _ = std::fs::remove_dir(folder.parent().unwrap_or(Path::new("")));
    }
    Ok(was_there)
}
