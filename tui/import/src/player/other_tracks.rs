//! Sends what a run has besides its spans, tick by tick: its jobs, its gauges and its RSS.

use std::iter::Peekable;
use std::vec;

use foldhash::HashMap;
use foldhash::HashSet;
use phasetop_ledger::build::{BuildFact, BuildSummary, Dependencies, Dependency, Job, JobPool};
use phasetop_ledger::gauge::GaugeReading;
use phasetop_ledger::limits::{GAUGES, MESSAGE_ROWS};
use phasetop_ledger::message::ProcessSample;
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{Bytes, GaugeId, JobId, Message, Nanos, name};

use crate::outlet::Outlet;
use crate::spans::{ImportedJob, ImportedJobs, ImportedWorker, InputTime, Names, RssReadings};

/// Sends the jobs of an imported build, each once it has ended.
pub struct JobPlayback {
    /// The jobs that have not been sent, with the last to end first.
    waiting: Vec<(JobId, ImportedJob)>,
    pools: HashMap<JobId, JobPool>,
    zero: InputTime,
}

impl JobPlayback {
    /// `zero` is the moment at which the stream starts.
    pub fn new(jobs: ImportedJobs, zero: InputTime, outlet: &mut Outlet) -> Self {
        if !jobs.list.is_empty() {
            let summary = BuildSummary { graph: jobs.source, ..BuildSummary::default() };
            outlet.send(Message::from(BuildFact::Summary(summary)));
        }
        for (id, needs) in (jobs.list.len() as u32..).map(JobId).zip(&jobs.joins) {
            send_dependencies(id, needs, outlet);
        }
        let mut waiting: Vec<_> = (0..).map(JobId).zip(jobs.list).collect();
        waiting.sort_by_key(|(id, job)| std::cmp::Reverse((job.end, *id)));
        Self { waiting, pools: jobs.pools, zero }
    }

    /// Sends the jobs that have ended by `time`.
    pub fn advance(&mut self, time: Nanos, names: &Names, outlet: &mut Outlet) {
        let zero = self.zero;
        let since_zero = |moment: InputTime| Nanos(moment.max(zero).abs_diff(zero));
        while let Some((id, job)) = self.waiting.pop_if(|(_, job)| since_zero(job.end) <= time) {
            let name = name::bounded_copy(names.text(job.name));
            let (start, end) = (since_zero(job.start), Some(since_zero(job.end)));
            outlet.send(Message::from(BuildFact::Job(Job {
                id,
                name,
                start,
                end,
                pool: self.pools.remove(&id),
                ..Job::default()
            })));
            if let Some(needs) = job.needs {
                send_dependencies(id, &needs, outlet);
            }
        }
    }
}

fn send_dependencies(job: JobId, needs: &[Dependency], outlet: &mut Outlet) {
    // A job that needs nothing says so with one empty list.
    for needs in needs.chunks(MESSAGE_ROWS).chain(needs.is_empty().then_some(needs)) {
        let fact = BuildFact::Dependencies(Dependencies { job, needs: needs.into() });
        outlet.send(Message::from(fact));
    }
}

/// For each gauge, the levels that are still to come, in order.
pub struct GaugePlayback(Vec<Peekable<vec::IntoIter<GaugeReading>>>);

impl GaugePlayback {
    /// Takes the gauges out of the workers, and names them. `zero` is the run's first moment.
    pub fn new(workers: &mut [ImportedWorker], zero: InputTime, outlet: &mut Outlet) -> Self {
        let (mut all, mut names) = (Vec::new(), HashSet::default());
        for worker in workers {
            for (name, mut levels) in std::mem::take(&mut worker.gauges) {
                if all.len() == GAUGES {
                    outlet.send(Message::warning(format!(
                        "only the first {GAUGES} counters are shown as gauges"
                    )));
                    return Self(all);
                }
                // Two processes of one trace may each have a gauge of one name.
                let name = if names.insert(name.clone()) {
                    name
                } else {
                    format!("{name} ({})", worker.name)
                };
                outlet.send(Message::Gauge((
                    GaugeId(all.len() as u32 + 1),
                    name::bounded(&name).into(),
                )));
                levels.sort_by_key(|&(time, _)| time);
                let in_run = |time: InputTime| {
                    Nanos(time.saturating_add(worker.shift).max(zero).abs_diff(zero))
                };
                let readings: Vec<_> = levels
                    .into_iter()
                    .map(|(time, level)| GaugeReading::at(in_run(time), level))
                    .collect();
                all.push(readings.into_iter().peekable());
            }
        }
        Self(all)
    }

    pub fn advance(&mut self, time: Nanos, outlet: &mut Outlet) {
        let readings = (1..).map(GaugeId).zip(&mut self.0).filter_map(|(id, levels)| {
            let due = std::iter::from_fn(|| levels.next_if(|level| level.until <= time));
            Some((id, due.reduce(GaugeReading::followed_by)?))
        });
        let readings: Vec<_> = readings.collect();
        if !readings.is_empty() {
            outlet.send(Message::GaugeReadings(readings));
        }
    }
}

/// Sums the RSS of the processes that are running at each moment.
pub struct RssPlayback {
    /// A process's reading before and after each moment, the latest first.
    changes: Vec<(InputTime, Bytes, Bytes)>,
    sum: Option<Bytes>,
    peak: Option<Bytes>,
}

impl RssPlayback {
    pub fn new(processes: Vec<RssReadings>) -> Self {
        let mut changes = Vec::new();
        for mut readings in processes {
            readings.sort_by_key(|&(time, _)| time);
            let gone = readings.last().map(|&(time, _)| (time.saturating_add(1), Bytes::ZERO));
            let mut held = Bytes::ZERO;
            changes.extend(
                readings
                    .into_iter()
                    .chain(gone)
                    .map(|(time, rss)| (time, std::mem::replace(&mut held, rss), rss)),
            );
        }
        changes.sort_by_key(|&(time, ..)| time);
        changes.reverse();
        Self { changes, sum: None, peak: None }
    }

    /// `moment` is `time` on the readings' clock. There is no sample between two readings: one that
    /// repeated the earlier reading would put the whole rise down to what ran at the later one.
    pub fn sample(&mut self, time: Nanos, moment: InputTime) -> Option<ProcessSample> {
        let is_between_readings = self.sum > Some(Bytes::ZERO)
            && self.changes.last().is_some_and(|&(next, ..)| next > moment);
        if is_between_readings {
            return None;
        }
        while let Some((_, before, after)) = self.changes.pop_if(|change| change.0 <= moment) {
            self.sum = Some(self.sum.unwrap_or_default() - before + after);
            self.peak = self.peak.max(self.sum);
        }
        Some(ProcessSample {
            time,
            rss: self.sum.filter(|&sum| sum > Bytes::ZERO),
            rss_peak: self.peak,
            ..ProcessSample::default()
        })
    }
}
