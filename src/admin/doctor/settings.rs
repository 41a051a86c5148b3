//! Whether Claude Code would run a status line, and which.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::Findings;
use crate::admin::install::program;
use crate::app::setup::Setup;
use crate::base::platform;
use crate::claude::command::ShellCommand;
use crate::claude::settings::{self, Level, STATUS_LINE, Settings};
use crate::providers::jobs::runner;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(5);
const SAMPLE_INPUT: &str =
    r#"{"session_id":"","model":{"id":"claude","display_name":"Claude"},"workspace":{"current_dir":"."}}"#;
const INSTALL: &str = "run `status-line install`";

/// `None` stands for the organisation's settings.
type File = (Option<Level>, Settings);

/// Returns the template that the winning command names.
pub fn check(setup: &Setup, findings: &mut Findings) -> Option<String> {
    let files = read_all(setup, findings);
    let winner = |key: &str| files.iter().find(|(_, file)| !file.values[key].is_null());
    let Some((level, file)) = winner(STATUS_LINE) else {
        findings.error("No settings file sets `statusLine`.", INSTALL);
        return None;
    };
    // The client merges the files key by key.
    let parts = files.iter().rev().filter_map(|(_, file)| file.values[STATUS_LINE].as_object());
    let entry = &Value::Object(parts.flatten().map(|(key, value)| (key.clone(), value.clone())).collect());
    let (level, file) = files
        .iter()
        .find(|(_, file)| !file.values[STATUS_LINE]["command"].is_null())
        .map_or((level, file), |(level, file)| (level, file));
    let (command, place) = (ShellCommand::of(entry), file.path.display());
    let is_ours = command.is_ours(&setup.env);
    let outranked = files
        .iter()
        .find(|(other, file)| other != level && ShellCommand::of(&file.values[STATUS_LINE]).is_ours(&setup.env));
    match outranked {
        _ if is_ours => findings.fine(format_args!("The statusLine of {place} wins, and is this program.")),
        Some((_, ours)) => findings.advise(
            format_args!("The statusLine of {place} wins over ours in {}.", ours.path.display()),
            "remove it there, or run `status-line install --local`",
        ),
        None => findings.advise(format_args!("The statusLine of {place} wins, and is another program."), INSTALL),
    }
    if let Some((by, file)) = winner("disableAllHooks").filter(|(_, file)| file.values["disableAllHooks"] == true)
        && (by.is_none() || level.is_some())
    {
        findings.error(
            format_args!("`disableAllHooks` in {} turns the status line off.", file.path.display()),
            "remove it, or set it to false",
        );
    }
    if let Some((_, managed)) =
        files.iter().find(|(by, file)| by.is_none() && file.values["allowManagedHooksOnly"] == true)
        && level.is_some()
    {
        let fact = format!("`allowManagedHooksOnly` in {} allows only its own status line.", managed.path.display());
        findings.error(fact, "ask your administrator to set `statusLine` there");
    }
    check_command(setup, entry, matches!(level, None | Some(Level::User)), findings);
    if !entry["refreshInterval"].as_f64().is_some_and(|seconds| seconds >= 1.0) {
        findings.advise(
            "There is no `refreshInterval` of 1 or more, so the clocks freeze while agents work.",
            "add \"refreshInterval\": 1 to `statusLine`",
        );
    }
    if !is_ours {
        return None;
    }
    let padding = settings::padding(entry);
    if command.flag("--padding").map_or(Some(0), |cells| cells.parse().ok()) != Some(padding) {
        findings.advise(
            format_args!("The command does not know that `padding` is {padding}, so lines may be cut."),
            INSTALL,
        );
    }
    let copy = command.program(&setup.env).filter(|file| Some(file) == program::copy_path(&setup.env).as_ref());
    if let Some(copy) = copy.filter(|copy| copy.exists() && !program::is_current(copy)) {
        findings.advise(format_args!("{} is a copy of another build than this one.", copy.display()), INSTALL);
    }
    command.flag("--template").or_else(|| command.flag("--preset"))
}

/// The one that wins comes first.
fn read_all(setup: &Setup, findings: &mut Findings) -> Vec<File> {
    let user = Level::User.path(&setup.env).ok();
    let path =
        |level: Level| level.path(&setup.env).ok().filter(|path| level == Level::User || Some(path) != user.as_ref());
    let levels = [Level::Local, Level::Project, Level::User].map(|level| (Some(level), path(level)));
    let managed = settings::list_managed_files(&setup.env, &setup.config).into_iter().map(|path| (None, Some(path)));
    let read = |(level, path): (_, Option<PathBuf>)| match Settings::read(&path?) {
        Ok(file) => Some((level, file)),
        Err(error) => {
            findings.error(format_args!("{error:#}"), "correct the file; Claude Code cannot use it as it is");
            None
        }
    };
    managed.chain(levels).filter_map(read).collect()
}

/// A project's command is only looked at: a cloned repository must not get to run code this way.
fn check_command(setup: &Setup, entry: &Value, may_run: bool, findings: &mut Findings) {
    let Some(command) =
        entry["command"].as_str().filter(|command| entry["type"] == "command" && !command.trim().is_empty())
    else {
        return findings.error("`statusLine` needs \"type\": \"command\" and a `command`.", INSTALL);
    };
    let program = ShellCommand::of(entry).program(&setup.env).unwrap_or_default();
    let is_plain_path = !program.to_string_lossy().contains(['$', '=', '(', '`']);
    if cfg!(windows) && command.contains('\\') && !program.exists() {
        findings.error(
            "The command has backslashes, which Git Bash removes.",
            "use forward slashes, or run `status-line install`",
        );
    } else if is_plain_path && program.is_file() && which::which(&program).is_err() && program.components().count() > 1
    {
        findings.error(format_args!("{} is not executable.", program.display()), "run `chmod +x` on it");
    } else if is_plain_path && program.is_absolute() && !program.exists() {
        findings.error(format_args!("The command does not run: {} does not exist.", program.display()), INSTALL);
    } else if !may_run {
        match is_plain_path && which::which(&program).is_err() && !matches!(program.to_str(), Some("cd" | "exec" | "."))
        {
            true => {
                findings.error(format_args!("The command does not run: {} was not found.", program.display()), INSTALL)
            }
            false => findings.fine(format_args!("The command was found, though not run: {command}")),
        }
    } else {
        let failure = match runner::within(
            COMMAND_TIMEOUT,
            platform::clients_shell(command),
            SAMPLE_INPUT.to_owned(),
            runner::first_text,
        ) {
            Ok((status, _)) if !status.success() => format!("fails ({status})"),
            Ok((_, output)) if output.is_empty() && !ShellCommand::of(entry).is_ours(&setup.env) => {
                "prints nothing".to_owned()
            }
            Ok(_) => return findings.fine(format_args!("The command runs: {command}")),
            Err(error) => format!("does not finish ({error})"),
        };
        findings
            .error(format_args!("The command {failure}: {command}"), format_args!("try it in a shell, or {INSTALL}"));
    }
}
