//! What the samplers of all threads share.

use std::io;

use rustix::io::Errno;

use super::capture::SampleStream;
use super::code::{CodeAddress, Unwinder};
use super::memory::MemoryLog;
use super::notices::SamplerNotices;
use super::python::PythonSampler;
use crate::ptrace::Tracer;
use crate::stacks::sample::{Method, Sample, SamplerOptions};

pub struct Tools {
    pub options: SamplerOptions,
    pub tracer: Tracer,
    /// It is open while sampling is on, if perf events can be used.
    pub stream: Option<SampleStream>,
    /// The system refuses perf events for every process.
    pub lacks_perf: bool,
    /// The user has agreed that running threads are stopped where there are no perf events.
    pub may_stop: bool,
    /// How many more single samples may be asked of perf events in this round.
    pub single_samples_left: usize,
    pub unwinder: Unwinder,
    pub python: PythonSampler,
    pub notices: SamplerNotices,
    /// The samples that are yet to be passed on.
    pub samples: Vec<Sample<CodeAddress>>,
    pub memory: MemoryLog,
}

impl Tools {
    pub fn new(options: SamplerOptions) -> Self {
        Self {
            options,
            tracer: Tracer::brief(),
            stream: None,
            lacks_perf: false,
            may_stop: options.method == Method::Ptrace,
            single_samples_left: 0,
            unwinder: Unwinder::default(),
            python: PythonSampler::default(),
            notices: SamplerNotices::default(),
            samples: Vec::new(),
            memory: MemoryLog::default(),
        }
    }

    pub fn may_use_perf(&self) -> bool {
        !self.lacks_perf && self.options.method != Method::Ptrace
    }

    pub fn open_stream(&mut self) {
        if self.stream.is_some() || !self.may_use_perf() {
            return;
        }
        match SampleStream::open(self.options.period, self.python.interpreters.clone()) {
            Ok(stream) => self.stream = Some(stream),
            Err(error) if is_shortage(&error) || SampleStream::is_allowed() => {
                self.notices.perf_short_of_room(&error);
            }
            Err(_) => self.note_lack_of_perf(),
        }
    }

    pub fn note_lack_of_perf(&mut self) {
        self.lacks_perf = true;
        self.notices.perf_refused();
    }

    /// Passes the sample on as so many periods. The probe's own threads are not the program's work.
    pub fn count(&mut self, sample: &Sample<CodeAddress>, weight: u32) {
        if weight > 0 && !sample.thread.is_the_probes() {
            self.samples.push(Sample { weight, ..sample.clone() });
        }
    }

    /// Tells of a sample that may be counted only after its process has ended.
    pub fn announce(&mut self, sample: &Sample<CodeAddress>) {
        self.samples.push(Sample { weight: 0, ..sample.clone() });
    }
}

/// Whether a perf event has failed for want of locked memory or of descriptors.
pub fn is_shortage(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::OutOfMemory
        || matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::AGAIN))
}
