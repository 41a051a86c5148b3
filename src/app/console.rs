//! Printing to the terminal and prompting the user.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use crate::base::text;
use crate::claude::Env;

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// One line that may hold paths and other outside text.
pub fn say(line: impl Display) -> anyhow::Result<()> {
    print(&(text::clean(&line.to_string()) + "\n"))
}

pub fn warn(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", text::clean(&line.to_string()));
}

/// `COLUMNS`, else the width of the terminal that we print to.
pub fn columns(env: &Env) -> Option<usize> {
    env.columns.or_else(|| terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()))
}

/// What replaces the last picture of a `--watch`. Writing over it, instead of clearing first, does not flicker.
pub fn frame(text: &str, is_first: bool) -> String {
    if !io::stdout().is_terminal() {
        return format!("\n{text}");
    }
    format!("{}\x1b[H{}\x1b[J", if is_first { "\x1b[2J" } else { "" }, text.replace('\n', "\x1b[K\n"))
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// The answer in lower case, or `None` at the end of the input.
pub fn ask(question: &str) -> anyhow::Result<Option<String>> {
    print(&format!("{} ", text::clean(question)))?;
    let mut answer = String::new();
    Ok((io::stdin().read_line(&mut answer)? > 0).then(|| answer.trim().to_lowercase()))
}

pub fn agrees(question: &str) -> anyhow::Result<bool> {
    Ok(ask(&format!("{question} [Y/n]"))?.is_some_and(|answer| matches!(&*answer, "" | "y" | "yes")))
}

/// Unlike [`agrees`], this takes no answer for a no.
pub fn confirms(question: &str) -> anyhow::Result<bool> {
    Ok(is_interactive() && ask(&format!("{question} [y/N]"))?.is_some_and(|answer| answer.starts_with('y')))
}

/// Names each problem on a line of its own.
pub fn warn_of(problems: &crate::base::problems::Problems) {
    problems.all().iter().for_each(|problem| warn(format_args!("status-line: {problem}")));
}
