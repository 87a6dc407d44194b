//! Keeps a build's progress up to date on a thread of its own, so that reading the build tool's files
//! never delays a scan of its processes.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use phasetop_ledger::build::Job;
use phasetop_ledger::progress::ProgressReport;
use phasetop_ledger::{JobId, Nanos, Pid};
use phasetop_system::process;

use super::schedule::{self, PlanStep, StepState};

/// After each update the planner rests this many times as long as it took, which bounds its share of
/// a core however large the build is.
const REST: u32 = 50;
/// The first and the last answer are waited for this long at most.
const PATIENCE: Duration = Duration::from_millis(200);

/// The state of each job that has been seen, by the key under which its plan knows it.
pub type SeenJobs = HashMap<String, StepState>;

/// When a process started, since the Unix epoch.
pub fn start_of(pid: Pid) -> Option<Nanos> {
    Some(Nanos::since_epoch()? - process::age(pid)?)
}

/// When a file was last written, since the Unix epoch.
pub fn time_modified(file: &Path) -> Option<Nanos> {
    let modified = file.metadata().ok()?.modified().ok()?;
    Some(modified.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().into())
}

struct PlanRequest {
    now: Nanos,
    /// The jobs that run, or have ended since the request before.
    jobs: Vec<(String, StepState)>,
    most_at_once: usize,
}

pub struct Planner {
    requests: Sender<PlanRequest>,
    /// Each with the moment from which another request is welcome.
    answers: Receiver<(ProgressReport, Instant)>,
    /// `None` while an answer is awaited.
    next_request: Option<Instant>,
    /// The build's start, until the first request has been made.
    unanswered_since: Option<Nanos>,
    running: Vec<(String, JobId)>,
    ended: Vec<(String, StepState)>,
    most_at_once: usize,
}

impl Planner {
    /// `prepare` runs on the new thread. It gives the function that lists the build's steps, unless
    /// they cannot be known. The build began at `since`, and was told to use `slots`.
    pub fn start<F: FnMut(&SeenJobs) -> Vec<PlanStep>>(
        since: Nanos,
        slots: Option<u32>,
        prepare: impl FnOnce() -> Option<F> + Send + 'static,
    ) -> Self {
        let ((requests, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let slots = slots.map_or_else(cores, |slots| slots as usize);
        std::thread::spawn(move || {
            let (mut list_steps, mut seen) = (prepare()?, SeenJobs::default());
            let mut report = ProgressReport { since, ..ProgressReport::default() };
            let mut rest_due = false;
            for PlanRequest { now, jobs, most_at_once } in inbox {
                let start = Instant::now();
                seen.extend(jobs);
                let steps = list_steps(&seen);
                let done = steps.iter().filter(|it| matches!(it.state, StepState::Done(_))).count();
                let unfinished = steps.iter().filter(|step| step.state.is_unfinished()).count();
                report.left = schedule::time_left(&steps, slots, most_at_once);
                if report.left.is_some() || report.done != done as u64 {
                    report.changed = now;
                }
                (report.done, report.total) = (done as u64, Some((done + unfinished) as u64));
                // The first update also fills caches, so it says little of what the others take.
                let rest = if std::mem::replace(&mut rest_due, true) { REST } else { 1 };
                outbox.send((report, start + start.elapsed() * rest)).ok()?;
            }
            Some(())
        });
        let (running, ended, most_at_once) = Default::default();
        Self {
            requests,
            answers,
            next_request: Some(Instant::now()),
            unanswered_since: Some(since),
            running,
            ended,
            most_at_once,
        }
    }

    pub fn note_job(&mut self, key: String, job: JobId) {
        self.running.push((key, job));
    }

    /// Gives a new report if there is one. Call it at each tick, with a way to look up the jobs.
    pub fn poll<'a>(
        &mut self,
        now: Nanos,
        job: impl Fn(JobId) -> Option<&'a Job>,
    ) -> Option<ProgressReport> {
        let mut answer = self.answers.try_iter().last();
        self.next_request = answer.map(|(_, next)| next).or(self.next_request);
        let mut running = Vec::new();
        self.running.retain(|(key, id)| match job(*id).map(|job| (job.start, job.end)) {
            Some((start, None)) => {
                running.push((key.clone(), StepState::Running(now - start)));
                true
            }
            times => {
                let took = times.and_then(|(start, end)| Some(end? - start));
                self.ended.push((key.clone(), StepState::Done(took)));
                false
            }
        });
        let most_at_once = self.most_at_once.max(running.len());
        self.most_at_once = most_at_once;
        if self.next_request.take_if(|next| *next <= Instant::now()).is_some() {
            running.append(&mut self.ended);
            let _ = self.requests.send(PlanRequest { now, jobs: running, most_at_once });
        }
        // A report on a build that was attached to is made at the first tick, so that waits for the
        // first answer. In a build that has just begun the wait is too short to delay a scan.
        if let Some(since) = self.unanswered_since.take() {
            let patience = PATIENCE.min(Duration::from_nanos((now - since).0 / 10));
            answer = self.answers.recv_timeout(patience).ok();
            self.next_request = answer.map(|(_, next)| next);
        }
        answer.map(|(report, _)| report)
    }

    /// The last report, once the tool has ended.
    pub fn finish<'a>(
        mut self,
        now: Nanos,
        job: impl Fn(JobId) -> Option<&'a Job>,
    ) -> Option<ProgressReport> {
        self.next_request = Some(Instant::now());
        let earlier = self.answers.try_iter().last().map(|(report, _)| report);
        let earlier = self.poll(now, job).or(earlier);
        drop(self.requests);
        let later = std::iter::from_fn(|| self.answers.recv_timeout(PATIENCE).ok()).last();
        let last = later.map(|(report, _)| report).or(earlier)?;
        Some(ProgressReport { left: None, ..last })
    }
}
