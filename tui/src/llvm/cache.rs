//! Builds the plugin's libraries into the user's cache, from the files that the viewer carries.
//!
//! Each file is moved into place whole, so any number of viewers may do this at once.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use phasetop_llvm::{PROBE_LIBRARY, SOURCES};

use super::installed::LlvmHeaders;
use crate::errors;

pub const LOADER: &str = "loader.so";
const PROBE: &str = "probe.so";

/// Gives the folder that has the loader, the probe, and a plugin for each of these versions.
pub fn fill(headers: &BTreeMap<u32, LlvmHeaders>) -> Result<PathBuf> {
    ensure!(!PROBE_LIBRARY.is_empty(), "this phasetop was built without PHASETOP_C_LIBRARY");
    let folder = folder().context("there is no folder for a cache: set XDG_CACHE_HOME")?;
    let cannot_write = || format!("cannot write to {}: set XDG_CACHE_HOME", folder.display());
    if !fs::read(folder.join(PROBE)).is_ok_and(|bytes| bytes == PROBE_LIBRARY) {
        let scratch = scratch_in(&folder).with_context(cannot_write)?;
        fs::write(scratch.path().join(PROBE), PROBE_LIBRARY).with_context(cannot_write)?;
        fs::rename(scratch.path().join(PROBE), folder.join(PROBE))?;
    }
    let plugins = headers.iter().map(|(version, it)| (version, it, format!("llvm-{version}.so")));
    thread::scope(|scope| {
        for (version, headers, name) in plugins.filter(|(.., name)| !folder.join(name).exists()) {
            errors::say(&format!("building the plugin for LLVM {version}, which is done once"));
            let folder = &folder;
            // The command may not even use this version, so it is run in any case.
            scope.spawn(move || {
                if let Err(error) = compile("plugin.cpp", Some(headers), &folder.join(name)) {
                    errors::say(&format!("there is no plugin for LLVM {version}: {error:#}"));
                }
            });
        }
        match folder.join(LOADER) {
            loader if loader.exists() => Ok(()),
            loader => compile("loader.cpp", headers.values().next(), &loader),
        }
    })?;
    Ok(folder)
}

/// Its name stands for the release and the sources, and is the same in every run. A cache of
/// compilations may have the path in its keys.
fn folder() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let caches = given.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((SOURCES, env::consts::ARCH));
    Some(caches.join(format!("phasetop/llvm-{}-{hash:016x}", env!("CARGO_PKG_VERSION"))))
}

fn scratch_in(folder: &Path) -> std::io::Result<tempfile::TempDir> {
    fs::create_dir_all(folder)?;
    tempfile::tempdir_in(folder)
}

fn compile(source: &str, headers: Option<&LlvmHeaders>, library: &Path) -> Result<()> {
    let scratch = scratch_in(library.parent().context("the cache has no folder")?)?;
    for (name, text) in SOURCES {
        fs::write(scratch.path().join(name), text)?;
    }
    // `CXX` is for the watched build, and may compile for another machine.
    let beside_headers = headers.map(|it| it.programs.join("clang++"));
    for compiler in [PathBuf::from("c++"), "clang++".into()].into_iter().chain(beside_headers) {
        let mut command = Command::new(&compiler);
        command.arg("-std=c++17").args(headers.iter().flat_map(|it| &it.options));
        // The libraries are not linked with LLVM. They use the one in the compiler that loads them.
        command.args(["-O2", "-w", "-fno-rtti", "-fvisibility-inlines-hidden", "-fPIC", "-shared"]);
        command.args([source, "-o", "built", "-ldl"]).current_dir(&scratch).stdin(Stdio::null());
        let output = match command.output() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            output => output?,
        };
        let messages = String::from_utf8_lossy(&output.stderr);
        let cause = messages.lines().find(|line| line.contains("error")).unwrap_or(&messages);
        ensure!(output.status.success(), "{} cannot compile {source}: {cause}", compiler.display());
        return Ok(fs::rename(scratch.path().join("built"), library)?);
    }
    bail!("it needs a C++ compiler in PATH: run `apt install g++`")
}
