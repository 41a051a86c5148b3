//! The config as it would be saved, and the changes that can be made to it.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use crate::app::setup::Setup;
use crate::app::stage::Stage;
use crate::base::clock::Clock;
use crate::config;
use crate::config::edit::ConfigFile;

#[derive(Clone)]
pub struct Draft {
    file: ConfigFile,
    base: Setup,
}

#[derive(Clone, Debug)]
pub enum Change {
    Preset(&'static str),
    Lines(Vec<Vec<String>>),
    /// A key of `[layout]`, and its value.
    Look(&'static str, String),
    Style {
        style: &'static str,
        glyphs: &'static str,
    },
    Column {
        name: String,
        is_shown: bool,
    },
    BuiltinPrices(bool),
}

impl Draft {
    /// Somebody who has chosen nothing yet starts from `overview`, with prices.
    pub fn open(setup: Setup) -> anyhow::Result<Self> {
        let mut draft = Self { file: ConfigFile::open(&setup.config)?, base: setup.keeping_commands() };
        if !draft.base.config.file.chooses_look {
            draft.file.set(&["template"], "overview")?;
            if draft.base.fallback_pricer().is_some() {
                draft.file.add_builtin_prices()?;
            }
        }
        Ok(draft)
    }

    pub fn setup(&self) -> Setup {
        let setup = self.base.afresh();
        Setup { config: Arc::new(config::with_text(&setup.config, &self.file.text(), &setup.problems)), ..setup }
    }

    /// The lines that show now. A template of the user's own, or the default table, has none.
    pub fn lines(&self) -> Vec<Vec<String>> {
        let setup = self.setup();
        if setup.config.template == "overview" {
            return setup.config.layout.lines.clone();
        }
        let exports = Stage::new(setup, None).ok().and_then(|stage| stage.renderer(None).exports(["lines"]).ok());
        exports.and_then(|[lines]| Vec::deserialize(lines).ok()).unwrap_or_default()
    }

    pub fn apply(&mut self, change: &Change) -> anyhow::Result<()> {
        match change {
            Change::Preset("default") => self.file.set(&["template"], "default"),
            Change::Preset(name) => self.start_from(name),
            Change::Lines(lines) => self.use_layout().and_then(|()| self.file.set_lines(lines)),
            Change::Look("theme", name) => self.file.set(&["layout", "theme"], name),
            Change::Look(key, value) => self.use_layout().and_then(|()| self.file.set(&["layout", key], value)),
            Change::Style { style, glyphs } => {
                self.use_layout()?;
                self.file.set(&["layout", "style"], *style)?;
                self.file.set(&["layout", "glyphs"], *glyphs)
            }
            Change::Column { name, is_shown } => self.file.show_column(name, *is_shown),
            Change::BuiltinPrices(true) => self.file.add_builtin_prices(),
            Change::BuiltinPrices(false) => {
                self.file.remove_builtin_prices();
                Ok(())
            }
        }
    }

    /// Only `overview` draws the layout, so another preset is first copied into it.
    fn use_layout(&mut self) -> anyhow::Result<()> {
        match &*self.setup().config.template {
            "overview" => Ok(()),
            other => self.start_from(other),
        }
    }

    fn start_from(&mut self, preset: &str) -> anyhow::Result<()> {
        let [lines, show, style] =
            Stage::new(self.setup(), None)?.renderer(Some(preset)).exports(["lines", "show", "style"])?;
        self.file.set(&["template"], "overview")?;
        self.file.set_lines(&Vec::deserialize(lines).unwrap_or(config::layout::Layout::default().lines))?;
        self.file.set(&["layout", "agents"], show.as_str().filter(|_| preset != "overview").unwrap_or("tree"))?;
        self.file.set(&["layout", "style"], style.as_str().unwrap_or("plain"))
    }

    pub fn revert_to(&mut self, earlier: Self) {
        self.file.revert_to(earlier.file);
    }

    pub fn set_clock(&mut self, clock: Clock) {
        self.base.env.clock = clock;
    }

    pub fn is_changed(&self) -> bool {
        self.file.is_changed()
    }

    pub fn save(&mut self) -> anyhow::Result<bool> {
        self.file.save()
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }
}
