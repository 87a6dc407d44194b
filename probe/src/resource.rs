//! Any lock, semaphore, pool or channel that is not one of [`crate::sync`]'s.

use crate::engine::{self, ResourceClaim, ResourceId};

/// The resource of this name. All threads that ask for one name mean the same resource.
///
/// This takes a lock, so keep the handle. One made before [`init`](crate::init) works after it.
///
/// ```
/// # use phasetop_probe as probe;
/// # let real_lock = std::sync::Mutex::new(());
/// let pool = probe::resource("Connections");
///
/// let waiting = pool.waiting();
/// let connection = real_lock.lock();
/// let _held = waiting.acquired();
/// ```
#[inline]
pub fn resource(name: &str) -> Resource {
    Resource(engine::resource(name))
}

/// A handle to a resource, to copy and to share between threads. Any number may hold it at once.
///
/// Each guard counts by itself, so for a reentrant lock, announce only the outermost hold. A wait
/// of under 10 µs is taken to have found the resource free. A resource that has ever been released
/// on another thread is part of no deadlock, and nor is a wait for more of one that is held.
#[derive(Clone, Copy, Debug)]
pub struct Resource(ResourceId);

impl Resource {
    /// Says that this thread is about to wait for the resource. Call it just before what may block.
    #[inline]
    pub fn waiting(&self) -> Waiting {
        Waiting(ResourceClaim::wait(self.0), self.0)
    }

    /// As [`Self::waiting`], for a wait that gives up after some time, and so is part of no deadlock.
    #[inline]
    pub fn waiting_with_timeout(&self) -> Waiting {
        Waiting(ResourceClaim::wait_with_timeout(self.0), self.0)
    }

    /// Says that this thread has got the resource without waiting, as by a `try_lock`.
    #[inline]
    pub fn acquired(&self) -> Held {
        Held(ResourceClaim::hold(self.0))
    }
}

/// A wait for a [`Resource`]. Dropping it ends the wait with nothing held, as after a time-out, or
/// after a channel's `send`.
#[derive(Debug)]
#[must_use = "the wait ends when this is dropped: write `let waiting = …`"]
pub struct Waiting(ResourceClaim, ResourceId);

impl Waiting {
    /// Ends the wait, and holds the resource until the guard is dropped.
    #[inline]
    pub fn acquired(self) -> Held {
        let resource = Resource(self.1);
        drop(self);
        resource.acquired()
    }
}

impl Drop for Waiting {
    #[inline]
    fn drop(&mut self) {
        self.0.end();
    }
}

/// A hold of a [`Resource`], until it is dropped. It may be dropped on another thread, but the hold
/// stays that of the worker which took it, even after that worker's thread has ended.
#[derive(Debug)]
#[must_use = "the resource is released when this is dropped: write `let _held = …`"]
pub struct Held(ResourceClaim);

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        self.0.end();
    }
}
