//! Writes one job's entries to the journal, from the start of its process to the end.

use std::fs::File;
use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::Instant;

use phasetop_ledger::{Nanos, Pid};

use super::journal::{Job, JobEvent, JournalLine};

pub struct JobLog<'a> {
    journal: &'a File,
    start: Instant,
    /// The CPU time of the processes that the wrapper ran before this job.
    cpu_before: Option<Nanos>,
}

impl<'a> JobLog<'a> {
    /// Starts the job's process, and records that it has started.
    pub fn spawn(command: &mut Command, job: Job, journal: &'a File) -> io::Result<(Self, Child)> {
        let started = Nanos::since_epoch();
        let log = Self { journal, start: Instant::now(), cpu_before: children_cpu() };
        let process = command.spawn()?;
        log.write(JobEvent::Started(Job { started, ..job }));
        Ok((log, process))
    }

    /// Ignores errors, because a full disk must not fail the build on our account.
    pub fn write(&self, event: JobEvent) {
        let (pid, elapsed) = (Pid(std::process::id()), self.start.elapsed().into());
        if let Ok(line) = serde_json::to_string(&JournalLine { pid, elapsed, event }) {
            let mut journal = self.journal;
            let _ = journal.write_all((line + "\n").as_bytes());
        }
    }

    /// Waits for the job's process, and records that it has ended.
    pub fn wait(self, process: &mut Child) -> io::Result<ExitStatus> {
        let status = process.wait()?;
        let cpu = children_cpu().zip(self.cpu_before).map(|(after, before)| after - before);
        self.write(JobEvent::Ended { cpu });
        Ok(status)
    }
}

#[cfg(unix)]
fn children_cpu() -> Option<Nanos> {
    use nix::sys::{resource, time::TimeValLike};
    let usage = resource::getrusage(resource::UsageWho::RUSAGE_CHILDREN).ok()?;
    (usage.user_time() + usage.system_time()).num_nanoseconds().try_into().ok().map(Nanos)
}

#[cfg(not(unix))]
fn children_cpu() -> Option<Nanos> {
    None
}
