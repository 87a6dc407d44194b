//! Reads what ninja remembers of earlier builds. ninja's own tools would do, but they may truncate or
//! rewrite these files while the build appends to them.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use phasetop_ledger::Nanos;

/// The latest line of `.ninja_log` for one output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogEntry {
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
        let entry = LogEntry {
            took: Nanos::from_millis(
                end.parse::<u32>().ok()?.checked_sub(start.parse().ok()?)?.into(),
            ),
            modified: Nanos(modified.parse().ok()?),
            command_hash: u64::from_str_radix(hash, 16).ok()?,
        };
        Some((output.into(), entry))
    })
}

/// The headers that each output was last found to include, as positions in a list of paths.
#[derive(Debug, Default)]
pub struct DepsLog {
    pub paths: Vec<String>,
    pub inputs: HashMap<String, Vec<u32>>,
}

impl DepsLog {
    /// Reads `.ninja_deps` of version 4, as far as it is whole.
    ///
    /// Each record begins with its length, whose top bit is set for a list of inputs. Such a list is
    /// the output's id, a time of 8 bytes, and the inputs' ids. Any other record is the path that gets
    /// the next id, padded with zeros, and a checksum.
    pub fn parse(bytes: &[u8]) -> Self {
        const IS_LIST: u32 = 1 << 31;
        let header = [&b"# ninjadeps\n"[..], &4_u32.to_ne_bytes()].concat();
        let (mut log, mut rest) =
            (Self::default(), bytes.strip_prefix(&*header).unwrap_or_default());
        while let Some((length, after)) = rest.split_first_chunk()
            && let length = u32::from_ne_bytes(*length)
            && let Some((record, after)) = after.split_at_checked((length & !IS_LIST) as usize)
        {
            rest = after;
            let mut words = record.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
            if length & IS_LIST == 0 {
                let path = String::from_utf8_lossy(&record[..record.len().saturating_sub(4)]);
                log.paths.push(path.trim_end_matches('\0').into());
            } else if let Some(output) = words.next().and_then(|id| log.paths.get(id as usize)) {
                log.inputs.insert(output.clone(), words.skip(2).collect());
            }
        }
        log
    }
}
