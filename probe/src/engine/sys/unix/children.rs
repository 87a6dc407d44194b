//! A count of the forked children that went unseen, in memory that they share with their parent.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicPtr};

/// Where the count is. In a forked child, it is the count of the nearest ancestor that has a run.
static COUNT: AtomicPtr<AtomicI64> = AtomicPtr::new(null_mut());

/// The parent's end, which the collector keeps for as long as the run is on.
pub struct UnseenChildren {
    count: *mut AtomicI64,
    reported: i64,
}

impl UnseenChildren {
    pub fn watch() -> Option<Self> {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: a new anonymous mapping, at an address of the system's choice, touches no other.
        let page = unsafe { libc::mmap(null_mut(), size_of::<AtomicI64>(), access, kind, -1, 0) };
        let count = (page != libc::MAP_FAILED).then_some(page.cast());
        COUNT.store(count.unwrap_or(null_mut()), SeqCst);
        Some(Self { count: count?, reported: 0 })
    }

    /// How many more there are than at any earlier call.
    pub fn take_new(&mut self) -> u64 {
        // SAFETY: the page is mapped until `self` is dropped, and its zeros were a valid count.
        let count = unsafe { &*self.count }.load(SeqCst).max(self.reported);
        count.abs_diff(std::mem::replace(&mut self.reported, count))
    }
}

impl Drop for UnseenChildren {
    fn drop(&mut self) {
        COUNT.store(null_mut(), SeqCst);
        // SAFETY: this is the mapping that `watch` made. Children have mappings of their own.
        unsafe { libc::munmap(self.count.cast(), size_of::<AtomicI64>()) };
    }
}

/// For a forked child only: 1 counts it as unseen, and -1 takes that back. It is async-signal-safe.
pub fn count_unseen_child(change: i64) {
    // SAFETY: the page was mapped at the fork, and no collector in this process can unmap it.
    if let Some(count) = unsafe { COUNT.load(SeqCst).as_ref() } {
        count.fetch_add(change, SeqCst);
    }
}
