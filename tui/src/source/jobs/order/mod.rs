//! Works out which jobs had to wait for which, where no build tool says so.
//!
//! There are two sources. One is the files that the jobs name. The other is how build tools are nested:
//! a shell runs them one after the other, and all that a command of ninja runs is that command.

mod files;
mod named;

use std::path::Path;

use foldhash::HashMap;
use phasetop_ledger::build::Dependency;
use phasetop_ledger::{JobId, Nanos, Pid};
use phasetop_system::Program;

use super::naming::{Tool, program_name};
use super::roster::Roster;
use files::FileGraph;
use named::NamedFiles;

/// Shells between two build tools are followed this deep.
const MOST_SHELLS: usize = 16;

/// A process, as far as it orders the jobs under it.
#[derive(Default)]
struct ProcessOrder {
    parent: Option<Pid>,
    /// What every job has to wait for that it starts from now on.
    after: Option<JobId>,
    /// What has been done under it.
    done: Vec<JobId>,
    /// It is a build tool, which runs its children side by side.
    is_tool: bool,
    /// It is a build tool, or has run one.
    has_tool: bool,
    /// The step that stands for all of it in ninja's graph.
    step: Option<JobId>,
    running_children: usize,
    /// The one of its running children that has had no other beside it, if there is such a one.
    only_child: Option<Pid>,
}

struct StartedJob {
    parent: Option<Pid>,
    after: Option<JobId>,
    source: NeedsSource,
    named: NamedFiles,
}

/// Where a job's dependencies come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NeedsSource {
    NinjaGraph,
    Files,
    /// From cargo if that claims it, and else from nowhere.
    Elsewhere,
}

#[derive(Default)]
pub struct JobOrder {
    processes: HashMap<Pid, ProcessOrder>,
    running: HashMap<JobId, StartedJob>,
    files: FileGraph,
}

impl JobOrder {
    pub fn start_process(&mut self, pid: Pid, parent: Option<Pid>) {
        let after = parent.and_then(|parent| self.processes.get_mut(&parent)).and_then(|parent| {
            parent.only_child = (parent.running_children == 0).then_some(pid);
            parent.running_children += 1;
            parent.after
        });
        self.processes.insert(pid, ProcessOrder { parent, after, ..ProcessOrder::default() });
    }

    /// A build tool waits for all that the shells around it have done.
    pub fn start_build_tool(&mut self, pid: Pid, roster: &mut Roster) {
        let (mut needs, mut next) = (Vec::new(), Some(pid));
        for _ in 0..MOST_SHELLS {
            let shell = next.and_then(|pid| self.processes.get_mut(&pid));
            let Some(shell) = shell.filter(|shell| !shell.is_tool) else { break };
            shell.done = Vec::from_iter(roster.join_ends(&shell.done));
            needs.extend(&shell.done);
            next = shell.parent;
        }
        if let Some(tool) = self.processes.get_mut(&pid) {
            needs.extend(tool.after);
            (tool.after, tool.is_tool, tool.has_tool) = (roster.join_ends(&needs), true, true);
        }
    }

    /// What a shell starts after a build tool has ended waits for all the jobs of that.
    ///
    /// So does what a make starts, if it ran that tool alone although the build has several `slots`.
    pub fn end_process(&mut self, pid: Pid, slots: Option<u32>, roster: &mut Roster) {
        let Some(ended) = self.processes.remove(&pid) else { return };
        if let Some(parent) = ended.parent.and_then(|it| self.processes.get_mut(&it)) {
            parent.running_children = parent.running_children.saturating_sub(1);
        }
        let Some(all) = roster.join_ends(&ended.done) else { return };
        if let Some(step) = ended.step {
            roster.add_dependencies(step, &[Dependency::on_end_of(all)]);
        }
        let Some(parent) = ended.parent.and_then(|it| self.processes.get_mut(&it)) else { return };
        parent.done.push(all);
        let tool = ended.parent.and_then(|it| roster.process(it)).map(|it| Tool::of(&it.row.tool));
        // Other jobs that still run may have held the slots that this make lacked.
        let was_awaited = tool == Some(Tool::Scheduler)
            && slots > Some(1)
            && parent.only_child == Some(pid)
            && self.running.is_empty();
        if ended.has_tool && (!parent.is_tool || was_awaited) {
            parent.after = roster.join_ends(&Vec::from_iter(parent.after.into_iter().chain([all])));
            parent.has_tool = true;
        }
    }

    /// `pid` is the job's outermost process.
    pub fn start_job(
        &mut self,
        job: JobId,
        pid: Pid,
        mut source: NeedsSource,
        roster: &mut Roster,
    ) {
        let Some(&ProcessOrder { parent, after, .. }) = self.processes.get(&pid) else { return };
        let tool = parent.and_then(|parent| roster.process(parent)).map(|it| &*it.row.tool);
        // The commands of these tools do not name what they need.
        let has_own_graph = |tool| {
            matches!(Tool::of(tool), Tool::Ninja | Tool::Go) || program_name(tool) == "cargo"
        };
        if source == NeedsSource::Files && tool.is_some_and(has_own_graph) {
            source = NeedsSource::Elsewhere;
        }
        self.running.insert(job, StartedJob { parent, after, source, named: Default::default() });
    }

    /// Notes a command that runs as a part of `job`.
    pub fn note_command(&mut self, job: JobId, words: &[String], folder: Option<&Path>) {
        let job = self.running.get_mut(&job).filter(|job| job.source == NeedsSource::Files);
        if let Some((job, folder)) = job.zip(folder) {
            job.named.add_command(words, folder);
        }
    }

    /// `zero` is the moment from which the jobs' times count, since the Unix epoch.
    pub fn end_job(&mut self, id: JobId, zero: Option<Nanos>, roster: &mut Roster) {
        let Some(job) = self.running.remove(&id) else { return };
        let is_in_graph = match (job.source, zero) {
            (source, _) if source == NeedsSource::NinjaGraph || roster.is_claimed(id) => {
                if let Some(after) = job.after {
                    roster.add_dependencies(id, &[Dependency::on_end_of(after)]);
                }
                true
            }
            (NeedsSource::Files, Some(zero)) => {
                self.files.add_job(id, (job.named, job.after), zero, roster)
            }
            _ => false,
        };
        let parent = job.parent.and_then(|parent| self.processes.get_mut(&parent));
        if let Some(parent) = parent.filter(|_| is_in_graph) {
            parent.done.push(id);
        }
    }

    pub fn is_of_ninja(&self, job: JobId) -> bool {
        self.running.get(&job).is_some_and(|job| job.source == NeedsSource::NinjaGraph)
    }

    /// A command of ninja, whose outermost process is `pid`, has turned out to be a build. Gives the step
    /// that ends when all of that has.
    pub fn open_up(&mut self, job: JobId, pid: Pid) -> JobId {
        let step = Roster::new_id();
        if let Some(process) = self.processes.get_mut(&pid) {
            (process.after, process.step) = (Some(job), Some(step));
            process.done.push(job);
        }
        step
    }
}

/// Whether a process under a command of ninja runs a build of its own. The builds with which CMake tests
/// a compiler are a part of configuring.
pub fn is_inner_build(program: &Program) -> bool {
    let is_tool = Tool::of(&program.words[0]) == Tool::Ninja
        || matches!(program_name(&program.words[0]), "make" | "gmake" | "cargo");
    let builds_nothing =
        |word: &String| word.starts_with("cmTC_") || word == "-t" || word == "--version";
    is_tool && !program.is_fork && !program.words.iter().any(builds_nothing)
}
