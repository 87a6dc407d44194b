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
//! feature `enabled` there is nothing else in it. Locks of one name add up in the viewer, but
//! blame and deadlocks are worked out for each lock by itself.
//!
//! Counts and waits are exact. A thread that takes locks at a very high rate times only one in 16 of
//! its holds, as long as they are brief and nobody waits, and the time held is then an estimate.

mod condvar;
mod mutex;
mod outcome;
mod rw_lock;

pub use condvar::Condvar;
pub use mutex::{Mutex, MutexGuard};
pub use rw_lock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
