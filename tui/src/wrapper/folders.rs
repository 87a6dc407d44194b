//! The folders that a build with `--passes` or `--llvm` goes into, inside those that plain cargo
//! would use.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use serde::Deserialize;

use super::config::CommandLine;

/// Each flag has its own, or cargo would take the other's build as fresh, and compile nothing.
pub fn own_folder(shows_llvm: bool) -> &'static str {
    if shows_llvm { "phasetop-llvm" } else { "phasetop-passes" }
}

/// The start of a file that tells backup programs to skip its folder. See bford.info/cachedir.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub struct Folders {
    pub target: PathBuf,
    /// The folder for intermediate files, if the user has set `build.build-dir` to another one.
    pub build: Option<PathBuf>,
}

/// The fields that we need of the output of `cargo metadata`.
#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    /// Cargo has it from Rust 1.91 on.
    build_directory: Option<PathBuf>,
}

impl Folders {
    /// Asks `cargo`, since the answer depends on the workspace and on all of its configuration.
    /// Returns `None` if it finds no package, or refuses it.
    pub fn find(mut cargo: Command, command_line: &CommandLine, own: &str) -> Option<Self> {
        cargo.args(command_line.metadata_arguments()).stdin(Stdio::null());
        // `cargo metadata` has no such option, and the variable is the next strongest setting.
        cargo.envs(command_line.last_value("--target-dir").map(|it| ("CARGO_TARGET_DIR", it)));
        let Metadata { target_directory, build_directory } =
            serde_json::from_slice(&cargo.output().ok()?.stdout).ok()?;
        let build = build_directory.filter(|build| *build != target_directory);
        let ours = |plain: PathBuf| if is_ours(&plain) { plain } else { plain.join(own) };
        Some(Self { target: ours(target_directory), build: build.map(ours) })
    }

    /// Cargo tags a target folder as a cache only if it creates the folder for its own use. So one
    /// that comes into being as the parent of ours has to be tagged here.
    pub fn create_parents(&self) -> io::Result<()> {
        let parents = [Some(&self.target), self.build.as_ref()].into_iter().flatten();
        for parent in parents.filter_map(|ours| ours.parent()).filter(|it| !it.exists()) {
            fs::create_dir_all(parent)?;
            fs::write(parent.join("CACHEDIR.TAG"), CACHE_TAG)?;
        }
        Ok(())
    }
}

/// Whether a path lies in a folder that only builds with `--passes` or `--llvm` use.
pub fn is_ours(path: &Path) -> bool {
    path.iter().any(|name| name == own_folder(false) || name == own_folder(true))
}
