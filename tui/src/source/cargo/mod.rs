//! Turns a running cargo build into jobs and what they do. Each of cargo's job slots is a worker, and each crate
//! is a function. Its phases are seen from outside, or are rustc's own passes under `--passes`.
//!
//! ```text
//! the tree's changes ─ observer, phases ─┬─▶ entries ─┬─ running, passes ─▶ the job slots' activities
//! the wrappers' journal ─ journal_reader ┘            └─ units ─▶ the roster's jobs and graph
//! ```

mod causes;
mod entry;
mod journal_reader;
mod missed;
mod observer;
mod passes;
mod phases;
mod running;
mod system;
mod units;

use std::fs::File;

use foldhash::HashMap;
use phasetop_import::outlet::Outlet;
use phasetop_ledger::build::GraphSource;
use phasetop_ledger::tally::Sink;
use phasetop_ledger::{JobId, Message, Nanos, Pid};
use phasetop_system::tree::{Clock, TreeChange};

use super::jobs::plan::{self, Planner};
use super::jobs::{BuildWatch, JobActivity, Roster, naming};
use causes::UnitCauses;
use entry::{JobTiming, JobUpdate, UpdateKind};
use journal_reader::JournalReader;
use observer::JobObserver;
use running::RunningJob;
use units::Units;

/// How much later than it happened the end of a build script may be noticed.
const SCRIPT_END_LATENESS: Nanos = Nanos::from_millis(15);

/// The jobs of every cargo under one command.
pub struct CargoBuild {
    clock: Clock,
    observer: JobObserver,
    /// There is one under `--passes`.
    journal: Option<JournalReader>,
    /// The command is cargo itself, so no other build tool can have its crates inside a job.
    pub is_cargo: bool,
    /// By each job's outermost process.
    running: HashMap<Pid, RunningJob>,
    has_jobs: bool,
    units: Units,
    causes: UnitCauses,
    /// Some crate was compiled without our wrapper.
    has_observed_crate: bool,
    /// Jobs that start from now on get no rows, since a probe has taken the screen.
    pub is_hidden: bool,
    /// What has happened and has not been played yet.
    pending: Vec<JobUpdate>,
    /// The cargo whose progress is shown.
    planner: Option<(Pid, Planner)>,
}

impl CargoBuild {
    pub fn new(is_cargo: bool, journal: Option<File>, clock: Clock) -> Self {
        Self {
            clock,
            observer: JobObserver::new(clock),
            journal: journal.map(|file| JournalReader::new(file, clock)),
            is_cargo,
            running: HashMap::default(),
            has_jobs: false,
            units: Units::default(),
            causes: UnitCauses::new(clock.started),
            has_observed_crate: false,
            is_hidden: false,
            pending: Vec::new(),
            planner: None,
        }
    }

    /// Whether the user has asked for a cargo build, by the command or with `--passes`.
    pub fn is_asked_for(&self) -> bool {
        self.is_cargo || self.journal.is_some()
    }

    /// The longest time that may pass before the next scan of the tree.
    pub fn patience(&self) -> Nanos {
        // A wrapper misses no crate.
        let needs_scans = self.journal.is_none() && !self.is_hidden;
        if needs_scans { self.observer.patience() } else { Nanos::MAX }
    }

    /// Call it after each scan of the tree.
    pub fn note_changes(&mut self, changes: &[TreeChange]) {
        self.observer.note_changes(changes);
    }

    /// Gives `watch` everything that has happened, as far as it has dealt with those processes too.
    /// Call it before `watch` sends its slots.
    pub fn send(&mut self, outlet: &mut Outlet, watch: &mut BuildWatch) {
        let (roster, tree, settled) = watch.roster();
        self.gather();
        // Once the command has gone, there is no later tick to wait for.
        let is_due = |entry: &JobUpdate| entry.time <= settled || !tree.has_root();
        let later = self.pending.split_off(self.pending.partition_point(is_due));
        let mut activities = Vec::new();
        for entry in std::mem::replace(&mut self.pending, later) {
            self.play(entry, roster, &mut activities, outlet);
        }
        for (&pid, job) in &mut self.running {
            if !tree.has_root() {
                job.stop_waiting_for_passes();
            }
            activities.extend(job.take_activities());
            activities.push((job.id, settled, JobActivity::HasUsedCpu(tree.cpu_under(pid))));
        }
        let progress = match self.planner.take_if(|(cargo, _)| roster.process(*cargo).is_none()) {
            Some((_, planner)) => planner.finish(settled, |job| roster.job(job)),
            None => self.planner.as_mut().and_then(|it| it.1.poll(settled, |job| roster.job(job))),
        };
        if let Some(progress) = progress {
            outlet.send(Message::Progress(progress));
        }
        watch.claimed_activities.append(&mut activities);
        for warning in self.journal.iter_mut().flat_map(|journal| journal.warnings.drain(..)) {
            outlet.send(Message::warning(warning));
        }
        if self.has_jobs {
            watch.note_graph(GraphSource::Cargo);
        }
    }

