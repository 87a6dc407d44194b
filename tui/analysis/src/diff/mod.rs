//! What changed between the runs of two sides, whether it is more than noise, and whether it is too
//! much.
//!
//! ```text
//! model ─ kinds ─▶ runs ─▶ series ─ judge ─▶ tables ─ causes ─▶ comparison ─▶ summary, render
//! ```

mod causes;
mod choice;
mod comparison;
mod figures;
mod fitness;
mod html;
mod judge;
mod kind;
mod kinds;
mod quantity;
mod render;
mod row;
mod runs;
mod series;
mod summary;
mod tables;
#[cfg(test)]
mod tests;

pub use choice::{Choice, Pattern};
pub use comparison::{Diff, Options};
pub use html::html;
pub use quantity::Quantity;
pub use render::{markdown, plain};
pub use runs::{Runs, Side};
pub use summary::Summary;
