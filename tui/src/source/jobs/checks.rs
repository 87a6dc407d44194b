//! Tells the checks of a configure script apart, which all work on files named `conftest`.
//!
//! autoconf writes `checking …` to `config.log` before each check. That line may quote the user's
//! settings, such as the compiler's options, so only words that the script itself holds are kept.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use phasetop_ledger::build::CHECK_PREFIX;
use phasetop_ledger::{Pid, name};
use phasetop_system::Program;

use super::naming::{Tool, program_name};

/// So many bytes are read at either end of the log.
const LOG_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub struct ConfigureChecks {
    /// The latest log that was read, and the words of its script.
    script: Option<(PathBuf, HashSet<String>)>,
    names: HashMap<Pid, String>,
}

impl ConfigureChecks {
    /// Call it as soon as a process is seen, since the log soon goes on to the next check.
    pub fn note(&mut self, pid: Pid, program: &Program) {
        let folder = program.folder.as_deref().filter(|_| is_part_of_check(&program.words));
        if let Some(name) = folder.and_then(|folder| self.current(folder)) {
            self.names.insert(pid, name);
        }
    }

    /// Such as `checking for stdio.h`.
    pub fn take(&mut self, pid: Pid) -> Option<String> {
        self.names.remove(&pid)
    }

    fn current(&mut self, folder: &Path) -> Option<String> {
        let log = folder.join("config.log");
        if self.script.as_ref().is_none_or(|(known, _)| *known != log) {
            let head = read_from(&log, 0)?;
            let script = head.lines().find_map(|line| line.strip_prefix("  $ ")?.split(' ').next());
            let script = fs::read(Some(folder.join(script?)).filter(|it| it.is_file())?).ok()?;
            let words = words_of(&String::from_utf8_lossy(&script)).map(String::from).collect();
            self.script = Some((log.clone(), words));
        }
        let tail = read_from(&log, log.metadata().ok()?.len().saturating_sub(LOG_BYTES))?;
        let check = tail.lines().rev().find_map(|line| {
            line.strip_prefix("configure:")?.split_once(": ")?.1.strip_prefix(CHECK_PREFIX)
        })?;
        let (_, known) = self.script.as_ref()?;
        let is_known = |word| words_of(word).all(|part| known.contains(part));
        let words = check.split_whitespace().map(|word| if is_known(word) { word } else { "…" });
        let mut words = Vec::from_iter(words);
        words.dedup();
        Some(name::bounded_copy(&format!("{CHECK_PREFIX}{}", words.join(" "))))
    }
}

pub fn is_configure(words: &[String]) -> bool {
    matches!(words, [shell, script, ..]
        if Tool::of(shell) == Tool::Shell && program_name(script) == "configure")
}

pub fn is_part_of_check(words: &[String]) -> bool {
    words.iter().any(|word| word.contains("conftest"))
}

/// CMake's checks have random characters in the names of their targets and folders.
pub fn without_random_parts(name: &str) -> String {
    let mut name = name.to_owned();
    for (prefix, length) in [("cmTC_", 5), ("TryCompile-", 6)] {
        let random = name.find(prefix).map(|at| at + prefix.len()).map(|at| at..at + length);
        if let Some(random) = random.filter(|random| name.get(random.clone()).is_some()) {
            name.replace_range(random, "…");
        }
    }
    name
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`(),;\\".contains(c))
}

fn read_from(file: &Path, offset: u64) -> Option<String> {
    let (mut file, mut bytes) = (File::open(file.is_file().then_some(file)?).ok()?, Vec::new());
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.take(LOG_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
