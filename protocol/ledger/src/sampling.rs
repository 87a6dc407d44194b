//! The payloads of the messages about native stacks.
//!
//! A viewer takes the samples, and asks the probe what each thread had open at that moment. The
//! samples belong to the run and not to a stream, so they name functions and phases by their text.

use crate::ids::{Pid, StreamId, WorkerId};
use crate::units::{Bytes, Nanos};

/// A thread, as the kernel numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

/// Numbers the questions that a viewer asks on one connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct QuestionId(pub u64);

/// A [`CodeFrame`]. They are numbered from 0, in the order in which they are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub u32);

/// A [`Call`], and so the whole stack that ends with it. They are numbered likewise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub u32);

/// A [`SampleContext`]. They are numbered likewise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContextId(pub u32);

/// Asks a probe what some of its threads had open at some recent moments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpanQuestion {
    pub id: QuestionId,
    /// Whether the probe is to remember its pushes and pops from now on, for later questions.
    pub keeps_history: bool,
    /// Each moment is a reading of the system's monotonic clock.
    pub moments: Vec<(ThreadId, Nanos)>,
}

/// It goes only to the viewer that has asked, and into no recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpanAnswer {
    pub id: QuestionId,
    /// For each moment: the thread's worker if it is one, and what it had open if that is known.
    pub moments: Vec<(Option<WorkerId>, Option<SpansAtSample>)>,
}

/// What a thread had open at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpansAtSample {
    /// The innermost.
    pub function: Option<String>,
    /// Outermost first.
    pub phases: Vec<String>,
}

impl SpansAtSample {
    pub fn is_empty(&self) -> bool {
        self.function.is_none() && self.phases.is_empty()
    }
}

/// What a sample is charged to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SampleContext {
    Spans(SpansAtSample),
    /// The process has a probe, which could not tell what was open.
    Unknown,
    /// The process has no probe. This is the thread's name.
    Thread(String),
}

/// One line of one symbol, or a mark such as `(kernel)`, which has a name and nothing else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeFrame {
    /// Demangled.
    pub name: String,
    /// The program or library, without its folder.
    pub module: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The compiler has inlined it into its caller.
    pub is_inlined: bool,
}

/// A frame, on top of the stack of its callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub caller: Option<CallId>,
    pub frame: FrameId,
}

/// More samples of one stack in one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleCount {
    pub context: ContextId,
    pub stack: CallId,
    pub running: u64,
    pub blocked: u64,
}

/// A change to the memory that one stack has first touched in one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RssSite {
    pub context: ContextId,
    pub stack: CallId,
    /// How much more it has taken, and how much it holds now.
    pub growth: Bytes,
    pub held: Bytes,
}

/// Additions to the run's profile. Each list may use the ids of those before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProfileChanges {
    pub frames: Vec<CodeFrame>,
    pub calls: Vec<Call>,
    pub contexts: Vec<SampleContext>,
    pub counts: Vec<SampleCount>,
    pub source_files: Vec<SourceFile>,
    pub rss_sites: Vec<RssSite>,
    /// The RSS of the sampled processes at a moment when each site held what has been said of it.
    pub rss: Option<Bytes>,
    /// Packages that were installed with the program's entry point, and so are no dependencies.
    pub own_packages: Vec<String>,
}

/// What the sampler has found of a file that frames name. The file's text is never sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub module: String,
    pub path: String,
    /// When the module's code was made from it, since 1970.
    pub built: Nanos,
    /// Its length above its CRC-32. `None` if it was missing, no source, or newer than `built`.
    pub checksum: Option<u64>,
}

/// Sampling has started or stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplingState {
    pub is_on: bool,
    /// The time that one sample stands for.
    pub period: Nanos,
}

/// Where one thread was when all were last looked at.
#[derive(Clone, Debug, PartialEq)]
pub struct ThreadStack {
    pub pid: Pid,
    pub thread: ThreadId,
    pub name: String,
    pub worker: Option<(StreamId, WorkerId)>,
    pub activity: ThreadActivity,
    pub stack: CallId,
    /// What it had open when it had this stack. Earlier releases did not say.
    pub context: Option<ContextId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ThreadActivity {
    /// It is on a CPU, or is waiting for one.
    Running,
    /// A signal or a debugger has stopped it.
    Stopped,
    Blocked(BlockedIn),
}

#[derive(Clone, Debug, PartialEq)]
pub struct BlockedIn {
    /// The system call, if it is in one and that is known.
    pub call: Option<String>,
    /// The file, socket or process that the call is about.
    pub target: Option<String>,
}
