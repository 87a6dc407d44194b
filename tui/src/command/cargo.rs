//! `phasetop cargo`, and the recognition of a cargo build among the commands given after `--`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::source::Launch;

/// Cargo's subcommands that build. `run` is left out: with `-- cargo run`, the user wants to watch
/// the program and not its build.
const BUILDS: [&str; 13] = [
    "build", "b", "check", "c", "test", "t", "clippy", "bench", "doc", "d", "rustdoc", "install",
    "rustc",
];

pub fn launch(arguments: Vec<OsString>) -> Result<Launch> {
    for flag in ["--passes", "--llvm"] {
        let has_flag = arguments.iter().take_while(|&word| word != "--").any(|word| word == flag);
        ensure!(
            !has_flag || !is_build("cargo".as_ref(), &arguments),
            "{flag} goes before cargo's command, as in `phasetop cargo {flag} build`"
        );
    }
    Ok(Launch { is_build: true, ..Launch::new("cargo".into(), arguments, "cargo".into()) })
}

pub fn is_build(program: &OsStr, arguments: &[OsString]) -> bool {
    let mut words = arguments.iter().filter_map(|word| word.to_str());
    let subcommand =
        words.find(|word| BUILDS.contains(word) || matches!(*word, "run" | "r" | "--"));
    Path::new(program).file_stem() == Some("cargo".as_ref())
        && subcommand.is_some_and(|word| BUILDS.contains(&word))
}
