//! A session, or the sample, prepared for rendering outside Claude Code.

use tempfile::TempDir;

use super::assemble::{Assembled, WithoutPrices};
use super::setup::Setup;
use super::{console, sample};
use crate::claude::discover::SessionFiles;
use crate::view::data::Terminal;
use crate::view::data::misspellings::Misspellings;
use crate::view::{self, Engine, Renderer, templates::Choice};

/// A session, or the sample, that is ready to be drawn.
pub struct Stage {
    pub setup: Setup,
    pub drawn: Assembled,
    _sample: Option<TempDir>,
}

impl Stage {
    /// Only a set `LINES` limits the height: most of a shell's window is free.
    pub fn new(mut setup: Setup, session: Option<&SessionFiles>) -> anyhow::Result<Self> {
        setup.env.columns = console::columns(&setup.env);
        let (drawn, sample) = match session {
            Some(files) => (Assembled::recorded(&setup, files, WithoutPrices::ShowNone), None),
            None => sample::assemble(setup.clone()).map(|(sample, folder)| (sample, Some(folder)))?,
        };
        Ok(Self { setup, drawn, _sample: sample })
    }

    /// The template's lines, without the line of problems.
    pub fn draw(&self, template: Option<&str>, terminal: Terminal) -> String {
        view::lines_within(&self.drawn.data, &self.engine(template), terminal, &Misspellings::checked())
    }

    pub fn renderer(&self, template: Option<&str>) -> Renderer {
        Renderer::with(self.engine(template), &self.drawn.data, self.setup.terminal(), Misspellings::default())
    }

    pub fn json(&self, template: Option<&str>) -> String {
        render_json(&self.renderer(template))
    }

    fn engine(&self, template: Option<&str>) -> Engine {
        Engine::new(Choice::new(template, &self.setup.config.template), &self.setup.config)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.drawn.finish(&self.setup);
    }
}

/// The template is rendered first, so that the model holds the costly parts that it reads.
pub fn render_json(renderer: &Renderer) -> String {
    renderer.render(None, "default");
    let model = view::data::json::model(&renderer.root, &renderer.environment);
    model.unwrap_or_else(|error| serde_json::json!({ "problems": [error.to_string()] }).to_string()) + "\n"
}
