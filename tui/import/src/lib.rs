//! Reads other tools' traces and logs, and turns them into the protocol's messages.
//!
//! ```text
//! bytes ─ input ─▶ text ─ formats ─▶ an importer ─┬─ spans ─ player ─▶ outlet ─▶ events
//!                                                 └─ totals alone ───▶
//! ```
//!
//! **This crate's API is internal** and changes without notice. To add a format, write its importer and give it a row in `formats.rs`.

mod decoration;
mod demangle;
mod folder;
mod foreign;
mod formats;
mod gcc_report;
mod input;
mod input_file;
pub mod jobs;
mod load;
mod memprof;
pub mod ninja;
mod ninja_log;
mod options;
pub mod outlet;
mod player;
mod self_profile;
mod spans;
pub mod time_passes;
mod trace;

pub use demangle::demangled;
pub use folder::is_read_with_folder;
pub use formats::{read_path, read_pipe};
pub use input_file::InputFile;
pub use options::{EventField, ImportOptions, Purpose};
