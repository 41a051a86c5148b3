//! Whatever a plugin writes to its pipe, no reply holds a control character.
#![no_main]

use serde_json::Value;

fn is_harmless(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.contains(char::is_control),
        Value::Array(items) => items.iter().all(is_harmless),
        Value::Object(fields) => {
            fields.iter().all(|(key, field)| !key.contains(char::is_control) && is_harmless(field))
        }
        _ => true,
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut pipe = bytes;
    while let Ok(Some(reply)) = status_line::readers::read_reply(&mut pipe) {
        assert!(is_harmless(&serde_json::to_value(reply).unwrap()));
    }
});
