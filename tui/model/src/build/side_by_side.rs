//! Gives the build of one source among several the ids and the times of the whole run.

use foldhash::HashMap;
use phasetop_ledger::build::BuildFact;
use phasetop_ledger::{JobId, Nanos, ProcessId};

use super::log::BuildLog;

/// Of `sources` builds, the one at `position` gets the ids `position`, `position + sources` and so
/// on. So an id tells its source, and stays the same while the builds grow.
pub struct Placement {
    next: u32,
    sources: u32,
}

impl Placement {
    pub fn new(position: usize, sources: usize) -> Self {
        Self { next: position as u32, sources: sources as u32 }
    }

    /// The position of the source that the job or the process with this id is from.
    pub fn position_of(id: u32, sources: usize) -> usize {
        id as usize % sources
    }

    /// `moment` turns one of the log's times into the run's.
    pub fn place(&mut self, log: &BuildLog, moment: impl Fn(Nanos) -> Nanos) -> BuildLog {
        let (mut jobs, mut processes) = (HashMap::default(), HashMap::default());
        let (mut next_process, sources) = (self.next, self.sources);
        let take = |next: &mut u32| std::mem::replace(next, next.wrapping_add(sources));
        let mut job_id = |own| *jobs.entry(own).or_insert_with(|| JobId(take(&mut self.next)));
        let mut process_id =
            |own| *processes.entry(own).or_insert_with(|| ProcessId(take(&mut next_process)));
        let mut placed = BuildLog::default();
        for mut fact in log.facts() {
            match &mut fact {
                BuildFact::Summary(summary) => summary.started = None,
                BuildFact::Job(job) => {
                    (job.id, job.process) = (job_id(job.id), job.process.map(&mut process_id));
                    (job.start, job.end) = (moment(job.start), job.end.map(&moment));
                }
                BuildFact::Dependencies(dependencies) => {
                    dependencies.job = job_id(dependencies.job);
                    for need in &mut dependencies.needs {
                        need.job = job_id(need.job);
                    }
                }
                BuildFact::Process(process) => {
                    (process.id, process.job) =
                        (process_id(process.id), process.job.map(&mut job_id));
                    (process.start, process.end) =
                        (moment(process.start), process.end.map(&moment));
                }
                BuildFact::Usage(usage) => usage.process = process_id(usage.process),
                BuildFact::Cause(cause) => cause.job = job_id(cause.job),
                BuildFact::Kill(kill) => kill.time = moment(kill.time),
            }
            placed.apply(fact);
        }
        placed
    }
}
