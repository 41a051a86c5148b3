//! Turns ccstatusline's settings into a `[layout]`. The format is that of its release 2.2.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::app::console::{confirms, say};
use crate::app::setup::{NO_HOME, Setup};
use crate::base::{files, json};
use crate::config::edit::ConfigFile;
use crate::view::layout::SPACER;

/// Each of our segments, with the widgets that it stands for.
const SEGMENTS: [(&str, &[&str]); 25] = [
    ("model", &["model"]),
    ("output_style", &["output-style"]),
    ("branch", &["git-branch"]),
    ("git_lines", &["git-changes", "git-insertions", "git-deletions"]),
    (
        "git",
        &[
            "git-status",
            "git-clean-status",
            "git-ahead-behind",
            "git-conflicts",
            "git-staged",
            "git-unstaged",
            "git-untracked",
            "git-staged-files",
            "git-unstaged-files",
            "git-untracked-files",
        ],
    ),
    ("pr", &["git-review", "git-pr"]),
    ("worktree", &["git-worktree", "worktree-name", "worktree-mode"]),
    ("directory", &["git-root-dir"]),
    ("path", &["current-working-dir"]),
    ("tokens", &["tokens-input", "tokens-output", "tokens-cached", "tokens-total", "cache-read"]),
    ("context_tokens", &["context-length"]),
    ("context", &["context-percentage", "context-percentage-usable", "context-bar"]),
    ("time", &["session-clock"]),
    ("cost", &["session-cost"]),
    ("five_hour", &["session-usage", "reset-timer", "block-timer"]),
    ("seven_day", &["weekly-usage", "weekly-reset-timer"]),
    ("spend", &["extra-usage-utilization"]),
    ("version", &["version"]),
    ("session_id", &["claude-session-id"]),
    ("name", &["session-name"]),
    ("effort", &["thinking-effort"]),
    ("vim", &["vim-mode"]),
    ("compactions", &["compaction-counter"]),
    ("cache", &["cache-timer"]),
    (SPACER, &["flex-separator"]),
];
const THEMES: [(&str, &str); 8] = [
    ("nord", "nord"),
    ("nord-aurora", "nord"),
    ("solarized", "solarized"),
    ("minimal", "mono"),
    ("dracula", "dracula"),
    ("catppuccin", "catppuccin"),
    ("gruvbox", "gruvbox"),
    ("tokyonight", "tokyo-night"),
];

#[derive(clap::Subcommand)]
pub enum Source {
    /// Turn ccstatusline's settings into a [layout]
    Ccstatusline {
        /// Its settings; ~/.config/ccstatusline/settings.json by default
        file: Option<PathBuf>,
        /// Keep its shell commands, and replace a [layout], without asking
        #[arg(long, short)]
        yes: bool,
    },
}

struct Import {
    config: ConfigFile,
    /// The names that the user's config has already.
    taken: BTreeSet<String>,
    left_out: BTreeSet<String>,
    is_powerline: bool,
    yes: bool,
}

pub fn run(setup: &Setup, Source::Ccstatusline { file, yes }: &Source) -> anyhow::Result<()> {
    let usual = setup.env.home.as_ref().map(|home| home.join(".config/ccstatusline/settings.json"));
    let path = file.as_ref().map(|file| setup.env.expand(file)).or(usual).context(NO_HOME)?;
    let text = files::read_text(&path).with_context(|| path.display().to_string())?;
    let settings = json::value(text.as_bytes()).map_err(|error| json::fault(&path, &text, &error))?;
    let lines = settings["lines"].as_array().with_context(|| format!("{} has no `lines`", path.display()))?;
    let config = ConfigFile::open(&setup.config)?;
    let may_replace = !config.has(&["layout", "lines"]) || *yes || confirms("Replace the lines of your [layout]?")?;
    ensure!(may_replace, "{} has a [layout] already; --yes replaces its lines", config.path.display());
    let taken = setup.config.commands.keys().chain(setup.config.segments.keys()).cloned().collect();
    let is_powerline = settings["powerline"]["enabled"] == true;
    let mut import = Import { config, taken, left_out: BTreeSet::new(), is_powerline, yes: *yes };
    let mut lines = lines.iter().map(|line| import.line(line)).collect::<anyhow::Result<Vec<_>>>()?;
    lines.retain(|line| !line.is_empty());
    ensure!(!lines.is_empty(), "nothing in {} has a counterpart here", path.display());
    import.config.set(&["template"], "overview")?;
    import.config.set_lines(&lines)?;
    import.look(&settings)?;
    import.config.save()?;
    say(format_args!("Wrote a [layout] to {}.", import.config.path.display()))?;
    if setup.config.file.chooses_look && setup.config.template != "overview" {
        say(format_args!("Its `template` is now overview, which draws a [layout]. It was {}.", setup.config.template))?;
    }
    if !import.left_out.is_empty() {
        say(format_args!("Left out: {}.", Vec::from_iter(import.left_out).join(", ")))?;
    }
    say("See it with `status-line preview`, and run `status-line install` if you have not yet.")
}

