//! A run in other tools' formats. Each export gives warnings about what it lacks.

mod chrome;
mod folded;

pub use chrome::{ChromeTrace, FUNCTION_CATEGORY, FUNCTION_THREADS};
pub use folded::folded;
