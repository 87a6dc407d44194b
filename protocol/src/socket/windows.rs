//! Socket folders and names on Windows.

use std::path::{Path, PathBuf};
use std::{fs, io};

use interprocess::local_socket::{GenericNamespaced, Name, Stream, ToNsName};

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

pub fn with_name<T>(path: &Path, open: impl FnOnce(Name<'_>) -> io::Result<T>) -> io::Result<T> {
    let file = path.file_name().ok_or(io::ErrorKind::InvalidInput)?;
    open(format!("phasetop-{}", file.to_string_lossy()).to_ns_name::<GenericNamespaced>()?)
}

/// Pipes are not listed by folder, so an empty file stands for this one.
pub fn publish(path: &Path) -> io::Result<()> {
    fs::write(path, [])
}

/// A pipe's default access lets only its owner and administrators open it for writing.
pub fn is_trusted(_stream: &Stream) -> bool {
    true
}
