//! The embedded templates, and where the user's own are looked for.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use minijinja::Error;

use crate::base::files;
use crate::config::Config;

pub struct Preset {
    pub name: &'static str,
    pub source: &'static str,
}

macro_rules! presets {
    ($folder:literal: $($name:literal),*) => {
        &[$(Preset {
            name: concat!($folder, $name),
            source: include_str!(concat!("../../templates/", $folder, $name, ".j2")),
        }),*]
    };
}

/// Status lines.
pub const PRESETS: &[Preset] =
    presets!["": "overview", "default", "compact", "gauge", "dashboard", "powerline", "tree", "timeline"];
/// What presets share, and the layouts of other commands.
pub const OTHERS: &[Preset] = presets!["": "parts", "subagents", "pane", "sessions", "report-session", "report-totals", "report-tools", "report-causes", "report-tables", "report-markdown", "report-html"];
/// A user's file of the same name replaces a view or a segment.
pub const VIEWS: &[Preset] = presets!["agents/": "tree", "table", "timeline", "summary"];
pub const SEGMENTS: &[Preset] = presets![
    "segments/": "attention", "branch", "burn", "cache", "cache_cost", "clock", "compactions",
    "context", "context_left", "context_tokens", "cost", "directory", "effort", "fast",
    "five_hour", "git", "git_lines", "limits", "lines", "model", "name",
    "needs_you", "output_style", "path", "pr", "running", "session_id", "seven_day",
    "spend", "text", "time", "today", "todos", "tokens", "version",
    "vim", "worktree"
];

pub fn all() -> impl Iterator<Item = &'static Preset> {
    [PRESETS, OTHERS, VIEWS, SEGMENTS].into_iter().flatten()
}

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        all().find(|preset| preset.name == name)
    }

    /// The first line of its opening comment.
    pub fn summary(&self) -> &str {
        self.source.lines().next().unwrap_or_default().trim_matches(['{', '#', '}', ' '])
    }
}

/// What to tell a user whose `[layout]` has lines that the configured template does not draw, and how to mend that.
pub fn unused_lines(config: &Config) -> Option<(String, &'static str)> {
    let (finder, name) = Finder::new(Choice::Named(&config.template), config);
    let may_draw_them = |source: String| {
        let is_users = Preset::named(&name).is_none();
        source.contains("layout.lines") || (is_users && source.contains("overview"))
    };
    let is_unused = config.file.has_lines && !finder.source(&name).ok()?.is_some_and(may_draw_them);
    let fact = format!("The template {} does not draw the `lines` of your [layout].", config.template);
    is_unused.then_some((fact, "set template = \"overview\" in config.toml"))
}

#[derive(Clone, Copy)]
pub enum Choice<'a> {
    /// From the command line, where a path starts at the working directory.
    Flag(&'a str),
    Named(&'a str),
}

impl<'a> Choice<'a> {
    pub fn new(flag: Option<&'a str>, configured: &'a str) -> Self {
        flag.map_or(Self::Named(configured), Self::Flag)
    }
}

pub struct Finder {
    folders: Vec<PathBuf>,
    /// Whether the user has a folder of views or of segments.
    has_overrides: OnceLock<bool>,
}

impl Finder {
    /// Also gives the name under which the chosen template loads.
    pub fn new(choice: Choice, config: &Config) -> (Self, String) {
        let mut finder = Self {
            folders: vec![config.locate("".as_ref()), config.locate("templates".as_ref())],
            has_overrides: OnceLock::new(),
        };
        let (Choice::Flag(name) | Choice::Named(name)) = choice;
        let name = name.trim();
        if Preset::named(name).is_some() {
            return (finder, name.to_owned());
        }
        let path = files::expand_home(name.as_ref(), config.file.home.as_deref());
        let is_path = matches!(choice, Choice::Flag(_)) && name.contains(['.', '/', '\\']);
        let here = std::path::absolute(&path).ok().filter(|here| is_path && here.exists());
        let Some(found) = here.or_else(|| finder.find(&path)) else { return (finder, name.to_owned()) };
        finder.folders.splice(..0, found.parent().map(Path::to_owned));
        (finder, found.to_string_lossy().into_owned())
    }

    /// A preset's bare name always means the preset, so that `default.j2` can extend `default`.
    pub fn source(&self, name: &str) -> Result<Option<String>, Error> {
        let preset = |name| Preset::named(name).map(|preset| preset.source.to_owned());
        if let Some(source) = preset(name).filter(|_| !(name.contains('/') && self.overrides(name))) {
            return Ok(Some(source));
        }
        match self.find(name.as_ref()) {
            Some(path) => {
                files::read_text(&path).map(|text| Some(tidy(&text))).map_err(|error| super::invalid(error.to_string()))
            }
            None => Ok(name.strip_suffix(".j2").and_then(preset)),
        }
    }

    fn overrides(&self, name: &str) -> bool {
        let has_folder = |folder: &PathBuf| ["segments", "agents"].iter().any(|kind| folder.join(kind).is_dir());
        *self.has_overrides.get_or_init(|| self.folders.iter().any(has_folder)) && self.find(name.as_ref()).is_some()
    }

    /// The user's file that would be meant by this name, if it were not a preset's.
    pub fn shadowed_by(&self, name: &str) -> Option<PathBuf> {
        Preset::named(name)?;
        self.folders.iter().map(|folder| folder.join(format!("{name}.j2"))).find(|path| path.is_file())
    }

    fn find(&self, name: &Path) -> Option<PathBuf> {
        let with_extension = |path: PathBuf| {
            let mut longer = path.clone().into_os_string();
            longer.push(".j2");
            [path, longer.into()]
        };
        let mut candidates = self.folders.iter().map(|folder| folder.join(name)).flat_map(with_extension);
        candidates.find(|path| path.metadata().is_ok_and(|found| !found.is_dir()))
    }
}

/// A space after a tag cannot be seen in an editor, but would make the tag's line print as a blank one.
fn tidy(source: &str) -> String {
    let source = source.replace("\r\n", "\n");
    let ends_in_tag = |line: &&str| line.ends_with("%}") || line.ends_with("#}");
    let lines = source.split(['\n', '\r']).map(|line| Some(line.trim_end()).filter(ends_in_tag).unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}
