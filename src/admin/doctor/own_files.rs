//! The config, the price files, the templates, the plugins and the data folder.

use super::Findings;
use crate::admin::plugin::Trial;
use crate::app::setup::Setup;
use crate::app::{agent_rows, history, sample};
use crate::base::problems::Origin;
use crate::base::{files, text};
use crate::ledger::{self, Ledger};
use crate::providers::{git, jobs};
use crate::view::Renderer;
use crate::view::data::Terminal;
use crate::view::data::misspellings::Misspellings;
use crate::view::templates::{self, Choice};

pub fn check(setup: Setup, template: Option<&str>, findings: &mut Findings) -> anyhow::Result<()> {
    let mut reported = 0;
    let mut step = |findings: &mut Findings, fine: String, fix: &str| {
        let problems = setup.problems.all().split_off(reported);
        reported += problems.len();
        // Plugins have a check of their own.
        let problems: Vec<_> =
            problems.into_iter().filter(|problem| !matches!(problem.origin, Origin::Plugin(_))).collect();
        if problems.is_empty() {
            findings.fine(fine);
        }
        for problem in problems {
            match matches!(problem.origin, Origin::Command(_) | Origin::Column(_)) {
                true => findings.advise(problem, "try its `run` in a shell, or raise its `timeout`"),
                false => findings.error(problem, fix),
            }
        }
    };
    let config = setup.config.name();
    let state = if config.exists() { "is valid" } else { "does not exist, so the defaults apply" };
    step(findings, format!("{} {state}.", config.display()), &format!("correct {}", config.display()));

    let (sample, _folder) = sample::assemble(setup.clone())?;
    step(findings, "No price file has a fault.".to_owned(), "correct the file; prices.example.json shows the format");

    let template = Choice::new(template, &setup.config.template);
    let renderer = Renderer::new(&sample.data, template, Terminal::default(), Misspellings::checked());
    let is_blank = renderer.render(None, "default").lines().all(|line| text::width(line.trim()) == 0);
    let fix = "correct it, and watch the result with `status-line preview --watch`";
    step(findings, format!("The template {} renders.", renderer.template), fix);
    if is_blank {
        findings.error(format_args!("The template {} prints nothing.", renderer.template), fix);
    }
    if let Some((fact, fix)) = templates::unused_lines(&setup.config) {
        findings.advise(fact, fix);
    }
    agent_rows::render(&sample.data, Choice::Named(&setup.config.subagent_template), Misspellings::checked());
    step(findings, format!("The template {} renders.", setup.config.subagent_template), "correct the template");
    sample.finish(&setup);

    for name in setup.config.plugins.keys() {
        let Trial { offers, milliseconds, errors, .. } = Trial::run(&setup, name, None)?;
        let (fact, fix) = (
            format!("plugin {name}: {}", errors.join("; ")),
            format!("rebuild it, or run `status-line plugin remove {name}`"),
        );
        match offers {
            None => findings.error(fact, fix),
            Some(_) if !errors.is_empty() => findings.advise(fact, fix),
            Some(offers) => findings.fine(format_args!("plugin {name}: {offers}, in {milliseconds:.1} ms")),
        }
    }
    check_git(&setup.afresh().storing_nothing(), findings);
    check_data_folder(&setup, findings);
    Ok(())
}

fn check_git(setup: &Setup, findings: &mut Findings) {
    let (config, supervisor) = (&setup.config.git, setup.supervisor());
    if let Some(repository) = git::find(&setup.env.directory, config, &supervisor) {
        jobs::git_status(&repository.root, config, &supervisor);
    }
    for problem in setup.problems.all() {
        findings.advise(problem, "or show the segment `branch` instead of `git`");
    }
}

fn check_data_folder(setup: &Setup, findings: &mut Findings) {
    let Some(data) = &setup.data else {
        return findings
            .advise("There is no home folder, so every render starts from nothing.", "set HOME or CLAUDE_CONFIG_DIR");
    };
    let can_write = |folder: &std::path::Path| {
        let probe = folder.join("probe");
        files::overwrite_private(&probe, b"?").and_then(|()| std::fs::remove_file(&probe)).is_ok()
    };
    let (root, path) = (&data.0, data.get_ledger_path());
    match history::try_query(setup, Ledger::count_sessions_and_responses) {
        Ok(Some((sessions, responses))) => {
            findings.fine(format_args!(
                "The ledger {} holds {sessions} sessions and {responses} responses.",
                path.display()
            ));
        }
        Ok(None) | Err(ledger::Error::Busy) => {}
        Err(error @ ledger::Error::NewerSchema { .. }) => {
            findings.advise(format_args!("{}: {error}", path.display()), "upgrade status-line")
        }
        Err(error) => findings.advise(format_args!("{}: {error}", path.display()), "run `status-line sync`"),
    }
    match can_write(root) && can_write(&data.get_cache_path()) {
        true => findings.fine(format_args!("The data folder {} is writable.", root.display())),
        false => findings.advise(
            format_args!("The data folder {} is not writable, so every render starts from nothing.", root.display()),
            "check its owner, its permissions and the free space",
        ),
    }
}
