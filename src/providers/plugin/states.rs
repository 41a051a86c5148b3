//! Keeps each agent's state of a plugin in the cache, with how far its events have been folded.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Plugin;
use super::link::Link;
use super::protocol::{Folded, Reply, Request, Stretch};
use crate::base::cache::{self, Lock};
use crate::base::files::FileMetadata;
use crate::claude::transcript::events::Extent;

/// The part of a render's budget by which folding ends; the rest is for cells and the template.
const FOLD_PERCENT: u32 = 55;
/// Without a budget it goes in steps this long, so that a plugin that hangs is still noticed.
const STEP: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Current(String),
    Counting,
    Unknown,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// Another build or other options start from nothing.
    maker: (Option<FileMetadata>, u64),
    agents: BTreeMap<String, Progress>,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// Each file's reading, and where it ended when it was last asked for.
    files: Vec<(u64, u64)>,
    folded: Folded,
}

impl Progress {
    /// Whether what has been folded is still the start of these files.
    fn holds_for(&self, files: &[Extent]) -> bool {
        let current = self.folded.file;
        let is_same = |at: usize| {
            let both = self.files.get(at).zip(files.get(at));
            both.is_some_and(|(&(reading, end), file)| {
                reading == file.reading && (end == file.end || (at == current && end < file.end))
            })
        };
        (0..=current).all(is_same)
    }

    fn is_behind(&self, files: &[Extent]) -> bool {
        let Folded { file, cursor, failure, .. } = &self.folded;
        failure.is_none() && (file + 1 < files.len() || files.last().is_some_and(|last| cursor.offset < last.end))
    }
}

impl Plugin {
    /// Folds what is new in these files, which are by the agent's id, and returns each agent's state.
    pub(super) fn fold(&self, session: &str, extents: &BTreeMap<String, Vec<Extent>>) -> BTreeMap<String, State> {
        let (cache, budget) = (&self.supervisor.cache, self.supervisor.budget);
        let (name, maker) = (
            cache::name_for("states", &(&self.name, session)),
            (FileMetadata::of(&self.path), cache::hash(&self.options)),
        );
        let mut stored = cache
            .load(&name)
            .filter(|stored: &Stored| stored.maker == maker)
            .unwrap_or(Stored { maker, ..Stored::default() });
        for (agent, files) in extents {
            if !stored.agents.get(agent).is_some_and(|progress| progress.holds_for(files)) {
                stored.agents.insert(agent.clone(), Progress::default());
            }
        }
        let mut is_changed = false;
        while self.step(&mut stored, extents, budget.first(FOLD_PERCENT).left_or(STEP)) {
            is_changed = true;
            if budget.is_limited() {
                break;
            }
        }
        if is_changed && let Lock::Held(_lock) = cache.lock("states-lock", Duration::ZERO) {
            cache.replace(&name, &stored);
        }
        let state = |(agent, progress): (String, Progress)| {
            let files = extents.get(&agent)?;
            progress.folded.failure.iter().for_each(|failure| self.fail(failure));
            let is_readable =
                || files.iter().skip(progress.folded.file).all(|file| std::path::Path::new(&file.path).exists());
            let state = match (progress.is_behind(files), &progress.folded.failure) {
                (false, None) => State::Current(progress.folded.state),
                (true, _) if is_readable() => State::Counting,
                _ => State::Unknown,
            };
            Some((agent, state))
        };
        stored.agents.into_iter().filter_map(state).collect()
    }

    /// Returns whether it got any further.
    fn step(&self, stored: &mut Stored, extents: &BTreeMap<String, Vec<Extent>>, time: Duration) -> bool {
        let with_files = stored.agents.iter_mut().filter_map(|(agent, progress)| Some((progress, extents.get(agent)?)));
        let behind: Vec<_> = with_files.filter(|(progress, files)| progress.is_behind(files)).collect();
        if behind.is_empty() {
            return false;
        }
        let stretches =
            behind.iter().map(|(progress, files)| Stretch { files: files.to_vec(), from: progress.folded.clone() });
        self.with_link(Link::renew_patience);
        self.send(&Request::<()>::Fold(stretches.collect(), Some(time)));
        let Some(Reply::Folded(answers)) = self.receive(&|_| None) else { return false };
        let mut is_further = false;
        for ((progress, files), folded) in behind.into_iter().zip(answers) {
            is_further |= (folded.file, folded.cursor.offset) > (progress.folded.file, progress.folded.cursor.offset);
            *progress = Progress { files: files.iter().map(|file| (file.reading, file.end)).collect(), folded };
        }
        is_further
    }
}
