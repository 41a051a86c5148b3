//! The clock and the environment, read once. Only what is named here is ever looked at.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use crate::base::clock::Clock;
use crate::base::files::expand_home;
use crate::base::span::Millis;
use crate::base::{files, platform, text};

#[derive(Clone, Debug)]
pub struct Env {
    pub started: Instant,
    pub clock: Clock,
    pub home: Option<PathBuf>,
    /// Claude Code's folder, and ours in it.
    pub claude: Option<PathBuf>,
    own: Option<PathBuf>,
    /// The folders after the first, if `CLAUDE_CONFIG_DIR` lists several.
    pub further_configs: Vec<PathBuf>,
    /// The cells that Claude Code leaves free on each side.
    pub padding: usize,
    pub projects: Option<PathBuf>,
    pub directory: PathBuf,
    pub config_file: Option<PathBuf>,
    pub log_file: Option<PathBuf>,
    /// The name of the to-do list, if it is not the session's own.
    pub task_list: Option<String>,
    pub user: Option<String>,
    /// The provider's host name, without the rest of its URL, which can hold a key.
    pub host: Option<String>,
    pub columns: Option<usize>,
    pub lines: Option<usize>,
    pub context_limit: Option<u64>,
    pub client_pid: Option<u64>,
    pub color: bool,
}

impl Env {
    pub fn read(fixed_now: Option<f64>) -> Self {
        let set = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let text = |name: &str| set(name).map(|value| text::clean(&value.to_string_lossy()));
        let number = |name: &str| count(&text(name)?);
        let size = |name: &str| number(name).map(|cells| cells.min(10_000) as usize);
        let home = set(platform::HOME_VARIABLE).map(PathBuf::from);
        let wall = files::millis(SystemTime::now());
        let mut folders =
            set("CLAUDE_CONFIG_DIR").map_or_default(|list| config_folders(list.as_ref(), home.as_deref()));
        let claude = (!folders.is_empty()).then(|| folders.remove(0));
        let claude = claude.or_else(|| Some(home.as_ref()?.join(".claude")));
        Self {
            started: Instant::now(),
            clock: Clock { now: fixed_now.map_or(wall, |now| (now.clamp(0.0, 2e11) * 1000.0).round() as Millis), wall },
            projects: claude.as_ref().map(|claude| claude.join("projects")),
            own: claude.as_ref().map(|claude| claude.join("status_line")),
            claude,
            further_configs: folders,
            padding: 0,
            home,
            directory: std::env::current_dir().unwrap_or_default(),
            config_file: set("STATUS_LINE_CONFIG").map(PathBuf::from),
            log_file: set("STATUS_LINE_LOG").map(PathBuf::from),
            task_list: text("CLAUDE_CODE_TASK_LIST_ID"),
            user: text("AI_USER"),
            host: text("ANTHROPIC_BASE_URL").as_deref().and_then(host_name),
            columns: size("COLUMNS"),
            lines: size("LINES"),
            context_limit: number("CLAUDE_CODE_CONTEXT_LIMIT"),
            client_pid: number("CLAUDE_PID"),
            color: set("NO_COLOR").is_none(),
        }
    }

    /// A file or folder under `<config>/status_line/`.
    pub fn own(&self, name: &str) -> Option<PathBuf> {
        Some(self.own.as_ref()?.join(name))
    }

    /// Has sessions looked for in another folder, while the user's config and prices stay.
    pub fn session_files_in(&mut self, claude: &Path) {
        (self.claude, self.projects, self.client_pid) = (Some(claude.to_owned()), Some(claude.join("projects")), None);
    }

    /// A path as it is written down. Under the home it starts with `~/`, so that it holds on another machine too.
    pub fn portable(&self, path: &Path) -> String {
        let homes = self.home.iter().flat_map(|home| [home.clone(), dunce::canonicalize(home).unwrap_or(home.clone())]);
        let inside = homes
            .filter(|home| home.parent().is_some())
            .find_map(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
        inside.map_or_else(|| platform::shell_path(path), |inside| format!("~/{}", platform::shell_path(&inside)))
    }

    pub fn expand(&self, path: &Path) -> PathBuf {
        expand_home(path, self.home.as_deref())
    }
}

/// Other tools take a list with commas. A folder can have a comma in its name too.
fn config_folders(list: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let whole = expand_home(list, home);
    let Some(text) = list.to_str().filter(|text| text.contains(',') && !whole.is_dir()) else { return vec![whole] };
    text.split(',')
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .map(|part| expand_home(part.as_ref(), home))
        .collect()
}

/// `200000`, `200,000`, `200k` or `1M`.
fn count(text: &str) -> Option<u64> {
    let digits = text.trim().to_lowercase().replace(['_', ','], "").replace('k', "e3").replace('m', "e6");
    digits.parse().ok().filter(|number: &f64| number.is_finite()).map(|number| number as u64).filter(|&count| count > 0)
}

fn host_name(url: &str) -> Option<String> {
    let authority = url.trim().split_once("://")?.1.split(['/', '?', '#']).next()?;
    let address = authority.rsplit('@').next()?;
    let host = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next()?,
        None => address.split(':').next()?,
    };
    (!host.is_empty()).then(|| host.to_lowercase())
}

#[test]
fn only_the_host_of_a_url_is_kept() {
    let urls = ["https://me:key@API.z.ai:8443/a?k=1@b", "http://[::1]:80", "api.z.ai", "https://"];
    assert_eq!(urls.map(host_name), [Some("api.z.ai".into()), Some("::1".into()), None, None]);
}
