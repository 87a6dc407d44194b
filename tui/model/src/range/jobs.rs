//! Cuts a build's jobs and processes at the edges of a range, as spans are cut.

use std::ops::Range;

use phasetop_ledger::Nanos;
use phasetop_ledger::build::{BuildFact, Job};

use crate::build::BuildLog;

/// The part of a build that lies in a range.
#[derive(Debug, Default)]
pub struct CutBuild {
    pub log: BuildLog,
    /// Some job or process crosses an edge. Its CPU time is known only as a whole, and has been
    /// shared out by time.
    pub has_estimates: bool,
}

impl CutBuild {
    /// `range` is in the log's own time, as is `now`, which is how far the whole build has come.
    pub fn of(whole: &BuildLog, range: &Range<Nanos>, now: Nanos) -> Self {
        let mut part = Self::default();
        for mut fact in whole.facts() {
            let is_inside = match &mut fact {
                BuildFact::Summary(summary) => {
                    let is_whole = range.start == Nanos::ZERO && range.end >= now;
                    summary.unaccounted_cpu = summary.unaccounted_cpu.filter(|_| is_whole);
                    true
                }
                BuildFact::Job(job) => {
                    let length = |job: &Job| job.end.unwrap_or(now).min(range.end) - job.start;
                    let whole = job.end.unwrap_or(now) - job.start;
                    let is_inside =
                        part.cut((&mut job.start, &mut job.end, &mut job.cpu), range, now);
                    job.cpu_wait =
                        job.cpu_wait.map(|wait| wait.scaled(length(job).share_of(whole)));
                    is_inside
                }
                BuildFact::Process(process) => {
                    process.exit = process.exit.filter(|_| process.end <= Some(range.end));
                    part.cut((&mut process.start, &mut process.end, &mut process.cpu), range, now)
                }
                // A job outside the range becomes a step that takes no time, so chains through it stay.
                BuildFact::Dependencies(dependencies) => {
                    for need in &mut dependencies.needs {
                        let start = whole.job(need.job).map_or(range.start, |job| job.start);
                        need.ready_after =
                            need.ready_after.map(|time| time - (range.start - start));
                    }
                    true
                }
                BuildFact::Kill(kill) => range.contains(&kill.time),
                // The log keeps only those whose job it has.
                BuildFact::Cause(_) => true,
                BuildFact::Usage(_) => false,
            };
            if is_inside {
                part.log.apply(fact);
            }
        }
        part
    }

    /// Cuts the start, the end and the CPU time of a job or a process. Says whether any of it is left.
    fn cut(
        &mut self,
        (start, end, cpu): (&mut Nanos, &mut Option<Nanos>, &mut Option<Nanos>),
        range: &Range<Nanos>,
        now: Nanos,
    ) -> bool {
        let whole = *start..end.unwrap_or(now).max(*start);
        let inside = whole.start.max(range.start)..whole.end.min(range.end);
        if inside.is_empty() && !range.contains(start) {
            return false;
        } else if inside != whole {
            let share = (inside.end - inside.start).share_of(whole.end - whole.start);
            *cpu = cpu.map(|cpu| cpu.scaled(share));
            self.has_estimates = true;
        }
        (*start, *end) = (inside.start, end.map(|_| inside.end));
        true
    }
}
