//! Sends what `log::debug!` says to the file that `STATUS_LINE_LOG` names.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::{calendar, files, platform, text};

struct DebugLog(File);

pub fn start(path: &Path) -> io::Result<()> {
    let (file, _) = files::open(platform::private(File::options().append(true).create(true)), path)?;
    if log::set_boxed_logger(Box::new(DebugLog(file))).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
    Ok(())
}

impl log::Log for DebugLog {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    /// A line is one write, so that renders and their helpers can share the file.
    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            let time = calendar::format_timestamp(files::millis(std::time::SystemTime::now()));
            let line = format!("{time} [{}] {}\n", std::process::id(), text::clean(&record.args().to_string()));
            let _ = (&self.0).write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}
