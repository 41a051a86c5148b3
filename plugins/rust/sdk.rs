//! Write a status-line plugin as one trait and one macro.
//!
//! ```
//! use status_line_plugin::{Column, Model, Plugin, Result};
//!
//! struct Tools;
//!
//! impl Plugin for Tools {
//!     const NAME: &str = "tools";
//!     const VERSION: &str = "1.0.0";
//!     const COLUMNS: &[Column] = &[Column::new("tools").per_group()];
//!
//!     fn cell(_column: &str, model: &Model) -> Result<Option<String>> {
//!         Ok(model.number("/group/tool_count").map(|count| count.to_string()))
//!     }
//! }
//!
//! status_line_plugin::export!(Tools);
//!
//! let model = Model::default().with("/group/tool_count", 7.0);
//! assert_eq!(Tools::cell("tools", &model).unwrap().unwrap(), "7");
//! ```

pub mod abi;
#[doc(hidden)]
pub mod glue;

use std::ffi::{CStr, c_char};

use abi::SlHost;

/// An error's text appears in the status line's last line.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub trait Plugin {
    const NAME: &'static str;
    const VERSION: &'static str;
    const COLUMNS: &'static [Column] = &[];
    /// Set this to have [`Plugin::price`] called.
    const PRICES: bool = false;
    /// The kinds that [`Plugin::event`] gets, such as [`abi::SL_EVENT_CALL`], joined by `|`.
    const EVENTS: u32 = 0;
    /// Set this to have [`Plugin::attention`] called.
    const ATTENTION: bool = false;

    /// Folds `/event` into an agent's `/state`, and returns the new state if it changes.
    fn event(_kind: u32, _model: &Model) -> Result<Option<String>> {
        Ok(None)
    }

    /// Why `/group`, which is main or a running agent, needs the user.
    fn attention(_model: &Model) -> Result<Option<String>> {
        Ok(None)
    }

    /// One cell of a column. `/row` and `/group` say which.
    fn cell(_column: &str, _model: &Model) -> Result<Option<String>> {
        Ok(None)
    }

    /// What templates read as `plugins.NAME.KEY`.
    fn values(_model: &Model) -> Result<Vec<(String, Value)>> {
        Ok(Vec::new())
    }

    /// The prices for `/request`, or `None` to defer to the later sources.
    fn price(_model: &Model) -> Result<Option<Price>> {
        Ok(None)
    }
}

/// Makes a [`Plugin`] the one that this library offers.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn status_line_plugin_v1() -> *const $crate::abi::SlPlugin {
            $crate::glue::describe::<$plugin>()
        }
    };
}

/// Aligned right, with a cell on every row and its name as its heading, unless told otherwise.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    name: &'static str,
    heading: &'static str,
    align: u32,
    scope: u32,
}

impl Column {
    pub const fn new(name: &'static str) -> Self {
        Self { name, heading: name, align: abi::SL_ALIGN_RIGHT, scope: abi::SL_PER_ROW }
    }

    pub const fn heading(self, heading: &'static str) -> Self {
        Self { heading, ..self }
    }

    pub const fn left(self) -> Self {
        Self { align: abi::SL_ALIGN_LEFT, ..self }
    }

    pub const fn center(self) -> Self {
        Self { align: abi::SL_ALIGN_CENTER, ..self }
    }

    /// Only on the first row of each group.
    pub const fn per_group(self) -> Self {
        Self { scope: abi::SL_PER_GROUP, ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(f64),
    Text(String),
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// Prices for `per` tokens; `web_search` is for one search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache: f64,
    pub cache_write: f64,
    pub cache_write_1h: f64,
    pub web_search: f64,
    pub per: f64,
    pub units: String,
}

/// The model and the plugin's `/options`, read by JSON Pointer. For tests, start from the default,
/// which is empty, and add to it with [`Model::with`].
#[derive(Default)]
pub struct Model<'call> {
    host: Option<&'call SlHost>,
    given: Vec<(String, Value)>,
}

impl Model<'_> {
    pub fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        self.given.push((pointer.to_owned(), value.into()));
        self
    }

    /// Booleans read as 0 and 1.
    pub fn number(&self, pointer: &str) -> Option<f64> {
        let Some(host) = self.host else {
            return if let Value::Number(number) = self.given(pointer)? { Some(*number) } else { None };
        };
        let mut number = 0.0;
        // SAFETY: the host lasts for this call, and the other arguments for the host's.
        unsafe { (host.number)(host, glue::c_text(pointer).as_ptr(), &mut number) }.then_some(number)
    }

    pub fn text(&self, pointer: &str) -> Option<String> {
        let Some(host) = self.host else {
            return if let Value::Text(text) = self.given(pointer)? { Some(text.clone()) } else { None };
        };
        Self::read(host, host.text, pointer)
    }

    /// Any part as JSON. In tests, give it as text.
    pub fn json(&self, pointer: &str) -> Option<String> {
        self.host.map_or_else(|| self.text(pointer), |host| Self::read(host, host.json, pointer))
    }

    /// How many items a list has.
    pub fn length(&self, pointer: &str) -> usize {
        let Some(host) = self.host else {
            let index = |key: &str| key.strip_prefix(pointer)?.split('/').nth(1)?.parse::<usize>().ok();
            return self.given.iter().filter_map(|(key, _)| index(key)).max().map_or(0, |last| last + 1);
        };
        // SAFETY: as in `number`.
        unsafe { (host.length)(host, glue::c_text(pointer).as_ptr()) }
    }

    /// Styles the value with this key, or with `""` the cell: a role such as `bad`, or words such as `bold red`.
    pub fn style(&self, key: &str, style: &str) {
        if let Some(host) = self.host.filter(|host| host.size > std::mem::offset_of!(SlHost, set_style)) {
            // SAFETY: the host has this function, and copies what it is given.
            unsafe { (host.set_style)(host, glue::c_text(key).as_ptr(), glue::c_text(style).as_ptr()) }
        }
    }

    /// In [`Plugin::price`], what the later sources would charge.
    pub fn base_price(&self) -> Option<Price> {
        let number = |key: &str| self.number(&format!("/base/{key}"));
        let price = |key: &str| number(key).unwrap_or(0.0);
        Some(Price {
            input: price("in"),
            output: price("out"),
            cache: price("cache"),
            cache_write: price("cache_write"),
            cache_write_1h: price("cache_write_1h"),
            web_search: price("web_search"),
            per: number("per")?,
            units: self.text("/base/units").unwrap_or_default(),
        })
    }

    fn given(&self, pointer: &str) -> Option<&Value> {
        self.given.iter().rfind(|(key, _)| key == pointer).map(|(_, value)| value)
    }

    fn read(
        host: &SlHost,
        accessor: unsafe extern "C" fn(*const SlHost, *const c_char) -> *const c_char,
        pointer: &str,
    ) -> Option<String> {
        // SAFETY: the host returns null, or text that lasts for this call.
        unsafe {
            let text = accessor(host, glue::c_text(pointer).as_ptr());
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}
