//! What the sampler is asked, and what it gives. These types are the same on every system.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::{Bytes, Pid};

/// A reading of `CLOCK_MONOTONIC`, which the sampled process can read too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub Duration);

/// How the stack of a running thread is taken. A blocked thread is only ever read through `/proc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// With perf events. Where they are refused, with ptrace once the user has agreed to that.
    #[default]
    Automatic,
    /// The kernel copies the stack in a timer interrupt, and the thread is never stopped.
    Perf,
    /// The thread is stopped for as long as it takes to copy its stack, which the program may notice.
    Ptrace,
}

#[derive(Clone, Copy, Debug)]
pub struct SamplerOptions {
    /// The time from one sample of a thread to the next.
    pub period: Duration,
    pub method: Method,
}

/// What is sampled of a process, besides its running threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct SampleScope {
    /// The running threads of the processes that it starts, and of those that they start.
    pub descendants: bool,
    pub blocked_threads: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub process: Pid,
    pub id: ThreadId,
    /// The id that the thread has for itself, which differs from `id` in a container.
    pub own_id: ThreadId,
    pub name: String,
}

impl Thread {
    /// The probe's own threads are not the program's work.
    pub fn is_the_probes(&self) -> bool {
        self.name == "phasetop-probe"
    }
}

/// Where a thread was at one moment.
#[derive(Clone, Debug)]
pub struct Sample<Address> {
    pub thread: Arc<Thread>,
    /// `None` if it is not known exactly, or if the process has a clock of its own.
    pub moment: Option<Moment>,
    /// If the thread was blocked, when it was first seen so. It has not run between two samples that
    /// have the same such moment.
    pub blocked_since: Option<Moment>,
    /// How many periods it stands for. That is more than one where there is no sample for each period.
    /// It is 0 if the sample may come again later, so that its spans can be looked up while there is time.
    pub weight: u32,
    pub stack: Arc<CallStack<Address>>,
}

impl<Address> Sample<Address> {
    pub fn is_blocked(&self) -> bool {
        self.blocked_since.is_some()
    }
}

/// Where a thread is now, and what it is blocked in, if it is.
#[derive(Clone, Debug)]
pub struct ThreadDump<Address> {
    pub sample: Sample<Address>,
    pub activity: Activity,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It is on a CPU, or is waiting for one.
    Running,
    /// A signal or a debugger has stopped it.
    Stopped,
    /// `call` is `None` outside a system call, as in a page fault, or if we may not look. `target`
    /// is the file, socket or process that the call is about.
    Blocked { call: Option<String>, target: Option<String> },
}

/// `Address` is the system's `CodeAddress`, here and in the types that hold a stack.
#[derive(Clone, Debug)]
pub struct CallStack<Address> {
    /// Innermost first. Each but the first is the address of a call.
    pub addresses: Vec<Address>,
    /// The thread was running the kernel's code, on behalf of the first address.
    pub is_in_kernel: bool,
    /// The thread was blocked on Python's global interpreter lock.
    pub waits_for_gil: bool,
    /// Why the outer frames are missing, if they are.
    pub cut: Option<Truncation>,
}

impl<Address> Default for CallStack<Address> {
    fn default() -> Self {
        Self { addresses: Vec::new(), is_in_kernel: false, waits_for_gil: false, cut: None }
    }
}

impl<Address> CallStack<Address> {
    /// The stack of a thread that could not be looked at.
    pub fn unread() -> Self {
        Self { cut: Some(Truncation::Unread), ..Self::default() }
    }

    /// The stack of a thread that was in the kernel, where we may not sample it.
    pub fn in_kernel() -> Self {
        Self { is_in_kernel: true, ..Self::unread() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Truncation {
    /// The unwind data of the outermost address is missing or damaged.
    NoUnwindData,
    /// The stack goes on past the part that was copied, or has too many frames.
    TooDeep,
    /// No stack was taken at all.
    Unread,
}

/// One function's part in a stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StackFrame {
    /// As the linker knows it, so still mangled. Code with no name is `module+0xoffset`, where the
    /// offset is that of the function's start, if the unwind data tells it.
    pub name: String,
    /// The name of the program's or library's file, without its folder.
    pub module: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The compiler has inlined it into the next frame.
    pub is_inlined: bool,
}

/// Numbers the samples of page faults, each of which is the first touch of some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TouchId(pub u64);

/// How the sampled processes' memory has changed up to one moment.
#[derive(Clone, Debug, Default)]
pub struct MemoryStep {
    /// What some touches now hold, in order. Each ends with 0, and is not named after that.
    pub held: Vec<(TouchId, Bytes)>,
    /// The sum over the processes.
    pub rss: Bytes,
}

#[derive(Debug)]
pub struct MemoryChanges<Address> {
    /// Each comes no later than the first step that names it.
    pub touches: Vec<(TouchId, Sample<Address>)>,
    pub steps: Vec<MemoryStep>,
}

impl<Address> Default for MemoryChanges<Address> {
    fn default() -> Self {
        Self { touches: Vec::new(), steps: Vec::new() }
    }
}

/// What the sampler has found since it was last asked.
#[derive(Debug)]
pub struct Round<Address> {
    pub samples: Vec<Sample<Address>>,
    pub memory: MemoryChanges<Address>,
    /// Sentences for the user on what cannot be sampled, why, and what to do. Each comes once.
    pub notices: Vec<String>,
}

impl<Address> Default for Round<Address> {
    fn default() -> Self {
        Self { samples: Vec::new(), memory: MemoryChanges::default(), notices: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsupported;

impl fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("native stacks are not supported here: they need Linux on x86-64")
    }
}

impl std::error::Error for Unsupported {}
