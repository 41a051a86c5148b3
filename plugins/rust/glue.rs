//! Turns a [`Plugin`] into the C functions that the host calls.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::abi::{SlColumn, SlHost, SlPlugin};
use crate::{Column, Model, Plugin, Result, Value};

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// The host asks once, so nothing here is freed.
pub fn describe<P: Plugin>() -> *const SlPlugin {
    let lasting = |text: &str| c_text(text).into_raw().cast_const();
    let column = |&Column { name, heading, align, scope }: &Column| SlColumn {
        name: lasting(name),
        heading: lasting(heading),
        align,
        scope,
    };
    Box::leak(Box::new(SlPlugin {
        size: size_of::<SlPlugin>(),
        name: lasting(P::NAME),
        version: lasting(P::VERSION),
        columns: P::COLUMNS.iter().map(column).collect::<Vec<_>>().leak().as_ptr(),
        column_count: P::COLUMNS.len(),
        cell: Some(cell::<P>),
        values: Some(values::<P>),
        price: P::PRICES.then_some(price::<P>),
        events: P::EVENTS,
        event: (P::EVENTS != 0).then_some(event::<P>),
        attention: P::ATTENTION.then_some(attention::<P>),
    }))
}

unsafe extern "C" fn cell<P: Plugin>(host: *const SlHost, column: usize) {
    // SAFETY: the host passes itself, and copies what it is given.
    let host = unsafe { &*host };
    if let Some(Some(text)) = guarded(host, |model| P::cell(P::COLUMNS[column].name, model)) {
        unsafe { (host.set_cell)(host, c_text(&text).as_ptr()) }
    }
}

unsafe extern "C" fn event<P: Plugin>(host: *const SlHost, kind: u32) {
    // SAFETY: the host passes itself, and copies what it is given. One that sends events has `set_state`.
    let host = unsafe { &*host };
    if let Some(Some(state)) = guarded(host, |model| P::event(kind, model)) {
        unsafe { (host.set_state)(host, c_text(&state).as_ptr()) }
    }
}

unsafe extern "C" fn attention<P: Plugin>(host: *const SlHost) {
    // SAFETY: the host passes itself, and copies what it is given.
    let host = unsafe { &*host };
    if let Some(Some(detail)) = guarded(host, P::attention) {
        unsafe { (host.set_cell)(host, c_text(&detail).as_ptr()) }
    }
}

unsafe extern "C" fn values<P: Plugin>(host: *const SlHost) {
    // SAFETY: the host passes itself.
    let host = unsafe { &*host };
    for (key, value) in guarded(host, P::values).unwrap_or_default() {
        set(host, &key, value);
    }
}

unsafe extern "C" fn price<P: Plugin>(host: *const SlHost) {
    // SAFETY: the host passes itself.
    let host = unsafe { &*host };
    let Some(Some(price)) = guarded(host, P::price) else { return };
    let numbers = [
        ("in", price.input),
        ("out", price.output),
        ("cache", price.cache),
        ("cache_write", price.cache_write),
        ("cache_write_1h", price.cache_write_1h),
        ("web_search", price.web_search),
        ("per", price.per),
    ];
    for (key, number) in numbers {
        set(host, key, number.into());
    }
    set(host, "units", price.units.into());
}

fn set(host: &SlHost, key: &str, value: Value) {
    // SAFETY: the host copies what it is given.
    match value {
        Value::Number(number) => unsafe { (host.set_number)(host, c_text(key).as_ptr(), number) },
        Value::Text(text) => unsafe { (host.set_text)(host, c_text(key).as_ptr(), c_text(&text).as_ptr()) },
    }
}

/// Reports an error or a panic to the host.
fn guarded<T>(host: &SlHost, call: impl FnOnce(&Model) -> Result<T>) -> Option<T> {
    let model = Model { host: Some(host), given: Vec::new() };
    let message = match catch_unwind(AssertUnwindSafe(|| call(&model))) {
        Ok(Ok(result)) => return Some(result),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", text.unwrap_or("no message"))
        }
    };
    // SAFETY: the host copies what it is given.
    unsafe { (host.fail)(host, c_text(&message).as_ptr()) };
    None
}
