//! Another live session, as its client's state file describes it.

use serde::Serialize;

use crate::base::span;
use crate::claude::client::{Activity, Client};

/// Those that need the user come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Waiting,
    Busy,
    Idle,
}

#[derive(Clone, Debug, Serialize)]
pub struct Neighbour {
    pub id: String,
    pub name: Option<String>,
    pub directory: Option<String>,
    pub state: State,
    pub waiting_for: Option<String>,
    pub since: Option<f64>,
}

impl Neighbour {
    pub fn new(client: &Client) -> Self {
        Self {
            id: client.session.clone(),
            name: client.name.clone(),
            directory: client.directory.clone(),
            state: match client.activity {
                Activity::Busy => State::Busy,
                Activity::Idle => State::Idle,
                Activity::AwaitsPermission | Activity::AwaitsAnswer => State::Waiting,
            },
            waiting_for: client.waiting_for.clone(),
            since: client.since.map(span::seconds),
        }
    }
}