    /// Says what is missing, once the command has ended. One that was killed has no `code`.
    pub fn finish(&self, code: Option<i32>, outlet: &mut Outlet) {
        let has_reached_cargo = self.journal.as_ref().map(|journal| journal.has_reached_cargo);
        let text = match has_reached_cargo {
            Some(false) => Some(
                "--passes had no effect: it needs a command that starts `cargo` through PATH, to \
                 build a package",
            ),
            Some(true) if self.has_observed_crate => Some(
                "some crates have no passes: --passes reaches only a `cargo` that is started through PATH",
            ),
            _ if self.is_asked_for() && !self.has_jobs && code == Some(0) => Some(
                "cargo compiled nothing that could be seen: for a whole build, run `cargo clean` first",
            ),
            _ => None,
        };
        let missed = self.clock.started.and_then(|start| self.observer.missed.warning(start));
        if missed.is_some() {
            // This marks the totals as lower bounds.
            outlet.send(Message::EventsLost(()));
        }
        for warning in text.map(String::from).into_iter().chain(missed) {
            outlet.send(Message::warning(warning));
        }
    }

    /// Adds the new entries to those that are pending, in the order of their times.
    fn gather(&mut self) {
        self.observer.check_metadata();
        self.pending.append(&mut self.observer.entries);
        while let Some(entry) = self.journal.as_mut().and_then(JournalReader::next_entry) {
            if matches!(entry.event, UpdateKind::Started { .. }) {
                self.end_script_before(entry.time);
            }
            self.pending.push(entry);
        }
        self.pending.sort_by_key(|entry| entry.time);
    }

    /// A script's end is noticed a little late, while a wrapper's start is exact. If the two seem
    /// to overlap by that little, the compiler has taken the script's slot.
    fn end_script_before(&mut self, start: Nanos) {
        let is_late_end = |entry: &&mut JobUpdate| {
            let is_near = (start..start + SCRIPT_END_LATENESS).contains(&entry.time);
            let was_running = entry.time - entry.elapsed <= start;
            is_near && was_running && matches!(entry.event, UpdateKind::Ended { cpu: None, .. })
        };
        if let Some(entry) = self.pending.iter_mut().find(is_late_end) {
            (entry.time, entry.elapsed) = (start, entry.elapsed - (entry.time - start));
        }
    }

    fn play(
        &mut self,
        JobUpdate { pid, time, elapsed, event }: JobUpdate,
        roster: &mut Roster,
        activities: &mut Vec<(JobId, Nanos, JobActivity)>,
        outlet: &mut Outlet,
    ) {
        match (event, self.running.get_mut(&pid)) {
            (UpdateKind::Started { mut job, staleness, timing, cargo }, _) => {
                if let JobTiming::Observed { .. } = timing {
                    self.has_observed_crate |= job.kind.is_rustc();
                    // A cargo that ninja runs is one job, with all that is under it.
                    let is_in_job =
                        |cargo| roster.process(cargo).is_none_or(|it| it.row.job.is_some());
                    let is_part = !roster.has_job_of(pid) && cargo.is_none_or(is_in_job);
                    if self.is_hidden || (is_part && !self.is_cargo) {
                        return;
                    }
                }
                let name = self.units.row_name(&mut job);
                let id = roster.claim_job(pid, &name, time);
                if let Some(process) = cargo.and_then(|cargo| roster.process(cargo)) {
                    let (cargo, slots) = (process.row.pid, naming::given_slots(&process.words));
                    let start = || (cargo, plan::plan_cargo(cargo, &job, time, slots));
                    let (planned, planner) = self.planner.get_or_insert_with(start);
                    if *planned == cargo {
                        planner.note_job(plan::job_key(id, &job), id);
                    }
                }
                let inputs = self.units.start(id, cargo, &job, time, roster);
                self.causes.explain((id, &name), &job, staleness, &inputs, roster);
                self.running.insert(pid, RunningJob::new(id, name, &job, timing, time));
                self.has_jobs = true;
            }
            (UpdateKind::PassEnded(pass), Some(job)) => job.pass_ended(pass, elapsed),
            (UpdateKind::PhaseBegan(phase), Some(job)) => job.go_on_to(Some(phase), elapsed),
            (UpdateKind::Killed, Some(job)) => job.stop_waiting_for_passes(),
            (UpdateKind::MetadataWritten, Some(job)) => {
                self.units.note_metadata(job.id, time, roster)
            }
            (UpdateKind::Ended { cpu, quality }, Some(job)) => {
                self.units.end(job.id);
                roster.end_claimed_job(job.id, time, cpu, job.quality.combine(quality));
                if let Some(warning) = job.end(elapsed, quality) {
                    outlet.send(Message::warning(warning));
                }
                activities.extend(job.take_activities());
                self.running.remove(&pid);
            }
            (_, None) => {}
        }
        if let Some(job) = self.running.get_mut(&pid) {
            activities.extend(job.take_activities());
        }
    }
}
