//! Keeps the facts of a build, in bounded memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use phasetop_ledger::build::{
    BuildFact, BuildProcess, BuildSummary, Dependencies, Dependency, Job, JobCause, Kill,
};
use phasetop_ledger::limits::{MESSAGE_ROWS, NAME_BYTES};
use phasetop_ledger::{JobId, Nanos, ProcessId, name};

/// Past either of these, the shortest quarter of those that have ended is left out.
const MOST_JOBS: usize = 250_000;
const MOST_PROCESSES: usize = 250_000;
/// Further dependencies are left out. A list counts as one more than it holds.
const MOST_DEPENDENCIES: usize = 4_000_000;
/// Once the names and command lines take this much, further ones are cut to `SHORT_TEXT_BYTES`.
const MOST_TEXT_BYTES: usize = 64 << 20;
const SHORT_TEXT_BYTES: usize = 200;
/// The first kills are kept, since later ones are mostly their consequences.
const MOST_KILLS: usize = 8;

/// Its rows are shared between clones, since a replay keeps many.
#[derive(Clone, Debug, Default)]
pub struct BuildLog {
    summary: BuildSummary,
    jobs: BTreeMap<JobId, Arc<Job>>,
    dependencies: BTreeMap<JobId, Arc<Vec<Dependency>>>,
    processes: BTreeMap<ProcessId, Arc<BuildProcess>>,
    causes: BTreeMap<JobId, Arc<JobCause>>,
    kills: Vec<Kill>,
    dependency_count: usize,
    text_bytes: usize,
    /// What this log has left out, besides what its source had.
    left_out: u64,
}

impl BuildLog {
    /// The jobs and processes of logs that have no ids in common, and the same clock.
    pub fn side_by_side(logs: Vec<Self>) -> Self {
        let mut all = Self::default();
        let mut watched = logs.iter().filter(|log| !log.processes.is_empty());
        all.summary.has_every_process = watched.all(|log| log.summary.has_every_process);
        let unaccounted = logs.iter().filter_map(|log| log.summary.unaccounted_cpu);
        all.summary.unaccounted_cpu = unaccounted.reduce(|a, b| a + b);
        for log in logs {
            all.left_out = all.left_out.saturating_add(log.summary().left_out);
            all.jobs.extend(log.jobs);
            all.causes.extend(log.causes);
            all.processes.extend(log.processes);
        }
        all
    }

    pub fn apply(&mut self, fact: BuildFact) {
        match fact {
            BuildFact::Summary(summary) => self.summary = summary,
            BuildFact::Job(job) => self.put_job(job),
            BuildFact::Dependencies(dependencies) => self.add_dependencies(dependencies),
            BuildFact::Process(process) => self.put_process(process),
            BuildFact::Usage(usage) => {
                if let Some(process) = self.processes.get_mut(&usage.process).map(Arc::make_mut) {
                    (process.cpu, process.rss_peak) = (usage.cpu, usage.rss_peak);
                }
            }
            BuildFact::Kill(kill) if self.kills.len() < MOST_KILLS => self.kills.push(kill),
            BuildFact::Kill(_) => {}
            BuildFact::Cause(cause) => self.put_cause(cause),
        }
    }

    pub fn summary(&self) -> BuildSummary {
        let left_out = self.summary.left_out.saturating_add(self.left_out);
        BuildSummary { left_out, ..self.summary }
    }

    pub fn jobs(&self) -> impl ExactSizeIterator<Item = &Arc<Job>> {
        self.jobs.values()
    }

    pub fn job(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(&id).map(Arc::as_ref)
    }

    /// In the order in which they were found.
    pub fn processes(&self) -> impl ExactSizeIterator<Item = &BuildProcess> {
        self.processes.values().map(Arc::as_ref)
    }

    /// The outermost process of a job, which has its command line and exit status.
    pub fn process_of(&self, job: &Job) -> Option<&BuildProcess> {
        self.processes.get(&job.process?).map(Arc::as_ref)
    }

    pub fn cause_of(&self, job: &Job) -> Option<&JobCause> {
        self.causes.get(&job.id).map(Arc::as_ref)
    }

