//! Stands in for cargo: gives it folders of its own and our wrapper for rustc, and then becomes it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use phasetop_ledger::Nanos;

use super::config::{self, CommandLine};
use super::folders::{Folders, own_folder};
use super::handover;
use super::journal::{JobEvent, Journal};
use super::links::{LinkRole, LinkSettings, WrapperLink};
use super::memo::remembered;
use crate::{errors, llvm};

/// The subcommands that use the target folder, and are known to obey `--config`.
const BUILT_IN: [&str; 16] = [
    "b", "bench", "build", "c", "check", "clean", "clippy", "d", "doc", "fix", "r", "run", "rustc",
    "rustdoc", "t", "test",
];
/// What these subcommands make is meant to be used, so it must be what plain cargo makes.
const SHIPPING: [&str; 3] = ["install", "package", "publish"];

pub fn cargo_name() -> String {
    format!("cargo{}", env::consts::EXE_SUFFIX)
}

pub fn is_built_in(command_line: &CommandLine) -> bool {
    command_line.subcommand().is_some_and(|name| BUILT_IN.contains(&name))
}

pub fn run(link: &WrapperLink, mut arguments: Vec<OsString>) -> Result<ExitStatus> {
    let (journal, command_line) = (Journal::open(&link.run_folder), CommandLine::new(&arguments));
    let mut cargo = real_cargo(link)?;
    let instruments = &link.settings.instruments;
    let (flag, shows_llvm) = (instruments.flag(), instruments.llvm_loader.is_some());
    let folders = match command_line.subcommand() {
        Some(name) if SHIPPING.contains(&name) => {
            let text = format!(
                "{flag} leaves `cargo {name}` as it is, so that nothing that it has changed is shipped: use `cargo build`"
            );
            match shows_llvm {
                true => llvm::warn(&link.run_folder, &text),
                false => journal.write(Nanos::ZERO, JobEvent::Warning(text)),
            }
            None
        }
        Some(_) => Folders::find(real_cargo(link)?, &command_line, own_folder(shows_llvm)),
        None => None,
    };
    if let Some(folders) = folders {
        // If this fails, so will cargo, which says why in its own words.
        let _ = folders.create_parents();
        announce(flag, &folders, &link.run_folder);
        journal.write(Nanos::ZERO, JobEvent::CargoStarted);
        let mut overrides =
            Overrides { cargo: &mut cargo, command_line: &command_line, options: Vec::new() };
        overrides.use_folders(&folders)?;
        overrides.use_wrapper(link)?;
        command_line.replace_value(&mut arguments, "--target-dir", &folders.target);
        let position = command_line.config_position;
        arguments.splice(position..position, overrides.options);
    }
    cargo.args(arguments);
    handover::pass_through(cargo).context("cannot run `cargo`")
}

/// The cargo that the link stands for, with the variables as they were before the links were made.
fn real_cargo(link: &WrapperLink) -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<PathBuf> =
        env::split_paths(&path).filter(|folder| LinkRole::of_folder(folder).is_none()).collect();
    let in_path =
        || folders.iter().map(|folder| folder.join(cargo_name())).find(|file| file.is_file());
    let program = link.settings.replaced.clone().or_else(in_path);
    let mut cargo = Command::new(program.context("cannot run `cargo`: it is not in PATH")?);
    if !path.is_empty() {
        cargo.env("PATH", env::join_paths(folders)?);
    }
    let named =
        env::var_os("CARGO").and_then(|path| WrapperLink::named(path.as_ref())?.settings.replaced);
    cargo.envs(named.map(|program| ("CARGO", program)));
    Ok(cargo)
}

/// Says once in a run where the build goes. The path may come from a command line, so this is
/// printed with the command's output, and is no warning that would be recorded.
fn announce(flag: &str, folders: &Folders, run_folder: &Path) {
    remembered(run_folder, &folders.target, || {
        let build = folders.build.as_ref().map(|build| format!(" and {}", build.display()));
        let target = folders.target.display();
        errors::say(&format!("{flag} builds in {target}{}", build.unwrap_or_default()));
    });
}

/// Changes cargo's settings, each in a way that is stronger than the one that the user has taken.
struct Overrides<'a> {
    cargo: &'a mut Command,
    command_line: &'a CommandLine,
    /// The `--config` options to add.
    options: Vec<OsString>,
}

impl Overrides<'_> {
    /// An option is better than a variable here. A build script or a test that starts another
    /// cargo would pass a variable on, and that cargo would wait for the lock on our folder. An
    /// external subcommand does start another cargo, and only a variable reaches that.
    fn use_folders(&mut self, folders: &Folders) -> Result<()> {
        let is_built_in = is_built_in(self.command_line);
        for (key, variable, folder) in [
            ("target-dir", "CARGO_TARGET_DIR", Some(&folders.target)),
            ("build-dir", "CARGO_BUILD_BUILD_DIR", folders.build.as_ref()),
        ] {
            let Some(folder) = folder else { continue };
            if is_built_in || self.command_line.program_in_options(key).is_some() {
                self.add_option(&format!("build.{key}"), folder.as_ref())?;
            }
            if !is_built_in || env::var_os(variable).is_some() {
                self.cargo.env(variable, folder);
            }
        }
        Ok(())
    }

    /// The variable `RUSTC_WRAPPER` would be the simple way. But build scripts may ask to run again
    /// whenever that changes, and our link has a new path in each run.
    fn use_wrapper(&mut self, shim: &WrapperLink) -> Result<()> {
        // The ways in which a user can choose a wrapper, the strongest first.
        let (variable, key, key_variable) =
            ("RUSTC_WRAPPER", "rustc-wrapper", "CARGO_BUILD_RUSTC_WRAPPER");
        let in_variable =
            |name| env::var_os(name).map(|path| config::resolved(path.as_ref(), Path::new(".")));
        let in_options = self.command_line.program_in_options(key);
        let replaced = in_variable(variable)
            .or_else(|| in_options.clone())
            .or_else(|| in_variable(key_variable))
            .or_else(|| self.command_line.program_in_files(key))
            .filter(|program| !program.as_os_str().is_empty());

        let replaced_variables = vec![(key_variable.into(), env::var_os(key_variable))];
        let (instruments, run_folder) =
            (shim.settings.instruments.clone(), shim.run_folder.clone());
        let settings = LinkSettings { instruments, replaced, replaced_variables };
        let link = WrapperLink { role: LinkRole::RustcWrapper, settings, run_folder };
        let link = link.create().context("cannot set up the timing of rustc")?;
        self.cargo.env(key_variable, &link);
        if in_options.is_some() {
            self.add_option(&format!("build.{key}"), link.as_ref())?;
        }
        // The user's variable would override our setting, so it moves to the table `env`. Cargo
        // gives that to the programs that it runs, and looks there to see if a variable has changed.
        if let Some(value) = env::var_os(variable) {
            self.cargo.env_remove(variable);
            self.add_option(&format!("env.{variable}"), &value)?;
        }
        Ok(())
    }

    fn add_option(&mut self, key: &str, value: &OsStr) -> Result<()> {
        let text = value.to_str().with_context(|| format!("`{}` is not UTF-8", value.display()))?;
        // TOML reads the escapes that JSON writes.
        let setting = format!("{key}={}", serde_json::to_string(text)?);
        self.options.extend(["--config".into(), setting.into()]);
        Ok(())
    }
}
