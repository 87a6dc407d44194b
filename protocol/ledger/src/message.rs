//! What a stream says, as plain values. `phasetop-protocol` gives each of them its bytes, and
//! `docs/protocol.md` their order.

#[cfg(feature = "viewer")]
use crate::build::BuildFact;
pub use crate::build::Exit;
use crate::build::Need;
use crate::gauge_reading::Reading;
use crate::histogram::Histogram;
use crate::ids::{CounterId, GaugeId, PathId, PhaseId, Pid, ResourceId, StreamId, WorkerId};
#[cfg(feature = "viewer")]
use crate::import::ImportFact;
use crate::location::Location;
use crate::measure::{Measure, Measures};
use crate::resource::{Conflict, LockState, ResourceUse, WaitPeriod};
#[cfg(feature = "viewer")]
use crate::sampling::{ProfileChanges, SamplingState, ThreadStack};
use crate::sampling::{SpanAnswer, SpanQuestion};
use crate::totals::{Cost, FunctionChange, FunctionTotal, PathTimes, RssSeen};
use crate::units::{Bytes, Nanos};

macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident($payload:ty) $(if $feature:literal)?,)*) => {
        /// The variants that a probe neither sends nor reads need the feature `viewer`.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Message {
            $($(#[$doc])* $(#[cfg(feature = $feature)])? $name($payload),)*
        }

        /// A [`Message`] whose payload is borrowed. A probe uses only these, and so it links no code
        /// to copy and to free every kind of payload.
        #[derive(Clone, Copy)]
        pub enum MessageRef<'a> {
            $($(#[cfg(feature = $feature)])? $name(&'a $payload),)*
        }

        impl Payload for Message {
            #[inline]
            fn borrowed(&self) -> MessageRef<'_> {
                match self {
                    $($(#[cfg(feature = $feature)])? Self::$name(payload) => MessageRef::$name(payload),)*
                }
            }
        }

        impl From<MessageRef<'_>> for Message {
            #[inline]
            fn from(message: MessageRef<'_>) -> Self {
                match message {
                    $($(#[cfg(feature = $feature)])? MessageRef::$name(payload) => Self::$name(Clone::clone(payload)),)*
                }
            }
        }
    };
}

messages! {
    /// The frames that follow belong to this stream.
    Stream(StreamId),
    Hello(Hello),
    /// The frames up to the next tick replace everything known of the stream.
    Snapshot(()),
    Phase(PhaseName),
    Path(PathName),
    Counter(CounterName),
    Worker(WorkerName),
    /// Opens an interval, which the next tick closes.
    Sample(Sample),
    Paths(PathChanges),
    Counts(CountChanges),
    Function(FunctionChange),
    Spans(Spans),
    Stacks(Stacks),
    Work(Work),
    /// Every worker is accounted for up to this moment.
    Tick(Nanos),
    /// The run finished. A stream that stops without it was cut off.
    End(()),
    Warning(Warning),
    Verbose(VerboseLine),
    /// So many verbose lines are missing.
    VerboseDropped(u64),
    /// Changes to functions were left out, so any sum so far may be short.
    FunctionsThinned(()),
    /// A function's whole sums, and whether they are exact.
    FunctionTotal((FunctionTotal, bool)),
    PathDetail(PathDetail),
    PhaseRss((PhaseId, RssSeen)),
    RssHistory(Vec<RssPoint>),
    Timeline(Timeline),
    /// A message to a probe.
    Focus(Focus),
    /// To a probe: the sender is about to end its process with `SIGTERM`.
    Terminating(()),
    /// In a recording of several sources: the one that this stream is from. It comes before `Hello`.
    Source(String) if "viewer",
    /// In a recording that is piped: the machine that it is made on. It belongs to no stream.
    Host(String) if "viewer",
    /// The latest state of some allocation contexts.
    Heap(Vec<HeapContext>),
    /// In a recording of several streams: this one stopped here without finishing.
    Lost(()),
    /// In a recording: a fact about the whole run, which belongs to no stream.
    Run(RunFact) if "viewer",
    /// The probe had to leave out some pushes, pops or counts, so any total may be short.
    EventsLost(()),
    Measures(MeasureChanges),
    Capabilities(Capabilities),
    Location(Location),
    /// All self time of this phase is waiting, and not work.
    WaitPhase(PhaseId),
    Processors(Processors),
    /// Names the next id.
    Resource((ResourceId, String)),
    ResourceUse(Vec<ResourceUse>),
    LockState(LockState),
    /// More time for which one function kept another waiting.
    Conflicts(Vec<(Conflict, Nanos)>),
    /// More of the periods in which a worker waited for resources, in order.
    WaitPeriods((WorkerId, Vec<WaitPeriod>)),
    /// Names the next id.
    Gauge((GaugeId, String)),
    GaugeReadings(Vec<(GaugeId, Reading)>),
    /// A message to a probe.
    SpanQuestion(SpanQuestion),
    SpanAnswer(SpanAnswer),
    /// This and the next two are about the whole run's native stacks, and belong to no stream.
    Sampling(SamplingState) if "viewer",
    Profile(ProfileChanges) if "viewer",
    /// It replaces the one before.
    ThreadStacks(Vec<ThreadStack>) if "viewer",
    /// In a recording: a fact about the jobs of a build, which belongs to no stream.
    Build(Box<BuildFact>) if "viewer",
    /// A dependency between two functions. `None` says that some have been left out.
    Need(Option<Need>),
    /// What an importer knows of its input besides the totals.
    Import(Box<ImportFact>) if "viewer",
}

/// What can be sent as a message, to one who keeps it or to one who only looks at it.
pub trait Payload: Into<Message> {
    fn borrowed(&self) -> MessageRef<'_>;
}

impl Payload for MessageRef<'_> {
    #[inline]
    fn borrowed(&self) -> MessageRef<'_> {
        *self
    }
}

/// For the types that are the payload of only one kind of message.
macro_rules! payload_of {
    ($($payload:ident => $name:ident),*) => {$(
        impl Payload for $payload {
            #[inline]
            fn borrowed(&self) -> MessageRef<'_> {
                MessageRef::$name(self)
            }
        }

        impl From<$payload> for Message {
            #[inline]
            fn from(payload: $payload) -> Self {
                Self::$name(payload)
            }
        }
    )*};
}
payload_of!(
    PathChanges => Paths, CountChanges => Counts, MeasureChanges => Measures, Spans => Spans,
    Stacks => Stacks, Work => Work, Warning => Warning
);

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
    pub struct Sample {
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
    }

    /// What a span times. Each variant is a stack of its own.
    pub enum Subject {
        Phase(PathId),
        Function(String),
    }

    /// A worker's open spans, outermost first, with their starts.
    #[derive(Default)]
    pub struct Stacks {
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

    pub struct VerboseLine {
        pub worker: WorkerId,
        pub time: Nanos,
        pub path: PathId,
        pub function: String,
        pub text: String,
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

impl Message {
    /// A warning about something that happened once.
    pub fn warning(text: impl Into<String>) -> Self {
        Self::Warning(Warning { text: text.into(), count: 1 })
    }
}

#[cfg(feature = "viewer")]
impl From<ImportFact> for Message {
    fn from(fact: ImportFact) -> Self {
        Self::Import(Box::new(fact))
    }
}

#[cfg(feature = "viewer")]
impl From<BuildFact> for Message {
    fn from(fact: BuildFact) -> Self {
        Self::Build(Box::new(fact))
    }
}

impl Span {
    pub fn end(&self) -> Nanos {
        self.start + self.duration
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
    #[inline(never)]
    pub fn add(&mut self, other: &Self) {
        for (own, more) in [(&mut self.verbose, &other.verbose), (&mut self.keep, &other.keep)] {
            append_names(own, more);
        }
    }

    pub fn is_verbose_in(&self, function: &str) -> bool {
        self.verbose.iter().any(|name| name == "*" || name == function)
    }

    /// Every function that is named.
    pub fn functions(&self) -> impl Iterator<Item = &String> {
        self.verbose.iter().chain(&self.keep)
    }
}

#[inline(never)]
fn append_names(names: &mut Vec<String>, more: &[String]) {
    more.iter().for_each(|name| names.push(name.clone()));
}