    pub fn kills(&self) -> &[Kill] {
        &self.kills
    }

    pub(super) fn dependencies(&self) -> impl Iterator<Item = (JobId, &[Dependency])> {
        self.dependencies.iter().map(|(&job, needs)| (job, needs.as_slice()))
    }

    /// The facts that rebuild this log.
    pub fn facts(&self) -> impl Iterator<Item = BuildFact> {
        let summary = Some(self.summary()).filter(|summary| *summary != BuildSummary::default());
        let dependencies = self.dependencies().flat_map(|(job, needs)| {
            let pieces = needs.chunks(MESSAGE_ROWS).chain(needs.is_empty().then_some(needs));
            pieces.map(move |needs| Dependencies { job, needs: needs.into() })
        });
        (summary.map(BuildFact::Summary).into_iter())
            .chain(self.jobs().map(|job| BuildFact::Job(Job::clone(job))))
            .chain(self.causes.values().map(|cause| BuildFact::Cause(JobCause::clone(cause))))
            .chain(dependencies.map(BuildFact::Dependencies))
            .chain(self.processes().cloned().map(BuildFact::Process))
            .chain(self.kills.iter().cloned().map(BuildFact::Kill))
    }

    fn put_job(&mut self, mut job: Job) {
        self.text_bytes -= self.jobs.remove(&job.id).map_or(0, |old| old.name.len());
        self.admit_text(&mut job.name, NAME_BYTES);
        job.end = job.end.map(|end| end.max(job.start));
        self.jobs.insert(job.id, Arc::new(job));
        if self.jobs.len() > MOST_JOBS {
            for job in remove_shortest(&mut self.jobs, |job| Some(job.end? - job.start)) {
                self.text_bytes -= job.name.len();
                self.causes.remove(&job.id);
                self.left_out += 1;
            }
        }
    }

    fn put_cause(&mut self, mut cause: JobCause) {
        if self.jobs.contains_key(&cause.job) {
            for text in cause.through.iter_mut().chain([&mut cause.subject]) {
                self.admit_text(text, NAME_BYTES);
            }
            self.causes.insert(cause.job, Arc::new(cause));
        }
    }

    fn put_process(&mut self, mut process: BuildProcess) {
        let text_bytes = |process: &BuildProcess| process.tool.len() + process.command.len();
        self.text_bytes -= self.processes.remove(&process.id).map_or(0, |old| text_bytes(&old));
        self.admit_text(&mut process.tool, NAME_BYTES);
        self.admit_text(&mut process.command, usize::MAX);
        self.processes.insert(process.id, Arc::new(process));
        if self.processes.len() > MOST_PROCESSES {
            for process in remove_shortest(&mut self.processes, |it| Some(it.end? - it.start)) {
                self.text_bytes -= text_bytes(&process);
                self.left_out += 1;
            }
        }
    }

    fn admit_text(&mut self, text: &mut String, most_bytes: usize) {
        let most = if self.text_bytes < MOST_TEXT_BYTES { most_bytes } else { SHORT_TEXT_BYTES };
        if text.len() > most {
            *text = format!("{}…", name::head(text, most));
        }
        self.text_bytes += text.len();
    }

    fn add_dependencies(&mut self, Dependencies { job, needs }: Dependencies) {
        if self.dependency_count + needs.len() >= MOST_DEPENDENCIES {
            self.left_out += needs.len() as u64;
        } else {
            self.dependency_count += needs.len() + 1;
            Arc::make_mut(self.dependencies.entry(job).or_default()).extend(needs);
        }
    }
}

/// Removes a quarter of the rows. Those that have no duration yet go last.
fn remove_shortest<Id: Ord + Copy, Row>(
    rows: &mut BTreeMap<Id, Arc<Row>>,
    duration: impl Fn(&Row) -> Option<Nanos>,
) -> Vec<Arc<Row>> {
    let mut order: Vec<(Nanos, Id)> =
        rows.iter().map(|(&id, row)| (duration(row).unwrap_or(Nanos::MAX), id)).collect();
    let (shortest, ..) = order.select_nth_unstable(rows.len() / 4);
    shortest.iter().filter_map(|(_, id)| rows.remove(id)).collect()
}
