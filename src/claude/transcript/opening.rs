//! What a transcript's first words say about it, for choosing among files without reading them whole.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::record::Teammate;
use super::schema::Line;
use super::{decode, skim};
use crate::base::span::Millis;
use crate::base::{files, text};

const SEARCHED_BYTES: u64 = 64 << 20;

/// The first record of a conversation.
pub struct Opening {
    pub at: Option<Millis>,
    pub session: String,
    /// That of the client.
    pub version: String,
    pub directory: Option<PathBuf>,
    /// A teammate in a pane of its own has this.
    pub teammate: Option<Teammate>,
}

impl Opening {
    /// It is `None` for a file with no conversation, which is no session.
    pub fn read(path: &Path) -> Option<Self> {
        let (file, _) = files::open(File::options().read(true), path).ok()?;
        let mut lines = BufReader::new(file.take(SEARCHED_BYTES)).split(b'\n').map_while(Result::ok);
        lines.find_map(|bytes| {
            let mut line = Line::default();
            skim::read(&bytes, &mut line).filter(|()| line.kind == "user" || line.kind == "assistant")?;
            Some(Self {
                at: decode::timestamp(line.timestamp),
                session: text::clean(&line.session.decoded()),
                version: line.version.decoded().into_owned(),
                directory: (!line.cwd.is_empty()).then(|| line.cwd.decoded().into_owned().into()),
                teammate: (!line.teammate.is_empty()).then(|| decode::teammate(line.team, line.teammate)),
            })
        })
    }
}
