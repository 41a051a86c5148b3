//! Lists and prints the embedded templates.

use anyhow::Context;

use crate::app::console;
use crate::base::text;
use crate::view::templates::{self, OTHERS, PRESETS, Preset, SEGMENTS, VIEWS};

pub fn run(name: Option<&str>) -> anyhow::Result<()> {
    let Some(name) = name else {
        let list = |presets: &[Preset]| {
            presets.iter().map(|preset| format!("  {:<24} {}\n", preset.name, preset.summary())).collect::<String>()
        };
        let hint = "Try one with `status-line preview --template NAME`; print one with `status-line templates NAME`.";
        return console::print(&format!(
            "Presets:\n{}\nSegments:\n{}\nOther templates:\n{}{}\n{hint}\n",
            list(PRESETS),
            list(SEGMENTS),
            list(VIEWS),
            list(OTHERS)
        ));
    };
    let hint = || text::suggestion(name, templates::all().map(|preset| preset.name));
    let preset = Preset::named(name.trim_end_matches(".j2"))
        .or_else(|| Preset::named(&format!("segments/{name}")))
        .with_context(|| format!("no preset `{name}`{}", hint()))?;
    console::print(preset.source)
}
