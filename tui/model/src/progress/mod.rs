//! How far a run has come, and an estimate of the time that it has left.
//!
//! The counts come from the build tool's plan, or else from the program's calls of `expect`, or else
//! from the baseline. The time comes from the plan if that has earlier times, or else from the
//! baseline, or else from the pace so far.

mod earlier;
mod estimate;
mod reported;
#[cfg(test)]
mod tests;

pub use estimate::Progress;
