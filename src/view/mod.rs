//! From the model to text, through minijinja. New filters and functions are registered by their own module.

mod charts;
pub mod data;
mod engine;
pub mod layout;
mod lines;
mod lint;
mod numbers;
mod segments;
mod selection;
pub mod spans;
mod style;
mod table;
pub mod templates;
pub mod theme;

use std::error::Error as _;
use std::io;
use std::path::Path;
use std::sync::Arc;

use minijinja::value::merge_maps;
use minijinja::{Environment, Error, ErrorKind, Value};

pub use self::engine::Engine;
use self::templates::Choice;
use crate::base::text;
use crate::view::data::misspellings::Misspellings;
use crate::view::data::{Root, TemplateData, Terminal};

const MOST_REFITS: usize = 3;
const LONGEST_OUTPUT: usize = 16 << 20;
/// No function pads or draws more cells than this.
const WIDEST: usize = 10_000;

pub struct Renderer {
    pub root: Arc<Root>,
    pub environment: Environment<'static>,
    /// A preset's name or a file's path.
    pub template: String,
}

impl Renderer {
    pub fn new(data: &Arc<TemplateData>, template: Choice, terminal: Terminal, misspellings: Misspellings) -> Self {
        Self::with(Engine::new(template, &data.config), data, terminal, misspellings)
    }

    pub fn with(
        Engine { mut environment, template, shadowed }: Engine,
        data: &Arc<TemplateData>,
        terminal: Terminal,
        misspellings: Misspellings,
    ) -> Self {
        if let Some(file) = shadowed {
            let message = format_args!("not used, as `{template}` is a preset; did you mean `{template}.j2`?");
            data.problems.in_file(&file, None, message);
        }
        let root = Root::new(data.clone(), terminal, misspellings);
        for register in [
            numbers::register,
            style::register,
            charts::register,
            segments::register,
            layout::register,
            table::register,
            selection::register,
            lines::register,
        ] {
            register(&mut environment, &root);
        }
        Self { root, environment, template }
    }

    /// `extra` holds names beside the model's. A template that fails is named, and the preset `fallback` stands in.
    pub fn render(&self, extra: Option<Value>, fallback: &str) -> String {
        let context = match extra {
            Some(extra) => merge_maps([self.root.value(), extra]),
            None => self.root.value(),
        };
        let attempt = |name: &str| {
            let mut output = Capped(Vec::new());
            let rendered = self
                .environment
                .get_template(name)
                .and_then(|template| template.render_captured_to(&context, &mut output).map(drop));
            rendered.inspect_err(|error| self.report(name, error)).ok()?;
            Some(String::from_utf8_lossy_owned(output.0))
        };
        let text = attempt(&self.template).or_else(|| attempt(fallback)).unwrap_or_default();
        layout::check(&self.root);
        lint::report(self, &context);
        text
    }

    /// The values that the template sets at its top level, such as a preset's `lines`.
    pub fn exports<const N: usize>(&self, names: [&str; N]) -> Result<[Value; N], Error> {
        let rendered = self.environment.get_template(&self.template)?.render_captured(self.root.value())?;
        Ok(names.map(|name| rendered.state().lookup(name).unwrap_or_default()))
    }

    pub fn compiles(&self) -> bool {
        self.environment.get_template(&self.template).inspect_err(|error| self.report(&self.template, error)).is_ok()
    }

    fn report(&self, template: &str, error: &Error) {
        let inner = std::iter::successors(Some(error), |&error| error.source()?.downcast_ref());
        let error = inner.filter(|error| error.name().is_some()).last().unwrap_or(error);
        let problems = &self.root.data.problems;
        match error.kind() {
            ErrorKind::TemplateNotFound if error.name().is_none() && error.source().is_none() => {
                let name = Path::new(template).file_name().unwrap_or_default().to_string_lossy();
                let hint = text::suggestion(&name, templates::PRESETS.iter().map(|preset| preset.name));
                problems.in_file(template.as_ref(), None, format_args!("no such template{hint}"));
            }
            _ => problems.in_file(error.name().unwrap_or(template).as_ref(), error.line(), cause(error)),
        }
    }
}

