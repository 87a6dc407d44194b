//! Budgets: limits on a run that need no baseline, and what in a run is over them.
//!
//! A check reads only the model's present state, so it gives the same answer live, after a late
//! attach, at any moment of a replay and for a range.

mod check;
mod limit;
mod moments;
#[cfg(test)]
mod tests;

pub use check::{Overrun, check, unchecked};
pub use limit::{Budget, BudgetKind, BudgetValue};
pub use moments::moments;
