//! Deletes cache files that have not been written for a month.

use foldhash::HashSet;

use crate::base::cache::Cache;
use crate::base::files::FileMetadata;
use crate::base::span::{DAY, Millis};
use crate::session;

const MAX_AGE: Millis = 30 * DAY;
const LAST_RUN_FILE: &str = "cleaned";

/// It runs once a day. The ledger must have committed every session that has a cache among `file_names`.
pub fn delete_unused_files(cache: &Cache, file_names: &[String], now: Millis) {
    if cache.load::<Millis>(LAST_RUN_FILE).is_some_and(|last| (now - last).abs() < DAY)
        || !cache.save(LAST_RUN_FILE, &now)
    {
        return;
    }
    let is_unused = |file: Option<FileMetadata>| file.is_some_and(|file| now - file.modified() > MAX_AGE);
    let session_ids: HashSet<_> = session::list_cached_ids(file_names).collect();
    for id in session_ids.iter().filter(|id| is_unused(session::get_cache_metadata(cache, id))) {
        log::debug!("removing the unused cache of session {id}");
        session::delete_cache(cache, id);
    }
    let others = file_names.iter().filter(|name| name.split_once('.').is_none_or(|(id, _)| !session_ids.contains(id)));
    for path in others.filter_map(|name| cache.path(name)).filter(|path| is_unused(FileMetadata::of(path))) {
        let _ = std::fs::remove_file(path);
    }
}
