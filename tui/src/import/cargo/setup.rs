//! Makes cargo call our own executable for each crate, in front of any wrapper that it had.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::journal::{self, Settings};

/// The reading end of a build's journal.
pub struct Journal(pub(super) File);

/// `folder` is private, and must outlast the command.
pub fn prepare(cargo: &mut Command, folder: &Path) -> Result<Journal> {
    let settings = Settings { user_wrapper: user_wrapper(cargo)? };
    fs::write(folder.join(journal::SETTINGS), serde_json::to_vec(&settings)?)?;
    let entries = folder.join(journal::ENTRIES);
    File::create(&entries)?;

    // The name tells it its part. A variable would reach the tests that cargo runs, too.
    let wrapper = folder.join(journal::WRAPPER).with_extension(env::consts::EXE_EXTENSION);
    #[cfg(unix)]
    std::os::unix::fs::symlink(env::current_exe()?, &wrapper)?;
    #[cfg(not(unix))]
    fs::copy(env::current_exe()?, &wrapper)?;
    cargo.env("RUSTC_WRAPPER", std::path::absolute(wrapper)?);
    Ok(Journal(File::open(entries)?))
}

/// In cargo's order: the variable, then `--config`, then the rest of its configuration.
fn user_wrapper(cargo: &Command) -> Result<Option<PathBuf>> {
    let own_words = cargo.get_args().filter_map(OsStr::to_str).take_while(|&word| word != "--");
    let on_command_line = own_words.filter_map(|word| {
        let setting = word.trim_start_matches("--config=").strip_prefix("build.rustc-wrapper")?;
        Some(setting.trim_start().strip_prefix('=')?.trim().trim_matches(['"', '\'']).into())
    });
    let wrapper = match env::var_os("RUSTC_WRAPPER").map(PathBuf::from).or(on_command_line.last()) {
        // Cargo runs compilers in other directories than its own.
        Some(path) if path.components().count() > 1 => Some(std::path::absolute(path)?),
        Some(program) => Some(program),
        None => {
            cargo_config2::Config::load()
                .context("cannot read cargo's configuration")?
                .build
                .rustc_wrapper
        }
    };
    Ok(wrapper.filter(|wrapper| !wrapper.as_os_str().is_empty()))
}
