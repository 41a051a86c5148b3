//! The plugin ABI. `plugins/include/status_line_plugin.h` is generated from this file.
//!
//! Within a major version, `SlHost` and `SlPlugin` only grow at their ends.

use std::ffi::{c_char, c_void};

/// The major version, which is also the end of the entry function's name.
pub const SL_ABI_VERSION: u32 = 1;
/// The longest text, in bytes, that a plugin may hand over.
pub const SL_LONGEST_TEXT: u32 = 4096;

/// The longest state, in bytes, that a plugin may keep for one agent.
pub const SL_LONGEST_STATE: u32 = 16384;

/// A prompt, with its "/event/text".
pub const SL_EVENT_PROMPT: u32 = 1;
/// A response begins, from "/event/model".
pub const SL_EVENT_RESPONSE: u32 = 2;
/// A response says "/event/text".
pub const SL_EVENT_TEXT: u32 = 4;
/// A call of "/event/tool" with "/event/input".
pub const SL_EVENT_CALL: u32 = 8;
/// The result of a call of "/event/tool", and whether it "/event/failed".
pub const SL_EVENT_RESULT: u32 = 16;
/// Results also have their "/event/text".
pub const SL_EVENT_RESULT_TEXT: u32 = 32;

pub const SL_ALIGN_RIGHT: u32 = 0;
pub const SL_ALIGN_LEFT: u32 = 1;
pub const SL_ALIGN_CENTER: u32 = 2;

/// The column has a cell on every row.
pub const SL_PER_ROW: u32 = 0;
/// The column has a cell on the first row of each group.
pub const SL_PER_GROUP: u32 = 1;

/// What the host offers during one call. Use it only inside that call, on its thread.
///
/// Text is UTF-8 and ends in NUL. The host copies what it is given, and what it returns lasts until
/// the call ends: neither side frees the other's memory. A `pointer` is a JSON Pointer into the
/// model, such as "/sum/tokens/output", or into the plugin's "/options".
#[repr(C)]
pub struct SlHost {
    /// The size of this struct in the running host. Check it before using a field of a later release.
    pub size: usize,
    /// The host's own.
    pub context: *mut c_void,
    /// Stores the number at `pointer` and returns true, if there is one. Booleans read as 0 and 1.
    pub number: unsafe extern "C" fn(host: *const SlHost, pointer: *const c_char, number: *mut f64) -> bool,
    /// The text at `pointer`, or NULL.
    pub text: unsafe extern "C" fn(host: *const SlHost, pointer: *const c_char) -> *const c_char,
    /// Whatever is at `pointer` as JSON, or NULL.
    pub json: unsafe extern "C" fn(host: *const SlHost, pointer: *const c_char) -> *const c_char,
    /// How many items the list at `pointer` has; 0 for anything else.
    pub length: unsafe extern "C" fn(host: *const SlHost, pointer: *const c_char) -> usize,
    /// The result of `cell`. Without it the cell is empty.
    pub set_cell: unsafe extern "C" fn(host: *const SlHost, text: *const c_char),
    /// A result of `values` or `price`.
    pub set_text: unsafe extern "C" fn(host: *const SlHost, key: *const c_char, text: *const c_char),
    /// A result of `values` or `price`.
    pub set_number: unsafe extern "C" fn(host: *const SlHost, key: *const c_char, number: f64),
    /// Discards the call's results and shows the message in the status line's last line.
    pub fail: unsafe extern "C" fn(host: *const SlHost, message: *const c_char),
    /// In `event`, replaces this agent's state, which "/state" reads.
    pub set_state: unsafe extern "C" fn(host: *const SlHost, text: *const c_char),
    /// Styles the result with this key, or the cell if `key` is NULL: a role such as "bad", or words such as "bold red".
    pub set_style: unsafe extern "C" fn(host: *const SlHost, key: *const c_char, style: *const c_char),
}

#[repr(C)]
pub struct SlColumn {
    pub name: *const c_char,
    /// NULL for the name.
    pub heading: *const c_char,
    /// One of `SL_ALIGN_*`.
    pub align: u32,
    /// `SL_PER_ROW` or `SL_PER_GROUP`.
    pub scope: u32,
}

/// What a plugin offers. It and all it points to must last as long as the library is loaded.
/// A NULL function is not offered. Calls come one at a time, in a process that lives for one render.
#[repr(C)]
pub struct SlPlugin {
    /// `sizeof(SlPlugin)`.
    pub size: usize,
    pub name: *const c_char,
    pub version: *const c_char,
    pub columns: *const SlColumn,
    pub column_count: usize,
    /// Fills one cell of the column with this index. "/row" and "/group" say which.
    pub cell: Option<unsafe extern "C" fn(host: *const SlHost, column: usize)>,
    /// Sets the values that templates read as `plugins.NAME.KEY`.
    pub values: Option<unsafe extern "C" fn(host: *const SlHost)>,
    /// Sets the keys of a price entry for "/request", or none to defer to the later sources,
    /// whose answer is "/base". The model does not exist yet.
    pub price: Option<unsafe extern "C" fn(host: *const SlHost)>,
    /// The `SL_EVENT_*` that `event` gets, joined by `|`.
    pub events: u32,
    /// Folds "/event" into "/state". It sees only these and "/options", so that its result can be kept.
    pub event: Option<unsafe extern "C" fn(host: *const SlHost, kind: u32)>,
    /// Says with `set_cell` why "/group", which is main or a running agent, needs the user, if it does.
    pub attention: Option<unsafe extern "C" fn(host: *const SlHost)>,
}
