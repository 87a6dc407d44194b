//! Says once of each kind of compiler under the command that it shows no passes, and why.
//!
//! The loader and the wrapper for rustc append their reasons to a file. gcc is seen from outside.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;

use foldhash::HashSet;
use phasetop_protocol::event::{Event, Sender};
use phasetop_system::tree::{ChangeKind, TreeChange};

const FILE_NAME: &str = "llvm-warnings";
/// This tells the loader where the file is.
const VARIABLE: &str = "PHASETOP_VIEWER_WARNINGS";

/// Appends a warning to the file of a run. A failure must not fail the build, and is ignored.
pub fn warn(run_folder: &Path, text: &str) {
    if let Ok(mut file) = File::options().append(true).open(run_folder.join(FILE_NAME)) {
        let _ = file.write_all(format!("{text}\n").as_bytes());
    }
}

pub struct LlvmWarnings {
    file: BufReader<File>,
    /// The start of a line whose end has not been read yet.
    partial: String,
    sent: HashSet<String>,
    sender: Sender,
}

impl LlvmWarnings {
    /// Makes the file, and tells `command` of it.
    pub fn new(run_folder: &Path, command: &mut Command, sender: Sender) -> io::Result<Self> {
        let path = std::path::absolute(run_folder.join(FILE_NAME))?;
        File::create(&path)?;
        let file = BufReader::new(File::open(&path)?);
        command.env(VARIABLE, path);
        Ok(Self { file, partial: String::new(), sent: HashSet::default(), sender })
    }

    /// Call it after each scan of the command's processes.
    pub fn note_changes(&mut self, changes: &[TreeChange]) {
        if changes.iter().any(starts_gcc) {
            self.send("gcc shows no passes: --llvm works with clang and rustc");
        }
        while self.file.read_line(&mut self.partial).is_ok() && self.partial.ends_with('\n') {
            let line = std::mem::take(&mut self.partial);
            self.send(line.trim_end());
        }
    }

    /// Call it when the command has ended.
    pub fn finish(mut self, has_probe: bool) {
        self.note_changes(&[]);
        if !has_probe && self.sent.is_empty() {
            self.send(
                "--llvm saw no code being compiled: it needs clang, or rustc under a `cargo` that \
                 is started through PATH, and files that are neither up to date nor in a cache",
            );
        }
    }

    fn send(&mut self, text: &str) {
        if self.sent.insert(text.into()) {
            self.sender.send(Event::Warning(text.into()));
        }
    }
}

fn starts_gcc(change: &TreeChange) -> bool {
    let (ChangeKind::Started { program, .. } | ChangeKind::Replaced(program)) = &change.kind else {
        return false;
    };
    let name = program.words.first().and_then(|path| Path::new(path).file_name()?.to_str());
    let has = |option: &str| program.words.iter().any(|word| word == option);
    match name {
        Some("cc1" | "cc1plus") => !has("-E"),
        Some("gcc" | "g++") => has("-c"),
        _ => false,
    }
}
