//! Socket folders and names on Windows.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use interprocess::ConnectWaitMode;
use interprocess::local_socket::ListenerNonblockingMode;

use super::pipe::{Listener, Stream};

/// The temporary folder lies in the user's profile, and is as private as that.
pub fn default_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir().join("phasetop")]
}

pub fn create_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// Says why a folder cannot hold sockets, if it cannot.
pub fn check_folder(folder: &Path) -> io::Result<()> {
    fs::read_dir(folder).map(drop)
}

pub fn listen(path: &Path, mode: ListenerNonblockingMode) -> io::Result<Listener> {
    let listener = Listener::new(&pipe_name(path)?, mode)?;
    // Pipes are not listed by folder, so an empty file stands for this one.
    fs::write(path, [])?;
    Ok(listener)
}

pub fn connect(path: &Path, timeout: Duration) -> io::Result<Stream> {
    Stream::connect(&pipe_name(path)?, ConnectWaitMode::Timeout(timeout))
}

fn pipe_name(path: &Path) -> io::Result<String> {
    let file = path.file_name().ok_or(io::ErrorKind::InvalidInput)?;
    Ok(format!(r"\\.\pipe\phasetop-{}", file.to_string_lossy()))
}

/// Only a pipe's owner and administrators can open it: see [`Listener`].
pub fn is_trusted(_stream: &Stream) -> bool {
    true
}
