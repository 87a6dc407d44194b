//! `--llvm`: loads a plugin, which has a probe in it, into each clang under a command.
//!
//! ```text
//! CCC_OVERRIDE_OPTIONS ─▶ clang ─┬─▶ loader.so ─▶ llvm-N.so ─▶ probe.so ─▶ the viewer
//! the wrapper for rustc ─▶ rustc ─┘       └─ if it has no plugin ─▶ warnings ─▶ the viewer
//! ```
//!
//! The libraries' sources are in `probe/llvm`. They are built into the user's cache on first use.

mod cache;
mod installed;
mod warnings;

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use installed::Installed;
pub use warnings::{LlvmWarnings, warn};

/// clang's driver applies the edits in this variable to its own command line.
const CLANG_EDITS: &str = "CCC_OVERRIDE_OPTIONS";

/// The plugin, ready to be loaded.
pub struct LlvmPlugin {
    /// The library that any clang or rustc can load.
    pub loader: PathBuf,
    oldest_clang: Option<u32>,
}

impl LlvmPlugin {
    /// Builds what the cache lacks. `words` are the command's, and `run_folder` must outlast it.
    pub fn prepare<'a>(words: impl Iterator<Item = &'a OsStr>, run_folder: &Path) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "it works only on Linux");
        let installed = Installed::find(words);
        let mut folder = cache::fill(&installed.headers)?;
        if !fits_in_a_list(&folder) {
            let link = std::path::absolute(run_folder.join("llvm"))?;
            #[cfg(unix)]
            std::os::unix::fs::symlink(&folder, &link)?;
            folder = link;
        }
        ensure!(fits_in_a_list(&folder), "set TMPDIR to a path that has no space or comma");
        Ok(Self { loader: folder.join(cache::LOADER), oldest_clang: installed.oldest_clang })
    }

    /// Makes every clang under `command` load it.
    pub fn give_to_clang(&self, command: &mut Command) {
        let loader = self.loader.display();
        // The first is loaded before the front end runs, and the second is asked for callbacks.
        let mut options = vec![format!("-fplugin={loader}"), format!("-fpass-plugin={loader}")];
        // Before version 19, clang may warn of unused options when it assembles a file, which
        // -Werror makes a failure. Before version 14, that can only be kept a warning.
        match self.oldest_clang {
            Some(..14) => options.insert(0, "-Wno-error=unused-command-line-argument".into()),
            Some(14..19) => {
                options.insert(0, "--start-no-unused-arguments".into());
                options.push("--end-no-unused-arguments".into());
            }
            Some(19..) | None => {}
        }
        // `#` keeps clang from printing the edits, and `^` puts an option before all others.
        let mut edits = env::var_os(CLANG_EDITS).filter(|it| !it.is_empty()).unwrap_or("#".into());
        if !edits.to_string_lossy().contains(&format!("={loader}")) {
            for option in options.iter().rev() {
                edits.push(format!(" ^{option}"));
            }
        }
        command.env(CLANG_EDITS, edits);
    }
}

/// Both compilers take the path in a list that has no way of quoting.
fn fits_in_a_list(path: &Path) -> bool {
    path.to_str().is_some_and(|text| !text.contains(|it: char| it.is_whitespace() || it == ','))
}
