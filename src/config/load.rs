//! Layers the defaults, `config.toml` and `STATUS_LINE_*`. A bad value is named and left out, so the
//! layer below shows through.

use std::ops::Range;
use std::path::Path;

use figment::error::{Actual, Kind};
use figment::providers::{Env, Serialized};
use figment::value::Dict;
use figment::{Figment, Profile, Provider};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Config, ConfigSource};
use crate::base::problems::{Origin, Problems};
use crate::base::{files, text};

const PREFIX: &str = "STATUS_LINE_";
const MOST_FAULTS: usize = 64;

/// `required` says that the user named the file, so that its absence is a fault.
pub fn load(path: Option<&Path>, required: bool, home: Option<&Path>, problems: &Problems) -> Config {
    let file = path.map_or(Some(Default::default()), |path| file_layer(path, required, problems));
    with_variables(
        file,
        ConfigSource { path: path.map(Into::into), home: home.map(Into::into), ..Default::default() },
        problems,
    )
}

/// The config that there would be if its file held this text.
pub fn with_text(current: &Config, text: &str, problems: &Problems) -> Config {
    with_variables(text_layer(current.name(), text, problems), current.file.clone(), problems)
}

fn with_variables(file: Option<(Figment, Config)>, source: ConfigSource, problems: &Problems) -> Config {
    let is_broken = file.is_none();
    let (mut layers, mut config) = file.unwrap_or_default();
    // An empty variable is how shells and CI systems say "unset".
    let variables = Env::prefixed(PREFIX).ignore(&["config", "log"]).ignore_empty(true).split("__").data().ok();
    for (key, value) in variables.and_then(|mut profiles| profiles.remove(&Profile::Default)).unwrap_or_default() {
        let with_variable = layers.clone().merge(Serialized::default(&key, value));
        match with_variable.extract_lossy() {
            Ok(extracted) => (layers, config) = (with_variable, extracted),
            Err(error) => problems.add(Origin::Variable(format!("{PREFIX}{}", key.to_uppercase())), cause(&error)),
        }
    }
    let (has_template, has_layout) = (layers.contains("template"), layers.contains("layout"));
    if has_layout && !has_template {
        "overview".clone_into(&mut config.template);
    }
    Config {
        file: ConfigSource {
            is_broken,
            chooses_look: has_template || has_layout,
            has_lines: layers.contains("layout.lines"),
            ..source
        },
        ..config
    }
}

fn file_layer(path: &Path, required: bool, problems: &Problems) -> Option<(Figment, Config)> {
    let text = files::read_text(path);
    let text = if required { text.map(Some) } else { files::optional(text) };
    let Some(text) = text.inspect_err(|error| problems.in_file(path, None, error)).ok()? else {
        return Some(Default::default());
    };
    text_layer(path, &text, problems)
}

fn text_layer(path: &Path, text: &str, problems: &Problems) -> Option<(Figment, Config)> {
    let line = |offset: usize| text::line_at(text, offset);
    let report = |error: &toml::de::Error| {
        problems.in_file(
            path,
            error.span().map(|span| line(span.start)),
            syntax_cause(text, error.message(), error.span()),
        );
    };
    let mut table = DeTable::parse(text).inspect_err(report).ok()?;
    let mut last_fault = Vec::new();
    for _ in 0..MOST_FAULTS {
        let values = Dict::deserialize(toml::de::Deserializer::from(table.clone())).inspect_err(report).ok()?;
        let layers = Figment::from(Serialized::defaults(values));
        let error = match layers.extract_lossy() {
            Ok(config) => return Some((layers, config)),
            Err(error) => error,
        };
        let keys: Vec<_> = error.path.iter().map(String::as_str).collect();
        let offset = remove_from_table(table.clone().get_mut(), &keys);
        remove_from_table(
            table.get_mut(),
            &keys[..if is_misplaced(&error) { keys.len() } else { spoiled_depth(&keys) }],
        );
        // Leaving out a value that its table needs is no second fault.
        if !(matches!(error.kind, Kind::MissingField(_)) && last_fault.starts_with(&error.path)) {
            problems.in_file(path, offset.map(line), cause(&error));
        }
        offset?;
        last_fault.clone_from(&error.path);
    }
    None
}

