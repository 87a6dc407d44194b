//! How each phase's time grows with the sizes of functions, and what a size predicts.

mod curve;
mod fit;
mod phases;
mod plot;
#[cfg(test)]
mod tests;

pub use curve::SizeCurve;
pub use fit::{NoFit, PowerFit, rounded};
pub use phases::{Growth, Outlier, PhaseGrowth, size_of_function};
pub use plot::{LogAxis, Plot};
