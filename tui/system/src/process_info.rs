//! What a process runs and what it has used. These types are the same on every system.

use std::path::PathBuf;

use phasetop_ledger::{Bytes, Nanos};

/// What a process runs. Its environment is never read into this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// There is at least one.
    pub words: Vec<String>,
    /// The file name of its executable, or else the system's short name for it. The first of `words`
    /// is only a title, which may be any text.
    pub executable: String,
    /// Its working folder.
    pub folder: Option<PathBuf>,
    /// It has not called `exec` since it was forked, so `words` are its parent's.
    pub is_fork: bool,
}

impl Program {
    /// A process whose command line has not been read. It counts as a fork until that has been.
    pub fn unread(short_name: &str) -> Self {
        let (words, executable) = (vec![short_name.into()], short_name.into());
        Self { words, executable, folder: None, is_fork: true }
    }
}

/// What one process had used when it was last read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessReading {
    /// Without that of its children.
    pub cpu: Option<Nanos>,
    /// How long its threads, added up, were ready to run and had no core.
    pub cpu_wait: Option<Nanos>,
    pub rss: Bytes,
    pub rss_peak: Option<Bytes>,
}

/// What the system has added up for a process that has ended, and for all that it waited for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Nanos,
    /// The largest high-water mark of any one of them.
    pub rss_peak: Bytes,
}

impl Usage {
    #[must_use]
    pub fn combine(self, other: Self) -> Self {
        Self { cpu: self.cpu + other.cpu, rss_peak: self.rss_peak.max(other.rss_peak) }
    }
}
