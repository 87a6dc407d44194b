//! Writes one job's entries to the journal, from the start of its process to the end.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::time::Instant;

use phasetop_ledger::{Nanos, Pid};

use super::journal::{JobEvent, Journal};
use crate::fingerprint;
use crate::rustc_call::{CargoCall, CargoJob};

pub struct JobLog<'a> {
    journal: &'a Journal,
    start: Instant,
    /// The CPU time of the processes that the wrapper ran before this job.
    cpu_before: Option<Nanos>,
}

impl<'a> JobLog<'a> {
    /// Starts the job's process, and records that it has started.
    pub fn spawn(
        command: &mut Command,
        call: &CargoCall,
        job: CargoJob,
        has_direct_timers: bool,
        journal: &'a Journal,
    ) -> io::Result<(Self, Child)> {
        let staleness = fingerprint::staleness(&job, call, &Vec::from_iter(std::env::vars_os()));
        let (job, cargo) = (Box::new(job), parent());
        let since_epoch = Nanos::since_epoch();
        let log = Self { journal, start: Instant::now(), cpu_before: children_cpu() };
        let process = command.spawn()?;
        log.write(JobEvent::Started { job, staleness, cargo, since_epoch, has_direct_timers });
        Ok((log, process))
    }

    pub fn write(&self, event: JobEvent) {
        self.journal.write(self.start.elapsed().into(), event);
    }

    /// Waits for the job's process, and records that it has ended.
    pub fn wait(self, process: &mut Child) -> io::Result<ExitStatus> {
        let status = process.wait()?;
        let cpu = children_cpu().zip(self.cpu_before).map(|(after, before)| after - before);
        if status.code().is_none() {
            self.write(JobEvent::Killed);
        }
        self.write(JobEvent::Ended { cpu });
        Ok(status)
    }
}

#[cfg(unix)]
fn parent() -> Option<Pid> {
    Some(Pid(std::os::unix::process::parent_id()))
}

#[cfg(not(unix))]
fn parent() -> Option<Pid> {
    None
}

#[cfg(unix)]
fn children_cpu() -> Option<Nanos> {
    phasetop_system::os::children_cpu().ok()
}

#[cfg(not(unix))]
fn children_cpu() -> Option<Nanos> {
    None
}
