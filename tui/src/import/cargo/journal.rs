//! What the viewer and its stand-ins for rustc share: a folder, and in it a file of entries.
//!
//! Each entry is a line of JSON, appended in one write. A file, unlike sockets, never holds up a
//! compiler, and keeps the end of one job before the start of the next.

use std::path::PathBuf;

use phasetop_protocol::{Nanos, Pid};
use serde::{Deserialize, Serialize};

/// Under this name, our own executable stands in for rustc.
pub const WRAPPER: &str = "phasetop-rustc";
pub const ENTRIES: &str = "journal";
pub const SETTINGS: &str = "settings.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The `RUSTC_WRAPPER` whose place we have taken.
    pub user_wrapper: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The stand-in's.
    pub pid: Pid,
    /// Since it started the compiler.
    pub elapsed: Nanos,
    pub news: News,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    Started(Job),
    /// A line of `-Ztime-passes`.
    Timer(String),
    /// With the compiler's CPU time.
    Ended(Option<Nanos>),
}

/// One run of the compiler.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    /// Since the Unix epoch, unless it is known only from samples.
    pub started: Option<Nanos>,
    pub writes_metadata: bool,
    pub writes_code: bool,
    /// Why its passes are not timed, if they are not.
    pub untimed: Option<String>,
}
