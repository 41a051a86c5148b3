//! The user's settings. The comments on these types are the descriptions in the JSON Schema.

pub mod edit;
pub mod layout;
mod load;
pub mod prices;
mod values;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use self::layout::{Layout, SegmentConfig};
pub use self::load::{load, with_text};
pub use self::values::{Interval, Label, NonNegative, Positive};
use crate::base::problems::Problems;
use crate::base::text::Align;
use crate::base::{files, platform};
use crate::config::prices::PriceEntry;

/// Settings of status-line.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A preset's name or a template file.
    pub template: String,
    /// The lines that the preset `overview` draws. With this table and no `template`, that preset is used.
    pub layout: Layout,
    /// New segments, and changes to the built-in ones.
    pub segments: BTreeMap<String, SegmentConfig>,
    /// Your own themes: a colour for each role, and the `base` theme that gives the rest.
    pub themes: BTreeMap<String, BTreeMap<String, String>>,
    /// How many lines the status line may have, whatever the terminal's height. 0 is no limit.
    pub max_lines: Option<usize>,
    /// The template for each row of `status-line subagents`.
    pub subagent_template: String,
    /// The template for the pane that `/agents-pane` opens.
    pub pane_template: String,
    /// How many agents are shown at most.
    pub max_agents: usize,
    /// How long a render may take before it shows what it has.
    pub time_budget: Interval,
    /// What a day may cost, in the units that costs are shown in.
    pub daily_budget: Option<Positive>,
    /// Shows dollar amounts in another currency.
    pub currency: Option<Currency>,
    /// What reports add to this folder's ledger, by name: another config folder, or a ledger from another machine.
    pub accounts: BTreeMap<String, PathBuf>,
    /// Price sources, asked in order. With none listed, `prices.json` alone.
    pub pricing: Vec<SourceConfig>,
    /// New columns, and changes to existing ones.
    pub columns: Vec<ColumnConfig>,
    /// Shell commands whose output templates can read as `commands.NAME`.
    pub commands: BTreeMap<String, CommandConfig>,
    /// When an agent is said to need attention.
    pub attention: Thresholds,
    /// How `git status` is run for templates that read its counts.
    pub git: GitConfig,
    /// Shared libraries to load. Each runs with your rights.
    pub plugins: BTreeMap<String, PluginConfig>,
    /// Any values, for templates to read as `vars.NAME`.
    pub vars: serde_json::Map<String, serde_json::Value>,
    /// Where `doctor` looks for an organisation's Claude Code settings.
    pub managed_settings: PathBuf,
    #[serde(skip)]
    pub file: ConfigSource,
}

/// Where the config came from.
#[derive(Clone, Debug, Default)]
pub struct ConfigSource {
    /// It is `None` without a home folder.
    pub path: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// Whether the file could not be used at all.
    pub is_broken: bool,
    /// Whether it has a `template` or a `[layout]`.
    pub chooses_look: bool,
    /// Whether its `[layout]` has `lines`.
    pub has_lines: bool,
}

impl Config {
    /// The file's path, for messages.
    pub fn name(&self) -> &Path {
        self.file.path.as_deref().unwrap_or(Path::new("config.toml"))
    }

    /// The first line of the file that holds this text.
    pub fn line_of(&self, part: &str) -> Option<usize> {
        let text = files::read_text(self.file.path.as_ref()?).ok()?;
        text.find(part).map(|offset| crate::base::text::line_at(&text, offset))
    }

    /// Names a fault, with the line that holds `part`.
    pub fn report(&self, problems: &Problems, part: &str, message: impl Display) {
        problems.in_file(self.name(), self.line_of(part), message);
    }

    /// A path in the config is relative to the config's folder, never to the project that we run in.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let folder = self.file.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("/"));
        folder.join(files::expand_home(path, self.file.home.as_deref()))
    }
}

pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Config).as_value())
}

