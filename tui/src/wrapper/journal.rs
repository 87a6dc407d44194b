//! How the wrappers talk to the viewer: through files in a private folder that lasts for one build.
//!
//! The viewer writes the settings before it starts cargo. Each wrapper then appends entries to the
//! journal, one line of JSON in one write. Unlike a socket, a file never makes a compiler wait, and
//! it keeps the end of one job before the start of the next.

use std::ffi::OsString;
use std::path::PathBuf;

use phasetop_analysis::json_number;
use phasetop_ledger::{Nanos, Pid};
use serde::{Deserialize, Serialize};

pub const JOURNAL_FILE: &str = "journal";
pub const SETTINGS_FILE: &str = "settings.json";

/// Which of cargo's programs phasetop's executable is called in place of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    RustcWrapper,
    Rustdoc,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::RustcWrapper, Self::Rustdoc];

    /// The subfolder that holds the link to our executable. The executable learns its role from
    /// this name, which leaves the link free to have the name of the program that it replaces.
    pub fn folder(self) -> &'static str {
        match self {
            Self::RustcWrapper => "phasetop-rustc",
            Self::Rustdoc => "phasetop-rustdoc",
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The wrapper that cargo would have called without phasetop.
    pub user_wrapper: Option<PathBuf>,
    /// The rustdoc that cargo would have called, if the user has chosen one.
    pub user_rustdoc: Option<PathBuf>,
    /// The variables that phasetop has set for cargo, each with the value that it had before.
    pub replaced_variables: Vec<(String, Option<OsString>)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JournalLine {
    /// The process of the wrapper that wrote the entry.
    #[serde(with = "json_number")]
    pub pid: Pid,
    /// The time since the job started.
    #[serde(with = "json_number")]
    pub elapsed: Nanos,
    pub event: JobEvent,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum JobEvent {
    Started(Job),
    /// A line that `-Ztime-passes` printed.
    Timer(String),
    /// rustc has written the crate's metadata, on which cargo starts its dependents.
    MetadataWritten,
    /// Something that the user should know about this job.
    Warning(String),
    Ended {
        #[serde(with = "json_number")]
        cpu: Option<Nanos>,
    },
}

/// One run of rustc, of rustdoc or of a build script.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    /// The crate's root file, or a build script's package folder. Jobs that have the same name and
    /// different sources are different crates.
    pub source: String,
    /// For the compilation of a build script, the package that the script belongs to.
    pub script_of: Option<Package>,
    /// The time since the Unix epoch, or `None` for a job that is known only from samples.
    #[serde(with = "json_number")]
    pub started: Option<Nanos>,
    /// The folder of its package, if it waits for that package's build script.
    pub needs_script_of: Option<String>,
    /// For a library, the name of its files without their prefix and extension.
    pub output: Option<String>,
    /// The names of the files on its `--extern` options.
    pub libraries: Vec<String>,
    pub writes_metadata: bool,
    pub writes_code: bool,
    /// The timers' lines come straight from rustc, with no other wrapper that might delay them.
    pub has_direct_timers: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Package {
    /// The folder of its `Cargo.toml`.
    pub folder: String,
    /// Its name, followed by its version if cargo has downloaded it.
    pub label: String,
}
