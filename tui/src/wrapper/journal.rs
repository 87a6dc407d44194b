//! How the wrappers talk to the viewer: through a file in a private folder that lasts for one run.
//!
//! Each wrapper appends entries to the journal, one line of JSON in one write. Unlike a socket, a
//! file never makes a compiler wait, and it keeps the end of one job before the start of the next.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use phasetop_ledger::{Nanos, Pid};
use serde::{Deserialize, Serialize};

use crate::fingerprint::Staleness;
use crate::rustc_call::CargoJob;

const FILE_NAME: &str = "journal";

/// The writing end. A journal that cannot be written never fails a build.
pub struct Journal(Option<File>);

impl Journal {
    /// Makes an empty journal in `folder`, and gives its reading end.
    pub fn create(folder: &Path) -> io::Result<File> {
        File::create(folder.join(FILE_NAME))?;
        File::open(folder.join(FILE_NAME))
    }

    pub fn open(folder: &Path) -> Self {
        Self(File::options().append(true).open(folder.join(FILE_NAME)).ok())
    }

    pub fn write(&self, elapsed: Nanos, event: JobEvent) {
        let line =
            serde_json::to_string(&JournalLine { pid: Pid(std::process::id()), elapsed, event });
        if let (Some(mut file), Ok(line)) = (self.0.as_ref(), line) {
            let _ = file.write_all((line + "\n").as_bytes());
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JournalLine {
    /// The process of the wrapper that wrote the entry.
    pub pid: Pid,
    /// The time since the job started.
    pub elapsed: Nanos,
    pub event: JobEvent,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum JobEvent {
    /// A cargo has been set up to call the wrapper. This entry belongs to no job.
    CargoStarted,
    Started {
        job: Box<CargoJob>,
        staleness: Option<Staleness>,
        /// The wrapper's parent process, where the system tells.
        cargo: Option<Pid>,
        since_epoch: Option<Nanos>,
        /// The timers' lines come straight from rustc, with no other wrapper that might delay them.
        has_direct_timers: bool,
    },
    /// A line that `-Ztime-passes` printed.
    Timer(String),
    /// rustc has written the crate's metadata, on which cargo starts its dependents.
    MetadataWritten,
    /// Something that the user should know. It is recorded, so it quotes no command line.
    Warning(String),
    /// A signal has ended the compiler, so the pass that it was in has printed no line.
    Killed,
    Ended {
        cpu: Option<Nanos>,
    },
}
