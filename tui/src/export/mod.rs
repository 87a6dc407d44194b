//! A run in other tools' formats. Each export gives warnings about what it lacks.

mod chrome;
mod folded;

pub use chrome::ChromeTrace;
pub use folded::folded;
