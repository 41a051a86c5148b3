//! How a render requests a sync without waiting for it.
//!
//! It creates a request file in the cache, and starts a helper process unless one runs. A helper looks for requests
//! again after releasing its lock, so none is lost.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use crate::base::cache::{self, Cache};
use crate::base::clock::Clock;
use crate::base::{files, platform, span};
use crate::ledger::DataDirectory;

const REQUEST_DIRECTORY: &str = "due";
const ARGUMENTS: [&str; 2] = ["sync", "--background"];

/// Returns whether the request could be written.
pub fn request_sync(cache: &Cache, session_id: &str) -> bool {
    let name = format!("{REQUEST_DIRECTORY}/{}", cache::file_stem(session_id));
    cache.write(&name, |path| files::open_private(path).map(drop))
}

/// The helper gets none of our streams, and outlives the signals sent to us.
pub fn start_helper(data: &DataDirectory, clock: Clock) -> io::Result<()> {
    if files::lock(&data.get_lock_path(), Duration::ZERO)?.is_none() {
        return Ok(());
    }
    let mut helper = platform::own_executable()?;
    helper.args(ARGUMENTS).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if clock.is_fixed() {
        helper.arg(format!("--now={}", span::seconds(clock.now)));
    }
    platform::in_background(&mut helper).spawn().map(drop)
}

/// Deletes the request files, and returns the file stems of their sessions. An entry that cannot be deleted is no
/// request, so it cannot keep a helper running.
pub(super) fn take_requests(cache: &Cache) -> Vec<String> {
    let requests = list_requests(cache).into_iter().filter(|(_, path)| std::fs::remove_file(path).is_ok());
    requests.map(|(name, _)| name).collect()
}

pub(super) fn has_requests(cache: &Cache) -> bool {
    !list_requests(cache).is_empty()
}

/// File servers add entries of their own, such as `@eaDir`, to every directory.
fn list_requests(cache: &Cache) -> Vec<(String, PathBuf)> {
    let Some(directory) = cache.path(REQUEST_DIRECTORY) else { return Vec::new() };
    let names = files::names_in(&directory).into_iter().filter(|name| cache::is_plain_name(name));
    names.map(|name| (name.clone(), directory.join(name))).filter(|(_, path)| path.is_file()).collect()
}
