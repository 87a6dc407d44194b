//! What only Linux tells, as the other systems answer it: unknown.

use phasetop_ledger::Nanos;
use phasetop_ledger::locks::Sleep;
use phasetop_ledger::message::Processors;
use phasetop_ledger::sampling::ThreadId;

use super::process::ThreadCpu;

impl ThreadCpu {
    pub fn sleep(&self) -> Option<Sleep> {
        None
    }

    pub fn futex(&self) -> Option<usize> {
        None
    }

    pub fn page_faults(&self) -> Option<u64> {
        None
    }

    pub fn run_delay(&self) -> Option<Nanos> {
        None
    }
}

#[derive(Default)]
pub struct ProcessorWatch(());

impl ProcessorWatch {
    pub fn changed(&mut self, _time: Nanos, _is_last: bool) -> Option<Processors> {
        None
    }
}

/// The command that the process is a part of is not looked for.
pub fn command_lead() -> Option<Nanos> {
    None
}

pub fn own_sleeps_and_page_faults() -> Option<(u64, u64)> {
    None
}

pub fn system_thread_id() -> Option<ThreadId> {
    None
}

pub fn monotonic_clock() -> Option<Nanos> {
    None
}

pub fn allow_tracing() {}
