//! Finds sessions' files under `<config>/projects/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};

use super::transcript::opening::Opening;
use super::transcript::record::Teammate;
use crate::base::files::{self, FileMetadata};
use crate::base::problems::Problems;
use crate::base::span::{MINUTE, Millis};
use crate::base::tokens::Name;
use crate::base::{cache, platform, text, threads};

const DEEPEST_FOLDER: usize = 8;
/// Claude Code keeps this beside the sessions of each project.
const MEMORY_DIRECTORY: &str = "memory";
pub const CALLS_FILE: &str = "calls.jsonl.record";
const FOLDERS_PER_THREAD: usize = 150;
const SESSIONS_PER_THREAD: usize = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Main,
    Agent,
    /// The log of compaction calls.
    Calls,
}

/// Where a transcript lies. A session can have thousands, so they share their folders.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TranscriptLocation {
    /// An index into the session's folders.
    pub folder: usize,
    pub role: Role,
    /// An agent's id, or else the file's name.
    pub name: Name,
}

impl TranscriptLocation {
    pub fn path_in(&self, folder: &Path) -> PathBuf {
        match self.role {
            Role::Agent => folder.join(format!("agent-{}.jsonl", self.name)),
            Role::Main | Role::Calls => folder.join(&*self.name),
        }
    }

    /// The id is empty unless it is an agent's transcript.
    pub fn agent(&self) -> &str {
        if self.role == Role::Agent { &self.name } else { "" }
    }
}

#[derive(Clone, Debug)]
pub struct TranscriptFile {
    pub location: TranscriptLocation,
    pub metadata: FileMetadata,
    pub meta: Option<FileMetadata>,
}

#[derive(Clone, Debug)]
pub struct Folder {
    /// The path has no links, so that it is the same however it was spelt.
    pub path: PathBuf,
    /// Whether a new agent would appear in it.
    pub holds_agents: bool,
    /// It is taken before the folder is listed.
    pub metadata: Option<FileMetadata>,
}

#[derive(Clone, Debug, Default)]
pub struct SessionFiles {
    pub id: String,
    pub folders: Vec<Folder>,
    /// Main comes first.
    pub transcripts: Vec<TranscriptFile>,
    /// When main was created.
    pub created_at: Option<Millis>,
    /// How many project folders were searched.
    pub searched: usize,
}

impl SessionFiles {
    /// One session, wherever its parts have moved.
    pub fn find(projects: Option<&Path>, id: &str, main: Option<&Path>, problems: &Problems) -> Self {
        let mut session = Self { id: id.to_owned(), ..Self::default() };
        let mut homes = Vec::new();
        if let Some((folder, name)) = main.and_then(|main| main.parent().zip(main.file_name())) {
            homes.push((resolved(folder), PathBuf::from(name)));
        }
        if let Some(projects) = projects.filter(|_| cache::is_plain_name(id)) {
            let (listing, has) = (entries(projects, problems), platform::finder(projects));
            let main_name = PathBuf::from(format!("{id}.jsonl"));
            let holding = threads::map(listing.len() / FOLDERS_PER_THREAD, listing.iter(), |project| {
                let project = PathBuf::from(project.file_name());
                let holds_it = has(&project.join(id)) || has(&project.join(&main_name));
                holds_it.then(|| (resolved(&projects.join(project)), main_name.clone()))
            });
            session.searched = listing.len();
            for home in holding.into_iter().flatten() {
                if !homes.contains(&home) {
                    homes.push(home);
                }
            }
        }
        for (folder, name) in homes {
            session.add_main(&folder, &name.to_string_lossy(), problems);
            session.add_agents(&folder.join(name.with_extension("")).join("subagents"), 0, problems);
        }
        session.put_main_first();
        session
    }

    /// Without a given id, a session is named after its transcript.
    pub fn id(given: &str, main: Option<&Path>) -> String {
        match (given, main.and_then(Path::file_stem)) {
            ("", Some(stem)) => text::clean(&stem.to_string_lossy()),
            _ => given.to_owned(),
        }
    }

