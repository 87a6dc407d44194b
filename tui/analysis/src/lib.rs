//! What phasetop knows of a run, and everything that it can say about one without a screen.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//! It knows nothing of command lines, terminals or child processes.
//!
//! ```text
//! import ─ event ─▶ model ─ columns ─▶ report, diff, export
//! ```

pub mod baseline;
pub mod build;
pub mod columns;
pub mod diff;
pub mod encode;
pub mod event;
pub mod export;
pub mod findings;
pub mod grouping;
pub mod html;
pub mod import;
pub mod json_number;
mod memprof;
pub mod model;
mod own_trace;
pub mod profile;
pub mod range;
pub mod report;
#[cfg(test)]
mod scripted;
pub mod shorten;
pub mod statistics;
mod symbol;
pub mod text;
pub mod timeline;
pub mod units;
pub mod value;
