//! What is said of a build: its jobs, their processes, and which job needed which.
//!
//! These facts belong to the whole run. A ledger does not keep them, so they outlast any one stream.

use crate::ids::{JobId, Pid, ProcessId};
use crate::quality::Quality;
use crate::units::{Bytes, Nanos};

/// The name of a job begins with this if it is a check of a configure script.
pub const CHECK_PREFIX: &str = "checking ";

/// A later fact about a job or a process replaces the earlier one with that id.
#[derive(Clone, Debug, PartialEq)]
pub enum BuildFact {
    Summary(BuildSummary),
    Job(Job),
    Dependencies(Dependencies),
    Process(BuildProcess),
    Usage(ProcessUsage),
    Kill(Kill),
    Cause(JobCause),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BuildSummary {
    /// The moment from which the build's times count, since the Unix epoch. Without it, they count
    /// from the start of the run.
    pub started: Option<Nanos>,
    pub graph: GraphSource,
    /// How many jobs the build tool was told to run at once.
    pub slots: Option<u32>,
    /// Each fork and exec was traced, so no process is missing.
    pub has_every_process: bool,
    /// The CPU time of the whole tree that no process which was seen accounts for.
    pub unaccounted_cpu: Option<Nanos>,
    /// How many jobs, processes and dependencies have been left out to keep within a limit.
    pub left_out: u64,
}

/// Where the dependencies between jobs come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GraphSource {
    /// None are known, so they can only be guessed from when the jobs ran.
    #[default]
    Timing,
    Cargo,
    Ninja,
    /// The flow events of a trace.
    Flows,
    /// A program's calls of `needs`.
    Needs,
    /// The build tool has given its own critical path, and no other dependency.
    ReportedPath,
    /// An estimate from the files that the jobs read and write.
    Files,
}

/// One command of a build, with all the processes under it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub id: JobId,
    pub name: String,
    pub start: Nanos,
    /// `None` while it runs.
    pub end: Option<Nanos>,
    /// The quality of its duration.
    pub quality: Quality,
    /// Its outermost process, which has its command line and its exit status.
    pub process: Option<ProcessId>,
    pub cpu: Option<Nanos>,
    /// The sum over its processes, when they were last looked at.
    pub rss: Option<Bytes>,
    pub rss_peak: Option<Bytes>,
    /// How long its threads, added up, were ready to run and had no core.
    pub cpu_wait: Option<Nanos>,
    pub pool: Option<JobPool>,
    /// Its dependencies are estimated from its files, and do not come from a build tool.
    pub has_estimated_needs: bool,
}

/// Of the jobs that have a pool of one id, only `depth` may run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobPool {
    pub id: u32,
    pub depth: u32,
}

/// Adds to what a job had to wait for. An empty list says that the job needed nothing, whereas the
/// dependencies of a job without this fact are unknown.
///
/// An id that no [`Job`] has stands for a step that took no time, such as a phony target.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependencies {
    pub job: JobId,
    pub needs: Vec<Dependency>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub job: JobId,
    /// How long after that job's start the needed part was ready. `None` means at its end.
    pub ready_after: Option<Nanos>,
}

impl Dependency {
    pub fn on_end_of(job: JobId) -> Self {
        Self { job, ready_after: None }
    }
}

/// A process that was seen under the watched command, or that command's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildProcess {
    pub id: ProcessId,
    pub pid: Pid,
    pub parent: Option<Pid>,
    /// `None` for a build tool, and for a shell that only starts jobs.
    pub job: Option<JobId>,
    /// The name of its program, without the folder.
    pub tool: String,
    pub command: String,
    pub start: Nanos,
    /// `None` while it runs.
    pub end: Option<Nanos>,
    pub exit: Option<Exit>,
    /// Its own, without that of its children.
    pub cpu: Option<Nanos>,
    pub rss_peak: Option<Bytes>,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Status(i32),
    Signal(i32),
}

/// Brings a running process up to date, without repeating its command line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProcessUsage {
    pub process: ProcessId,
    pub cpu: Option<Nanos>,
    pub rss_peak: Option<Bytes>,
}

/// A process was ended by SIGKILL, which is what the system sends when memory runs out.
#[derive(Clone, Debug, PartialEq)]
pub struct Kill {
    pub time: Nanos,
    /// The name of the process's job, or else of its program.
    pub victim: String,
    /// The system's count of out-of-memory kills rose at that time.
    pub is_out_of_memory: bool,
    /// The name and the RSS of each job that was running, the largest first.
    pub running: Vec<(String, Bytes)>,
}

/// Why a job ran. It follows that job's first fact.
#[derive(Clone, Debug, PartialEq)]
pub struct JobCause {
    pub job: JobId,
    pub trigger: RebuildTrigger,
    /// The file, the variable's name or the job that the trigger is about.
    pub subject: String,
    /// The rebuilt input through which the trigger reached this job, unless it did so directly.
    pub through: Option<String>,
}

/// What began a chain of rebuilds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RebuildTrigger {
    FileChanged,
    FileMissing,
    VariableChanged,
    CommandChanged,
    /// The job has run before, but only with other features, flags or compiler.
    SettingsChanged,
    NeverBuilt,
    /// The build tool's files do not tell.
    Unknown,
}

/// A probed program has said that `function` could not start before `needed` had ended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub function: String,
    pub needed: String,
}
