//! Makes a command start our shim wherever it would start cargo.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::config::CommandLine;
use super::journal::Journal;
use super::links::{Instruments, LinkRole, LinkSettings, WrapperLink};
use super::shim;

/// Gives the command to start, and for `--passes` the reading end of the journal. `folder` must be
/// private, and must outlast the command.
pub fn prepare(
    program: &OsStr,
    arguments: &[OsString],
    instruments: &Instruments,
    folder: &Path,
) -> Result<(Command, Option<File>)> {
    let link_for = |cargo: Option<&OsStr>| {
        let replaced = cargo.map(std::path::absolute).transpose()?;
        let settings =
            LinkSettings { instruments: instruments.clone(), replaced, ..LinkSettings::default() };
        WrapperLink { role: LinkRole::Cargo, settings, run_folder: folder.into() }.create()
    };
    // A cargo that is given by its path is not looked up in `PATH`, so the word is replaced.
    let mut words = [&[program.into()], arguments].concat();
    let starts_cargo = |&at: &usize| {
        is_path_of_cargo(&words[at])
            && (at == 0 || shim::is_built_in(&CommandLine::new(&words[at + 1..])))
    };
    if let Some(at) = (0..words.len()).find(starts_cargo) {
        words[at] = link_for(Some(&words[at]))?.into();
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    // Makefiles and scripts often prefer the cargo that this variable names.
    if let Some(cargo) = env::var_os("CARGO").filter(|cargo| is_path_of_cargo(cargo)) {
        command.env("CARGO", link_for(Some(&cargo))?);
    }
    let first = link_for(None)?.parent().context("a link has no folder")?.to_owned();
    // A build that looks for cargo must not find one only because it is watched.
    let has_cargo =
        |path: &OsString| env::split_paths(path).any(|it| it.join(shim::cargo_name()).is_file());
    if let Some(path) = env::var_os("PATH").filter(has_cargo) {
        command.env("PATH", env::join_paths([first].into_iter().chain(env::split_paths(&path)))?);
    }
    Ok((command, instruments.times_passes.then(|| Journal::create(folder)).transpose()?))
}

fn is_path_of_cargo(word: &OsStr) -> bool {
    let path = Path::new(word);
    path.components().count() > 1 && path.ends_with(shim::cargo_name()) && path.is_file()
}
