//! An editor for the layout, with a live preview. Every change is an edit of a draft of `config.toml`.

mod draft;
mod editor;
mod menu;
mod screen;

use std::time::Duration;

use anyhow::ensure;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use self::draft::Draft;
use self::editor::{Editor, Ending};
use super::install;
use crate::app::console;
use crate::app::setup::Setup;
use crate::app::{console::say, lookup};

/// The preview's clocks run on while no key is pressed.
const TICK: Duration = Duration::from_secs(1);

pub fn run(setup: impl Fn() -> Setup, names_config: bool) -> anyhow::Result<()> {
    ensure!(console::is_interactive(), "configure needs a terminal; see docs/layout.md for the keys of config.toml");
    let newest = lookup::find_newest_session(&setup());
    let mut editor = Editor::new(Draft::open(setup())?, newest);
    // This also restores the terminal after a panic.
    let ending =
        ratatui::try_init().map_err(Into::into).and_then(|mut terminal| edit(&mut terminal, &mut editor, &setup));
    ratatui::restore();
    match ending? {
        Ending::Install => install::install(setup(), &install::Args::as_configured(), names_config),
        Ending::Quit if editor.has_saved => say(format_args!("Saved {}.", editor.draft.path().display())),
        Ending::Quit => say("Nothing was changed."),
    }
}

fn edit(terminal: &mut DefaultTerminal, editor: &mut Editor, setup: &impl Fn() -> Setup) -> anyhow::Result<Ending> {
    loop {
        // Keys that are already waiting, as after a paste, need no picture each.
        if !event::poll(Duration::ZERO)? {
            editor.draft.set_clock(setup().env.clock);
            let stage = editor.stage()?;
            terminal.draw(|frame| screen::draw(frame, editor, &stage))?;
        }
        if event::poll(TICK)?
            && let Event::Key(key) = event::read()?
            && key.kind != KeyEventKind::Release
            && let Some(ending) = editor.press(key)
        {
            return Ok(ending);
        }
    }
}
