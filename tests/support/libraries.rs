//! Builds plugins.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Home, finish};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn file_name(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// Compiles one of the project's C files into the home, with `name` defined.
pub fn c(home: &Home, source: &str, name: &str) -> PathBuf {
    let library = home.path(file_name(name));
    let flags = ["-std=c99", "-shared", "-fPIC", "-Iplugins/include", &format!("-D{name}"), source, "-o"];
    finish(Command::new("cc").current_dir(ROOT).args(flags).arg(&library));
    library
}

/// Builds a package of `plugins/examples`.
pub fn rust(package: &str) -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins");
    let flags = ["build", "--release", "--package", package, "--target-dir"];
    finish(Command::new(env!("CARGO")).current_dir(ROOT).args(flags).arg(&target));
    target.join("release").join(file_name(package))
}
