//! Finds cargo's jobs among the changes to a tree of processes, without touching the build.
//!
//! A job is a process whose command line is one of cargo's calls, with all that runs under it. It
//! may be rustc itself, clippy or the user's wrapper.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use phasetop_ledger::{Nanos, Pid, Quality};
use phasetop_system::Program;
use phasetop_system::tree::{ChangeKind, Clock, TreeChange};

use super::entry::{JobTiming, JobUpdate, UpdateKind};
use super::missed::MissedCrates;
use super::phases::PhaseWatch;
use super::system;
use crate::rustc_call::{CargoCall, CargoJob, JobKind};
use crate::{fingerprint, wrapper};

/// rustc takes a little longer than this for an empty crate, so scans at this interval miss none.
const SCAN_INTERVAL: Nanos = Nanos::from_millis(10);
/// For this long after a job's start or end, the next job is likely to start.
const BUSY_PERIOD: Nanos = Nanos::from_millis(50);
/// A library's metadata lets cargo start the crates that need it. They generate code, so they take
/// longer than this.
const METADATA_SCAN_INTERVAL: Nanos = Nanos::from_millis(25);

struct ObservedProcess {
    parent: Option<Pid>,
    /// The outermost process of the job that it is in.
    job: Option<Pid>,
    /// When it started, if it has not called `exec` since.
    forked: Option<Nanos>,
}

struct ObservedJob {
    start: Nanos,
    /// For rustc, the path of the files that it writes, without their prefix and extension.
    output: Option<PathBuf>,
    /// Only rustc has phases.
    phases: Option<PhaseWatch>,
}

pub struct JobObserver {
    clock: Clock,
    processes: HashMap<Pid, ObservedProcess>,
    cargos: HashSet<Pid>,
    /// By the job's outermost process.
    running: HashMap<Pid, ObservedJob>,
    /// When a child of a cargo last started or ended.
    latest_change: Nanos,
    /// How many jobs cargo may run at once: one for each CPU, unless it has been seen to run more.
    slots: usize,
    pub missed: MissedCrates,
    /// What has happened and has not been taken yet.
    pub entries: Vec<JobUpdate>,
}

impl JobObserver {
    pub fn new(clock: Clock) -> Self {
        let (processes, cargos, running, latest_change, missed, entries) = Default::default();
        Self { clock, processes, cargos, running, latest_change, slots: 0, missed, entries }
    }

    /// The longest time that may pass before the next scan. Each scan costs CPU time, so they are
    /// frequent only while a cargo may be about to start a job.
    pub fn patience(&self) -> Nanos {
        let has_no_child =
            |cargo: &Pid| self.processes.values().all(|it| it.parent != Some(*cargo));
        let mut phases = self.running.values().filter_map(|job| job.phases.as_ref());
        // With every slot taken, only an end makes room for a job, and that ends the wait anyway.
        if self.cargos.is_empty() || self.running.len() >= self.slots {
            Nanos::MAX
        } else if self.clock.now() - self.latest_change < BUSY_PERIOD
            || self.cargos.iter().any(has_no_child)
        {
            SCAN_INTERVAL
        } else if phases.any(PhaseWatch::awaits_metadata) {
            METADATA_SCAN_INTERVAL
        } else {
            Nanos::MAX
        }
    }

    /// Takes in what one scan of the tree has found.
    pub fn note_changes(&mut self, changes: &[TreeChange]) {
        // A scan reports an `exec` after the starts, although the process may be their parent.
        let is_first_exec = |change: &&TreeChange| {
            let is_fork = self.processes.get(&change.pid).is_some_and(|it| it.forked.is_some());
            is_fork && matches!(change.kind, ChangeKind::Replaced(_))
        };
        let (first, rest): (Vec<_>, Vec<_>) = changes.iter().partition(is_first_exec);
        for change in first.into_iter().chain(rest) {
            match &change.kind {
                ChangeKind::Started { parent, program, .. } => {
                    let job = parent.and_then(|parent| self.processes.get(&parent)?.job);
                    self.note_activity(*parent, change.time);
                    let process =
                        ObservedProcess { parent: *parent, job, forked: Some(change.time) };
                    self.processes.insert(change.pid, process);
                    self.note_program(change, program);
                }
                ChangeKind::Replaced(program) => self.note_program(change, program),
                ChangeKind::Ended { .. } => self.end(change),
            }
        }
        let now = self.clock.now();
        self.check_each(|phases| phases.check_threads(now));
    }

    /// Finds the libraries whose front ends are over. Call it before taking the entries.
    pub fn check_metadata(&mut self) {
        let (now, clock) = (self.clock.now(), self.clock);
        self.check_each(|phases| phases.check_metadata(now, clock));
    }

    fn note_activity(&mut self, parent: Option<Pid>, time: Nanos) {
        if parent.is_some_and(|parent| self.cargos.contains(&parent)) {
            self.latest_change = time;
        }
    }

    fn check_each(&mut self, check: impl Fn(&mut PhaseWatch)) {
        for (&pid, job) in &mut self.running {
            job.check(pid, &mut self.entries, &check);
        }
    }

