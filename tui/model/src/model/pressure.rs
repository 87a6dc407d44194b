//! Whether workers had to wait for a CPU, which would explain why everything else is slow.

use phasetop_ledger::message::Processors;
use phasetop_ledger::{Measure, Nanos};

use super::state::Model;

/// Workers that wait for a CPU for this share of their time are short of CPUs.
const CROWDED_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct CpuPressure {
    /// The most that any process may use. Processes of one run usually share their container.
    pub processors: Processors,
    /// The time that workers spent in spans while they were runnable.
    pub runnable: Nanos,
    /// The mean number of workers that were runnable or on a CPU, over the run.
    pub demand: f64,
}

impl Model {
    pub fn is_short_of_cpus(&self) -> bool {
        self.cpu_pressure().is_some_and(|it| it.runnable.share_of(self.busy()) >= CROWDED_SHARE)
    }

    /// `None` unless a probe has reported its processors.
    pub fn cpu_pressure(&self) -> Option<CpuPressure> {
        let reported = self.processes.iter().filter_map(|process| process.ledger.processors);
        let processors = reported.reduce(|one, other| Processors {
            cores: one.cores.max(other.cores),
            quota: one.quota.max(other.quota),
            throttled: one.throttled.max(other.throttled),
        })?;
        let (mut runnable, mut on_cpu) = (Nanos::ZERO, Nanos::ZERO);
        for process in &self.processes {
            for worker in process.ledger.workers().values() {
                let measures = process.completed(&worker.measures, worker.busy);
                runnable += Nanos(measures.get(Measure::Runnable).unwrap_or(0));
                on_cpu += Nanos(measures.get(Measure::Cpu).unwrap_or(0));
            }
        }
        Some(CpuPressure {
            processors,
            runnable,
            demand: (runnable + on_cpu).share_of(self.wall()?),
        })
    }
}
