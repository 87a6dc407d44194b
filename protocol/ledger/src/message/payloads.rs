//! The payloads of the messages that have no module of their own.

use crate::build::Exit;
use crate::histogram::Histogram;
use crate::ids::{CounterId, PathId, PhaseId, Pid, StreamId, WorkerId};
use crate::measure::{Measure, Measures};
use crate::suspension::{self, Part};
use crate::totals::{Cost, PathTimes, RssSeen};
use crate::units::{Bytes, Nanos};

macro_rules! payloads {
    ($($item:item)*) => {
        $(#[derive(Clone, Debug, PartialEq)] $item)*
    };
}

payloads! {
    /// Whose stream this is.
    pub struct Hello {
        pub label: String,
        pub pid: Option<Pid>,
        /// The stream's moment 0, since the Unix epoch. It tells apart processes with one id.
        pub started: Option<Nanos>,
        pub origin: Origin,
    }

    /// What made a stream, and so what it can tell.
    #[derive(Copy, Eq)]
    pub enum Origin {
        Probe,
        /// Another tool's spans, with their moments.
        Trace,
        /// Durations with no moments: there is no timeline, and no wall time unless a tick gives it.
        Log,
        /// A program seen from outside: RSS and CPU, but no phases.
        Unprobed,
        /// Something that only a later version knows.
        Unknown,
    }

    /// Where a phase is opened in the source. Zeros where it is named at run time.
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    pub struct Site {
        pub line: u32,
        pub column: u32,
    }

    /// Names the next id, or gives a known one an earlier site.
    pub struct PhaseName {
        pub id: PhaseId,
        pub name: String,
        pub site: Site,
    }

    #[derive(Copy)]
    pub struct PathName {
        pub id: PathId,
        pub parent: PathId,
        pub phase: PhaseId,
    }

    pub struct CounterName {
        pub id: CounterId,
        pub name: String,
    }

    /// Introduces a worker, or renames it.
    pub struct WorkerName {
        pub id: WorkerId,
        /// If empty, the worker keeps the name that it has, or is named by its number.
        pub name: String,
        /// Its process, where that is not the stream's.
        pub pid: Option<Pid>,
        pub started: Nanos,
    }

    /// The process at one moment.
    #[derive(Copy, Default)]
    pub struct ProcessSample {
        pub time: Nanos,
        pub rss: Option<Bytes>,
        /// The system's high-water mark of RSS.
        pub rss_peak: Option<Bytes>,
        /// CPU time so far, over all threads.
        pub cpu: Option<Nanos>,
        /// The container's memory limit.
        pub limit: Option<Bytes>,
        /// Live heap, where allocations are tracked.
        pub heap: Option<Bytes>,
        /// Page faults so far, over all threads. It is known only if the workers report theirs.
        pub page_faults: Option<u64>,
        /// The part of RSS that is mapped files and shared memory.
        pub rss_of_files: Option<Bytes>,
    }

    pub struct PathChanges {
        pub worker: WorkerId,
        pub rows: Vec<PathChange>,
    }

    pub struct PathChange {
        pub path: PathId,
        pub times: PathTimes,
        /// Of the spans that ended.
        pub durations: Histogram,
    }

    /// What one worker adds to measures. A function's own measures travel with its times.
    #[derive(Default)]
    pub struct MeasureChanges {
        pub worker: WorkerId,
        /// The worker's sums.
        pub own: Measures,
        /// The sums over all functions, whether or not their changes are sent.
        pub functions: Measures,
        pub paths: Vec<(PathId, Measures)>,
    }

    /// What the sender of a stream does, that earlier versions did not.
    #[derive(Default)]
    pub struct Capabilities {
        /// Changes that come between two ticks share in the rise of RSS at the next one.
        pub credits_early_changes: bool,
        /// The measures that it keeps, so that one with no value is 0 and not unknown.
        pub measures: Vec<Measure>,
        /// It sends the time that each function spent inside itself.
        pub times_recursion: bool,
    }

    /// The CPUs that a process can use.
    #[derive(Copy, Default)]
    pub struct Processors {
        /// How many it may run on.
        pub cores: u32,
        /// Its container's quota, in thousandths of a core.
        pub quota: Option<u32>,
        /// For how long that quota has stopped the container since the run began, summed over CPUs.
        pub throttled: Nanos,
    }

    pub struct CountChanges {
        pub worker: WorkerId,
        pub rows: Vec<(PathId, CounterId, u64)>,
    }

    /// Spans that ended, in that order. Detail only: no total depends on them.
    pub struct Spans {
        pub worker: WorkerId,
        pub spans: Vec<Span>,
        /// How many more ended but were left out, the shortest first.
        pub thinned: u64,
    }

    pub struct Span {
        pub subject: Subject,
        pub start: Nanos,
        pub duration: Nanos,
        /// Set if this is one stretch of a span that can be suspended.
        pub part: Option<Part>,
    }

    /// What a span times. Each variant is a stack of its own.
    pub enum Subject {
        Phase(PathId),
        Function(String),
    }

    /// A worker's open spans, outermost first, with their starts.
    #[derive(Default)]
    pub struct OpenSpans {
        pub worker: WorkerId,
        pub phases: Vec<(PathId, Nanos)>,
        pub functions: Vec<(String, Nanos)>,
        /// Open spans left out of the middle of very deep stacks.
        pub hidden: u64,
        /// The latest push or pop.
        pub changed: Nanos,
    }

    /// Closes one worker's part of an interval.
    #[derive(Copy)]
    pub struct Work {
        pub worker: WorkerId,
        pub until: Nanos,
        /// The interval's length. In a snapshot it is 0.
        pub length: Nanos,
        /// Time in the interval with any span open.
        pub busy: Nanos,
        /// What all functions cost in the interval, whether or not their changes were sent.
        pub functions: Cost,
        /// The thread's CPU time so far.
        pub cpu: Option<Nanos>,
        /// The thread is gone. Spans still open on it are unfinished.
        pub ended: bool,
    }

    /// Something that qualifies the numbers, and how many more times it happened.
    pub struct Warning {
        pub text: String,
        pub count: u64,
    }

    /// One verbose message, which may have many lines, or a piece of one.
    pub struct VerboseLine {
        pub worker: WorkerId,
        pub time: Nanos,
        pub path: PathId,
        pub function: String,
        pub text: String,
        /// Its text is the next piece of the message before.
        pub continues: bool,
    }

    /// What a snapshot holds of a path over all workers.
    pub struct PathDetail {
        pub path: PathId,
        pub durations: Histogram,
        pub rss: RssSeen,
    }

    /// RSS over the time since the point before.
    #[derive(Copy)]
    pub struct RssPoint {
        pub time: Nanos,
        /// At `time`.
        pub rss: Bytes,
        /// The most that was seen.
        pub high: Bytes,
        /// The most live heap that was seen.
        pub heap: Option<Bytes>,
    }

    /// More of a worker's past, in order.
    pub struct Timeline {
        pub worker: WorkerId,
        pub slices: Vec<Slice>,
    }

    /// What a worker mostly did in a period of time. It was idle where there is no slice.
    pub struct Slice {
        pub start: Nanos,
        pub length: Nanos,
        pub busy: Nanos,
        pub path: PathId,
        /// How much of `busy` is known to be in `path`.
        pub in_path: Nanos,
        pub function: Option<String>,
    }

    /// The blocks allocated in one path. Their size and lifetime are estimated from samples.
    #[derive(Copy, Default)]
    pub struct HeapContext {
        pub path: PathId,
        pub live: Bytes,
        pub peak: Bytes,
        /// Blocks that are still live count as if freed now.
        pub mean_lifetime: Option<Nanos>,
        pub counted: CountedBlocks,
        /// In the empty path: what was allocated by threads that were no workers.
        pub outside_workers: Cost,
    }

    /// MemProf's sums, over the blocks whose accesses the program has counted.
    #[derive(Copy, Default)]
    pub struct CountedBlocks {
        pub blocks: u64,
        /// Of accesses for each byte and second, times 100.
        pub density_sum: u64,
        pub lifetime_sum_ms: u64,
        /// The size of those that are still live.
        pub live: Bytes,
    }

    pub enum RunFact {
        /// The command that was started.
        Command(String),
        Exit(Exit),
        Warning(String),
        /// How long the command ran, if no stream is its own: a script or `make` over probes.
        Length(Nanos),
        /// The command's own process has a probe, so its tree of processes is not sampled any more,
        /// and the samples so far are no part of the run.
        CommandIsProbed,
        /// This stream holds the sums of so many processes that have ended.
        Merged((StreamId, u64)),
    }

    /// What one viewer asks of a probe. It replaces that viewer's last request.
    #[derive(Default, Eq)]
    pub struct Focus {
        /// Functions in which verbose lines are on; `*` means all.
        pub verbose: Vec<String>,
        /// Functions never to merge into `(other)`.
        pub keep: Vec<String>,
    }
}

impl Span {
    pub fn end(&self) -> Nanos {
        self.start + self.duration
    }

    /// Its duration, and that of the stretches before it if it was resumed.
    pub fn length(&self) -> Nanos {
        suspension::length(self.duration, self.part)
    }

    /// `None` for a function.
    pub fn path(&self) -> Option<PathId> {
        match self.subject {
            Subject::Phase(path) => Some(path),
            Subject::Function(_) => None,
        }
    }
}

impl Slice {
    pub fn end(&self) -> Nanos {
        self.start + self.length
    }
}

impl CountedBlocks {
    /// One block's part of the sums, in LLVM's truncating arithmetic.
    pub fn of_block(size: Bytes, accesses: u64, lifetime: Nanos, is_live: bool) -> Self {
        let lifetime_sum_ms = lifetime.0 / 1_000_000;
        let per_byte = accesses.saturating_mul(100) / size.0.max(1);
        let density_sum = per_byte.saturating_mul(1000) / lifetime_sum_ms.max(1);
        let live = if is_live { size } else { Bytes::ZERO };
        Self { blocks: 1, density_sum, lifetime_sum_ms, live }
    }
}

impl std::ops::AddAssign for CountedBlocks {
    fn add_assign(&mut self, other: Self) {
        self.blocks = self.blocks.saturating_add(other.blocks);
        self.density_sum = self.density_sum.saturating_add(other.density_sum);
        self.lifetime_sum_ms = self.lifetime_sum_ms.saturating_add(other.lifetime_sum_ms);
        self.live += other.live;
    }
}

impl Focus {
    /// Asks for what `other` does, too.
    pub fn add(&mut self, other: &Self) {
        self.verbose.extend_from_slice(&other.verbose);
        self.keep.extend_from_slice(&other.keep);
    }

    pub fn is_verbose_in(&self, function: &str) -> bool {
        self.verbose.iter().any(|name| name == "*" || name == function)
    }

    /// Every function that is named.
    pub fn functions(&self) -> impl Iterator<Item = &String> {
        self.verbose.iter().chain(&self.keep)
    }
}