    fn note_program(&mut self, change: &TreeChange, program: &Program) {
        let TreeChange { pid, time, quality, .. } = *change;
        let Some(process) = self.processes.get_mut(&pid).filter(|_| !program.is_fork) else {
            return;
        };
        let (time, path) = (process.forked.take().unwrap_or(time), Path::new(&program.words[0]));
        if let Some(outermost) = process.job {
            if let Some(job) = self.running.get_mut(&outermost) {
                job.check(outermost, &mut self.entries, |phases| {
                    phases.note_program(pid, &program.words, time, self.clock);
                });
            }
            return;
        }
        self.cargos.remove(&pid);
        if path.file_stem() == Some("cargo".as_ref()) {
            self.cargos.insert(pid);
            let cpus = std::thread::available_parallelism().map_or(usize::MAX, usize::from);
            self.slots = self.slots.max(cpus);
            return;
        }
        let call = CargoCall::new(&program.words);
        if wrapper::is_in_journal(&call) {
            // Nothing under it may become a job here either.
            process.job = Some(pid);
            return;
        }
        let Some(kind) = JobKind::of(&call) else { return };
        let output = call.output_folder().zip(call.output_stem()).filter(|_| kind.is_rustc());
        let output = output.map(|(folder, stem)| folder.join(stem));
        // A wrapper such as sccache has a daemon run the compiler, outside the job's processes.
        let is_same = |job: &ObservedJob| output.is_some() && job.output == output;
        if let Some((&outermost, _)) = self.running.iter().find(|(_, job)| is_same(job)) {
            process.job = Some(outermost);
            return self.note_program(change, program);
        }
        let mut environment = system::environment(pid);
        if environment.is_empty() && kind == JobKind::ScriptRun {
            // The build script has ended already, so its environment is gone. Cargo runs it in its
            // package's folder, so that folder identifies the package.
            let folder = program.folder.clone();
            environment.extend(folder.map(|it| ("CARGO_MANIFEST_DIR".into(), it.into())));
        }
        let call = call.with_environment(environment.iter().map(|(name, value)| (name, value)));
        let job = Box::new(CargoJob::new(kind, &call));
        let staleness = fingerprint::staleness(&job, &call, &environment);
        process.job = Some(pid);
        let phases = kind.is_rustc().then(|| PhaseWatch::new(pid, &call, time));
        self.missed.note_seen(&call);
        // Most scripts run for a few milliseconds, which is less than the error of their times.
        let quality = if kind == JobKind::ScriptRun { Quality::Estimated } else { quality };
        let first_phase = phases.as_ref().map(|phases| phases.current);
        let timing = JobTiming::Observed { first_phase, quality };
        let event = UpdateKind::Started { job, staleness, timing, cargo: process.parent };
        self.entries.push(JobUpdate { pid, time, elapsed: Nanos::ZERO, event });
        self.running.insert(pid, ObservedJob { start: time, output, phases });
        self.slots = self.slots.max(self.running.len());
    }

    fn end(&mut self, &TreeChange { pid, time, quality, .. }: &TreeChange) {
        let parent = self.processes.remove(&pid).and_then(|process| process.parent);
        self.note_activity(parent, time);
        self.cargos.remove(&pid);
        let Some(mut job) = self.running.remove(&pid) else { return };
        job.check(pid, &mut self.entries, |phases| phases.check_metadata(time, self.clock));
        // The end may have been moved back in time, but it must stay the job's last entry.
        let time = time.max(job.phases.map_or(job.start, |phases| phases.since));
        let event = UpdateKind::Ended { cpu: None, quality };
        self.entries.push(JobUpdate { pid, time, elapsed: time - job.start, event });
    }
}

impl ObservedJob {
    /// Lets `check` look for a change of phase, and adds what it finds to `entries`.
    fn check(
        &mut self,
        pid: Pid,
        entries: &mut Vec<JobUpdate>,
        check: impl FnOnce(&mut PhaseWatch),
    ) {
        let Some(phases) = &mut self.phases else { return };
        check(phases);
        let entry = |(time, event)| JobUpdate { pid, time, elapsed: time - self.start, event };
        entries.extend(phases.events.drain(..).map(entry));
    }
}

#[test]
fn a_wrapper_whose_exec_is_noticed_together_with_its_compiler_is_the_job() {
    let program = |line: &str, is_fork| {
        let words = line.split(' ').map(String::from).collect();
        Program { words, is_fork, ..Program::default() }
    };
    let change =
        |pid, kind| TreeChange { pid: Pid(pid), time: Nanos::ZERO, quality: Quality::Exact, kind };
    let started = |pid, parent, program| {
        change(pid, ChangeKind::Started { parent: Some(Pid(parent)), parent_folder: None, program })
    };
    let rustc = "rustc --crate-name app --json=artifacts --emit=dep-info --out-dir /none";
    for (wrapper, jobs) in [("sccache", &[Pid(2)][..]), ("/run/phasetop-rustc/sccache", &[])] {
        let mut observer = JobObserver::new(Clock::start());
        observer.note_changes(&[started(2, 1, program("cargo", true))]);
        let exec = ChangeKind::Replaced(program(&format!("{wrapper} {rustc}"), false));
        observer.note_changes(&[started(3, 2, program(rustc, false)), change(2, exec)]);
        assert_eq!(observer.entries.iter().map(|entry| entry.pid).collect::<Vec<_>>(), jobs);
    }
}
