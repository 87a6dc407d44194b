//! The Trace Event Format, from any producer.
//!
//! ```text
//! json ─ document, event ─▶ gather ─ thread, label ─▶ naming ─ producers, spelling ─▶ Run
//! ```
//!
//! Events come in any order, so all spans are held before any is added up.

mod counters;
mod document;
mod event;
mod file;
mod gather;
mod json;
mod label;
mod naming;
mod producers;
mod spelling;
mod thread;

pub use file::{NAME, TraceParser, read, recognise};
pub use spelling::Demangler;
