//! Teammates that run in panes of their own. Each has its own session, and also shows as an agent of its lead.

use std::path::{Path, PathBuf};

use super::actor::{Actor, Launch};
use super::facts::Session;
use super::state::State;
use crate::base::span::{MINUTE, Millis, SECOND};
use crate::claude::discover::{self, Role};
use crate::claude::transcript::record::Teammate;

/// The search for a teammate's transcript ends this long after its start.
const SEARCH_TIMEOUT: Millis = 10 * MINUTE;

pub struct FoundTeammate {
    teammate: Teammate,
    started_at: Millis,
    pub path: PathBuf,
}

pub fn find_teammates(state: &mut State, projects: &Path) -> Vec<FoundTeammate> {
    let team: Vec<_> = state.iter_role(Role::Main).flat_map(|main| main.get_summary().own.team.clone()).collect();
    state.details.teammates.resize(team.len(), Err(0));
    let mut found = Vec::new();
    for ((teammate, started_at), search) in team.into_iter().zip(&mut state.details.teammates) {
        if let Err(searched_at) = *search
            && searched_at < started_at + SEARCH_TIMEOUT
            && (state.now - searched_at).abs() >= SECOND
            && !state.transcripts.iter().any(|agent| agent.meta.name.as_deref() == Some(&teammate.name))
        {
            *search = discover::find_teammate(projects, &teammate, started_at).map(Into::into).ok_or(state.now);
        }
        if let Ok(path) = search {
            found.push(FoundTeammate { teammate, started_at, path: path.clone().into() });
        }
    }
    found
}

impl FoundTeammate {
    /// Adds the main and the agents of its `own` session to `lead` as agents.
    pub fn add_to(&self, lead: &mut Session, own: Session) {
        let Teammate { team, name } = &self.teammate;
        let id = format!("{name}@{team}");
        let adopt = |agent: Actor| Actor { parent: agent.parent.clone().or_else(|| Some(id.clone())), ..agent };
        let main = own.main.map(|main| Actor {
            id: id.clone(),
            name: Some(name.to_string()),
            description: Some(name.to_string()),
            kind: Some("teammate".to_owned()),
            launch: Launch { at: Some(self.started_at), position: None },
            ..main
        });
        for actor in own.agents.into_iter().map(adopt).chain(main) {
            lead.total.merge(&actor.usage);
            let index = lead.agents.partition_point(|agent| agent.get_launch_order() < actor.get_launch_order());
            lead.agents.insert(index, actor);
        }
        lead.counting = lead.counting.or(own.counting);
    }
}
