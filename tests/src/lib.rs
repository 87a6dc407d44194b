//! What the end-to-end tests share: the real binaries, a folder of their own, and a terminal.

mod host;
mod sandbox;
mod terminal;

use std::time::{Duration, Instant};

pub use host::{Host, signal};
pub use sandbox::{Ran, Sandbox, example, phasetop_binary};
use serde_json::Value;
pub use terminal::Terminal;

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

/// The items of a JSON array.
#[track_caller]
pub fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// The item of a JSON array that has this `name`.
#[track_caller]
pub fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    rows(list)
        .iter()
        .find(|row| row["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {list}"))
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("not a whole number: {value}"))
}
