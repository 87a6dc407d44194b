//! The processes and jobs that are running, and the facts that describe them.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use phasetop_ledger::build::{
    BuildFact, BuildProcess, Dependencies, Dependency, Exit, Job, ProcessUsage,
};
use phasetop_ledger::limits::MESSAGE_ROWS;
use phasetop_ledger::{Bytes, JobId, Nanos, Pid, ProcessId, Quality, name};
use phasetop_system::ProcessReading;
use phasetop_system::tree::Member;

use super::naming::{Tool, program_name};

/// A job that has ended can still be claimed and amended for this long.
const AMENDABLE: Nanos = Nanos::from_secs(5);

/// Several trees may be watched in one run, and their ids must not collide.
fn next_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Relaxed)
}

fn sum_of(one: Option<Nanos>, other: Option<Nanos>) -> Option<Nanos> {
    one.into_iter().chain(other).reduce(|a, b| a + b)
}

pub struct Listed {
    pub row: BuildProcess,
    /// The first is its program, and not its title.
    pub words: Vec<String>,
    pub title: String,
    pub rss: Bytes,
    cpu_wait: Option<Nanos>,
    /// Its row as it was last sent. `None` if the whole row is yet to be sent.
    sent: Option<ProcessUsage>,
}

struct ListedJob {
    row: Job,
    /// The id of its outermost process, until the job is claimed.
    pid: Option<Pid>,
    /// Its end comes from the build tool, and not from its process.
    is_claimed: bool,
    cpu_of_ended: Option<Nanos>,
    cpu_wait_of_ended: Option<Nanos>,
    has_changed: bool,
}

#[derive(Default)]
pub struct Roster {
    processes: HashMap<Pid, Listed>,
    jobs: BTreeMap<JobId, ListedJob>,
    facts: Vec<BuildFact>,
    /// Over all the processes that have ended.
    cpu_of_ended: Nanos,
    /// See [`Self::time_of_helpers`].
    time_of_helpers: Nanos,
    has_had_jobs: bool,
}

impl Roster {
    pub fn process(&self, pid: Pid) -> Option<&Listed> {
        self.processes.get(&pid)
    }

    pub fn job(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(&id).map(|job| &job.row)
    }

    pub fn outermost_process(&self, job: JobId) -> Option<&Listed> {
        self.process(self.jobs.get(&job)?.pid?)
    }

