//! What changed between two runs, and whether it is too much.

mod compare;
mod render;
mod row;

pub use compare::{Check, Diff};
pub use render::{markdown, plain};
