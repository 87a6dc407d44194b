//! Everything known of a run, from one source or several, and the questions asked of it.
//!
//! It knows nothing of terminals, or of where its events come from. Ids outside [`Process`] are
//! those of [`Model::names`], in which all processes' names are merged. `state.rs` has the data,
//! `streams.rs` applies events to it, and most other files add the questions on one subject.

mod answers;
mod builds;
mod children;
mod counters;
mod function;
mod function_rows;
mod functions;
mod gauges;
mod groups;
mod imported;
mod index;
mod jobs;
mod leaders;
mod lookup;
mod memory;
mod merge;
mod narrowing;
mod needs;
mod older_recordings;
mod outliers;
mod peak;
mod phase_filter;
mod phases;
mod pressure;
mod process;
mod rank;
mod recursion;
mod resources;
mod rise;
mod rss;
mod run;
mod samples;
mod sizes;
mod source;
mod span;
mod span_store;
#[cfg(test)]
mod span_tests;
mod spans;
mod state;
mod status;
mod streams;
mod summary;
#[cfg(test)]
mod tests;
mod timer;
mod tree;
mod verbose;
mod warning_list;
mod warnings;
mod workers;

pub use crate::memprof::{Hotness, Thresholds};
pub use counters::CounterRow;
pub use function::{Function, Ranking};
pub use functions::{FunctionQuery, name_matcher};
pub use gauges::ProcessGauge;
pub use jobs::KillInRun;
pub use memory::{Allocations, cold_bytes};
pub use peak::{Peak, PeakHolder};
pub use phase_filter::PhaseFilter;
pub(crate) use phase_filter::folded_phases;
pub use pressure::CpuPressure;
pub use process::{Process, WorkerNumber};
pub use resources::{Claimant, DeadlockedWorker, NamedConflict, ResourceTotals};
pub use rise::{Place, RiseCauses};
pub use rss::{Rise, RssSeries};
pub use run::exit_text;
pub use samples::CodeScope;
pub use source::SourceRun;
pub use span::{EndedSpan, Gap, SpanSubject};
pub use span_store::SpanStore;
pub use state::Model;
pub use status::Status;
pub use summary::RowGrouping;
pub use timer::Timer;
pub use verbose::VerboseEntry;
pub use workers::Worker;
