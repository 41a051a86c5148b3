//! Calls into a plugin's library. This runs only in a plugin's own process:
//! a library that breaks the ABI's promises takes down that process alone.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CString, c_char};
use std::path::Path;

use serde_json::Value;

use super::abi::{self, SlColumn, SlHost, SlPlugin};
use super::protocol::{CELL, Declaration, DeclaredColumn, Results, style_key};
use crate::base::text::Align;

pub const STATE: &str = ":state";
const MOST_COLUMNS: usize = 32;
const MOST_RESULTS: usize = 256;

pub type CallResult = Result<Results, String>;

pub trait Reader {
    fn get(&mut self, pointer: &str) -> Option<Value>;
}

/// Points stdin and stdout at stderr, which is the null device, so that a plugin's printing goes nowhere.
pub fn silence_stdio() {
    // SAFETY: nothing of ours uses these descriptors any more.
    unsafe {
        libc::dup2(2, 0);
        libc::dup2(2, 1);
    }
}

pub struct Library {
    pub declaration: Declaration,
    functions: SlPlugin,
}

impl Library {
    pub fn load(path: &Path) -> Result<Self, String> {
        path.metadata().map_err(|error| format!("{}: {error}", path.display()))?;
        let library: &'static _ = Box::leak(Box::new(open(path).map_err(|error| {
            let reason = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            format!("cannot load: {}", reason.trim_start_matches(&format!("{}: ", path.display())))
        })?));
        type Entry = unsafe extern "C" fn() -> *const SlPlugin;
        // SAFETY: the ABI gives a symbol of this name this type.
        let entry =
            |version: u32| unsafe { library.get::<Entry>(format!("status_line_plugin_v{version}").as_str()) }.ok();
        let Some(entry) = entry(abi::SL_ABI_VERSION) else {
            return Err(match (0..100).find(|&version| entry(version).is_some()) {
                Some(version) => format!("built for ABI version {version}; this release has {}", abi::SL_ABI_VERSION),
                None => format!("not a plugin of this ABI: no status_line_plugin_v{}", abi::SL_ABI_VERSION),
            });
        };
        // SAFETY: the entry returns null or a struct that starts with its size. An older plugin's is shorter,
        // and zeros are valid for all the fields that it lacks.
        let functions = unsafe {
            let (plugin, mut own) = (entry(), std::mem::zeroed::<SlPlugin>());
            let size = if plugin.is_null() { 0 } else { plugin.cast::<usize>().read() };
            if size < std::mem::offset_of!(SlPlugin, events) {
                return Err("its entry function gave no whole SlPlugin".to_owned());
            }
            plugin.cast::<u8>().copy_to((&raw mut own).cast(), size.min(size_of::<SlPlugin>()));
            own
        };
        Ok(Self { declaration: declare(&functions)?, functions })
    }

    pub fn cell(&self, column: usize, reader: &mut dyn Reader) -> CallResult {
        // SAFETY, here and below: the host table and its context outlive the call.
        with_host(reader, |host| self.functions.cell.map(|cell| unsafe { cell(host, column) }))
    }

    pub fn values(&self, reader: &mut dyn Reader) -> CallResult {
        with_host(reader, |host| self.functions.values.map(|values| unsafe { values(host) }))
    }

    pub fn event(&self, kind: u32, reader: &mut dyn Reader) -> CallResult {
        with_host(reader, |host| self.functions.event.map(|event| unsafe { event(host, kind) }))
    }

    pub fn attention(&self, reader: &mut dyn Reader) -> CallResult {
        with_host(reader, |host| self.functions.attention.map(|attention| unsafe { attention(host) }))
    }

    pub fn price(&self, reader: &mut dyn Reader) -> CallResult {
        with_host(reader, |host| self.functions.price.map(|price| unsafe { price(host) }))
    }
}

fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the user's config names this library, and its constructors run in this process only.
    #[cfg(unix)]
    {
        use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
        unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Into::into)
    }
    #[cfg(not(unix))]
    unsafe {
        libloading::Library::new(path)
    }
}

fn declare(plugin: &SlPlugin) -> Result<Declaration, String> {
    if plugin.column_count > MOST_COLUMNS {
        return Err(format!("has more than {MOST_COLUMNS} columns"));
    }
    let has_columns = !plugin.columns.is_null() && plugin.cell.is_some();
    // SAFETY: the plugin says that it has this many.
    let columns =
        if has_columns { unsafe { std::slice::from_raw_parts(plugin.columns, plugin.column_count) } } else { &[] };
    let column = |column: &SlColumn| {
        let name = take_text(column.name)?;
        let heading = if column.heading.is_null() { name.clone() } else { take_text(column.heading)? };
        let align = match column.align {
            abi::SL_ALIGN_LEFT => Align::Left,
            abi::SL_ALIGN_CENTER => Align::Center,
            _ => Align::Right,
        };
        Ok(DeclaredColumn { name, heading, align, per_group: column.scope == abi::SL_PER_GROUP })
    };
    Ok(Declaration {
        name: take_text(plugin.name)?,
        version: take_text(plugin.version)?,
        columns: columns.iter().map(column).collect::<Result<_, String>>()?,
        offers_values: plugin.values.is_some(),
        offers_prices: plugin.price.is_some(),
        offers_attention: plugin.attention.is_some(),
        events: if plugin.event.is_some() { plugin.events } else { 0 },
    })
}

