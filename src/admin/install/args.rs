//! The arguments of `install` and `uninstall`.

use crate::claude::settings::Level;

#[derive(Default, clap::Args)]
#[group(id = "install")]
pub struct Args {
    #[command(flatten)]
    pub(super) scope: Scope,
    /// Use this preset or template file
    #[arg(long, visible_alias = "preset", value_name = "NAME|FILE")]
    pub(super) template: Option<String>,
    /// Add the built-in list prices even after price sources of your own
    #[arg(long)]
    pub(super) prices: bool,
    /// Do not turn on the built-in list prices
    #[arg(long, conflicts_with = "prices")]
    pub(super) no_prices: bool,
    /// Keep your present status line, above the agents
    #[arg(long, conflicts_with = "template")]
    pub(super) keep: bool,
    /// Also draw the rows of Claude Code's agent panel, and add the pane /agents-pane
    #[arg(long)]
    pub(super) subagents: bool,
    /// Do not ask, even in a terminal
    #[arg(long, short)]
    pub(super) yes: bool,
}

#[derive(Clone, Copy, Default, clap::Args)]
#[group(multiple = false)]
pub struct Scope {
    /// In this directory's .claude/settings.json instead of your own settings
    #[arg(long)]
    project: bool,
    /// In the repository's .claude/settings.local.json, which is not committed
    #[arg(long)]
    local: bool,
}

impl Args {
    /// For a config in which the user has already made every choice.
    pub fn as_configured() -> Self {
        Self { yes: true, no_prices: true, ..Self::default() }
    }
}

impl Scope {
    pub(super) fn level(self) -> Level {
        match self {
            Self { project: true, .. } => Level::Project,
            Self { local: true, .. } => Level::Local,
            _ => Level::User,
        }
    }
}
