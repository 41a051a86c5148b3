//! The table's columns. Built-in ones, expressions and plugins all give cells through [`Provider`].

mod builtin;
mod command;
mod expression;
mod line;
mod order;
mod plugin;

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

pub use self::builtin::names as builtin_names;
pub use self::command::Programs;
pub use self::line::Line;
pub use self::plugin::attention;
use super::plugin::Plugins;
use crate::base::text::Align;

/// This stands in a cell whose value could not be found out.
pub const UNKNOWN: &str = "?";
/// What a plugin or a program gives is cut to this.
const WIDEST_CELL: usize = 80;

/// How a column is laid out. The `table` filter reads this back from templates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Column {
    pub name: String,
    pub heading: String,
    pub align: Align,
    pub min_width: u8,
    /// Spaces after it.
    pub gap: u8,
    /// The lowest is dropped first.
    pub priority: i64,
    /// How far it may be cut before any column is dropped. Such a column is never dropped itself.
    pub shrink: Option<u8>,
    /// Whether it is kept and dropped with the column before it.
    pub attached: bool,
}

impl Default for Column {
    fn default() -> Self {
        let (name, heading) = Default::default();
        Self { name, heading, align: Align::Right, min_width: 0, gap: 2, priority: 50, shrink: None, attached: false }
    }
}

impl Column {
    fn new(name: &str) -> Self {
        Self { name: name.to_owned(), heading: name.to_owned(), ..Self::default() }
    }
}

/// The lines that will be shown, and the model that they are part of.
pub struct Request<'a> {
    pub lines: &'a [Line],
    pub model: &'a dyn ModelView,
}

/// The model as templates see it.
pub trait ModelView {
    /// What a plugin finds at these keys.
    fn part(&self, keys: &[String]) -> Option<minijinja::Value>;

    /// An expression's text for each line, or why it has none.
    fn evaluate(&self, expression: &str, lines: &[Line]) -> Vec<Result<String, String>>;

    /// The text in this style, or what is wrong with the style.
    fn paint(&self, text: &str, style: &str) -> Result<String, String>;

    /// All that takes no other program to work out.
    fn json(&self) -> String;
}

pub trait Provider: Send + Sync {
    /// Each with whether it shows without being named in the config.
    fn columns(&self) -> Vec<(Column, bool)>;

    /// Whether a column of its own may take the name of one that shows.
    fn may_replace(&self) -> bool {
        false
    }

    /// Lets a provider that is slow to answer start before any other is waited for.
    fn begin(&self, _names: &[&str], _request: &Request) {}

    /// For each name, a cell for each line.
    fn cells(&self, names: &[&str], request: &Request) -> Vec<Vec<String>>;
}

pub struct Columns {
    pub shown: Vec<Column>,
    /// For each shown column, its index in `providers`.
    owners: Vec<usize>,
    providers: Vec<Box<dyn Provider>>,
    filling: Mutex<()>,
}

impl Columns {
    pub fn new(programs: Programs, priced: bool, plugins: &Plugins) -> Self {
        let (config, problems) = (&programs.config.clone(), &programs.supervisor.problems.clone());
        let mut providers: Vec<Box<dyn Provider>> = vec![Box::new(builtin::Builtin { priced })];
        for (plugin, declaration) in plugins.loaded().filter(|(_, declaration)| !declaration.columns.is_empty()) {
            providers.push(Box::new(plugin::FromPlugin(plugin.clone(), declaration.clone())));
        }
        providers.push(Box::new(expression::Expressions { config: config.clone(), problems: problems.clone() }));
        providers.push(Box::new(programs));
        let all_loaded = plugins.loaded().count() == plugins.all.len();
        let (shown, owners) = order::arrange(&providers, config, all_loaded, problems).into_iter().unzip();
        Self { shown, owners, providers, filling: Mutex::new(()) }
    }

    /// Those that the user or a plugin has added, which every view of agents shows.
    pub fn added(&self) -> Vec<&Column> {
        let is_added = |(column, owner): &(&Column, &usize)| **owner > 0 || builtin::is_addition(&column.name);
        self.shown.iter().zip(&self.owners).filter(is_added).map(|(column, _)| column).collect()
    }

    /// For each shown column, a cell for each line. It is `None` if a column asks for cells itself.
    pub fn cells(&self, request: &Request) -> Option<Vec<Vec<String>>> {
        let _filling = self.filling.try_lock().ok()?;
        let owned_by = |provider: usize| (0..self.shown.len()).filter(move |&column| self.owners[column] == provider);
        let names = |provider| owned_by(provider).map(|column| &*self.shown[column].name).collect::<Vec<_>>();
        let asked: Vec<_> =
            (0..self.providers.len()).map(|at| (at, names(at))).filter(|(_, names)| !names.is_empty()).collect();
        for (provider, names) in &asked {
            self.providers[*provider].begin(names, request);
        }
        let mut cells = vec![Vec::new(); self.shown.len()];
        for (provider, names) in &asked {
            for (column, given) in owned_by(*provider).zip(self.providers[*provider].cells(names, request)) {
                cells[column] = given;
            }
        }
        Some(cells)
    }
}
