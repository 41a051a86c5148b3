//! Where a render's time goes.

use std::time::Instant;

use super::Findings;
use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::setup::Setup;
use crate::claude::discover::SessionFiles;
use crate::view::data::misspellings::Misspellings;
use crate::view::{self, Engine, templates::Choice};

pub fn check(setup: &impl Fn() -> Setup, known: &SessionFiles, template: Option<&str>, findings: &mut Findings) {
    let measure = || {
        let (mut steps, mut last) = (Vec::new(), Instant::now());
        let mut done = |step: &'static str| {
            steps.push((step, std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64() * 1000.0));
        };
        let setup = setup().limited();
        done("config");
        let files =
            SessionFiles::find(setup.env.projects.as_deref(), &known.id, known.main_path().as_deref(), &setup.problems);
        done("finding files");
        let assembled = Assembled::recorded(&setup, &files, WithoutPrices::ShowNone);
        done("reading them, and the model");
        let engine = Engine::new(Choice::new(template, &setup.config.template), &setup.config);
        view::status_line(&assembled.data, &engine, setup.terminal(), &Misspellings::default());
        done("template and what it reads");
        assembled.finish(&setup);
        steps
    };
    // The first run fills the caches that an ordinary refresh finds filled.
    measure();
    let steps = measure();
    let total: f64 = steps.iter().map(|(_, milliseconds)| milliseconds).sum();
    let parts: Vec<_> = steps.iter().map(|(step, milliseconds)| format!("{step} {milliseconds:.2}")).collect();
    findings.fine(format_args!("A render takes {total:.2} ms: {}.", parts.join(", ")));
}
