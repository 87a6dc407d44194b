//! The run as a build: its jobs, and what has been worked out from them.

use foldhash::HashSet;
use phasetop_ledger::build::{CHECK_PREFIX, Exit, GraphSource, Job, Kill};
use phasetop_ledger::message::Origin;
use phasetop_ledger::totals::FunctionTimes;
use phasetop_ledger::{Measure, Measures, Nanos, Pid, Quality};
use phasetop_text::units::{bytes, count, counted, duration, percent};

use super::process::Process;
use super::source::SourceRun;
use super::span::{EndedSpan, SpanSubject};
use super::state::Model;
use super::status::Status;

/// With more than this share and this much of the CPU time unaccounted for, there is a warning.
const NOTABLE_SHARE: f64 = 0.1;
const NOTABLE_CPU: Nanos = Nanos::from_secs(1);
/// A process that lives this long is never missed between two scans.
const SURELY_SEEN: Nanos = Nanos::from_millis(100);

pub struct KillInRun<'a> {
    pub source: &'a SourceRun,
    /// In the run's time, unlike the time in `kill`.
    pub time: Nanos,
    pub kill: &'a Kill,
}

impl KillInRun<'_> {
    /// Says who was killed, when and why.
    pub fn text(&self) -> String {
        let (victim, time) = (&self.kill.victim, duration(self.time));
        self.source.attributed(match self.kill.is_out_of_memory {
            true => format!("{victim} was killed at {time}, when the system ran out of memory"),
            false => format!("{victim} was killed by SIGKILL at {time}"),
        })
    }
}

impl Process {
    /// Whether it stands for the jobs of a build, of which some short ones may have been missed.
    pub(super) fn may_lack_jobs(&self) -> bool {
        self.origin() == Origin::Unprobed && !self.completeness().is_exact()
    }
}

