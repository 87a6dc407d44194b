//! Reads what ninja remembers of earlier builds. ninja's own tools would do, but they may truncate or
//! rewrite these files while the build appends to them.

use std::path::{Path, PathBuf};

use phasetop_ledger::Nanos;

/// The latest line of `.ninja_log` for one output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogEntry {
    /// Since the start of its build.
    pub start: Nanos,
    pub took: Nanos,
    /// The output is out of date if an input is newer than this, since the Unix epoch.
    pub modified: Nanos,
    pub command_hash: u64,
}

/// The folder of the logs, which the manifest may name with `builddir`.
pub fn log_folder(folder: &Path, manifest: &Path) -> PathBuf {
    let text = std::fs::read_to_string(manifest).unwrap_or_default();
    let value = |line: &str| {
        Some(line.strip_prefix("builddir")?.trim_start().strip_prefix('=')?.trim().to_owned())
    };
    folder.join(text.lines().rev().find_map(value).unwrap_or_default())
}

/// The entries among whole lines of the log, by output.
pub fn log_entries(lines: &str) -> impl Iterator<Item = (String, LogEntry)> {
    lines.lines().filter_map(|line| {
        let [start, end, modified, output, hash] = *Vec::from_iter(line.split('\t')) else {
            return None;
        };
        let time = |field: &str| Some(Nanos::from_millis(field.parse::<u32>().ok()?.into()));
        let entry = LogEntry {
            start: time(start)?,
            took: time(end)? - time(start)?,
            modified: Nanos(modified.parse().ok()?),
            command_hash: u64::from_str_radix(hash, 16).ok()?,
        };
        Some((output.into(), entry))
    })
}
