//! `phasetop cargo`, and which other commands are builds too.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::Result;

use crate::source::Launch;

/// Not `run`: whoever gives us `-- cargo run` wants to see the program.
const BUILDS: [&str; 11] =
    ["build", "b", "check", "c", "test", "t", "clippy", "bench", "doc", "install", "rustc"];

pub fn launch(arguments: Vec<OsString>) -> Result<Launch> {
    Ok(Launch { is_build: true, ..Launch::new("cargo".into(), arguments, "cargo".into()) })
}

pub fn is_build(program: &OsStr, arguments: &[OsString]) -> bool {
    let mut words = arguments.iter().filter_map(|word| word.to_str());
    let subcommand =
        words.find(|word| BUILDS.contains(word) || matches!(*word, "run" | "r" | "--"));
    Path::new(program).file_stem() == Some("cargo".as_ref())
        && subcommand.is_some_and(|word| BUILDS.contains(&word))
}
