//! The standard library's locks, with a name, so that the viewer can say who holds each, who waits
//! for it, and whether they are deadlocked.
//!
//! ```
//! use phasetop_probe::sync::Mutex;
//!
//! static SYMBOLS: Mutex<Vec<String>> = Mutex::new("Symbols", Vec::new());
//! SYMBOLS.lock().unwrap().push("main".into());
//! ```
//!
//! Each is the standard lock inside, and locks, waits and is poisoned exactly as that is. Without the
//! feature `enabled` there is nothing else in it. Locks of one name add up in the viewer.

mod condvar;
mod mutex;
mod outcome;
mod rw_lock;

pub use condvar::Condvar;
pub use mutex::{Mutex, MutexGuard};
pub use rw_lock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
