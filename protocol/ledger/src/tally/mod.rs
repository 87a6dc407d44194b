//! Turns one worker's pushes and pops into changes to the totals.
//!
//! Times must not decrease from call to call. Every span is timed exactly, however short; only the
//! list of single spans is ever thinned.

mod faults;
mod finished;
mod function_slots;
mod functions;
mod off_cpu;
mod overlapping;
mod page_faults;
mod phases;
mod push;
mod search;
mod sink;
mod sizes;
mod span_list;
mod worker;

pub use finished::FinishedCount;
pub use off_cpu::OffCpu;
pub use push::{PushKind, Tag};
pub use sink::{MessageSink, Sink};
pub use sizes::{EndedRuns, RunBinner};
pub use span_list::SpanQuota;
pub use worker::{Tally, ThreadState};
