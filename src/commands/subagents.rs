//! The rows of Claude Code's agent panel.

use std::process::ExitCode;

use crate::app::agent_rows;
use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::console;
use crate::app::guard::Guard;
use crate::app::setup::Setup;
use crate::claude::Hook;
use crate::view::data::misspellings::Misspellings;
use crate::view::templates::Choice;

#[derive(Default, clap::Args)]
#[group(id = "subagents")]
pub struct Args {
    /// The template for each row
    #[arg(long, value_name = "NAME|FILE")]
    template: Option<String>,
}

pub fn run(setup: impl FnOnce() -> Setup, args: &Args) -> ExitCode {
    Guard::run("", |guard| {
        let setup = setup().limited();
        guard.watch(&setup, args.template.as_deref().unwrap_or(&setup.config.subagent_template));
        let hook = Hook::read(setup.budget, &setup.problems);
        let assembled = Assembled::live(&setup, hook, setup.start_plugins(), WithoutPrices::ShowNone);
        let template = Choice::new(args.template.as_deref(), &setup.config.subagent_template);
        let line = |(id, content)| format!("{}\n", serde_json::json!({ "id": id, "content": content }));
        guard.print(
            &agent_rows::render(&assembled.data, template, Misspellings::default())
                .into_iter()
                .map(line)
                .collect::<String>(),
        );
        assembled.finish(&setup);
        setup.problems.all().iter().for_each(console::warn);
    })
}