    /// Every session on disk.
    pub fn find_all(projects: &Path, problems: &Problems) -> Vec<Self> {
        // Two links can lead to one directory.
        let directories: BTreeSet<_> = entries(&resolved(projects), problems).iter().map(target_of).collect();
        let mut places = BTreeMap::<String, Vec<(&Path, String)>>::new();
        for directory in &directories {
            for name in entries(directory, problems).iter().filter_map(|entry| entry.file_name().into_string().ok()) {
                if name == MEMORY_DIRECTORY {
                    continue;
                }
                let id = session_of_flat_agent(directory, &name);
                let id = id.unwrap_or_else(|| text::clean(name.trim_end_matches(".jsonl")));
                places.entry(id).or_default().push((&**directory, name));
            }
        }
        let mut sessions = threads::map(places.len() / SESSIONS_PER_THREAD, places.into_iter(), |(id, places)| {
            let mut session = Self { id, ..Self::default() };
            for (folder, name) in places {
                if let Some(agent) = agent_id(&name).filter(|_| name.trim_end_matches(".jsonl") != session.id) {
                    session.add_flat_agent(folder, agent, problems);
                } else if name.ends_with(".jsonl") {
                    session.add_main(folder, &name, problems);
                } else {
                    session.add_agents(&folder.join(name).join("subagents"), 0, problems);
                }
            }
            session.put_main_first();
            session
        });
        sessions.retain(|session| !session.transcripts.is_empty());
        sessions
    }

    /// Adds the agents that clients before 2.1.2 wrote beside main. That takes a look at each such file.
    pub fn add_flat_agents(&mut self, problems: &Problems) {
        let Some(folder) = self.main_path().and_then(|main| Some(main.parent()?.to_owned())) else { return };
        for name in files::names_in(&folder) {
            if let Some(agent) = agent_id(&name)
                && session_of_flat_agent(&folder, &name).is_some_and(|session| session == self.id)
            {
                self.add_flat_agent(&folder, agent, problems);
            }
        }
    }

    pub fn path(&self, file: &TranscriptFile) -> PathBuf {
        file.location.path_in(&self.folders[file.location.folder].path)
    }

    pub fn main_path(&self) -> Option<PathBuf> {
        self.transcripts.first().filter(|file| file.location.role == Role::Main).map(|main| self.path(main))
    }

    pub fn modified(&self) -> Millis {
        self.transcripts.iter().map(|file| file.metadata.modified()).max().unwrap_or(0)
    }

    pub fn bytes(&self) -> u64 {
        self.transcripts.iter().map(|file| file.metadata.len).sum()
    }

    /// It changes whenever one of the files does.
    pub fn signature(&self) -> u64 {
        self.transcripts.iter().map(|file| cache::hash(&(file.metadata, file.meta))).fold(0, u64::wrapping_add)
    }

    /// Where a move left a copy of main behind, the one that went on is the longer.
    fn put_main_first(&mut self) {
        let rank = |file: &TranscriptFile| (file.location.role == Role::Main).then_some(file.metadata.len);
        self.transcripts.sort_by_key(|file| std::cmp::Reverse(rank(file)));
    }

    fn add_main(&mut self, folder: &Path, name: &str, problems: &Problems) {
        let metadata = folder.join(name).metadata();
        let created = metadata.as_ref().ok().and_then(|main| main.created().or_else(|_| main.modified()).ok());
        self.created_at = self.created_at.into_iter().chain(created.map(files::millis)).min();
        self.folders.push(Folder { path: folder.to_owned(), holds_agents: false, metadata: None });
        self.add(Role::Main, name, metadata, problems);
    }

    fn add_flat_agent(&mut self, folder: &Path, agent: &str, problems: &Problems) {
        self.folders.push(Folder { path: folder.to_owned(), holds_agents: false, metadata: None });
        self.add(Role::Agent, agent, folder.join(format!("agent-{agent}.jsonl")).metadata(), problems);
    }

