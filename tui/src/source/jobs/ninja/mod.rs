//! Reads a running ninja's graph, and matches its jobs to the statements of that.

mod causes;
mod commands;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use phasetop_import::ninja::GraphSteps;
use phasetop_ledger::build::{BuildFact, BuildProcess, Job, JobPool};
use phasetop_ledger::progress::ProgressReport;
use phasetop_ledger::{JobId, Nanos, Pid};

use crate::source::jobs::naming;
use crate::source::jobs::plan::{self, Planner};
use crate::source::jobs::roster::Roster;
use causes::NinjaCauses;
use commands::{NinjaCommands, NinjaRequest};

/// Jobs are held back this long for the graph. Those that come before it are named as in any build.
const PATIENCE: Duration = Duration::from_secs(10);

type NinjaFiles = (NinjaCommands, Option<NinjaCauses>);

enum GraphState {
    /// A build with nothing to do starts no job, so the graph is not read before the first.
    Unread,
    /// Since this moment.
    Reading(Receiver<anyhow::Result<NinjaFiles>>, Instant),
    Read(Box<NinjaFiles>),
    Failed(String),
}

/// One running ninja: its graph, once that has been read, and the jobs that it has started.
pub struct Ninja {
    request: NinjaRequest,
    state: GraphState,
    manifest_written: Option<SystemTime>,
    steps: GraphSteps,
    /// Added to the ids of its pools, which keeps them apart from those of other ninjas.
    first_pool: u32,
    pid: Pid,
    /// Since the Unix epoch.
    started: Option<Nanos>,
    folder: PathBuf,
    /// There is one from the first job on.
    planner: Option<Planner>,
    /// The commands that run builds of their own. Their jobs in the roster end when those begin, and
    /// these end with the commands.
    inner_builds: HashMap<JobId, Job>,
}

impl Ninja {
    /// `outer` is the ninja that this one runs under, if there is any.
    pub fn of(pid: Pid, words: &[String], started: Option<Nanos>, outer: Option<&Self>) -> Self {
        let outer_folder =
            outer.map(|it| it.request.outer_folder.as_ref().unwrap_or(&it.folder).clone());
        Self {
            request: NinjaRequest { outer_folder, ..NinjaRequest::of(&words[1..]) },
            first_pool: pid.0.wrapping_mul(1 << 10),
            state: GraphState::Unread,
            manifest_written: None,
            steps: GraphSteps::default(),
            pid,
            // On Windows, the times in ninja's log count from another epoch.
            started: started.filter(|_| cfg!(unix)),
            folder: PathBuf::new(),
            planner: None,
            inner_builds: HashMap::default(),
        }
    }

    /// Whether a job should go ahead, with or without the graph. `folder` is where ninja works.
    pub fn is_ready(&mut self, folder: Option<&Path>) -> bool {
        self.read_graph(folder, Duration::ZERO)
            || matches!(self.state, GraphState::Reading(_, since) if since.elapsed() > PATIENCE)
    }

    pub fn wait_until_ready(&mut self, folder: Option<&Path>) {
        if !self.read_graph(folder, PATIENCE) {
            self.state = GraphState::Failed("it took too long".into());
        }
    }

    /// Says whether there is nothing left to wait for.
    fn read_graph(&mut self, folder: Option<&Path>, patience: Duration) -> bool {
        // A build may begin by writing its manifest anew, before any job of its graph.
        if let Some(folder) = folder.filter(|_| self.planner.is_none()) {
            self.folder = folder.into();
            let manifest = folder.join(&self.request.manifest).metadata();
            let written = manifest.and_then(|manifest| manifest.modified()).ok();
            let has_changed = std::mem::replace(&mut self.manifest_written, written) != written;
            if has_changed || matches!(self.state, GraphState::Unread) {
                let (sender, receiver) = mpsc::channel();
                let (request, folder) = (self.request.clone(), folder.to_owned());
                let started = self.started;
                let with_causes = move |commands: NinjaCommands| {
                    let causes = started.map(|started| NinjaCauses::read(&commands.graph, started));
                    (commands, causes)
                };
                std::thread::spawn(move || {
                    _ = sender.send(NinjaCommands::read(&folder, &request).map(with_causes))
                });
                self.steps = GraphSteps::default();
                self.state = GraphState::Reading(receiver, Instant::now());
            }
        }
        let GraphState::Reading(receiver, _) = &self.state else { return true };
        self.state = match receiver.recv_timeout(patience) {
            Ok(Ok(graph)) => GraphState::Read(graph.into()),
            Ok(Err(error)) => GraphState::Failed(format!("{error:#}")),
            Err(RecvTimeoutError::Timeout) => return false,
            Err(error) => GraphState::Failed(error.to_string()),
        };
        true
    }

    /// If the graph has the command of this child of ninja, calls `open` with its output to open
    /// its job, and gives that job its dependencies and its cause.
    pub fn start_job(
        &mut self,
        words: &[String],
        roster: &mut Roster,
        open: impl FnOnce(&mut Roster, &str) -> JobId,
    ) -> Option<JobId> {
        let GraphState::Read(files) = &mut self.state else { return None };
        let (commands, causes) = &mut **files;
        let statement = commands.start(words)?;
        let job = open(roster, &commands.name(statement));
        let needs = self.steps.start(&commands.graph, (statement, job), |it| roster.join(it));
        roster.add_dependencies(job, &needs);
        if let Some(causes) = causes {
            roster.add_fact(BuildFact::Cause(causes.explain(commands, statement, job)));
        }
        let pool = commands.graph.statements[statement].pool;
        let pool = pool.map(|pool| JobPool { id: self.first_pool.wrapping_add(pool.id), ..pool });
        roster.amend_job(job, |job| job.pool = pool);
        if let Some(process) = roster.process(self.pid).filter(|_| commands.is_needed(statement)) {
            let start = || {
                let (manifest, slots) =
                    (self.folder.join(&self.request.manifest), naming::given_slots(&process.words));
                plan::plan_ninja(
                    &process.row,
                    commands.edges(),
                    (self.folder.clone(), manifest),
                    slots,
                )
            };
            self.planner.get_or_insert_with(start).note_job(commands.output(statement).into(), job);
        }
        Some(job)
    }

    /// The command of a running `job` has turned out to be a build, which has ended when `step` has.
    pub fn open_up(&mut self, job: JobId, step: JobId, roster: &Roster) {
        self.steps.replace(job, step);
        self.inner_builds.extend(roster.job(job).map(|row| (job, row.clone())));
    }

    /// Call it with the last row of each process that this ninja has started.
    pub fn end_child(&mut self, child: &BuildProcess) {
        for command in self.inner_builds.values_mut().filter(|it| it.process == Some(child.id)) {
            command.end = child.end;
        }
    }

    /// Gives a new report if there is one. Call it at each tick.
    pub fn progress(&mut self, now: Nanos, roster: &Roster) -> Option<ProgressReport> {
        self.planner.as_mut()?.poll(now, |job| self.inner_builds.get(&job).or(roster.job(job)))
    }

    /// The last report, once this ninja has ended.
    pub fn last_progress(&mut self, now: Nanos, roster: &Roster) -> Option<ProgressReport> {
        self.planner.take()?.finish(now, |job| self.inner_builds.get(&job).or(roster.job(job)))
    }

    pub fn into_warning(self) -> Option<String> {
        let GraphState::Failed(why) = self.state else { return None };
        Some(format!("ninja's graph could not be read, so its critical path is a guess: {why}"))
    }
}
