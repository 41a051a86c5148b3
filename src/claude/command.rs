//! A status line's shell command. An edit changes single words, and leaves the rest as it was typed.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Env;
use crate::base::{files, platform};

/// Every release of this program holds this text, and so does its launcher for npm.
const SIGNATURES: [&str; 2] = ["subagentStatusLine hook", "status-line-cli"];
const LARGEST_PROGRAM: u64 = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct ShellCommand(pub String);

impl ShellCommand {
    pub fn of(entry: &Value) -> Self {
        Self(entry["command"].as_str().unwrap_or_default().to_owned())
    }

    /// Where the program and its arguments stand, up to the first operator.
    fn words(&self) -> Vec<Range<usize>> {
        let (mut words, mut start, mut quote, mut is_escaped) = (Vec::new(), None, None, false);
        for (at, c) in self.0.char_indices().chain([(self.0.len(), ';')]) {
            match (quote, c) {
                _ if std::mem::take(&mut is_escaped) => {}
                (None | Some('"'), '\\') => is_escaped = true,
                (Some(open), _) => quote = Some(open).filter(|&open| open != c),
                (None, '\'' | '"') => quote = Some(c),
                (None, ' ' | '\t' | '\n' | ';' | '|' | '&' | '<' | '>') => {
                    words.extend(start.take().map(|start| start..at));
                    if matches!(c, ' ' | '\t') { continue } else { break }
                }
                _ => {}
            }
            start.get_or_insert(at);
        }
        let is_prefix = |word: &Range<usize>| {
            let word = &self.0[word.clone()];
            matches!(word, "env" | "exec")
                || word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '\'', '"']))
        };
        words.into_iter().skip_while(is_prefix).collect()
    }

    fn unquoted(&self, word: Range<usize>) -> String {
        shlex::split(&self.0[word]).unwrap_or_default().concat()
    }

    pub fn program(&self, env: &Env) -> Option<PathBuf> {
        let word = self.unquoted(self.words().into_iter().next()?);
        let in_home = ["$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
        let path =
            platform::program_file(env.expand(Path::new(&in_home.map_or(word.clone(), |rest| format!("~/{rest}")))));
        Some(if path.components().count() == 1 { which::which_global(&path).unwrap_or(path) } else { path })
    }

    /// Whether it runs this program. A namesake is told apart by its contents, so one that is gone counts as ours.
    pub fn is_ours(&self, env: &Env) -> bool {
        let Some(program) = self.program(env) else { return false };
        if std::env::current_exe().is_ok_and(|own| own == program) {
            return true;
        }
        let is_signed = |bytes: Vec<u8>| {
            let text = String::from_utf8_lossy(&bytes);
            SIGNATURES.iter().any(|signature| text.contains(signature))
        };
        program.file_name().is_some_and(|name| name == "status-line" || name == "status-line.exe")
            && files::read_at_most(&program, LARGEST_PROGRAM).map_or(true, is_signed)
    }

    /// Where a flag stands with its value, from the end of the word before it, and the value.
    fn find(&self, flag: &str) -> Option<(Range<usize>, String)> {
        let words = self.words();
        (1..words.len()).find_map(|at| {
            let (start, word) = (words[at - 1].end, self.unquoted(words[at].clone()));
            match word.strip_prefix(flag)? {
                "" => words.get(at + 1).map(|value| (start..value.end, self.unquoted(value.clone()))),
                rest => Some((start..words[at].end, rest.strip_prefix('=')?.to_owned())),
            }
        })
    }

    pub fn flag(&self, flag: &str) -> Option<String> {
        self.find(flag).map(|(_, value)| value)
    }

    /// `None` removes the flag.
    pub fn set_flag(&mut self, flag: &str, value: Option<&str>) {
        let after_program = self.words().first().map_or(0, |program| program.end);
        let place = self.find(flag).map_or(after_program..after_program, |(place, _)| place);
        self.0.replace_range(place, &value.map_or_default(|value| format!(" {flag} {}", quoted(value))));
    }

    pub fn set_program(&mut self, path: &str) {
        self.0.replace_range(self.words().into_iter().next().unwrap_or_default(), &quoted(path));
    }
}

/// Whether bash and PowerShell both take this as one word without quotes. PowerShell would print a quoted program.
pub fn is_bare(word: &str) -> bool {
    word.trim_prefix("~/").chars().all(|c| c.is_alphanumeric() || "/._-:+".contains(c))
}

fn quoted(word: &str) -> String {
    let (home, rest) = word.split_at(if word.starts_with("~/") { 2 } else { 0 });
    if is_bare(word) { word.to_owned() } else { format!("{home}'{}'", rest.replace('\'', r"'\''")) }
}
