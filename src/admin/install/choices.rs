//! What the user chooses while installing, and how that enters the config.

use anyhow::{Context, bail, ensure};

use super::args::Args;
use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::console::{agrees, ask, confirms, is_interactive, print, say};
use crate::app::setup::Setup;
use crate::app::stage::Stage;
use crate::claude::settings::Level;
use crate::config::edit::ConfigFile;
use crate::view::Renderer;
use crate::view::data::Terminal;
use crate::view::data::misspellings::Misspellings;
use crate::view::templates::{Choice, PRESETS, Preset};

/// The name of the command that `--keep` makes of the status line that was there.
const PREVIOUS: &str = "previous";

pub struct Choices {
    pub template: Option<String>,
    pub prices: bool,
    /// The command of the status line that stays above the agents.
    pub kept: Option<String>,
}

impl Choices {
    /// `other` is the user's other status line, and `is_replaced` says that it is in use now.
    pub fn make(
        setup: &Setup,
        args: &Args,
        other: Option<&str>,
        is_replaced: bool,
        place: &str,
    ) -> anyhow::Result<Self> {
        let is_users = args.scope.level() == Level::User;
        // The config is the user's, so a project's command must not get into it.
        let keepable = other.filter(|_| is_users).map(str::to_owned);
        ensure!(!args.keep || keepable.is_some(), "your own settings have no other status line to keep");
        let mut choices = Self {
            template: args.template.as_deref().map(|name| resolve(setup, name)).transpose()?,
            prices: args.prices || (!args.no_prices && is_users && setup.fallback_pricer().is_some()),
            kept: keepable.clone().filter(|_| args.keep),
        };
        if args.yes || !is_interactive() {
            return Ok(choices);
        }
        if let Some(command) = other.filter(|_| is_replaced && !args.keep) {
            say(format_args!("Your status line is `{command}`. `status-line uninstall` puts it back."))?;
            if is_users && choices.template.is_none() && confirms("Keep it, above the agents?")? {
                choices.kept = keepable;
            }
        }
        let (stage, question) = (Stage::new(setup.afresh(), None)?, format!("Make this the status line in {place}?"));
        if choices.kept.is_none() {
            if choices.template.is_none() && !setup.config.file.chooses_look {
                return Ok(Self { template: Some(choose_look(&stage, &question)?.to_owned()), ..choices });
            }
            print(&(stage.draw(choices.template.as_deref(), stage.setup.terminal()) + "\n"))?;
        }
        ensure!(agrees(&question)?, "nothing was changed");
        Ok(choices)
    }
}

/// Shows one preset after another, until the user takes one.
fn choose_look(stage: &Stage, question: &str) -> anyhow::Result<&'static str> {
    let menu: Vec<_> = PRESETS.iter().zip(1..).map(|(preset, number)| format!("{number} {}", preset.name)).collect();
    let mut chosen = &PRESETS[0];
    loop {
        let picture = stage.draw(Some(chosen.name), stage.setup.terminal());
        print(&format!("\n{picture}\nThis is {}. A number shows another look:\n{}\n", chosen.name, menu.join("  ")))?;
        let answer = ask(&format!("{question} [Y/n]"))?.context("nothing was changed")?;
        let is_meant = |(preset, number): &(&Preset, usize)| answer == preset.name || answer == number.to_string();
        match PRESETS.iter().zip(1..).find(is_meant) {
            Some((preset, _)) => chosen = preset,
            None if matches!(&*answer, "" | "y" | "yes") => return Ok(chosen.name),
            None if matches!(&*answer, "n" | "no" | "q") => bail!("nothing was changed"),
            None => {}
        }
    }
}

pub fn configure(setup: &Setup, Choices { template, prices, kept }: Choices) -> anyhow::Result<()> {
    if template.is_none() && !prices && kept.is_none() {
        return Ok(());
    }
    let mut config = ConfigFile::open(&setup.config)?;
    if let Some(template) = template.as_deref().or(kept.as_ref().map(|_| "overview")) {
        config.set(&["template"], template)?;
    }
    if let Some(command) = kept {
        config.set(&["commands", PREVIOUS, "run"], command)?;
        config.set(&["commands", PREVIOUS, "every"], "1s")?;
        config.set(&["commands", PREVIOUS, "styled"], true)?;
        let has_layout = config.has(&["layout", "lines"]);
        let mut lines = if has_layout { setup.config.layout.lines.clone() } else { vec![vec!["needs_you".to_owned()]] };
        if !lines.iter().flatten().any(|name| name == PREVIOUS) {
            lines.insert(0, vec![PREVIOUS.to_owned()]);
            config.set_lines(&lines)?;
        }
    }
    if prices {
        config.add_builtin_prices()?;
    }
    if config.save()? { say(format_args!("Updated {}.", config.path.display())) } else { Ok(()) }
}

/// A preset's name, or a file's whole path, once it is known to compile.
fn resolve(setup: &Setup, name: &str) -> anyhow::Result<String> {
    let data = Assembled::empty(&setup.afresh(), WithoutPrices::ShowNone).data;
    let renderer = Renderer::new(&data, Choice::Flag(name), Terminal::default(), Misspellings::default());
    if !renderer.compiles() {
        bail!("{}", data.problems.messages().join("; "));
    }
    Ok(setup.env.portable(renderer.template.as_ref()))
}
