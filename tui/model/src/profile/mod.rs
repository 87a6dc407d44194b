//! Samples of native stacks: how they are kept, and what they add up to.
//!
//! ```text
//! named stacks ─ builder ─▶ messages ─▶ store ─ select ─▶ sample set ─▶ symbols, call tree
//! ```
//!
//! A profile belongs to a whole source, and knows functions and phases only by their names.

mod builder;
mod folding;
mod frames;
mod join;
mod limits;
mod lines;
mod options;
mod origin;
mod rss_sites;
mod sample_set;
mod store;
mod symbols;
#[cfg(test)]
mod tests;
mod tree;

pub use builder::ProfileBuilder;
pub use folding::Libraries;
pub use frames::{Mark, activity_text, context_text, location, short_location, short_path};
pub use lines::LineRow;
pub use options::{SamplingMethod, SamplingOptions};
pub use origin::{MOST_OWN_PACKAGES, OwnPackages, package};
pub use sample_set::SampleSet;
pub use store::{Profile, Samples, SymbolId};
pub use symbols::{SymbolPart, SymbolRow};
pub use tree::{TreeDirection, TreeRow, flame_boxes};
