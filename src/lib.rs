//! A Claude Code status line. `docs/architecture.md` follows the data through these modules.
//!
//! The library exists for the binary, its tests and its tools; it has no stable interface.

mod admin;
mod app;
mod base;
mod claude;
mod commands;
pub mod config;
mod ledger;
mod model;
pub mod pricing;
mod providers;
mod report;
mod session;
mod sync;
mod view;

pub use self::claude::model_id;

/// What the targets in `fuzz/` call.
pub mod readers {
    pub use crate::claude::discover::Role;
    pub use crate::claude::transcript::damage::read_line;
    pub use crate::claude::transcript::events::{Cursor, Extent, ResultText, Subscriber};
    pub use crate::claude::transcript::id_hash;
    pub use crate::claude::transcript::marks::Marks;
    pub use crate::claude::transcript::target::CallPlace;
    pub use crate::providers::plugin::protocol::read_reply;
    pub use crate::session::aggregate::{AggregationContext, Hosts, TranscriptSummary, log::Log};
}

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use self::admin::{doctor, install};
use self::app::console;
use self::app::setup::Setup;
use self::claude::Env;
use self::commands::cli::{self, Cli, Command};
use self::commands::{hook, preview, subagents, templates};
use self::providers::{jobs, plugin};

pub fn run() -> ExitCode {
    base::platform::prepare_process();
    let (Cli { command, common, hook }, misuse) = Cli::read();
    let setup = || {
        let setup = Setup::new(Env::read(common.now), common.config.as_deref());
        misuse.iter().for_each(|misuse| setup.problems.add(base::problems::Origin::Arguments, misuse));
        setup
    };
    if cfg!(windows) && io::stdout().is_terminal() {
        anstyle_query::windows::enable_ansi_colors();
    }
    let result = match command {
        None if io::stdin().is_terminal() => console::print(cli::INTRODUCTION),
        None => return hook::run(setup, &hook),
        Some(Command::Subagents(args)) => return subagents::run(setup, &args),
        Some(Command::Panel) => return commands::panel::run(setup),
        Some(Command::Preview(args)) => preview::run(setup, &args),
        Some(Command::Templates { name }) => templates::run(name.as_deref()),
        Some(Command::Install(args)) => install::install(setup(), &args, common.config.is_some()),
        Some(Command::Configure) => admin::configure::run(setup, common.config.is_some()),
        Some(Command::Import(source)) => admin::import::run(&setup(), &source),
        Some(Command::Uninstall(scope)) => install::uninstall(&setup(), scope),
        Some(Command::Doctor { session }) => doctor::run(setup, session.as_deref()),
        Some(Command::Report(args)) => commands::report::run(setup(), &args),
        Some(Command::Sessions(args)) => commands::sessions::run(setup, &args),
        Some(Command::Sync(args)) => commands::sync::run(&setup(), &args),
        Some(Command::Plugin(action)) => admin::plugin::run(setup(), &action),
        Some(Command::Schema) => console::print(&config::schema()),
        Some(Command::Completions { shell }) => console::print(&cli::completions(shell)),
        Some(Command::ServePlugin) => plugin::child::serve().map_err(Into::into),
        Some(Command::RunJob { data }) => jobs::runner::serve(data).map_err(Into::into),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::warn(format_args!("status-line: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