impl Model {
    /// The jobs on the critical path, first to last, each as a span in the run's time. A span ends
    /// early where the next job needed only the first part of its job.
    pub fn critical_path(&self) -> impl Iterator<Item = EndedSpan<'_>> {
        self.build().critical_path().map(|step| EndedSpan {
            subject: SpanSubject::Function(&step.job.name),
            start: self.build_moment(step.job.start),
            duration: step.duration + step.cpu_wait,
            part: None,
        })
    }

    /// Whether the phases are only the programs that a build was seen to run. Nobody chose their
    /// names, and a short one is seen in one run and missed in the next, so no check rests on them.
    pub fn are_phases_tools(&self) -> bool {
        self.processes().iter().all(|process| process.origin() == Origin::Unprobed)
    }

    /// Whether each function is one command of a build or a script, and nothing else.
    pub fn are_functions_commands(&self) -> bool {
        use GraphSource::{Flows, Needs, Ninja, ReportedPath};
        // The jobs of a trace are only some of its spans.
        let is_build = |source: &SourceRun| {
            let log = &source.build_log;
            let is_trace = matches!(log.summary().graph, Flows | Needs | ReportedPath);
            !source.has_probe && !is_trace && log.jobs().next().is_some()
        };
        self.are_jobs_functions()
            && (self.are_phases_tools()
                || self.build().source() == Ninja
                || self.sources.iter().all(is_build))
    }

    /// Whether the functions are commands and are called jobs. Those of cargo are crates, which have
    /// the phases of a compiler.
    pub fn has_only_jobs(&self) -> bool {
        self.are_functions_commands()
            && (self.are_phases_tools() || self.build().source() != GraphSource::Cargo)
    }

    /// What a user calls this run's functions: the word for one, and that for several.
    pub fn function_words(&self) -> (&'static str, &'static str) {
        if self.has_only_jobs() { ("job", "jobs") } else { ("function", "functions") }
    }

    /// Whether there are phases that a probe or an imported file has named.
    pub fn has_named_phases(&self) -> bool {
        self.has_phases() && !self.are_phases_tools()
    }

    /// The function that tells more of a job: the job itself, or else the slowest function of the
    /// probes that ran in it.
    pub fn function_of_job<'a>(&'a self, job: &'a Job) -> Option<&'a str> {
        if self.are_jobs_functions() {
            return Some(&job.name);
        }
        let source = self.owner_of_job(job);
        if !source.has_probe && source.name.is_some() {
            return Some(&job.name);
        }
        let members = self.build_log().processes().filter(|process| process.job == Some(job.id));
        let pids: Vec<Pid> = members.map(|process| process.pid).collect();
        let (start, end) =
            (self.build_moment(job.start), job.end.map(|end| self.build_moment(end)));
        // An id may have been another process's at another time.
        let is_member = |process: &&Process| {
            let is_then = self.offset(process) + process.ledger.now >= start
                && end.is_none_or(|end| self.offset(process) <= end);
            is_then
                && process.source == source.id
                && process.pid().is_some_and(|pid| pids.contains(&pid))
        };
        let rows =
            self.processes().iter().filter(is_member).flat_map(|it| it.ledger.functions.rows());
        rows.max_by_key(|row| row.total.times.cost.self_time).map(|row| row.total.name.as_str())
    }

    /// Gives a way to add its weighted time and its CPU time to the sums of a function that is a job.
    /// A function that is no command has its own CPU time.
    pub(super) fn job_measures(&self) -> impl Fn(&str, &mut FunctionTimes) {
        let build = self.are_jobs_functions().then(|| self.build());
        let has_cpu = self.is_measure_of_jobs(Measure::Cpu.key());
        move |name, times| {
            let measures = build.and_then(|build| build.measures_of(name));
            for (measure, value) in measures.iter().flat_map(Measures::iter) {
                if measure != Measure::Cpu || has_cpu {
                    times.measures.add(measure, value);
                }
            }
        }
    }

    /// Whether the measure with this key comes from the jobs, so that the functions' own sums lack it.
    pub(super) fn is_measure_of_jobs(&self, key: &str) -> bool {
        key == Measure::Weighted.key()
            || (key == Measure::Cpu.key() && self.are_functions_commands())
    }

    /// The CPU time that is in no process that was seen, and its share of the whole.
    pub fn unaccounted_cpu(&self) -> Option<(Nanos, f64)> {
        let unaccounted = self.build_log().summary().unaccounted_cpu?;
        Some((unaccounted, unaccounted.share_of(self.cpu()?.max(unaccounted))))
    }

    /// The quality of jobs' CPU times and peaks of RSS. Scanning misses their last moments.
    pub fn usage_quality(&self) -> Quality {
        match (self.has_cut_jobs(), self.build_log().summary().has_every_process) {
            (true, _) => Quality::Estimated,
            (false, true) => Quality::Exact,
            (false, false) => Quality::AtLeast,
        }
    }

    /// Whether some short processes may have been missed, which makes the sums of jobs and of their
    /// programs lower bounds.
    pub fn may_lack_jobs(&self) -> bool {
        self.processes().iter().any(Process::may_lack_jobs)
    }

    /// [`Self::completeness`] for a row to which no job of a build adds. The events that a probe lacks
    /// may have been of any row, but missed jobs bear only on the rows of their own build.
    pub fn completeness_without_jobs(&self) -> Quality {
        let others = self.processes.iter().filter(|process| !process.may_lack_jobs());
        others.map(Process::completeness).fold(Quality::Exact, Quality::combine)
    }

    /// Where some jobs were missed, whether those of this name were all seen, given how many were and their total time.
    ///
    /// A missed job has no name, so this is a judgement: a build makes each file once, so a long job
    /// that is named after a file, and not just after its program, has no short namesake.
    pub(super) fn has_all_jobs_named(&self, name: &str, count: u64, total: Nanos) -> bool {
        count == 1 && total >= SURELY_SEEN && self.names.find_phase(name).is_none()
    }

    /// Whether so many runs of a job or a program are so long, on average, that any missed ones would
    /// hardly add to their time.
    pub fn outweighs_missed_runs(count: u64, total: Nanos) -> bool {
        total >= SURELY_SEEN.scaled(count.max(1) as f64)
    }

    /// Whether the build has run to a good end, and was seen from its start.
    pub fn is_whole_build(&self) -> bool {
        let is_partial = |source: &SourceRun| source.was_attached_to() || source.has_failed();
        self.status() == Status::Finished && !self.sources.iter().any(is_partial)
    }

    /// The failed jobs that a list should open with, in order: the first, and the last two.
    ///
    /// A failure is left out if the build has tolerated it: the job's parent or the whole build has
    /// ended well, or the job is a check of a configure script.
    pub fn notable_failures(&self) -> Vec<&Job> {
        let (log, success) = (self.build_log(), Some(Exit::Status(0)));
        let ended_well = log.processes().filter(|process| process.exit == success);
        let ended_well: HashSet<_> = ended_well
            .map(|process| (self.source_of_process(process), Some(process.pid)))
            .collect();
        let is_notable = |job: &&Job| {
            let source = self.owner_of_job(job);
            let failed = log.process_of(job).filter(|it| it.exit.is_some() && it.exit != success);
            failed.is_some_and(|process| !ended_well.contains(&(source.name(), process.parent)))
                && (source.has_failed() || source.was_attached_to() || !self.is_done)
                && !job.name.starts_with(CHECK_PREFIX)
        };
        let mut failures = Vec::from_iter(log.jobs().map(|job| &**job).filter(is_notable));
        failures.sort_by_key(|job| job.end);
        if failures.len() > 3 {
            failures.drain(1..failures.len() - 2);
        }
        failures
    }

    /// The kills of all sources that lie in the range, in order of time.
    pub fn kills(&self) -> Vec<KillInRun<'_>> {
        let mut kills = Vec::new();
        for source in self.sources.iter() {
            for kill in source.build_log.kills() {
                kills.push(KillInRun { source, time: self.log_moment(source, kill.time), kill });
            }
        }
        kills.retain(|kill| self.covers(kill.time));
        kills.sort_by_key(|kill| kill.time);
        kills
    }

    pub(super) fn build_warnings(&self) -> Vec<String> {
        let (mut warnings, summary) = (Vec::new(), self.build_log().summary());
        for killed in self.kills() {
            let running = &killed.kill.running;
            let jobs = counted(running.len() as u64, "job", "jobs");
            let largest =
                running.iter().take(8).map(|(name, rss)| format!("{name} ({})", bytes(*rss)));
            let largest = Vec::from_iter(largest).join(", ");
            warnings.push(format!("{}; {jobs} ran then: {largest}", killed.text()));
        }
        if let Some((cpu, share)) = self.unaccounted_cpu().filter(|_| !self.is_probed())
            && share > NOTABLE_SHARE
            && cpu > NOTABLE_CPU
            && !summary.has_every_process
        {
            warnings.push(format!(
                "{} of CPU time ({}) is unaccounted for, in processes that ended between two \
                 scans: --every-process misses none",
                duration(cpu),
                percent(share)
            ));
        }
        if summary.left_out > 0 {
            let rows = count(summary.left_out);
            warnings.push(format!(
                "{rows} short jobs, processes or dependencies are left out, to bound memory"
            ));
        }
        if let broken @ 1.. = self.builds().iter().map(|it| it.broken_dependencies()).sum::<usize>()
        {
            let ignored = counted(broken as u64, "dependency was", "dependencies were");
            warnings.push(format!("the jobs' dependencies have a cycle, so {ignored} ignored"));
        }
        warnings.extend(self.warnings_of_needs());
        warnings
    }
}
