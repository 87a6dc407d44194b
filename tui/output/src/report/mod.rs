//! A model as sections or as JSON. Only `source_text` does I/O.
//!
//! Each topic has a module with its sections, and `plan.rs` lists them. The screen draws its tables
//! from the same fields.

pub mod budgets;
pub mod build;
#[cfg(test)]
mod figure_tests;
pub mod growth;
mod imported;
mod json;
mod json_build;
mod json_columns;
mod json_memory;
mod json_range;
mod json_resources;
mod json_stacks;
pub mod memory;
mod names;
mod options;
pub mod overview;
pub mod peak;
mod plan;
pub mod rankings;
pub mod resources;
mod source_lines;
pub mod source_text;
pub mod spans;
pub mod stacks;
pub mod threads;
mod time_passes;
mod timing;
mod top_rows;
mod verbose;

pub use imported::{chain_text, reading_text};
pub use json::to_text as json_text;
pub use names::NameRule;
pub use options::{Contents, Selection, Unmet};
pub use overview::{post_mortem, progress};
pub(crate) use plan::ReportPlan;
pub use plan::{Report, render};
pub use time_passes::TimePasses;

pub use crate::document::text::set_width;
