//! The Trace Event Format, from any producer.
//!
//! ```text
//! json ─ document, event ─▶ gather ─ thread, llvm ─▶ Run
//! ```
//!
//! Events come in any order, so all spans are held before any is added up.

mod counters;
mod demangle;
mod document;
mod event;
mod file;
mod folder;
mod gather;
mod json;
mod llvm;
mod thread;

pub use file::{read, recognise};
pub use folder::read_folder;
