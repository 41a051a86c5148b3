//! The command line.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::admin::{import, install, plugin};
use crate::commands::{hook, preview, report, sessions, subagents, sync};
use crate::providers::jobs;
use crate::providers::plugin as host;

pub const INTRODUCTION: &str = "\
status-line shows each Claude Code agent's tokens, cost, status and time under your prompt.
Claude Code runs it, with JSON on stdin. By hand, try:

  status-line preview    see it on a sample session
  status-line install    make it your status line
  status-line configure  make it your own
  status-line --help     list everything else
";

const EXAMPLES: &str = "\
Examples:
  status-line preview dashboard                Try a preset on a sample session
  status-line install                          Set it up, with Claude's list prices
  status-line doctor                           Find out why it is blank or wrong
  status-line sessions --watch                 See which terminal is waiting for you
  status-line report --by day --since 7d       See what the last days cost
  status-line templates default > mine.j2      Start a template of your own
  status-line --json < input.json              Print the model that templates see";

/// A Claude Code status line with each agent's tokens, cost, status and time.
///
/// Without a command it is the hook: it reads Claude Code's JSON on stdin and prints the status line.
#[derive(Default, Parser)]
#[command(name = "status-line", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub hook: hook::Args,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Default, Args)]
pub struct Common {
    /// Read this file instead of <config>/status_line/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Fix the clock, in seconds since 1970
    #[arg(long, global = true, value_name = "EPOCH")]
    pub now: Option<f64>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Draw the status line for a sample session, or for one of yours
    Preview(preview::Args),
    /// Make this Claude Code's status line
    Install(install::Args),
    /// Choose segments, theme and more, with a live preview
    Configure,
    /// Take over another status line's settings
    #[command(subcommand)]
    Import(import::Source),
    /// Put back the status line that was there before
    Uninstall(install::Scope),
    /// Check what could make the status line blank or wrong
    Doctor {
        /// The session to time and compare: the start of its id, or its transcript
        session: Option<String>,
    },
    /// Show all live sessions, with those that need you first
    Sessions(sessions::Args),
    /// Show where the money and the time went
    Report(report::Args),
    /// Enter all sessions in the ledger now; the status line does this by itself
    Sync(sync::Args),
    /// List the presets, or print one to start from
    Templates { name: Option<String> },
    /// Create, add, remove and list plugins
    #[command(subcommand)]
    Plugin(plugin::Action),
    /// The subagentStatusLine hook: JSON on stdin, a line of JSON for each agent
    Subagents(subagents::Args),
    /// What the plugin for Claude Code calls
    #[command(hide = true)]
    Panel,
    /// Print the JSON Schema of config.toml
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(name = host::child::COMMAND, hide = true)]
    ServePlugin,
    #[command(name = jobs::runner::COMMAND, hide = true)]
    RunJob { data: Option<PathBuf> },
}

impl Cli {
    /// Exits on wrong usage, except as a hook: Claude Code would show nothing, so the fault is returned instead.
    pub fn read() -> (Self, Option<String>) {
        let error = match Self::try_parse() {
            Ok(cli) => return (cli, None),
            Err(error) => error,
        };
        let understood = Self::command().ignore_errors(true).try_get_matches().unwrap_or_default();
        let is_piped = error.use_stderr() && error.kind() != ErrorKind::InvalidSubcommand && !io::stdin().is_terminal();
        let names_command = || std::env::args_os().skip(1).any(|word| Self::command().find_subcommand(word).is_some());
        let command = match understood.subcommand_name() {
            Some("subagents") if is_piped => Some(Command::Subagents(Default::default())),
            None if is_piped && !names_command() => None,
            _ => error.exit(),
        };
        let message = error.to_string();
        let first_line = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        (Self { command, ..Self::default() }, Some(first_line.to_owned()))
    }
}

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    // The generators would offer hidden commands too.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut public = clap::Command::new("status-line")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(shown);
    clap_complete::generate(shell, &mut public, "status-line", &mut script);
    // For bash, clap_complete 4.6 spells the hyphen in our name in two ways, which never match.
    String::from_utf8_lossy(&script).replace("status__subcmd__line", "status__line")
}
