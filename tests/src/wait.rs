//! Waits for a condition, since no fixed time is long enough on a busy machine.

use std::time::{Duration, Instant};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Tries until `attempt` succeeds. If it never does, panics with what it last saw.
#[track_caller]
pub fn wait_for<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(found) => return found,
            Err(seen) => assert!(start.elapsed() < PATIENCE, "gave up waiting; last seen:\n{seen}"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
