//! Where probes and viewers find each other: a local socket for each process, in a private folder.
//!
//! On Windows the file in the folder is a marker, and the socket is a named pipe called after it.

#[cfg(windows)]
mod pipe;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use interprocess::local_socket::ListenerNonblockingMode;
#[cfg(unix)]
pub use interprocess::local_socket::{Listener, Stream, prelude};
#[cfg(windows)]
pub use pipe::{Listener, Stream, prelude};
pub use system::{check_folder, is_trusted};

use phasetop_ledger::{Nanos, Pid};

/// The variables that a viewer sets for the programs that it starts.
pub mod env {
    /// The viewer's socket, for probes to connect to.
    pub const VIEWER: &str = "PHASETOP_VIEWER";
    /// That viewer's first [`phasetop_ledger::message::Focus`]: names, one to a line.
    pub const VIEWER_VERBOSE: &str = "PHASETOP_VIEWER_VERBOSE";
    pub const VIEWER_KEEP: &str = "PHASETOP_VIEWER_KEEP";
    /// It is not empty if that viewer samples stacks from the start, and will ask about their spans.
    pub const VIEWER_STACKS: &str = "PHASETOP_VIEWER_STACKS";
}

const CONNECT_TIMEOUT: Duration = Duration::from_millis(200);

/// The folders that may hold sockets, best first. A login shell and a service often disagree on
/// the runtime folder, so viewers look in all of them.
pub fn folders() -> Vec<PathBuf> {
    match std::env::var_os("PHASETOP_DIR").filter(|folder| !folder.is_empty()) {
        // The host may change its directory before it removes the socket.
        Some(folder) => vec![std::env::current_dir().unwrap_or_default().join(folder)],
        None => system::default_folders(),
    }
}

/// The name of a probe's socket. Process ids repeat, so it holds the start time too.
pub fn file_name(pid: Pid, started: Nanos) -> String {
    format!("{pid}-{:x}.sock", started.0)
}

/// Where a probe leaves its final totals when the viewer that started it, and that listens at
/// `viewer`, does not read them in time. The file holds a whole stream.
pub fn final_totals_path(viewer: &Path, pid: Pid, started: Nanos) -> PathBuf {
    viewer.with_file_name(format!("{pid}-{:x}.{FINAL_TOTALS_EXTENSION}", started.0))
}

const FINAL_TOTALS_EXTENSION: &str = "totals";

/// The process that a socket is named for, if it is a probe's.
pub fn pid_of(socket: &Path) -> Option<Pid> {
    pid_in_name(socket, "sock")
}

/// The process that left this file, if it is one from [`final_totals_path`].
pub fn pid_of_final_totals(file: &Path) -> Option<Pid> {
    pid_in_name(file, FINAL_TOTALS_EXTENSION)
}

fn pid_in_name(file: &Path, extension: &str) -> Option<Pid> {
    let stem = file.file_stem().filter(|_| file.extension().is_some_and(|own| own == extension))?;
    let (pid, started) = stem.to_str()?.split_once('-')?;
    u64::from_str_radix(started, 16).ok().and(pid.parse().ok()).map(Pid)
}

/// Listens at `path`, making its folder if need be. The caller removes the file: were that left
/// to the listener's drop, a forked child would remove its parent's.
pub fn listen(path: &Path, mode: ListenerNonblockingMode) -> io::Result<Listener> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    system::create_folder(folder)?;
    check_folder(folder)?;
    system::listen(path, mode)
}

/// Connects to `path` without waiting for the other end to accept, and checks who that is.
pub fn connect(path: &Path) -> io::Result<Stream> {
    let stream = system::connect(path, CONNECT_TIMEOUT)?;
    if is_trusted(&stream) {
        Ok(stream)
    } else {
        Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"))
    }
}

/// Whether [`connect`] may have failed only because the listener's queue is full. macOS and the BSDs
/// give the same error for that as for a socket that nobody listens at.
pub fn is_queue_full(error: &io::Error) -> bool {
    let may_be_refusal = cfg!(all(unix, not(target_os = "linux")));
    let kind = error.kind();
    kind == io::ErrorKind::WouldBlock
        || (may_be_refusal && kind == io::ErrorKind::ConnectionRefused)
}