impl Import {
    fn line(&mut self, widgets: &Value) -> anyhow::Result<Vec<String>> {
        let mut names: Vec<String> = Vec::new();
        for widget in widgets.as_array().into_iter().flatten() {
            if let Some(name) = self.widget(widget)?.filter(|name| !names.contains(name)) {
                self.dress(&name, widget)?;
                names.push(name);
            }
        }
        // `git` shows the branch and the lines too.
        if let Some(git) = names.iter().position(|name| name == "git") {
            let first = names.iter().position(|name| name == "branch").map_or(git, |branch| branch.min(git));
            names.swap(first, git);
            names.retain(|name| name != "branch" && name != "git_lines");
        }
        Ok(names)
    }

    fn widget(&mut self, widget: &Value) -> anyhow::Result<Option<String>> {
        let kind = widget["type"].as_str().unwrap_or("a widget without a type");
        let own_text = widget["customText"].as_str().or(widget["customSymbol"].as_str());
        match (kind, own_text, widget["commandPath"].as_str()) {
            ("separator", ..) => Ok(None),
            ("custom-text" | "custom-symbol", Some(text), _) => {
                let name = self.free_name("text");
                self.config.set(&["segments", &name, "text"], text)?;
                Ok(Some(name))
            }
            ("custom-command", _, Some(command)) => self.command(command, widget),
            _ => {
                let found = SEGMENTS.iter().find(|(_, widgets)| widgets.contains(&kind));
                if found.is_none() {
                    self.left_out.insert(kind.to_owned());
                }
                Ok(found.map(|(name, _)| (*name).to_owned()))
            }
        }
    }

    fn command(&mut self, command: &str, widget: &Value) -> anyhow::Result<Option<String>> {
        // It is quoted, so that no control character can hide a part of it.
        say(format_args!("It runs this shell command: {command:?}"))?;
        if !self.yes && !confirms("Keep it?")? {
            self.left_out.insert("a shell command (--yes keeps it)".to_owned());
            return Ok(None);
        }
        let name = self.free_name("command");
        self.config.set(&["commands", &name, "run"], command)?;
        if widget["preserveColors"] == true {
            self.config.set(&["commands", &name, "styled"], true)?;
        }
        Ok(Some(name))
    }

    fn dress(&mut self, name: &str, widget: &Value) -> anyhow::Result<()> {
        if widget["rawValue"] == true {
            self.config.set(&["segments", name, "label"], "")?;
        }
        let (text, fill) =
            (color(&widget["color"]), color(&widget["backgroundColor"]).map(|fill| format!("on {fill}")));
        let colors = if self.is_powerline && fill.is_none() { [None, None] } else { [text, fill] };
        let words: Vec<_> = (widget["bold"] == true)
            .then(|| "bold".to_owned())
            .into_iter()
            .chain(colors.into_iter().flatten())
            .collect();
        if words.is_empty() || name == SPACER || widget["preserveColors"] == true {
            return Ok(());
        }
        self.config.set(&["segments", name, "color"], words.join(" "))
    }

    fn look(&mut self, settings: &Value) -> anyhow::Result<()> {
        self.config.set(&["layout", "style"], if self.is_powerline { "powerline" } else { "plain" })?;
        if let Some(theirs) =
            settings["powerline"]["theme"].as_str().filter(|&theme| self.is_powerline && theme != "custom")
        {
            match THEMES.iter().find(|(known, _)| *known == theirs) {
                Some((_, ours)) => self.config.set(&["layout", "theme"], *ours)?,
                None => _ = self.left_out.insert(format!("the theme {theirs}")),
            }
        }
        let globals =
            ["defaultSeparator", "overrideForegroundColor", "overrideBackgroundColor", "globalBold", "minimalistMode"];
        let is_set = |key: &&str| settings[key] == true || settings[key].as_str().is_some_and(|text| !text.is_empty());
        self.left_out.extend(globals.into_iter().filter(is_set).map(str::to_owned));
        Ok(())
    }

    fn free_name(&mut self, stem: &str) -> String {
        (1..).map(|number| format!("{stem}{number}")).find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }
}

/// From `brightRed`, `bgBlue`, `hex:RRGGBB` or `ansi256:N`. A gradient has no counterpart.
fn color(name: &Value) -> Option<String> {
    let name = name.as_str()?.to_lowercase();
    let ours = name.trim_start_matches("bg").replace("bright", "bright-").replace("hex:", "#").replace("ansi256:", "");
    crate::view::is_style(&ours).then_some(ours).filter(|ours| !ours.is_empty())
}
