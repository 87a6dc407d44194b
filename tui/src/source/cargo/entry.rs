//! What can happen to a job of a cargo build, whether it is seen from outside or a wrapper logs it.

use phasetop_import::time_passes::line::Pass;
use phasetop_ledger::{Nanos, Pid, Quality};

use crate::fingerprint::Staleness;
use crate::rustc_call::CargoJob;

pub struct JobUpdate {
    /// The job's outermost process.
    pub pid: Pid,
    /// When it happened, on the clock of the run.
    pub time: Nanos,
    /// The time since the job started.
    pub elapsed: Nanos,
    pub event: UpdateKind,
}

pub enum UpdateKind {
    Started {
        job: Box<CargoJob>,
        staleness: Option<Staleness>,
        timing: JobTiming,
        /// The process that started the job.
        cargo: Option<Pid>,
    },
    /// One of rustc's timers has ended.
    PassEnded(Pass),
    /// The job has been seen to go on to the phase with this name.
    PhaseBegan(&'static str),
    /// rustc has written the crate's metadata, on which cargo starts its dependents.
    MetadataWritten,
    /// The compiler has died in the middle of a pass.
    Killed,
    Ended {
        /// Only a wrapper knows it exactly.
        cpu: Option<Nanos>,
        quality: Quality,
    },
}

/// How a job's time and phases are found.
#[derive(Clone, Copy)]
pub enum JobTiming {
    /// From outside.
    Observed { first_phase: Option<&'static str>, quality: Quality },
    /// By our wrapper. Without direct timers, it is not known which pass rustc is in at a moment.
    Wrapped { has_direct_timers: bool },
}
