//! Any bytes can be read as events and as a call's target, and whole records give events that are JSON.
#![no_main]

use serde_json::{Map, Value};
use status_line::readers::{CallPlace, Cursor, Extent, ResultText, Subscriber};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = std::env::temp_dir().join(format!("status-line-fuzz-{}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    let is_whole = bytes.split(|&byte| byte == b'\n').all(|line| serde_json::from_slice::<Map<_, _>>(line).is_ok());
    let mut take = |_, event: String| assert!(!is_whole || serde_json::from_str::<Value>(&event).is_ok(), "{event}");
    let end = bytes.len() as u64;
    let extent =
        Extent { path: path.clone().into(), end, after_line: None, repeats: vec![], is_main: true, reading: 0 };
    let mut subscriber = Subscriber { wants: &|_| true, result_text: ResultText::Whole, take: &mut take };
    assert!(Cursor::default().read(&extent, &mut subscriber, &|| false).unwrap().is_continue());
    let target = CallPlace { transcript: path, line: 0, id: status_line::readers::id_hash("t") }.target();
    assert!(!target.unwrap_or_default().contains(char::is_control));
});
