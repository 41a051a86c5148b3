//! The command that our plugin for Claude Code runs.

use std::process::ExitCode;

use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::guard::Guard;
use crate::app::panel;
use crate::app::setup::Setup;
use crate::claude::Hook;

pub fn run(setup: impl FnOnce() -> Setup) -> ExitCode {
    Guard::run("", |guard| {
        let setup = setup().limited();
        guard.watch(&setup, &setup.config.subagent_template);
        guard.watch(&setup, &setup.config.pane_template);
        let hook = Hook::read(setup.budget, &setup.problems);
        let assembled = Assembled::live(&setup, hook, setup.start_plugins(), WithoutPrices::ShowNone);
        guard.print(&format!("{}\n", panel::render_panel(&assembled, &setup.config)));
        assembled.finish(&setup);
    })
}
