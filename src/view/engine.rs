//! minijinja as we set it up.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use super::templates::{Choice, Finder};
use crate::config::Config;

/// Instructions of the template engine; the default template takes about two thousand.
const FUEL: u64 = 1_000_000;

#[derive(Clone)]
pub struct Engine {
    pub(super) environment: Environment<'static>,
    pub(super) template: String,
    pub(super) shadowed: Option<std::path::PathBuf>,
}

impl Engine {
    pub fn new(template: Choice, config: &Config) -> Self {
        let (finder, template) = Finder::new(template, config);
        let shadowed = finder.shadowed_by(&template);
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().unwrap_or_default());
        environment.set_debug(true);
        environment.set_fuel(Some(FUEL));
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_formatter(|out, state, value| {
            if value.is_none() { Ok(()) } else { minijinja::escape_formatter(out, state, value) }
        });
        environment.add_test("none", |value: &Value| value.is_none() || value.is_undefined());
        environment.set_loader(move |name| finder.source(name));
        // A fault comes up again, and is named, when the template is rendered.
        let _ = environment.get_template(&template);
        Self { environment, template, shadowed }
    }
}