    pub fn running_jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.values().map(|job| &job.row).filter(|job| job.end.is_none())
    }

    /// The CPU time of all the processes that have been seen.
    pub fn cpu(&self) -> Nanos {
        self.cpu_of_ended + self.processes.values().filter_map(|process| process.row.cpu).sum()
    }

    pub fn add_process(&mut self, pid: Pid, parent: Option<Pid>, start: Nanos) {
        let row =
            BuildProcess { id: ProcessId(next_id()), pid, parent, start, ..Default::default() };
        let (words, title, rss, cpu_wait) = Default::default();
        self.processes.insert(pid, Listed { row, words, title, rss, cpu_wait, sent: None });
    }

    /// `line` is the command as it may be recorded.
    pub fn set_command(&mut self, pid: Pid, words: Vec<String>, title: String, line: String) {
        let Some(process) = self.processes.get_mut(&pid) else { return };
        process.row.tool = name::bounded_copy(words.first().map_or("", |word| program_name(word)));
        (process.row.command, process.words, process.title) = (line, words, title);
        process.sent = None;
    }

    pub fn set_job(&mut self, pid: Pid, job: Option<JobId>) {
        if let Some(process) = self.processes.get_mut(&pid) {
            (process.row.job, process.sent) = (job, None);
        }
    }

    /// Gives the process's last row.
    pub fn end_process(
        &mut self,
        pid: Pid,
        time: Nanos,
        exit: Option<Exit>,
        ProcessReading { cpu, cpu_wait, rss_peak, .. }: ProcessReading,
    ) -> Option<BuildProcess> {
        let row = self.processes.remove(&pid)?.row;
        let row = BuildProcess { end: Some(time.max(row.start)), exit, cpu, rss_peak, ..row };
        self.cpu_of_ended += cpu.unwrap_or_default();
        let parent = row.parent.and_then(|parent| self.process(parent));
        let tool_of_parent = parent.map(|parent| Tool::of(&parent.row.tool));
        if row.job.is_some() && !matches!(tool_of_parent, Some(Tool::Shell | Tool::Wrapper)) {
            self.time_of_helpers += time - row.start;
        }
        if let Some(job) = row.job.and_then(|job| self.jobs.get_mut(&job)) {
            job.cpu_of_ended = sum_of(cpu, job.cpu_of_ended);
            job.cpu_wait_of_ended = sum_of(cpu_wait, job.cpu_wait_of_ended);
            job.row.cpu_wait = job.row.cpu_wait.max(job.cpu_wait_of_ended);
            job.row.cpu = job.row.cpu.max(job.cpu_of_ended);
            (job.row.rss_peak, job.has_changed) = (job.row.rss_peak.max(rss_peak), true);
        }
        self.facts.push(BuildFact::Process(row.clone()));
        Some(row)
    }

    /// An id for a job, or for a step of the graph that is no job.
    pub fn new_id() -> JobId {
        JobId(next_id())
    }

    /// Starts a job, with this process as its outermost one if it has any.
    pub fn open_job(
        &mut self,
        pid: Option<Pid>,
        name: &str,
        start: Nanos,
        quality: Quality,
    ) -> JobId {
        let (id, name) = (Self::new_id(), name::bounded_copy(name));
        let process = pid.and_then(|pid| Some(self.process(pid)?.row.id));
        let row = Job { id, name, start, quality, process, ..Job::default() };
        let job = ListedJob {
            row,
            pid,
            is_claimed: false,
            cpu_of_ended: None,
            cpu_wait_of_ended: None,
            has_changed: true,
        };
        self.jobs.insert(id, job);
        self.has_had_jobs = true;
        if let Some(pid) = pid {
            self.set_job(pid, Some(id));
        }
        id
    }

    /// Ends a job, unless it is claimed. Its processes that still run are then in no job.
    pub fn close_job(&mut self, id: JobId, time: Nanos, quality: Quality) {
        for process in self.processes.values_mut().filter(|process| process.row.job == Some(id)) {
            (process.row.job, process.sent) = (None, None);
        }
        if let Some(job) = self.jobs.get_mut(&id).filter(|job| !job.is_claimed) {
            (job.row.end, job.has_changed) = (Some(time.max(job.row.start)), true);
            job.row.quality = job.row.quality.combine(quality);
        }
    }

    /// The lifetimes of the ended processes of jobs, added up. Those that a shell or a wrapper has
    /// started are left out, since such a process may be the user's program itself.
    pub fn time_of_helpers(&self) -> Nanos {
        self.time_of_helpers
    }

    pub fn has_had_jobs(&self) -> bool {
        self.has_had_jobs
    }

    /// Gives a process's job the name that the build tool has for it. If the process was missed,
    /// the job is new, and begins at `start`. Only [`Self::end_claimed_job`] ends it.
    pub fn claim_job(&mut self, pid: Pid, name: &str, start: Nanos) -> JobId {
        let found = self.jobs.iter().rev().find(|(_, job)| job.pid == Some(pid)).map(|(&id, _)| id);
        let id = found.unwrap_or_else(|| self.open_job(None, name, start, Quality::Exact));
        if let Some(job) = self.jobs.get_mut(&id) {
            (job.row.name, job.row.end) = (name.into(), None);
            job.row.start = job.row.start.min(start);
            job.row.quality = Quality::Exact;
            (job.pid, job.is_claimed, job.has_changed) = (None, true, true);
        }
        id
    }

    /// Whether this is or was the outermost process of a job that nobody has claimed.
    pub fn has_job_of(&self, pid: Pid) -> bool {
        self.jobs.values().any(|job| job.pid == Some(pid))
    }

    pub fn is_claimed(&self, id: JobId) -> bool {
        self.jobs.get(&id).is_some_and(|job| job.is_claimed)
    }

    pub fn end_claimed_job(
        &mut self,
        id: JobId,
        time: Nanos,
        cpu: Option<Nanos>,
        quality: Quality,
    ) {
        if let Some(job) = self.jobs.get_mut(&id) {
            (job.row.end, job.row.cpu) = (Some(time), job.row.cpu.max(cpu));
            (job.row.quality, job.has_changed) = (quality, true);
        }
    }

    pub fn add_dependencies(&mut self, job: JobId, needs: &[Dependency]) {
        for needs in needs.chunks(MESSAGE_ROWS).chain(needs.is_empty().then_some(needs)) {
            self.add_fact(BuildFact::Dependencies(Dependencies { job, needs: needs.into() }));
        }
    }

    /// Gives a new step of the graph that takes no time, and has these dependencies.
    pub fn join(&mut self, needs: &[Dependency]) -> JobId {
        let step = Self::new_id();
        self.add_dependencies(step, needs);
        step
    }

    /// One step that ends when all of `steps` have.
    pub fn join_ends(&mut self, steps: &[JobId]) -> Option<JobId> {
        let needs = Vec::from_iter(steps.iter().copied().map(Dependency::on_end_of));
        if steps.len() > 1 { Some(self.join(&needs)) } else { steps.first().copied() }
    }

    pub fn amend_job(&mut self, id: JobId, amend: impl FnOnce(&mut Job)) {
        if let Some(job) = self.jobs.get_mut(&id) {
            amend(&mut job.row);
            job.has_changed = true;
        }
    }

    pub fn add_fact(&mut self, fact: BuildFact) {
        self.facts.push(fact);
    }

    /// Copies the latest readings of the processes that run, and adds them up for each job.
    pub fn read(&mut self, members: &HashMap<Pid, Member>) {
        let mut sums: HashMap<JobId, ProcessReading> = HashMap::default();
        for (pid, process) in &mut self.processes {
            if let Some(&Member { reading, .. }) = members.get(pid) {
                (process.row.cpu, process.row.rss_peak) = (reading.cpu, reading.rss_peak);
                (process.rss, process.cpu_wait) = (reading.rss, reading.cpu_wait);
            }
            if let Some(sum) = process.row.job.map(|job| sums.entry(job).or_default()) {
                sum.cpu = sum_of(sum.cpu, process.row.cpu);
                sum.cpu_wait = sum_of(sum.cpu_wait, process.cpu_wait);
                sum.rss += process.rss;
                sum.rss_peak = sum.rss_peak.max(process.row.rss_peak);
            }
        }
        for (id, sum) in sums {
            let Some(job) = self.jobs.get_mut(&id) else { continue };
            let before = (job.row.cpu, job.row.rss);
            job.row.cpu =
                job.row.cpu.max(sum.cpu.map(|cpu| cpu + job.cpu_of_ended.unwrap_or_default()));
            job.row.cpu_wait = job.row.cpu_wait.max(sum_of(sum.cpu_wait, job.cpu_wait_of_ended));
            job.row.rss = sum.rss_peak.and(Some(sum.rss));
            job.row.rss_peak = job.row.rss_peak.max(sum.rss_peak).max(job.row.rss);
            job.has_changed |= before != (job.row.cpu, job.row.rss);
        }
    }

    /// Everything that has changed since the last call.
    pub fn take_facts(&mut self, now: Nanos) -> Vec<BuildFact> {
        let mut facts = Vec::new();
        for job in self.jobs.values_mut() {
            facts.extend(
                std::mem::take(&mut job.has_changed).then(|| BuildFact::Job(job.row.clone())),
            );
        }
        self.jobs.retain(|_, job| job.row.end.is_none_or(|end| now - end < AMENDABLE));
        facts.append(&mut self.facts);
        for process in self.processes.values_mut() {
            let BuildProcess { id, cpu, rss_peak, .. } = process.row;
            let usage = ProcessUsage { process: id, cpu, rss_peak };
            match process.sent.replace(usage) {
                None => facts.push(BuildFact::Process(process.row.clone())),
                Some(sent) if sent != usage => facts.push(BuildFact::Usage(usage)),
                Some(_) => {}
            }
        }
        facts
    }
}
