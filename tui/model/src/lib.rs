//! What phasetop knows of a run, and every question that is asked of one. It does no I/O.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.

pub mod baseline;
pub mod budget;
pub mod build;
pub mod columns;
pub mod diff;
pub mod encode;
pub mod findings;
pub mod growth;
pub mod language;
pub mod memprof;
pub mod model;
pub mod profile;
pub mod progress;
pub mod range;
pub mod scripted;
pub mod statistics;
pub mod timeline;
pub mod value;
