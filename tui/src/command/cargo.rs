//! `phasetop cargo`, and the recognition of a cargo build among the commands given after `--`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::cli::CARGO_BUILDS;
use crate::source::Launch;

pub fn launch(arguments: Vec<OsString>) -> Launch {
    Launch { is_build: true, ..Launch::new("cargo".into(), arguments, "cargo".into()) }
}

pub fn is_build(program: &OsStr, arguments: &[OsString]) -> bool {
    let mut words = arguments.iter().filter_map(|word| word.to_str());
    let subcommand =
        words.find(|word| CARGO_BUILDS.contains(word) || matches!(*word, "run" | "r" | "--"));
    Path::new(program).file_stem() == Some("cargo".as_ref())
        && subcommand.is_some_and(|word| CARGO_BUILDS.contains(&word))
}
