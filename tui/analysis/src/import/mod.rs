//! Reads other tools' traces and logs, and turns them into the protocol's messages.
//!
//! ```text
//! bytes ─ input ─▶ text ─ formats ─▶ an importer ─┬─ spans ─ player ─▶ outlet ─▶ events
//!                                                 └─ totals alone ───▶
//! ```
//!
//! To add a format, write its importer and give it a row in `formats.rs`.

mod decoration;
mod formats;
mod input;
mod load;
pub mod outlet;
mod player;
mod spans;
pub mod time_passes;
mod trace;

pub use formats::{read_path, read_pipe};
