//! Everything that differs between Unix and Windows.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// A command that runs this program.
pub fn own_executable() -> std::io::Result<std::process::Command> {
    std::env::current_exe().map(std::process::Command::new)
}
