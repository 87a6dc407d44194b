//! Makes cargo call phasetop's executable for each crate, and changes as little else as it can.
//!
//! The variables `RUSTC_WRAPPER` and `RUSTDOC` would be the simple way. But build scripts may ask
//! to run again whenever those change, so the wrappers are named in cargo's configuration instead.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::config::{self, CommandLine};
use crate::wrapper::journal::{self, Role, Settings};

/// The reading end of a build's journal.
pub struct Journal(pub(super) File);

/// The ways in which a user can choose one of cargo's programs, the strongest first.
struct Setting {
    variable: &'static str,
    /// The key in the table `build`, which `--config` can set.
    key: &'static str,
    /// This stands for the key too, and overrides the configuration files.
    config_variable: &'static str,
}

fn setting(role: Role) -> Setting {
    let (variable, key, config_variable) = match role {
        Role::RustcWrapper => ("RUSTC_WRAPPER", "rustc-wrapper", "CARGO_BUILD_RUSTC_WRAPPER"),
        Role::Rustdoc => ("RUSTDOC", "rustdoc", "CARGO_BUILD_RUSTDOC"),
    };
    Setting { variable, key, config_variable }
}

/// Gives `cargo` the user's `arguments`, and what it needs to call our wrappers. `folder` must be
/// private, and must outlast the command.
pub fn prepare(cargo: &mut Command, arguments: &[OsString], folder: &Path) -> Result<Journal> {
    let command_line = CommandLine::new(arguments)?;
    let (mut settings, mut added_options) = (Settings::default(), Vec::new());
    for role in Role::ALL {
        let Setting { variable, key, config_variable } = setting(role);
        let in_variable =
            |name| env::var_os(name).map(|path| config::resolved(path.as_ref(), Path::new(".")));
        let in_options = command_line.program_in_options(key);
        let user_program = in_variable(variable)
            .or_else(|| in_options.clone())
            .or_else(|| in_variable(config_variable))
            .or_else(|| command_line.program_in_files(key))
            .filter(|program| !program.as_os_str().is_empty());

        let link = link_executable(role, user_program.as_deref(), folder)?;
        settings.replaced_variables.push((config_variable.into(), env::var_os(config_variable)));
        cargo.env(config_variable, &link);
        if in_options.is_some() {
            added_options.extend(config_option(&format!("build.{key}"), link.as_ref())?);
        }
        // The user's variable would override our setting, so it moves to the table `env`. Cargo
        // gives that to the programs that it runs, and looks there to see if a variable has changed.
        if let Some(value) = env::var_os(variable) {
            cargo.env_remove(variable);
            added_options.extend(config_option(&format!("env.{variable}"), &value)?);
        }
        match role {
            Role::RustcWrapper => settings.user_wrapper = user_program,
            Role::Rustdoc => settings.user_rustdoc = user_program,
        }
    }
    let (before, after) = arguments.split_at(command_line.config_position);
    cargo.args(before).args(added_options).args(after);

    fs::write(folder.join(journal::SETTINGS_FILE), serde_json::to_vec(&settings)?)?;
    let journal = folder.join(journal::JOURNAL_FILE);
    File::create(&journal)?;
    Ok(Journal(File::open(journal)?))
}

/// Links our executable under the name of the program that it replaces. Build scripts are shown
/// this path, and the `cc` crate uses a wrapper for C too if it has a name such as `sccache`.
fn link_executable(role: Role, replaced: Option<&Path>, folder: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(folder.join(role.folder()))?;
    fs::create_dir(&folder)?;
    let mut name = replaced.and_then(Path::file_stem).unwrap_or(role.folder().as_ref()).to_owned();
    name.push(env::consts::EXE_SUFFIX);
    let link = folder.join(name);
    #[cfg(unix)]
    std::os::unix::fs::symlink(env::current_exe()?, &link)?;
    #[cfg(not(unix))]
    fs::copy(env::current_exe()?, &link)?;
    Ok(link)
}

fn config_option(key: &str, value: &OsStr) -> Result<[String; 2]> {
    let text = value.to_str().with_context(|| format!("`{}` is not UTF-8", value.display()))?;
    // TOML reads the escapes that JSON writes.
    Ok(["--config".into(), format!("{key}={}", serde_json::to_string(text)?)])
}