impl Default for Config {
    fn default() -> Self {
        Self {
            template: "default".to_owned(),
            subagent_template: "subagents".to_owned(),
            pane_template: "pane".to_owned(),
            layout: Layout::default(),
            segments: BTreeMap::new(),
            themes: BTreeMap::new(),
            max_lines: None,
            max_agents: 15,
            time_budget: Interval(Duration::from_millis(250)),
            daily_budget: None,
            currency: None,
            accounts: BTreeMap::new(),
            pricing: Vec::new(),
            columns: Vec::new(),
            commands: BTreeMap::new(),
            attention: Thresholds::default(),
            git: GitConfig::default(),
            plugins: BTreeMap::new(),
            vars: serde_json::Map::new(),
            managed_settings: platform::MANAGED_SETTINGS.into(),
            file: ConfigSource::default(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "{ units = \"€\", rate = 0.92 }")]
pub struct Currency {
    /// Its sign or name, such as `€` or `CHF`.
    pub units: Label,
    /// How much of it one dollar buys.
    pub rate: Positive,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceConfig {
    pub source: SourceKind,
    /// The file, for `file` (`prices.json` by default) and `litellm`.
    pub path: Option<PathBuf>,
    /// The plugin, for `plugin`.
    pub name: Option<String>,
    /// Prices by model id or `model@host`, for `table`.
    #[serde(default)]
    pub models: BTreeMap<String, PriceEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    File,
    Table,
    Builtin,
    Litellm,
    Plugin,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnConfig {
    /// A new name, or that of a built-in or plugin column to change.
    pub name: String,
    /// An expression over `row`, `group` and the rest of the model.
    pub value: Option<String>,
    /// A shell command that gets the model as JSON, and prints an object with a text for each agent's id.
    pub command: Option<String>,
    /// How long the command's output is reused.
    #[serde(default = "five_seconds")]
    pub every: Interval,
    /// When the command is killed.
    #[serde(default = "five_seconds")]
    pub timeout: Interval,
    /// The name, by default.
    pub heading: Option<Label>,
    pub align: Option<Align>,
    /// The column to stand before.
    pub before: Option<String>,
    /// The column to stand after.
    pub after: Option<String>,
    /// In a narrow terminal the lowest is dropped first.
    pub priority: Option<i64>,
    /// The least width, in cells.
    pub min_width: Option<u8>,
    #[serde(default)]
    pub hidden: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "{ run = \"COMMAND\" }")]
pub struct CommandConfig {
    /// A shell command. It gets the hook's JSON on stdin.
    pub run: String,
    /// How long its output is reused.
    #[serde(default = "five_seconds")]
    pub every: Interval,
    /// When it is killed, with its children.
    #[serde(default = "five_seconds")]
    pub timeout: Interval,
    /// Keeps the output's lines, colours and links.
    #[serde(default)]
    pub styled: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitConfig {
    /// How long the counts are reused.
    pub every: Interval,
    /// When git is killed.
    pub timeout: Interval,
}

impl Default for GitConfig {
    fn default() -> Self {
        Self { every: five_seconds(), timeout: five_seconds() }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// Failed calls in a row.
    pub failures: NonZeroU64,
    /// Equal calls in a row.
    pub repeats: NonZeroU64,
    /// Retries of one request.
    pub retries: NonZeroU64,
    /// Silence while a reply is due.
    pub silence: Interval,
    /// Silence while a tool runs.
    pub tool_silence: Interval,
    /// The percentage of the context window.
    pub context: Positive,
}

impl Default for Thresholds {
    fn default() -> Self {
        let (five, minutes) =
            (NonZeroU64::MIN.saturating_add(4), |count: u64| Interval(Duration::from_secs(60 * count)));
        Self {
            failures: five,
            repeats: five,
            retries: NonZeroU64::MIN,
            silence: minutes(10),
            tool_silence: minutes(45),
            context: Positive(90.0),
        }
    }
}

fn five_seconds() -> Interval {
    Interval(Duration::from_secs(5))
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "{ path = \"LIBRARY\" }")]
pub struct PluginConfig {
    /// The shared library. Its extension can be left out.
    pub path: PathBuf,
    /// Any values, for the plugin to read under `/options`.
    #[serde(default)]
    pub options: serde_json::Map<String, serde_json::Value>,
}
