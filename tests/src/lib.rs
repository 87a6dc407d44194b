//! What the end-to-end tests share: the real binaries, a folder of their own, and a terminal.

mod c_program;
mod host;
mod sandbox;
mod terminal;
mod wait;

pub use c_program::Linking;
pub use host::{Host, signal};
pub use sandbox::{Ran, Sandbox, example, phasetop_binary};
use serde_json::Value;
pub use terminal::Terminal;
pub use wait::wait_for;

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
