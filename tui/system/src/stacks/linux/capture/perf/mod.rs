//! Samples that the kernel takes itself, in a timer interrupt. Nothing is stopped.
//!
//! The layouts of the buffers and their records are those of perf_event_open(2).

mod descriptors;
mod event;
mod record;

mod crowd;
mod ring;

mod python_watch;

mod reader;
mod single;

mod stream;

pub use event::FAULTS_PER_SAMPLE;
pub use reader::RecordBatch;
pub use record::{FaultedPage, PerfRecord, RecordKind, SampleOrigin};
pub use single::SingleSample;
pub use stream::SampleStream;
