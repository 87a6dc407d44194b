//! The jobs of a build, and what follows from them: its critical path, the time that its slots
//! stood idle, and forecasts for other numbers of slots.
//!
//! ```text
//! facts ─▶ log ─▶ analysis: graph ─▶ critical path, forecast; occupancy
//! ```

mod analysis;
mod assembly;
mod causes;
mod critical_path;
mod forecast;
mod graph;
mod log;
mod occupancy;
mod options;
mod self_check;
mod side_by_side;
#[cfg(test)]
mod tests;
mod wording;

pub use analysis::{BuildAnalysis, CriticalStep};
pub(crate) use causes::rebuilds;
pub use causes::{cause_text, trigger_text};
pub use forecast::{Forecast, NoForecast};
pub use log::BuildLog;
pub use occupancy::IdleStretch;
pub use options::{Arguments, JobOptions};
pub use self_check::ReplayCheck;
pub(crate) use side_by_side::Placement;
pub use wording::failure_text;
