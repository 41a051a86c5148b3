//! The status line itself.

use std::process::ExitCode;

use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::guard::Guard;
use crate::app::setup::Setup;
use crate::app::stage::render_json;
use crate::base::format;
use crate::claude::Hook;
use crate::model::Context;
use crate::view::data::misspellings::Misspellings;
use crate::view::templates::Choice;
use crate::view::{self, Engine, Renderer};

#[derive(Default, clap::Args)]
#[group(id = "hook")]
pub struct Args {
    /// A preset's name or a template file
    #[arg(long, alias = "preset", value_name = "NAME|FILE")]
    template: Option<String>,
    /// Print the model instead, however long it takes
    #[arg(long)]
    json: bool,
    /// The `padding` of Claude Code's setting, which narrows the line
    #[arg(long, value_name = "CELLS", default_value_t = 0)]
    padding: u16,
}

pub fn run(setup: impl FnOnce() -> Setup, args: &Args) -> ExitCode {
    Guard::run("Claude Code", |guard| {
        let mut setup = if args.json { setup() } else { setup().limited() };
        setup.env.padding = args.padding.into();
        let (plugins, name) = (setup.start_plugins(), args.template.as_deref().unwrap_or(&setup.config.template));
        plugins.begin_loading();
        if !args.json {
            guard.watch(&setup, name);
        }
        let hook = Hook::read(setup.budget, &setup.problems);
        guard.improve(bare_header(&hook, &setup));
        let assembled = Assembled::live(&setup, hook, plugins, WithoutPrices::ShowNone);
        let engine = Engine::new(Choice::new(args.template.as_deref(), &setup.config.template), &setup.config);
        guard.print(&match args.json {
            true => render_json(&Renderer::with(engine, &assembled.data, setup.terminal(), Misspellings::default())),
            false => view::status_line(&assembled.data, &engine, setup.terminal(), &Misspellings::default()),
        });
        assembled.finish(&setup);
        // Returning would first free a large session piece by piece.
        std::process::exit(0)
    })
}

/// What can be said without reading any file.
fn bare_header(hook: &Hook, setup: &Setup) -> String {
    let model = hook.model_name().unwrap_or("Claude Code");
    match Context::new(hook, setup.env.context_limit, None).percent {
        Some(percent) => format!("{model} | Context: {}", format::percent(percent, 0)),
        None => model.to_owned(),
    }
}
