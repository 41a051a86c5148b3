//! Draws the status line outside Claude Code.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::ensure;

use super::console;
use super::lookup;
use super::setup::Setup;
use super::stage::Stage;
use crate::view;

const WATCH_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub template: Option<&'a str>,
    pub session: Option<&'a str>,
    pub json: bool,
    pub watch: bool,
}

pub fn print_preview(setup: impl Fn() -> Setup, options: Options) -> anyhow::Result<()> {
    let template = options.template;
    let stage = |setup: Setup| {
        let files = options.session.map(|query| lookup::find_session(&setup, Some(query))).transpose()?;
        Stage::new(setup, files.as_ref())
    };
    if !options.watch {
        let stage = stage(setup())?;
        console::print(&if options.json {
            stage.json(template)
        } else {
            stage.draw(template, stage.setup.terminal())
        })?;
        if stage.drawn.pricer.is_fallback && !options.json {
            console::warn("(Costs are at the built-in list prices, which `status-line install` turns on.)");
        }
        if let Some((fact, fix)) = view::templates::unused_lines(&stage.setup.config).filter(|_| template.is_none()) {
            console::warn(format_args!("({fact} To see them, {fix}.)"));
        }
        let problems = stage.drawn.data.problems.messages();
        ensure!(problems.is_empty(), problems.join("; "));
        return Ok(());
    }
    let mut shown = String::new();
    loop {
        let stage = stage(setup().keeping_commands())?;
        let picture = stage.draw(template, stage.setup.terminal());
        let text = picture + &stage.drawn.data.notice().map_or_default(|notice| notice + "\n");
        if text != shown {
            // Unlike elsewhere, a closed pipe has to end this.
            io::stdout().write_all(console::frame(&text, shown.is_empty()).as_bytes())?;
            io::stdout().flush()?;
            shown = text;
        }
        drop(stage);
        std::thread::sleep(WATCH_INTERVAL);
    }
}
