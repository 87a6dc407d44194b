//! Reads what the wrappers of `--passes` have written to the journal.

use std::fs::File;
use std::io::{BufRead, BufReader};

use foldhash::HashMap;
use phasetop_import::time_passes::line::{self, TimerLine};
use phasetop_ledger::{Nanos, Pid, Quality};
use phasetop_system::tree::Clock;

use super::entry::{JobTiming, JobUpdate, UpdateKind};
use crate::wrapper::journal::{JobEvent, JournalLine};

pub struct JournalReader {
    file: BufReader<File>,
    /// The start of a line whose end has not been written yet.
    partial: Vec<u8>,
    clock: Clock,
    /// The start of the job of each wrapper that is running.
    starts: HashMap<Pid, Nanos>,
    /// Some cargo has been set up to call the wrapper.
    pub has_reached_cargo: bool,
    /// Warnings that have not been sent yet.
    pub warnings: Vec<String>,
}

impl JournalReader {
    pub fn new(file: File, clock: Clock) -> Self {
        let (partial, starts, warnings) = Default::default();
        let file = BufReader::new(file);
        Self { file, partial, clock, starts, has_reached_cargo: false, warnings }
    }

    /// The next entry about a job, if one has been written.
    pub fn next_entry(&mut self) -> Option<JobUpdate> {
        loop {
            self.file.read_until(b'\n', &mut self.partial).ok()?;
            self.partial.ends_with(b"\n").then_some(())?;
            let Ok(line) = serde_json::from_slice(&std::mem::take(&mut self.partial)) else {
                let text = "a compiler's timing was lost: the temporary folder may be full";
                self.warnings.push(text.into());
                continue;
            };
            if let Some(entry) = self.entry_of(line) {
                return Some(entry);
            }
        }
    }

    fn entry_of(&mut self, JournalLine { pid, elapsed, event }: JournalLine) -> Option<JobUpdate> {
        let mut start = self.starts.get(&pid).copied();
        let event = match event {
            JobEvent::CargoStarted => {
                self.has_reached_cargo = true;
                return None;
            }
            JobEvent::Warning(text) => {
                self.warnings.push(text);
                return None;
            }
            JobEvent::Started { job, staleness, cargo, since_epoch, has_direct_timers } => {
                let now = self.clock.now();
                let time = since_epoch.zip(self.clock.started).map(|(job, run)| job - run);
                let time = time.unwrap_or(now).min(now);
                self.starts.insert(pid, time);
                let event = UpdateKind::Started {
                    job,
                    staleness,
                    cargo,
                    timing: JobTiming::Wrapped { has_direct_timers },
                };
                return Some(JobUpdate { pid, time, elapsed: Nanos::ZERO, event });
            }
            JobEvent::Timer(text) => match line::parse(&text) {
                TimerLine::Pass(pass) => UpdateKind::PassEnded(pass),
                _ => return None,
            },
            JobEvent::MetadataWritten => UpdateKind::MetadataWritten,
            JobEvent::Killed => UpdateKind::Killed,
            JobEvent::Ended { cpu } => {
                start = self.starts.remove(&pid);
                UpdateKind::Ended { cpu, quality: Quality::Exact }
            }
        };
        Some(JobUpdate { pid, time: start? + elapsed, elapsed, event })
    }
}
