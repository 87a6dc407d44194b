//! Exit, fork and signals on Unix.

use std::io;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use phasetop_protocol::Nanos;
use phasetop_protocol::recording::RecordingFile;
use phasetop_protocol::socket::{Listener, Stream};

use crate::engine::viewers::MOST_VIEWERS;

pub fn read_clock(clock: libc::clockid_t) -> Option<Nanos> {
    let mut time = MaybeUninit::uninit();
    // SAFETY: `time` is valid to write, and is read only if the call says that it wrote it.
    let time = unsafe {
        (libc::clock_gettime(clock, time.as_mut_ptr()) == 0).then(|| time.assume_init())
    }?;
    Some(Nanos::from_secs(time.tv_sec as u64) + Nanos(time.tv_nsec as u64))
}

pub fn process_cpu() -> Option<Nanos> {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// `in_child` must be async-signal-safe.
pub fn on_exit_and_fork(at_exit: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: both are plain functions that last as long as this library is loaded.
    unsafe {
        libc::atexit(at_exit);
        libc::pthread_atfork(None, None, Some(in_child));
    }
}

/// Calls `at_exit`, which must be the same each time, when this thread exits. That holds even if it
/// is exiting now, when a new thread-local's destructor would no longer run.
pub fn on_thread_exit(at_exit: extern "C" fn(*mut libc::c_void)) {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is valid to write, and `at_exit` lasts as long as this library is loaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(at_exit)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key is never deleted. Its value only has to be other than null.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

/// Starts a thread that takes none of the host's signals. That also keeps the `SIGPIPE` and
/// `SIGXFSZ` of its own writes from killing the host.
pub fn spawn_without_signals(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills `all` before it is read, and both sets are valid to write.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let spawned = std::thread::Builder::new().name("phasetop".into()).spawn(work);
    // SAFETY: the call above filled `before`; with `SIG_SETMASK` it cannot fail.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    spawned.map(drop)
}

/// The descriptors of every [`NotInherited`], and otherwise -1. A child may not take a lock.
static DESCRIPTORS: [AtomicI32; MOST_VIEWERS + 4] =
    [const { AtomicI32::new(-1) }; MOST_VIEWERS + 4];

fn swap_descriptor(from: RawFd, to: RawFd) {
    let _ = DESCRIPTORS.iter().any(|slot| slot.compare_exchange(from, to, SeqCst, SeqCst).is_ok());
}

pub trait Descriptor {
    fn descriptor(&self) -> RawFd;
}

impl Descriptor for Stream {
    fn descriptor(&self) -> RawFd {
        let Self::UdSocket(stream) = self;
        stream.as_fd().as_raw_fd()
    }
}

impl Descriptor for Listener {
    fn descriptor(&self) -> RawFd {
        let Self::UdSocket(listener) = self;
        listener.as_fd().as_raw_fd()
    }
}

impl Descriptor for RecordingFile {
    fn descriptor(&self) -> RawFd {
        self.file().as_raw_fd()
    }
}

/// Whether a client may be waiting. An `accept` that finds none costs many times as much.
pub fn may_accept(listener: &Listener) -> bool {
    let mut waiting = libc::pollfd { fd: listener.descriptor(), events: libc::POLLIN, revents: 0 };
    // SAFETY: `waiting` is one entry, which is valid to read and write.
    unsafe { libc::poll(&mut waiting, 1, 0) != 0 }
}

/// Something that a forked child closes. Held open there, it would hide the parent's death.
pub struct NotInherited<T: Descriptor>(T);

impl<T: Descriptor> NotInherited<T> {
    pub fn new(owner: T) -> Self {
        swap_descriptor(-1, owner.descriptor());
        Self(owner)
    }

    /// For a change after which the owner may have another descriptor.
    pub fn reopen<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        swap_descriptor(self.0.descriptor(), -1);
        let result = change(&mut self.0);
        swap_descriptor(-1, self.0.descriptor());
        result
    }
}

impl<T: Descriptor> Drop for NotInherited<T> {
    fn drop(&mut self) {
        swap_descriptor(self.0.descriptor(), -1);
    }
}

impl<T: Descriptor> Deref for NotInherited<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Descriptor> DerefMut for NotInherited<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// For a forked child only.
pub fn close_inherited() {
    for descriptor in DESCRIPTORS.iter().map(|slot| slot.swap(-1, SeqCst)).filter(|&fd| fd >= 0) {
        // SAFETY: its owner is the collector thread, which a child does not have.
        unsafe { libc::close(descriptor) };
    }
}
