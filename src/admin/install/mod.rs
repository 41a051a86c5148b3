//! Enters this program in Claude Code's settings, and takes it out again.

mod args;
mod choices;
mod client_mod;
pub mod program;

use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use serde_json::{Value, json};

pub use self::args::{Args, Scope};
use self::choices::Choices;
use crate::app::console;
use crate::app::console::say;
use crate::app::setup::{NO_HOME, Setup};
use crate::base::platform;
use crate::claude::command::ShellCommand;
use crate::claude::settings::{Level, STATUS_LINE, SUBAGENTS, Settings};

/// Without an interval Claude Code runs us on events only, and the clocks freeze while agents work.
const REFRESH_SECONDS: u64 = 1;

/// `names_config` says that `--config` was given, which the installed command then needs too.
pub fn install(setup: Setup, args: &Args, names_config: bool) -> anyhow::Result<()> {
    setup.ensure_one_config()?;
    let (env, level) = (&setup.env, args.scope.level());
    let is_ours = |entry: &Value| ShellCommand::of(entry).is_ours(env);
    let path = level.path(env)?;
    let (place, mut earlier) = (path.to_string_lossy().into_owned(), earlier(&setup)?);
    let present = &Settings::read(&path)?.values[STATUS_LINE];
    let is_replaced = !is_ours(present);
    let other = if is_replaced { present } else { &earlier.values[&place][STATUS_LINE] };
    let mut choices = Choices::make(&setup, args, other["command"].as_str(), is_replaced, &place)?;
    // They may have changed while the user was asked.
    let mut settings = Settings::read(&path)?;
    let (before, program) = (settings.values.clone(), program::lasting_path(env)?);
    let mut replaced = earlier.values[&place].as_object().cloned().unwrap_or_default();
    let mut entry = |key: &str, fresh: &str| {
        let (old, was_ours) = (&before[key], is_ours(&before[key]));
        let mut command = if was_ours { ShellCommand::of(old) } else { ShellCommand(fresh.to_owned()) };
        command.set_program(&env.portable(&program));
        if names_config {
            command.set_flag("--config", Some(&env.portable(setup.config.name())));
        }
        let mut entry = if old.is_object() { old.clone() } else { json!({}) };
        entry["type"] = "command".into();
        if !was_ours {
            replaced.insert(key.to_owned(), old.clone());
        }
        (entry, command)
    };

    let (mut line, mut command) = entry(STATUS_LINE, "status-line");
    if choices.template.is_some() || choices.kept.is_some() {
        // The config is the user's, so a project's template has to stand in its command.
        command.set_flag("--preset", None);
        command.set_flag("--template", choices.template.take_if(|_| level != Level::User).as_deref());
    }
    let padding = crate::claude::settings::padding(&line);
    command.set_flag("--padding", (padding > 0).then(|| padding.to_string()).as_deref());
    line["command"] = command.0.into();
    if is_replaced || !line["refreshInterval"].as_f64().is_some_and(|seconds| seconds >= 1.0) {
        line["refreshInterval"] = REFRESH_SECONDS.into();
    }
    settings.set(STATUS_LINE, &line)?;

    let has_rows = is_ours(&before[SUBAGENTS]);
    if args.subagents || has_rows || (level == Level::User && client_mod::is_installed(env)) {
        let has_mods = if level == Level::User { client_mod::is_supported(&setup) } else { Some(false) };
        if has_mods != Some(false) {
            let config = names_config.then(|| ["--config".to_owned(), platform::shell_path(setup.config.name())]);
            let words: Vec<_> =
                [platform::shell_path(&program)].into_iter().chain(config.into_iter().flatten()).collect();
            say(format_args!("The agent panel's plugin is in {}.", client_mod::install(env, &words)?.display()))?;
        }
        // A client that has mods complains of the setting.
        if has_mods != Some(true) {
            let (mut rows, command) = entry(SUBAGENTS, "status-line subagents");
            rows["command"] = command.0.into();
            settings.set(SUBAGENTS, &rows)?;
        } else if has_rows {
            settings.set(SUBAGENTS, &replaced.remove(SUBAGENTS).unwrap_or_default())?;
        }
    }
    choices::configure(&setup, choices)?;
    console::warn_of(&setup.problems);
    if settings.values == before {
        return say(format_args!("Already installed in {place}, which needs no change."));
    }
    earlier.set(&place, &replaced.into())?;
    earlier.save()?;
    settings.save()?;
    if level == Level::Local {
        hide_from_git(&path)?;
    }
    say(format_args!("Installed in {place}. If Claude Code does not show it, run `status-line doctor`."))
}

pub fn uninstall(setup: &Setup, scope: Scope) -> anyhow::Result<()> {
    let (mut settings, mut earlier) = (Settings::read(&scope.level().path(&setup.env)?)?, earlier(setup)?);
    let place = settings.path.to_string_lossy().into_owned();
    let had_mod = scope.level() == Level::User && client_mod::uninstall(&setup.env)?;
    let is_ours = |key: &&str| ShellCommand::of(&settings.values[key]).is_ours(&setup.env);
    let ours: Vec<_> = [STATUS_LINE, SUBAGENTS].into_iter().filter(is_ours).collect();
    if ours.is_empty() {
        let done = if had_mod { "only the agent panel's plugin was removed" } else { "nothing was changed" };
        return say(format_args!("Not installed in {place}; {done}."));
    }
    for key in ours {
        settings.set(key, &earlier.values[&place][key])?;
    }
    settings.save()?;
    if !earlier.values[&place].is_null() {
        earlier.set(&place, &Value::Null)?;
        earlier.save()?;
    }
    let restored = if settings.values[STATUS_LINE].is_null() { "" } else { " Your earlier status line is back." };
    say(format_args!("Removed from {place}.{restored}"))
}

/// Uses the repository's own list of what to ignore, which is not committed either.
fn hide_from_git(settings: &Path) -> anyhow::Result<()> {
    let folder = settings.parent().context("no folder")?;
    let git = |args: &[&str]| {
        Command::new("git").args(["-c", "core.fsmonitor=false"]).args(args).current_dir(folder).output().ok()
    };
    let is_visible = git(&["check-ignore", "--no-index", "settings.local.json"])
        .is_some_and(|answer| answer.status.code() == Some(1));
    let Some(answer) = git(&["rev-parse", "--git-path", "info/exclude"]).filter(|_| is_visible) else { return Ok(()) };
    let list = folder.join(String::from_utf8_lossy(&answer.stdout).trim());
    std::fs::create_dir_all(list.parent().context("no folder")?)?;
    let mut file = std::fs::File::options().append(true).create(true).open(&list)?;
    Ok(file.write_all(b"\n**/.claude/settings.local.json\n")?)
}

/// What `install` replaced, by settings file.
fn earlier(setup: &Setup) -> anyhow::Result<Settings> {
    Settings::read(&setup.env.own("replaced.json").context(NO_HOME)?)
}