/// Why a text is not TOML.
pub(super) fn syntax_cause(text: &str, message: &str, span: Option<Range<usize>>) -> String {
    let span = span.unwrap_or_default();
    match (message, text.get(span.clone())) {
        ("duplicate key", Some(key)) => format!("`{key}` appears twice; keep the first, and move what you need to it"),
        _ => text::with_invisible_cause(message, text, text::line_at(text, span.start)),
    }
}

/// How many keys lead to what a fault spoils. Half of a price or of a source would give a wrong number.
fn spoiled_depth(keys: &[&str]) -> usize {
    match keys {
        ["pricing", _, "models", _, ..] => 4,
        ["pricing", _, ..] => 2,
        _ => keys.len(),
    }
}

/// Returns where the value stood in the text.
fn remove_from_table(table: &mut DeTable, keys: &[&str]) -> Option<usize> {
    let (&key, rest) = keys.split_first()?;
    let inner = table.get_mut(key).and_then(|value| remove_inside(value, rest));
    inner.or_else(|| table.remove(key).map(|value| value.span().start))
}

fn remove_inside(value: &mut Spanned<DeValue>, keys: &[&str]) -> Option<usize> {
    match value.get_mut() {
        DeValue::Table(table) => remove_from_table(table, keys),
        DeValue::Array(items) => {
            let index = keys.first()?.parse().ok().filter(|&index: &usize| index < items.len())?;
            remove_inside(&mut items.as_mut()[index], &keys[1..]).or_else(|| {
                let start = items[index].span().start;
                *items =
                    items.iter().enumerate().filter(|(at, _)| *at != index).map(|(_, item)| item.clone()).collect();
                Some(start)
            })
        }
        _ => None,
    }
}

/// Whether a top-level key was added at the end of the file, where TOML takes it for a key of the last table.
fn is_misplaced(error: &figment::Error) -> bool {
    let [table, .., key] = &error.path[..] else { return false };
    (matches!(error.kind, Kind::UnknownField(..)) || table == "accounts")
        && schemars::schema_for!(Config).pointer(&format!("/properties/{key}")).is_some()
}

fn cause(error: &figment::Error) -> String {
    let names: Vec<_> = error.path.iter().map(String::as_str).filter(|key| key.parse::<usize>().is_err()).collect();
    let place = names.join(".");
    match &error.kind {
        _ if is_misplaced(error) => format!("`{}` belongs above the first [table]", names[names.len() - 1]),
        Kind::UnknownField(key, known) => {
            let nested = key
                .split_once('_')
                .filter(|(table, _)| matches!(*table, "git" | "vars" | "currency" | "layout" | "attention"));
            match nested {
                Some((table, inner)) => {
                    format!("unknown key `{key}`; write {table}.{inner}, or in a variable {table}__{inner}")
                }
                None => {
                    let meant = if key == "preset" { "template" } else { key };
                    format!("unknown key `{key}`{}", text::suggestion(meant, known.iter().copied()))
                }
            }
        }
        Kind::InvalidType(Actual::Map, expected) if expected == "a sequence" => {
            format!("write [[{place}]], as it is a list")
        }
        Kind::UnknownVariant(value, known) => match text::closest(value, known.iter().copied()) {
            Some(meant) => format!("{place}: unknown value `{value}`; did you mean `{meant}`?"),
            None => format!("{place}: `{value}` is not one of {}", known.join(", ")),
        },
        Kind::InvalidType(found, expected) | Kind::InvalidValue(found, expected) => {
            format!("{place}: expected {}, found {found}", text::plain_type(expected))
        }
        other => format!("{place}: {other}"),
    }
}
