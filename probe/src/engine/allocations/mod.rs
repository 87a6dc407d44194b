//! The sums and samples of allocations that threads and lanes keep. `heap` fills and reports them.

pub mod samples;
pub mod thread;

pub use thread::{Allocated, Seen, ThreadHeap};