/// The whole status line: the template's lines and then ours, within the terminal.
pub fn status_line(
    data: &Arc<TemplateData>,
    engine: &Engine,
    terminal: Terminal,
    misspellings: &Misspellings,
) -> String {
    let text = lines_within(data, engine, terminal, misspellings);
    let Some(notice) = data.notice() else { return text };
    let height = terminal.height.map(|height| height - 1);
    let text = match height.is_some_and(|height| text.lines().count() > height) {
        true => lines_within(data, engine, Terminal { height, ..terminal }, misspellings),
        false => text,
    };
    text + &fitted(&notice, terminal)
}

/// The template's own lines. If it prints more than it has reserved, it is asked again with that much less room.
pub fn lines_within(
    data: &Arc<TemplateData>,
    engine: &Engine,
    terminal: Terminal,
    misspellings: &Misspellings,
) -> String {
    let render = |height| {
        Renderer::with(engine.clone(), data, Terminal { height, ..terminal }, misspellings.clone())
            .render(None, "default")
    };
    let (mut text, height) = (render(terminal.height), terminal.height.unwrap_or(usize::MAX));
    let mut room = height;
    for _ in 0..MOST_REFITS {
        let excess = text.lines().filter(|line| !line.trim().is_empty()).count().saturating_sub(height);
        if excess == 0 || room <= 1 {
            break;
        }
        room = room.saturating_sub(excess).max(1);
        text = render(Some(room));
    }
    fitted(&text, terminal)
}

/// Whole lines that fit, with no control character but those of styling.
pub fn fitted(text: &str, terminal: Terminal) -> String {
    let mut lines: Vec<_> = text.trim_end_matches(['\n', '\r']).lines().collect();
    if let Some(height) = terminal.height.filter(|&height| lines.len() > height) {
        lines.retain(|line| !line.trim().is_empty());
        lines.truncate(height);
    }
    let mut fitted = String::with_capacity(text.len() + 1);
    for line in lines {
        fitted.push_str(&text::truncate(&text::keep_only_styling(line), terminal.width.unwrap_or(usize::MAX)));
        fitted.push('\n');
    }
    fitted
}

fn painted(text: &str, style: &str, root: &Root) -> Result<String, Error> {
    Ok(style::paint(text, &style::opening(&style.into(), root)?).into_owned())
}

pub fn is_style(words: &str) -> bool {
    style::parse(words, None).is_ok()
}

/// An error without the position that minijinja appends.
pub fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "does too much work".to_owned(),
        (ErrorKind::WriteFailure, _) => "prints too much".to_owned(),
        (ErrorKind::SyntaxError, Some(detail)) => {
            let (source, line) = (error.template_source().unwrap_or_default(), error.line().unwrap_or(0));
            text::with_invisible_cause(format_args!("syntax error: {detail}"), source, line)
        }
        (_, Some(detail)) => detail.to_owned(),
        (kind, None) => kind.to_string(),
    }
}

/// People who know templates wrap an expression in braces.
fn bare_expression(source: &str) -> &str {
    let source = source.trim();
    source.strip_circumfix("{{", "}}").unwrap_or(source)
}

/// A value as a template prints it.
pub fn plain(value: &Value) -> std::borrow::Cow<'_, str> {
    match value.as_str() {
        Some(text) => text.into(),
        None if value.is_none() || value.is_undefined() => "".into(),
        None => value.to_string().into(),
    }
}

/// The input's fields can have any type; what is no number is unknown.
fn number(value: &Value) -> Option<f64> {
    value.is_number().then(|| f64::try_from(value.clone()).ok()).flatten().filter(|number| number.is_finite())
}

/// A width that arithmetic may have left negative or fractional.
fn cells(value: &Value) -> Option<usize> {
    number(value).map(|cells| (cells as usize).min(WIDEST))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > LONGEST_OUTPUT {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
