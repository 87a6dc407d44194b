//! What reports and comparisons are made of, and the three ways to write it: as text, as Markdown
//! and as HTML. Nothing here knows what a section is about.

mod cell;
pub(crate) mod html;
mod limit;
pub mod markdown;
mod section;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
pub mod worth;

pub use cell::Cell;
pub use limit::RowLimit;
pub use section::{Block, Format, Section, split_at_names};
pub use table::{ColumnSpec, RowRole, Table};
