//! Flags running agents that have edited the same file.

use status_line_plugin::abi::{SL_EVENT_CALL, SL_LONGEST_STATE};
use status_line_plugin::{Column, Model, Plugin, Result};

struct Conflicts;

impl Plugin for Conflicts {
    const NAME: &str = "conflicts";
    const VERSION: &str = "1.0.0";
    const COLUMNS: &[Column] = &[Column::new("conflicts").left().per_group()];
    const EVENTS: u32 = SL_EVENT_CALL;
    const ATTENTION: bool = true;

    /// The state lists the files that the agent has edited, one on each line, with the latest first.
    fn event(_kind: u32, model: &Model) -> Result<Option<String>> {
        let edits = matches!(model.text("/event/tool").as_deref(), Some("Edit" | "MultiEdit" | "Write"));
        let Some(file) = model.text("/event/input/file_path").filter(|_| edits) else { return Ok(None) };
        let (before, mut state) = (model.text("/state").unwrap_or_default(), String::new());
        for known in std::iter::once(&*file).chain(before.lines().filter(|known| *known != file)) {
            if state.len() + known.len() < SL_LONGEST_STATE as usize {
                state = state + known + "\n";
            }
        }
        Ok(Some(state))
    }

    fn cell(_column: &str, model: &Model) -> Result<Option<String>> {
        model.style("", "warn");
        Ok(conflict(model).map(|(file, _)| file))
    }

    fn attention(model: &Model) -> Result<Option<String>> {
        Ok(conflict(model).map(|(file, other)| format!("edits {file}, as does {other}")))
    }
}

/// The name of a file that another running agent has edited too, and that agent's description.
fn conflict(model: &Model) -> Option<(String, String)> {
    let (id, own) = (model.text("/group/id")?, model.text("/state")?);
    model.text("/group/status").filter(|status| status == "run")?;
    (0..model.length("/states/agents")).find_map(|other| {
        let theirs = model.text(&format!("/states/agents/{other}"))?;
        let file = own.lines().find(|file| theirs.lines().any(|known| known == *file))?;
        let about = |key: &str| model.text(&format!("/agents/{other}/{key}"));
        let name = file.rsplit(['/', '\\']).next()?.to_owned();
        (about("status")? == "run" && about("id")? != id).then_some((name, about("description")?))
    })
}

status_line_plugin::export!(Conflicts);
