//! What changed between the runs of two sides, whether it is more than noise, and whether it is too
//! much.
//!
//! ```text
//! model ─ kinds ─▶ runs ─▶ series ─ judge ─▶ tables ─ causes ─▶ comparison ─▶ summary
//! ```

mod causes;
mod choice;
pub mod comparison;
pub mod exponents;
pub mod figures;
mod fitness;
pub mod judge;
mod kind;
pub mod kinds;
pub mod quantity;
pub mod row;
mod runs;
mod scope;
pub mod series;
pub mod summary;
mod tables;

pub use choice::{Choice, Pattern};
pub use comparison::{Diff, DiffOptions};
pub use quantity::Quantity;
pub use runs::{Runs, Side};
pub use scope::Scope;
pub use summary::Conclusion;
