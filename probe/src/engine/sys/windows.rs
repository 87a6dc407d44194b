//! Exit and threads on Windows, which has no fork and sends no signal to a thread.

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::{Deref, DerefMut};

unsafe extern "C" {
    safe fn atexit(at_exit: extern "C" fn()) -> c_int;
}

/// The C runtime calls `at_exit` on `exit` and on a return from `main`. Rust's `process::exit` is
/// `ExitProcess`, which goes round it, so such a run is seen as cut off.
pub fn on_exit_and_fork(at_exit: extern "C" fn(), _in_child: extern "C" fn()) {
    atexit(at_exit);
}

/// Thread-locals' destructors are all that is used here.
pub fn on_thread_exit(_at_exit: extern "C" fn(*mut c_void)) {}

pub fn spawn_without_signals(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name("phasetop".into()).spawn(work).map(drop)
}

/// Only `accept` can tell.
pub fn may_accept(_listener: &phasetop_protocol::socket::Listener) -> bool {
    true
}

/// A child inherits only the handles that were opened for that, and the probe's are not.
pub struct NotInherited<T>(T);

impl<T> NotInherited<T> {
    pub fn new(owner: T) -> Self {
        Self(owner)
    }

    pub fn reopen<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        change(&mut self.0)
    }
}

impl<T> Deref for NotInherited<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for NotInherited<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

pub fn close_inherited() {}
