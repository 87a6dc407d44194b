//! Asks a running ninja's own program for its graph, and matches its jobs to the edges of that.

mod graph;
mod query;

use std::collections::hash_map::Entry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use phasetop_ledger::build::Dependency;
use phasetop_ledger::{JobId, Pid};
use phasetop_system::process::own_executable;

use crate::source::jobs::naming;
use crate::source::jobs::plan::{self, Planner};
use crate::source::jobs::roster::Roster;
use graph::NinjaGraph;
use query::Query;

/// Jobs are held back this long for the graph. Those that come before it are named as in any build.
const PATIENCE: Duration = Duration::from_secs(10);

enum GraphState {
    /// A build with nothing to do starts no job, so the graph is not read before the first.
    Unread,
    /// Since this moment.
    Reading(Receiver<io::Result<NinjaGraph>>, Instant),
    Read(NinjaGraph),
    Failed(String),
}

/// What stands for each node in the build's graph: a job, or a step that joins several. `None` for
/// a node with no job behind it.
type Steps = HashMap<usize, Option<JobId>>;

/// One running ninja: its graph, once that has been read, and the jobs that it has started.
pub struct Ninja {
    query: Query,
    state: GraphState,
    manifest_written: Option<SystemTime>,
    steps: Steps,
    pid: Pid,
    folder: PathBuf,
    /// There is one from the first job on.
    pub planner: Option<Planner>,
}

impl Ninja {
    /// `None` if its program may not be run.
    pub fn of(pid: Pid, words: &[String]) -> Option<Self> {
        let query = Query::new(own_executable(pid)?, words.get(1..)?);
        Some(Self {
            query,
            state: GraphState::Unread,
            manifest_written: None,
            steps: Steps::default(),
            pid,
            folder: PathBuf::new(),
            planner: None,
        })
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
        if let Some(folder) = folder.filter(|_| self.steps.is_empty()) {
            self.folder = folder.into();
            let manifest = folder.join(&self.query.manifest).metadata();
            let written = manifest.and_then(|manifest| manifest.modified()).ok();
            let has_changed = std::mem::replace(&mut self.manifest_written, written) != written;
            if has_changed || matches!(self.state, GraphState::Unread) {
                let (sender, receiver) = mpsc::channel();
                let (query, folder) = (self.query.clone(), folder.to_owned());
                std::thread::spawn(move || _ = sender.send(query.run(&folder)));
                self.state = GraphState::Reading(receiver, Instant::now());
            }
        }
        let GraphState::Reading(receiver, _) = &self.state else { return true };
        self.state = match receiver.recv_timeout(patience) {
            Ok(Ok(graph)) => GraphState::Read(graph),
            Ok(Err(error)) => GraphState::Failed(error.to_string()),
            Err(RecvTimeoutError::Timeout) => return false,
            Err(error) => GraphState::Failed(error.to_string()),
        };
        true
    }

    /// If the graph has the command of this child of ninja, calls `open` with its output to open
    /// its job, and gives that job its dependencies.
    pub fn start_job(
        &mut self,
        words: &[String],
        roster: &mut Roster,
        open: impl FnOnce(&mut Roster, &str) -> JobId,
    ) -> Option<JobId> {
        let GraphState::Read(graph) = &mut self.state else { return None };
        let node = graph.start(words)?;
        let job = open(roster, graph.output(node));
        add_steps_behind(graph, node, &mut self.steps, roster);
        roster.add_dependencies(job, &dependencies(graph, node, &self.steps));
        self.steps.insert(node, Some(job));
        if let Some(process) = roster.process(self.pid) {
            let start = || {
                let (manifest, slots) =
                    (self.folder.join(&self.query.manifest), naming::given_slots(&process.words));
                plan::plan_ninja(
                    &process.row,
                    graph.edges(),
                    (self.folder.clone(), manifest),
                    slots,
                )
            };
            self.planner.get_or_insert_with(start).note_job(graph.output(node).into(), job);
        }
        Some(job)
    }

    pub fn into_warning(self) -> Option<String> {
        let GraphState::Failed(why) = self.state else { return None };
        Some(format!("ninja's graph could not be read, so its critical path is a guess: {why}"))
    }
}

fn dependencies(graph: &NinjaGraph, node: usize, steps: &Steps) -> Vec<Dependency> {
    let mut jobs: Vec<JobId> = graph.needs(node).iter().filter_map(|it| *steps.get(it)?).collect();
    jobs.sort_unstable();
    jobs.dedup();
    jobs.into_iter().map(Dependency::on_end_of).collect()
}

/// All that `node` waits for has been built by now. So a node on the way that has no job was up to
/// date, is phony, or was missed, and only passes on what it needs in turn.
fn add_steps_behind(graph: &NinjaGraph, node: usize, steps: &mut Steps, roster: &mut Roster) {
    // Each node is visited twice: on the way down, and once all that it needs has been visited.
    let mut stack: Vec<(usize, bool)> = graph.needs(node).iter().map(|&it| (it, false)).collect();
    while let Some((next, is_return)) = stack.pop() {
        if is_return {
            let step = match &dependencies(graph, next, steps)[..] {
                [] => None,
                [only] => Some(only.job),
                several => {
                    let phony = Roster::new_id();
                    roster.add_dependencies(phony, several);
                    Some(phony)
                }
            };
            steps.insert(next, step);
        } else if let Entry::Vacant(entry) = steps.entry(next) {
            entry.insert(None);
            stack.push((next, true));
            stack.extend(graph.needs(next).iter().map(|&it| (it, false)));
        }
    }
}
