//! The ways to copy a thread's registers and stack.

mod kernel_gaps;
mod perf;
mod ptrace;
mod snapshot;
mod stop;
mod tracer;

pub use perf::{PerfEvent, Record};
pub use snapshot::{Registers, Snapshot};
pub use stop::{PendingStop, StopRequest};
pub use tracer::{BriefTracer, Tracer, between_stops, unless_traced};