/// Copies a plugin's text. Null is empty.
fn take_text(text: *const c_char) -> Result<String, String> {
    take_at_most(text, abi::SL_LONGEST_TEXT as usize, "text")
}

fn take_at_most(text: *const c_char, longest: usize, what: &str) -> Result<String, String> {
    // SAFETY: text ends in NUL, and nothing after that is read.
    let byte = |at: usize| if text.is_null() { 0 } else { unsafe { text.cast::<u8>().add(at).read() } };
    let bytes: Vec<_> = (0..=longest).map(byte).take_while(|&byte| byte != 0).collect();
    if bytes.len() > longest {
        return Err(format!("gave {what} longer than {longest} bytes"));
    }
    String::from_utf8(bytes).map_err(|_| "gave text that is not UTF-8".to_owned())
}

struct Call<'a> {
    reader: &'a mut dyn Reader,
    /// What was lent to the plugin.
    texts: Vec<CString>,
    outcome: CallResult,
}

fn with_host(reader: &mut dyn Reader, call: impl FnOnce(*const SlHost) -> Option<()>) -> CallResult {
    let mut state = Call { reader, texts: Vec::new(), outcome: Ok(Results::new()) };
    let (size, context) = (size_of::<SlHost>(), (&raw mut state).cast());
    call(&SlHost {
        size,
        context,
        number,
        text,
        json,
        length,
        set_cell,
        set_text,
        set_number,
        fail,
        set_state,
        set_style,
    });
    state.outcome
}

impl Call<'_> {
    /// # Safety
    /// `host` must be the table of a call that is still going on.
    unsafe fn of<'a>(host: *const SlHost) -> &'a mut Call<'a> {
        unsafe { &mut *(*host).context.cast() }
    }

    fn get(&mut self, pointer: *const c_char) -> Option<Value> {
        self.reader.get(&take_text(pointer).ok()?).filter(|value| !value.is_null())
    }

    fn lend(&mut self, text: Option<String>) -> *const c_char {
        let Some(text) = text.and_then(|text| CString::new(text).ok()) else { return std::ptr::null() };
        self.texts.push(text);
        self.texts[self.texts.len() - 1].as_ptr()
    }

    fn set(&mut self, key: Result<String, String>, value: Result<Value, String>) {
        let Ok(results) = &mut self.outcome else { return };
        match key.and_then(|key| Ok((key, value?))) {
            Ok(_) if results.len() >= MOST_RESULTS => {
                self.outcome = Err(format!("set more than {MOST_RESULTS} values"))
            }
            Ok((key, value)) => drop(results.insert(key, value)),
            Err(cause) => self.outcome = Err(cause),
        }
    }
}

// SAFETY, for the host's functions: the ABI has a plugin pass back the table that it was given.

unsafe extern "C" fn number(host: *const SlHost, pointer: *const c_char, number: *mut f64) -> bool {
    let value = unsafe { Call::of(host) }.get(pointer);
    let found = value.and_then(|value| value.as_f64().or(value.as_bool().map(f64::from)));
    found.zip(unsafe { number.as_mut() }).map(|(found, number)| *number = found).is_some()
}

unsafe extern "C" fn text(host: *const SlHost, pointer: *const c_char) -> *const c_char {
    let call = unsafe { Call::of(host) };
    let text = call.get(pointer).and_then(|value| value.as_str().map(str::to_owned));
    call.lend(text)
}

unsafe extern "C" fn json(host: *const SlHost, pointer: *const c_char) -> *const c_char {
    let call = unsafe { Call::of(host) };
    let json = call.get(pointer).map(|value| value.to_string());
    call.lend(json)
}

unsafe extern "C" fn length(host: *const SlHost, pointer: *const c_char) -> usize {
    unsafe { Call::of(host) }.get(pointer).as_ref().and_then(Value::as_array).map_or(0, Vec::len)
}

unsafe extern "C" fn set_cell(host: *const SlHost, text: *const c_char) {
    unsafe { Call::of(host) }.set(Ok(CELL.to_owned()), take_text(text).map(Value::from));
}

unsafe extern "C" fn set_text(host: *const SlHost, key: *const c_char, text: *const c_char) {
    unsafe { Call::of(host) }.set(take_text(key), take_text(text).map(Value::from));
}

unsafe extern "C" fn set_number(host: *const SlHost, key: *const c_char, number: f64) {
    // C has one kind of number, but a template should print 3 and not 3.0.
    let is_whole = number.fract() == 0.0 && number.abs() < 1e15;
    let number = if is_whole { Value::from(number as i64) } else { Value::from(number) };
    unsafe { Call::of(host) }.set(take_text(key), Ok(number));
}

unsafe extern "C" fn set_state(host: *const SlHost, text: *const c_char) {
    let state = take_at_most(text, abi::SL_LONGEST_STATE as usize, "a state");
    unsafe { Call::of(host) }.set(Ok(STATE.to_owned()), state.map(Value::from));
}

unsafe extern "C" fn set_style(host: *const SlHost, key: *const c_char, style: *const c_char) {
    unsafe { Call::of(host) }.set(take_text(key).map(|key| style_key(&key)), take_text(style).map(Value::from));
}

unsafe extern "C" fn fail(host: *const SlHost, message: *const c_char) {
    unsafe { Call::of(host) }.outcome = Err(take_text(message).unwrap_or_else(|cause| cause));
}
