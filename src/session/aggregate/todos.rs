//! Progress through the to-do list, without its text, for when the client keeps no directory of tasks.

use serde::{Deserialize, Serialize};

use crate::base::span::Millis;
use crate::claude::transcript::record::{TodoChange, TodoState, User};

const MAX_UNCONFIRMED: usize = 64;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Progress {
    pub done: usize,
    pub active: usize,
    pub total: usize,
}

impl Progress {
    pub fn of(states: &[TodoState]) -> Option<Self> {
        let count = |state| states.iter().filter(|&&todo| todo == state).count();
        let total = states.len() - count(TodoState::Deleted);
        (total > 0).then(|| Self { done: count(TodoState::Done), active: count(TodoState::Active), total })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Task {
    id: u64,
    state: TodoState,
    changed: Option<Millis>,
    /// Whether this transcript has only updated it.
    is_foreign: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Todos {
    tasks: Vec<Task>,
    /// The calls whose results will say whether they succeeded.
    unconfirmed: Vec<(u64, TodoChange)>,
    /// When the list was last stated whole or cleared.
    began: Option<Millis>,
    /// Whether `TodoWrite` made it. That list is in no directory, and is each agent's own.
    pub is_private: bool,
}

impl Todos {
    pub fn apply_call(&mut self, call: u64, change: &TodoChange, at: Option<Millis>) {
        if let TodoChange::Replace(states) = change {
            self.replace(&Vec::from_iter((1..).zip(states.iter().copied())), at);
            self.is_private = true;
        } else if self.unconfirmed.len() < MAX_UNCONFIRMED {
            self.unconfirmed.push((call, change.clone()));
        }
    }

    pub fn apply_result(&mut self, user: &User, at: Option<Millis>) {
        let Some(index) = self.unconfirmed.iter().position(|(call, _)| user.results.contains(call)) else { return };
        match self.unconfirmed.remove(index).1 {
            _ if user.failed => {}
            TodoChange::Update(id, state) => match self.tasks.iter_mut().find(|task| task.id == id) {
                Some(task) => (task.state, task.changed) = (state, at),
                None => self.tasks.push(Task { id, state, changed: at, is_foreign: true }),
            },
            _ => {
                let id =
                    user.created_task.unwrap_or_else(|| self.tasks.iter().map(|task| task.id + 1).max().unwrap_or(1));
                // The client clears a list that is finished.
                let is_finished = |task: &Task| matches!(task.state, TodoState::Done | TodoState::Deleted);
                if self.is_private || (!self.tasks.is_empty() && self.tasks.iter().all(is_finished)) {
                    self.replace(&[], at);
                }
                self.tasks.push(Task { id, state: TodoState::Pending, changed: at, is_foreign: false });
            }
        }
    }

    pub fn replace(&mut self, tasks: &[(u64, TodoState)], at: Option<Millis>) {
        self.tasks = tasks.iter().map(|&(id, state)| Task { id, state, changed: at, is_foreign: false }).collect();
        (self.began, self.is_private) = (at, false);
    }

    /// Whether an agent with these has a say in main's list.
    pub fn is_shared(&self) -> bool {
        !self.is_private && !self.tasks.is_empty()
    }

    /// Main's list, with what the agents have done to it since.
    pub fn get_progress<'a>(&self, agents: impl Iterator<Item = &'a Self>) -> Option<Progress> {
        let mut tasks = self.tasks.clone();
        let shared = agents.filter(|agent| agent.is_shared() && !self.is_private).flat_map(|agent| &agent.tasks);
        for update in shared.filter(|task| task.changed >= self.began) {
            match tasks.iter_mut().find(|task| task.id == update.id) {
                Some(task) => {
                    let is_foreign = task.is_foreign && update.is_foreign;
                    *task = Task { is_foreign, ..if update.changed > task.changed { *update } else { *task } };
                }
                None => tasks.push(*update),
            }
        }
        Progress::of(&Vec::from_iter(tasks.iter().filter(|task| !task.is_foreign).map(|task| task.state)))
    }
}
