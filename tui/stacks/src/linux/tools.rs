//! What the samplers of single threads share.

use super::capture::Tracer;
use super::code::{AddressSpace, CodeAddress, Unwinder};
use super::notices::Notices;
use crate::sample::{Options, Sample};

/// What the samplers of all threads share.
pub struct Tools {
    pub options: Options,
    pub tracer: Box<dyn Tracer>,
    pub unwinder: Unwinder,
    pub notices: Notices,
    /// The samples that are yet to be passed on.
    pub samples: Vec<Sample<CodeAddress>>,
}

/// What the samplers of one process's threads share.
#[derive(Default)]
pub struct ProcessState {
    pub space: AddressSpace,
    pub shares_our_clock: bool,
    /// Perf events have been refused for good, and not just for lack of memory.
    pub lacks_perf: bool,
}
