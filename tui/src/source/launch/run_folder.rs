//! The private folder of one run, which holds the socket that the command's probes connect to.
//!
//! A viewer that is killed cannot remove its folder, so the next one does. A viewer holds a lock on a
//! file in its folder, which the system releases however the viewer ends.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use phasetop_protocol::socket;
use tempfile::TempDir;

const PREFIX: &str = "phasetop-run-";
const LOCK: &str = "lock";
const SOCKET_PREFIX: &str = "viewer-";
const SOCKET_SUFFIX: &str = ".sock";

/// Dropping it removes the folder.
pub struct RunFolder {
    /// It is closed first, since some file systems cannot remove a folder with an open file in it.
    _lock: File,
    folder: TempDir,
}

impl RunFolder {
    /// Also removes the folders that this user's killed viewers have left.
    pub fn create() -> io::Result<Self> {
        for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
            // This does not follow a link.
            let is_folder = || entry.file_type().is_ok_and(|kind| kind.is_dir());
            if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_folder() {
                let _ = remove_if_abandoned(&entry.path());
            }
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir()?;
        let lock = File::create(folder.path().join(LOCK))?;
        // Where the file system has no locks, no other viewer gets one either.
        let _ = lock.lock();
        Ok(Self { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn socket(&self) -> PathBuf {
        self.path().join(format!("{SOCKET_PREFIX}{}{SOCKET_SUFFIX}", std::process::id()))
    }
}

/// Only a folder with just a lock and a socket is removed. With no socket, its viewer may be about to
/// take the lock. Any other file, such as a wrapper for rustc, may be needed by a command that has
/// outlived its viewer.
fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    socket::check_folder(folder)?;
    let names =
        folder.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| name != LOCK);
    if let [socket] = &names[..]
        && socket.starts_with(SOCKET_PREFIX)
        && socket.ends_with(SOCKET_SUFFIX)
    {
        // Over NFS, an exclusive lock needs a file that is open for writing.
        File::options().write(true).open(folder.join(LOCK))?.try_lock()?;
        fs::remove_file(folder.join(socket))?;
        fs::remove_file(folder.join(LOCK))?;
        fs::remove_dir(folder)?;
    }
    Ok(())
}