    /// Adds a file of the latest folder.
    fn add(&mut self, role: Role, name: &str, metadata: io::Result<Metadata>, problems: &Problems) {
        let place = TranscriptLocation { folder: self.folders.len() - 1, role, name: name.into() };
        let path = || place.path_in(&self.folders[place.folder].path);
        match files::optional(metadata) {
            Ok(Some(metadata)) if metadata.is_file() => {
                self.transcripts.push(TranscriptFile {
                    location: place,
                    metadata: FileMetadata::new(&metadata),
                    meta: None,
                });
            }
            Ok(Some(_)) => problems.in_file(&path(), None, "not a regular file"),
            Ok(None) => {}
            Err(error) => problems.in_file(&path(), None, error),
        }
    }

    fn add_agents(&mut self, folder: &Path, depth: usize, problems: &Problems) {
        let stamp = FileMetadata::of(folder);
        self.folders.push(Folder { path: folder.to_owned(), holds_agents: true, metadata: stamp });
        let (first, mut metas, mut nested) = (self.transcripts.len(), HashMap::new(), Vec::new());
        for entry in entries(folder, problems) {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if let Some(id) = agent_id(&name) {
                self.add(Role::Agent, id, metadata(&entry), problems);
            } else if let Some(id) = name.strip_circumfix("agent-", ".meta.json") {
                metas.insert(Name::from(id), metadata(&entry).ok().as_ref().map(FileMetadata::new));
            } else if name == CALLS_FILE {
                self.add(Role::Calls, &name, metadata(&entry), problems);
            } else if depth < DEEPEST_FOLDER && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                nested.push(entry.path());
            }
        }
        for file in &mut self.transcripts[first..] {
            file.meta = metas.get(file.location.agent()).copied().flatten();
        }
        for folder in nested {
            self.add_agents(&folder, depth + 1, problems);
        }
    }
}

fn agent_id(file_name: &str) -> Option<&str> {
    file_name.strip_circumfix("agent-", ".jsonl")
}

fn session_of_flat_agent(folder: &Path, file_name: &str) -> Option<String> {
    agent_id(file_name)?;
    Some(Opening::read(&folder.join(file_name))?.session).filter(|session| !session.is_empty())
}

/// The transcript of a teammate that was started in a pane of its own at this moment.
pub fn find_teammate(projects: &Path, wanted: &Teammate, spawned: Millis) -> Option<PathBuf> {
    let earliest = spawned - MINUTE;
    let is_recent =
        |entry: &DirEntry| metadata(entry).is_ok_and(|found| FileMetadata::new(&found).modified() >= earliest);
    let recent = |folder: &Path| entries(folder, &Problems::default()).into_iter().filter(is_recent);
    let files = recent(projects).flat_map(|project| recent(&project.path())).map(|entry| entry.path());
    let began = |path: PathBuf| {
        let opening = Opening::read(&path).filter(|opening| opening.teammate.as_ref() == Some(wanted))?;
        // An earlier team can have had the same names.
        opening.at.filter(|&at| at >= earliest).map(|at| ((at - spawned).abs(), path))
    };
    files.filter_map(began).min().map(|(_, path)| path)
}

/// The name of the folder under `projects/` that holds this session's file or folder.
pub fn project_folder_name(path: &Path, session: &str) -> Option<String> {
    let own = path.ancestors().filter(|part| part.file_stem().is_some_and(|stem| stem == session)).last()?;
    Some(text::clean(&own.parent()?.file_name()?.to_string_lossy()))
}

/// The path without links, if it exists.
pub fn resolved(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn target_of(entry: &DirEntry) -> PathBuf {
    if entry.file_type().is_ok_and(|kind| kind.is_symlink()) { resolved(&entry.path()) } else { entry.path() }
}

fn entries(folder: &Path, problems: &Problems) -> Vec<DirEntry> {
    let listing = files::optional(folder.read_dir()).inspect_err(|error| problems.in_file(folder, None, error));
    listing.ok().flatten().into_iter().flatten().flatten().collect()
}

/// An entry's own metadata is the faster to get, but it does not follow links.
fn metadata(entry: &DirEntry) -> io::Result<Metadata> {
    entry.metadata().and_then(|own| if own.is_symlink() { entry.path().metadata() } else { Ok(own) })
}
