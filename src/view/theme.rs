//! Themes give a colour to each role. Templates and segments name roles, so a theme applies to all of them.

use crate::base::problems::Problems;
use crate::base::text;
use crate::config::Config;

/// `ink` is the text on a filled segment, and so close to the background that the theme is made for.
pub const ROLES: [&str; 8] = ["accent", "info", "special", "good", "warn", "bad", "muted", "ink"];
pub const DEFAULT: &str = "terminal";

/// The colours are in the order of [`ROLES`]. Those of the light themes are darkened where they were hard to read.
pub const BUILTIN: [(&str, [&str; 8]); 12] = [
    (DEFAULT, ["bright-blue", "cyan", "magenta", "green", "yellow", "red", "dim", "black"]),
    ("catppuccin", ["#89b4fa", "#94e2d5", "#cba6f7", "#a6e3a1", "#f9e2af", "#f38ba8", "#9399b2", "#1e1e2e"]),
    ("dracula", ["#bd93f9", "#8be9fd", "#ff79c6", "#50fa7b", "#ffb86c", "#ff5555", "#8b96c4", "#282a36"]),
    ("gruvbox", ["#83a598", "#8ec07c", "#d3869b", "#b8bb26", "#fabd2f", "#fb4934", "#a89984", "#282828"]),
    ("mono", ["252", "250", "248", "250", "255", "bold 231", "244", "234"]),
    ("nord", ["#81a1c1", "#88c0d0", "#b48ead", "#a3be8c", "#ebcb8b", "#d57780", "#8f9bb3", "#2e3440"]),
    ("solarized", ["#268bd2", "#2aa198", "#8589d6", "#859900", "#b58900", "#e8524f", "#839496", "#002b36"]),
    ("tokyo-night", ["#7aa2f7", "#7dcfff", "#bb9af7", "#9ece6a", "#e0af68", "#f7768e", "#8089b3", "#1a1b26"]),
    ("catppuccin-latte", ["#1e66f5", "#13797e", "#8839ef", "#2f7d20", "#9c6111", "#d20f39", "#6c6f85", "#eff1f5"]),
    ("github-light", ["#0969da", "#1b7c83", "#8250df", "#1a7f37", "#9a6700", "#cf222e", "#656d76", "#ffffff"]),
    ("gruvbox-light", ["#076678", "#3b6e4f", "#8f3f71", "#6d690d", "#af3a03", "#9d0006", "#7c6f64", "#fbf1c7"]),
    ("solarized-light", ["#1f72ad", "#1e7a73", "#6166b8", "#667500", "#8f6c00", "#cb2b28", "#5f747b", "#fdf6e3"]),
];

#[derive(Debug)]
pub struct Theme([String; 8]);

impl Theme {
    /// An unknown theme or role is named, and the terminal's own colours stand in.
    pub fn named(name: &str, config: &Config, problems: &Problems) -> Self {
        let own = config.themes.get(name);
        let base = own
            .map_or(name, |own| own.get("base").map_or(if is_builtin(name) { name } else { DEFAULT }, String::as_str));
        let (_, colors) = BUILTIN.iter().find(|(known, _)| known.eq_ignore_ascii_case(base)).unwrap_or_else(|| {
            config.report(
                problems,
                base,
                format_args!("unknown theme `{base}`{}", text::suggestion(base, names(config))),
            );
            &BUILTIN[0]
        });
        let mut theme = Self(colors.map(str::to_owned));
        for (role, color) in own.into_iter().flatten().filter(|(role, _)| *role != "base") {
            match (ROLES.iter().position(|known| known == role), super::style::parse(color, None)) {
                (Some(at), Ok(_)) => theme.0[at].clone_from(color),
                (None, _) => config.report(
                    problems,
                    role,
                    format_args!("unknown role `{role}`{}", text::suggestion(role, ROLES)),
                ),
                (_, Err(error)) => config.report(problems, color, super::cause(&error)),
            }
        }
        theme
    }

    pub fn style_of(&self, role: &str) -> Option<&str> {
        ROLES.iter().position(|known| *known == role).map(|at| &*self.0[at])
    }
}

pub fn names(config: &Config) -> impl Iterator<Item = &str> {
    BUILTIN
        .iter()
        .map(|(name, _)| *name)
        .chain(config.themes.keys().map(String::as_str).filter(|name| !is_builtin(name)))
}

fn is_builtin(name: &str) -> bool {
    BUILTIN.iter().any(|(known, _)| *known == name)
}
