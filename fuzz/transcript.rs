//! Any bytes can be read and folded, and the path for damage finds the same records.
#![no_main]

use status_line::readers::{AggregationContext, Hosts, Log, Marks, Role, TranscriptSummary, read_line};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut folds = [Role::Main, Role::Agent].map(|role| (TranscriptSummary::new(role, 0), Log::new(Vec::new(), None)));
    let context = AggregationContext { hosts: &Hosts::default(), now: 2_000_000_000_000 };
    for line in bytes.split(|&byte| byte == b'\n') {
        let read = |line: &[u8]| {
            let (mut marks, mut records) = (Marks::default(), Vec::new());
            marks.find(line);
            read_line(line, &marks, true, &mut records);
            records
        };
        let records = read(line);
        if serde_json::from_slice::<serde_json::Map<_, _>>(line).is_ok() {
            // A leading NUL sends a line down the path for damage.
            assert_eq!(format!("{records:?}"), format!("{:?}", read(&[b"\0", line].concat())));
        }
        // Whatever a line holds, a whole record that is glued to its end counts.
        let glued = read(&[line, br#"{"type":"user","sessionId":"s","timestamp":"1970-01-01T00:00:07Z"}"#].concat());
        assert_eq!(glued.last().and_then(|record| record.at), Some(7000));
        for (summary, log) in &mut folds {
            records.iter().for_each(|record| summary.apply(record, context, log));
        }
    }
    assert!(folds.iter().flat_map(|(summary, _)| summary.iter_work()).all(|span| span.length() >= 0));
});
