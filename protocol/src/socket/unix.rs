//! Socket folders, names and owners on Unix.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use interprocess::ConnectWaitMode;
use interprocess::local_socket::{
    ConnectOptions, GenericFilePath, Listener, ListenerNonblockingMode, ListenerOptions, Name,
    Stream, ToFsName,
};

#[allow(unsafe_code)]
fn user() -> libc::uid_t {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

pub fn default_folders() -> Vec<PathBuf> {
    let login = PathBuf::from(format!("/run/user/{}", user()));
    let runtimes =
        std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).into_iter().chain([login]);
    let mut folders: Vec<PathBuf> = runtimes
        .filter(|runtime| runtime.is_absolute() && check_folder(runtime).is_ok())
        .map(|runtime| runtime.join("phasetop"))
        .collect();
    folders.dedup();
    // Not `temp_dir`: build tools give each job a `TMPDIR` of its own.
    folders.push(format!("/tmp/phasetop-{}", user()).into());
    folders
}

pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Says why a folder cannot hold this user's sockets, if it cannot.
pub fn check_folder(folder: &Path) -> io::Result<()> {
    let metadata = fs::metadata(folder)?;
    let refuse = |why| Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
    if !metadata.is_dir() {
        refuse("it is not a folder")
    } else if metadata.uid() != user() {
        refuse("it belongs to another user")
    } else if metadata.mode() & 0o200 == 0 && user() != 0 {
        refuse("it is read-only")
    } else {
        Ok(())
    }
}

pub fn listen(path: &Path, mode: ListenerNonblockingMode) -> io::Result<Listener> {
    let listener = with_name(path, |name| {
        ListenerOptions::new().name(name).nonblocking(mode).reclaim_name(false).create_sync()
    })?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    // Accepted sockets inherit it. On one whose peer has left, it could no longer be set.
    #[cfg(target_vendor = "apple")]
    match &listener {
        Listener::UdSocket(socket) => forbid_sigpipe(socket)?,
    }
    Ok(listener)
}

pub fn connect(path: &Path, wait: ConnectWaitMode) -> io::Result<Stream> {
    let stream =
        with_name(path, |name| ConnectOptions::new().name(name).wait_mode(wait).connect_sync())?;
    let Stream::UdSocket(socket) = &stream;
    // When the listener's queue is full, Linux fails at once with `EAGAIN`. interprocess takes that
    // for a connection in progress, and gives back a socket that is not connected.
    if socket.inner().peer_addr().is_err_and(|error| error.kind() == io::ErrorKind::NotConnected) {
        return Err(io::Error::new(io::ErrorKind::WouldBlock, "its queue of connections is full"));
    }
    #[cfg(target_vendor = "apple")]
    forbid_sigpipe(socket)?;
    Ok(stream)
}

/// Here a socket's `SIGPIPE` goes to the whole process, so the writer cannot just block it.
#[cfg(target_vendor = "apple")]
#[allow(unsafe_code)]
fn forbid_sigpipe(socket: &impl std::os::fd::AsFd) -> io::Result<()> {
    let socket = std::os::fd::AsRawFd::as_raw_fd(&socket.as_fd());
    let (on, size): (libc::c_int, _) = (1, size_of::<libc::c_int>() as libc::socklen_t);
    // SAFETY: the socket is open, and `on` has `size` bytes to read.
    let status = unsafe {
        libc::setsockopt(socket, libc::SOL_SOCKET, libc::SO_NOSIGPIPE, (&raw const on).cast(), size)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn with_name<T>(path: &Path, open: impl FnOnce(Name<'_>) -> io::Result<T>) -> io::Result<T> {
    // An address holds 108 bytes. Linux can reach a longer path through a handle to its folder.
    #[cfg(target_os = "linux")]
    if let (108.., Some(folder), Some(file)) =
        (path.as_os_str().len(), path.parent(), path.file_name())
    {
        let folder = fs::File::open(folder)?;
        let handle = std::os::fd::AsRawFd::as_raw_fd(&folder);
        // Not `/proc/self`: the probe's thread has a descriptor table of its own.
        let short = Path::new("/proc/thread-self/fd").join(handle.to_string()).join(file);
        return open(short.to_fs_name::<GenericFilePath>()?);
    }
    open(path.to_fs_name::<GenericFilePath>()?)
}

/// Whether the other end is run by this user, or by root, who could read the process's memory
/// anyway.
pub fn is_trusted(stream: &Stream) -> bool {
    peer_user(stream).is_some_and(|peer| peer == user() || peer == 0)
}

/// interprocess refuses the credentials of a peer whose process id is 0, which is the id of any
/// process outside our pid namespace. Its user id is good all the same. A socket with no peer gives
/// the user id -1, which nobody has.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn peer_user(stream: &Stream) -> Option<libc::uid_t> {
    let Stream::UdSocket(socket) = stream;
    let socket = std::os::fd::AsRawFd::as_raw_fd(socket.inner());
    let mut peer = libc::ucred { pid: 0, uid: libc::uid_t::MAX, gid: libc::gid_t::MAX };
    let mut size = size_of::<libc::ucred>() as libc::socklen_t;
    let place = (&raw mut peer).cast();
    // SAFETY: the socket is open, and `peer` has `size` bytes to write.
    let status =
        unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut size) };
    (status == 0).then_some(peer.uid)
}

#[cfg(not(target_os = "linux"))]
fn peer_user(stream: &Stream) -> Option<libc::uid_t> {
    interprocess::local_socket::traits::StreamCommon::peer_creds(stream).ok()?.euid()
}
