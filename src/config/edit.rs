//! Changes to `config.toml` that keep the user's comments and layout.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::Config;
use crate::base::{files, text};

#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    document: DocumentMut,
    before: String,
}

impl ConfigFile {
    pub fn open(config: &Config) -> anyhow::Result<Self> {
        let path = config.file.path.clone().context("no home folder: set HOME or CLAUDE_CONFIG_DIR")?;
        let before =
            files::optional(files::read_text(&path)).with_context(|| path.display().to_string())?.unwrap_or_default();
        let document = before.parse().map_err(|error: toml_edit::TomlError| {
            let line = text::line_at(&before, error.span().unwrap_or_default().start);
            anyhow!(
                "{}: line {line}: {}",
                path.display(),
                super::load::syntax_cause(&before, error.message(), error.span())
            )
        })?;
        Ok(Self { path, document, before })
    }

    /// Sets the value that these keys lead to, and makes the tables on the way.
    pub fn set(&mut self, keys: &[&str], new: impl Into<Value>) -> anyhow::Result<()> {
        let (key, tables) = keys.split_last().context("no key")?;
        let (mut table, mut is_inline): (&mut dyn TableLike, _) = (self.document.as_table_mut(), false);
        for name in tables {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            let item = table.entry(name).or_insert(if is_inline { value(InlineTable::new()) } else { implicit.into() });
            is_inline = item.is_inline_table();
            table = item
                .as_table_like_mut()
                .with_context(|| format!("{}: `{name}` is not a table", self.path.display()))?;
        }
        let mut new = new.into();
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) if old.is_str() && old.as_str() == new.as_str() => {}
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(key, new.into())),
        }
        Ok(())
    }

    /// Sets the layout's lines. The comments among the old ones stay, above the new.
    pub fn set_lines(&mut self, lines: &[Vec<String>]) -> anyhow::Result<()> {
        let old = self.document.get("layout").and_then(|layout| layout.get("lines")?.as_array());
        let mut comments = old.map_or_default(comments_in);
        let mut list = Array::new();
        for names in lines {
            let before = std::mem::take(&mut comments) + "\n  ";
            list.push_formatted(Value::from_iter(names).decorated(before, ""));
        }
        list.set_trailing_comma(!lines.is_empty());
        list.set_trailing(comments + "\n");
        self.set(&["layout", "lines"], list)
    }

    /// Shows or hides a column.
    pub fn show_column(&mut self, name: &str, is_shown: bool) -> anyhow::Result<()> {
        let named = [("name", name)];
        if self.document.get("columns").is_none() {
            self.document.insert("columns", ArrayOfTables::new().into());
        }
        let column: Option<&mut dyn TableLike> = match &mut self.document["columns"] {
            Item::ArrayOfTables(columns) => {
                if !columns.iter().any(|column| has(column, &named)) {
                    columns.push(Table::from_iter(named));
                }
                columns.iter_mut().find(|column| has(*column, &named)).map(|column| column as _)
            }
            Item::Value(Value::Array(columns)) => {
                if !columns.iter().filter_map(Value::as_inline_table).any(|column| has(column, &named)) {
                    columns.push(InlineTable::from_iter(named));
                }
                let mut tables = columns.iter_mut().filter_map(Value::as_inline_table_mut);
                tables.find(|column| has(*column, &named)).map(|column| column as _)
            }
            _ => None,
        };
        let column = column.with_context(|| format!("{}: `columns` is not a list", self.path.display()))?;
        match column.get_mut("hidden").and_then(Item::as_value_mut) {
            Some(old) => {
                *old = Value::from(!is_shown).decorated(" ", old.decor().suffix().cloned().unwrap_or_default())
            }
            None if is_shown => {}
            None => drop(column.insert("hidden", value(true))),
        }
        Ok(())
    }

    pub fn remove_builtin_prices(&mut self) {
        self.remove_source(&[("source", "builtin")], Vec::new());
    }

    pub fn has(&self, keys: &[&str]) -> bool {
        keys.iter().try_fold(self.document.as_item(), |item, key| item.get(key)).is_some()
    }

    pub fn text(&self) -> String {
        let text = self.document.to_string();
        if self.before.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }

    pub fn is_changed(&self) -> bool {
        self.text() != self.before
    }

    /// After those that are there.
    pub fn add_builtin_prices(&mut self) -> anyhow::Result<()> {
        self.add_source(&[("source", "builtin")], false)
    }

    pub fn add_plugin(&mut self, name: &str, path: &str, gives_prices: bool) -> anyhow::Result<()> {
        self.set(&["plugins", name, "path"], path)?;
        if gives_prices { self.add_source(&[("source", "plugin"), ("name", name)], true) } else { Ok(()) }
    }

    /// Returns whether it was there.
    pub fn remove_plugin(&mut self, name: &str) -> bool {
        let removed = self.document.get_mut("plugins").and_then(|plugins| plugins.as_table_like_mut()?.remove(name));
        // A comment above the table may be about anything.
        let comments = removed.iter().filter_map(Item::as_table).filter_map(comment_above).collect();
        self.remove_source(&[("source", "plugin"), ("name", name)], comments);
        removed.is_some()
    }

    /// The `comments` and those of the source move to the file's end.
    fn remove_source(&mut self, fields: &[(&str, &str)], mut comments: Vec<String>) {
        let is_its = |source: &dyn TableLike| has(source, fields);
        let count = self.sources().len();
        match self.document.get_mut("pricing") {
            Some(Item::ArrayOfTables(sources)) => {
                comments.extend(sources.iter().filter(|&source| is_its(source)).filter_map(comment_above));
                sources.retain(|source| !is_its(source));
            }
            Some(Item::Value(Value::Array(sources))) => {
                sources.retain(|source| source.as_inline_table().is_none_or(|source| !is_its(source)))
            }
            _ => {}
        }
        let is_bare_default = |source: &dyn TableLike| source.len() == 1 && has(source, &[("source", "file")]);
        let has_no_comment = !self.document.get("pricing").is_some_and(|sources| sources.to_string().contains('#'));
        if matches!(self.sources()[..], [only] if count > 1 && is_bare_default(only) && has_no_comment) {
            let sources = self.document.remove("pricing").and_then(|sources| sources.into_array_of_tables().ok());
            comments.extend(sources.iter().flatten().filter_map(comment_above));
        }
        let trailing = comments.concat() + self.document.trailing().as_str().unwrap_or_default();
        self.document.set_trailing(trailing);
    }

    /// Returns whether anything changed.
    pub fn save(&mut self) -> anyhow::Result<bool> {
        if !self.is_changed() {
            return Ok(false);
        }
        let now = files::optional(files::read_text(&self.path))?.unwrap_or_default();
        anyhow::ensure!(now == self.before, "{} has changed meanwhile, so it is left alone", self.path.display());
        let text = self.text();
        files::replace(&self.path, &text).with_context(|| self.path.display().to_string())?;
        self.before = text;
        Ok(true)
    }

    /// Goes back to what an earlier copy held, without forgetting what has been saved since.
    pub fn revert_to(&mut self, earlier: Self) {
        self.document = earlier.document;
    }

    fn sources(&self) -> Vec<&dyn TableLike> {
        match self.document.get("pricing") {
            Some(Item::ArrayOfTables(sources)) => sources.iter().map(|source| source as _).collect(),
            Some(Item::Value(Value::Array(sources))) => {
                sources.iter().filter_map(|source| Some(source.as_inline_table()? as _)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn add_source(&mut self, fields: &[(&str, &str)], first: bool) -> anyhow::Result<()> {
        if self.sources().into_iter().any(|source| has(source, fields)) {
            return Ok(());
        }
        // With no list, `prices.json` was the source; it has to stay one.
        let implied = self.sources().is_empty().then_some(&[("source", "file")][..]);
        for (fields, first) in implied.map(|file| (file, false)).into_iter().chain([(fields, first)]) {
            let source: InlineTable = fields.iter().copied().collect();
            match self.document.entry("pricing").or_insert(ArrayOfTables::new().into()) {
                Item::ArrayOfTables(sources) => {
                    let (mut source, at) = (source.into_table(), if first { 0 } else { sources.len() });
                    // Tables are written in the order of their positions in the file.
                    source.set_position(sources.get(at).and_then(Table::position));
                    let later: Vec<_> = sources.iter().skip(at).cloned().collect();
                    *sources = sources.iter().take(at).cloned().chain([source]).chain(later).collect();
                }
                Item::Value(Value::Array(sources)) => sources.insert(if first { 0 } else { sources.len() }, source),
                _ => anyhow::bail!("{}: `pricing` is not a list; write [[pricing]]", self.path.display()),
            }
        }
        Ok(())
    }
}

fn has(table: &dyn TableLike, fields: &[(&str, &str)]) -> bool {
    fields.iter().all(|&(key, text)| table.get(key).and_then(Item::as_str) == Some(text))
}

fn comment_above(table: &Table) -> Option<String> {
    table.decor().prefix()?.as_str().filter(|text| text.contains('#')).map(str::to_owned)
}

fn comments_in(list: &Array) -> String {
    let decors = list.iter().flat_map(|item| [item.decor().prefix(), item.decor().suffix()]).flatten();
    let lines = decors.chain([list.trailing()]).filter_map(|text| text.as_str()).flat_map(str::lines);
    lines.filter(|line| line.contains('#')).map(|line| format!("\n  {}", line.trim())).collect()
}
