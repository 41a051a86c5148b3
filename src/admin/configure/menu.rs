//! The lists to choose from. Typing narrows one, and the preview shows its highlighted entry.

use super::draft::{Change, Draft};
use crate::app::stage::Stage;
use crate::config::SourceKind;
use crate::providers::columns;
use crate::view::templates::{PRESETS, Preset};
use crate::view::{layout, theme};

pub struct Menu {
    pub title: &'static str,
    pub search: String,
    pub highlighted: usize,
    entries: Vec<Entry>,
}

pub struct Entry {
    pub name: String,
    pub about: String,
    pub change: Change,
}

fn entry(name: &str, about: &str, change: Change) -> Entry {
    Entry { name: name.to_owned(), about: about.to_owned(), change }
}

impl Menu {
    fn new(title: &'static str, entries: impl IntoIterator<Item = Entry>) -> Self {
        Self { title, search: String::new(), highlighted: 0, entries: entries.into_iter().collect() }
    }

    /// Those whose name starts with the search come first.
    pub fn matches(&self) -> Vec<&Entry> {
        let search = self.search.to_lowercase();
        let has_it = |entry: &&Entry| entry.name.contains(&search) || entry.about.to_lowercase().contains(&search);
        let mut matches: Vec<_> = self.entries.iter().filter(has_it).collect();
        matches.sort_by_key(|entry| (entry.name != search, !entry.name.starts_with(&search)));
        matches
    }

    pub fn chosen(&self) -> Option<&Change> {
        self.matches().get(self.highlighted).map(|entry| &entry.change)
    }

    pub fn presets() -> Self {
        Self::new(
            "Start from a preset",
            PRESETS.iter().map(|preset| entry(preset.name, preset.summary(), Change::Preset(preset.name))),
        )
    }

    /// `with` gives the lines as they are with one more segment.
    pub fn segments(draft: &Draft, with: impl Fn(&str) -> Vec<Vec<String>>) -> Self {
        let about = |name: &str| match Preset::named(&format!("segments/{name}")) {
            Some(segment) => segment.summary(),
            None if name == layout::SPACER => "Pushes the rest of the line to the right.",
            None => "Your own.",
        };
        Self::new(
            "Add a segment",
            layout::names(&draft.setup().config).map(|name| entry(name, about(name), Change::Lines(with(name)))),
        )
    }

    pub fn themes(draft: &Draft) -> Self {
        let about = |name: &str| match name {
            theme::DEFAULT => "Your terminal's own colours.",
            _ if name.ends_with("light") || name.ends_with("latte") => "For a light background.",
            _ => "",
        };
        Self::new(
            "Theme",
            theme::names(&draft.setup().config)
                .map(|name| entry(name, about(name), Change::Look("theme", name.to_owned()))),
        )
    }

    pub fn views() -> Self {
        let views = [
            ("tree", "Under their parents, with what each is doing."),
            ("table", "With tokens, costs and times."),
            ("timeline", "A bar for each over the session's time."),
            ("summary", "All in one line."),
            ("none", "Not at all."),
        ];
        Self::new(
            "How the agents show",
            views.map(|(name, about)| entry(name, about, Change::Look("agents", name.to_owned()))),
        )
    }

    pub fn styles() -> Self {
        let styles = [
            ("plain", "Coloured text.", "plain", "plain"),
            ("blocks", "Filled segments, in any font.", "powerline", "plain"),
            ("powerline", "Filled segments with arrows. This needs a patched font.", "powerline", "patched"),
        ];
        Self::new(
            "Style",
            styles.map(|(name, about, style, glyphs)| entry(name, about, Change::Style { style, glyphs })),
        )
    }

    pub fn columns(stage: &Stage) -> Self {
        let shown = &stage.drawn.data.on_demand.columns().shown;
        let own = stage.setup.config.columns.iter().map(|column| &*column.name);
        let own = own.filter(|name| columns::builtin_names().all(|known| known != *name));
        let toggle = |name: &str| {
            let is_shown = shown.iter().any(|column| column.name == name);
            entry(
                name,
                if is_shown { "Hide it." } else { "Show it." },
                Change::Column { name: name.to_owned(), is_shown: !is_shown },
            )
        };
        Self::new("The table's columns", columns::builtin_names().map(toggle).chain(own.map(toggle)))
    }

    pub fn prices(draft: &Draft) -> Self {
        let choices = [
            entry("on", "Claude's list prices, after any of your own.", Change::BuiltinPrices(true)),
            entry("off", "Only your own prices, if you have any.", Change::BuiltinPrices(false)),
        ];
        let is_on = draft.setup().config.pricing.iter().any(|source| source.source == SourceKind::Builtin);
        Self { highlighted: usize::from(!is_on), ..Self::new("Built-in prices", choices) }
    }
}
