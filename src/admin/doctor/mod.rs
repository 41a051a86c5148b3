//! Checks what can make a status line blank or wrong.

mod costs;
mod own_files;
mod settings;
mod timing;

use std::fmt::Display;

use anyhow::ensure;

use crate::app::console;
use crate::app::setup::Setup;
use crate::app::{console::say, lookup};

#[derive(Clone, Copy, PartialEq)]
enum Weight {
    Fine,
    Advice,
    /// The status line would be blank, or a file is invalid.
    Error,
}

#[derive(Default)]
struct Findings(Vec<(Weight, String, Option<String>)>);

impl Findings {
    fn fine(&mut self, fact: impl Display) {
        self.0.push((Weight::Fine, fact.to_string(), None));
    }

    fn advise(&mut self, fact: impl Display, fix: impl Display) {
        self.0.push((Weight::Advice, fact.to_string(), Some(fix.to_string())));
    }

    fn error(&mut self, fact: impl Display, fix: impl Display) {
        self.0.push((Weight::Error, fact.to_string(), Some(fix.to_string())));
    }
}

/// Each check gets a fresh setup, and so its own list of problems.
pub fn run(setup: impl Fn() -> Setup, session: Option<&str>) -> anyhow::Result<()> {
    let mut findings = Findings::default();
    let mut recent = lookup::list_sessions(&setup()).unwrap_or_default();
    recent.sort_by_cached_key(|files| std::cmp::Reverse(files.modified()));
    let chosen = lookup::find_session(&setup(), session);
    let chosen = if session.is_some() { Some(chosen?) } else { chosen.ok().or_else(|| recent.first().cloned()) };
    let template = settings::check(&setup(), &mut findings);
    own_files::check(setup(), template.as_deref(), &mut findings)?;
    costs::check_prices(setup(), &recent, &mut findings);
    if let Some(files) = &chosen {
        costs::compare(setup(), files, &mut findings);
        timing::check(&setup, files, template.as_deref(), &mut findings);
    }
    for (weight, fact, fix) in &findings.0 {
        let label = match weight {
            Weight::Fine => "ok",
            Weight::Advice => "advice",
            Weight::Error => "error",
        };
        say(format_args!("{label:<7} {fact}"))?;
        fix.iter().try_for_each(|fix| say(format_args!("        Fix: {fix}")))?;
    }
    let errors = findings.0.iter().filter(|(weight, ..)| *weight == Weight::Error).count();
    ensure!(errors == 0, "{errors} {} to fix", if errors == 1 { "error" } else { "errors" });
    console::print(
        "\nIf it is blank all the same, accept Claude Code's trust dialog for the folder, then try `claude --debug`.\n",
    )
}
