//! What a running tool works on. It is read from the transcript whenever it is shown, and never stored.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::id_hash;
use super::skim::{self, Field, Skimmer, Text, object};
use crate::base::{files, text};

const LONGEST_LINE: u64 = 4 << 20;
const LONGEST_TARGET: usize = 80;

object!(Line {
    b"cwd" => cwd: Text<'a>,
    b"message" => message: Message<'a>,
});

object!(Message {
    b"content" => blocks: Vec<Block<'a>>,
});

object!(Block {
    b"id" => id: Text<'a>,
    b"input" => input: Input<'a>,
});

object!(Input {
    b"file_path" => file: Text<'a>,
    b"notebook_path" => notebook: Text<'a>,
    b"url" => url: Text<'a>,
    b"description" => description: Text<'a>,
    b"command" => command: Text<'a>,
    b"pattern" => pattern: Text<'a>,
    b"query" => query: Text<'a>,
    b"skill" => skill: Text<'a>,
});

/// Where a call stands.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct CallPlace {
    pub transcript: PathBuf,
    pub line: u64,
    pub id: u64,
}

impl CallPlace {
    pub fn target(&self) -> Option<String> {
        let (mut file, _) = files::open(File::options().read(true), &self.transcript).ok()?;
        file.seek(SeekFrom::Start(self.line)).ok()?;
        let (mut bytes, mut line) = (Vec::new(), Line::default());
        BufReader::new(file.take(LONGEST_LINE)).read_until(b'\n', &mut bytes).ok()?;
        skim::read(&bytes, &mut line)?;
        let block = line.message.blocks.iter().find(|block| id_hash(&block.id.decoded()) == self.id)?;
        let target = text::clean(&describe(&block.input, &line.cwd.decoded())?);
        Some(text::truncate(target.trim(), LONGEST_TARGET).into_owned()).filter(|target| !target.is_empty())
    }
}

fn describe(input: &Input, directory: &str) -> Option<String> {
    let first = |texts: &[Text]| texts.iter().find(|text| !text.is_empty()).map(|text| text.decoded().into_owned());
    if let Some(file) = first(&[input.file, input.notebook]) {
        let inside = Path::new(&file).strip_prefix(directory).ok().filter(|_| !directory.is_empty());
        return Some(inside.map_or(file.clone(), |inside| inside.to_string_lossy().into_owned()));
    }
    // The rest of an address or of a command may hold a secret.
    if let Some(url) = first(&[input.url]) {
        let authority = url.split_once("://").map_or(&*url, |(_, rest)| rest).split(['/', '?', '#']).next()?;
        return authority.rsplit('@').next().map(str::to_owned);
    }
    let program = || {
        let command = input.command.decoded();
        let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "./-_".contains(c));
        command.split_whitespace().next().filter(is_plain).map(str::to_owned)
    };
    first(&[input.description, input.pattern, input.query, input.skill]).or_else(program)
}
