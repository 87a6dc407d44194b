//! The ways to copy a thread's registers and stack.

mod perf;
mod snapshot;
mod stop;

pub use perf::{
    FAULTS_PER_SAMPLE, FaultedPage, PerfRecord, RecordBatch, RecordKind, SampleOrigin,
    SampleStream, SingleSample,
};
pub use snapshot::{Registers, Snapshot};
pub use stop::{PendingStop, Stopped};
