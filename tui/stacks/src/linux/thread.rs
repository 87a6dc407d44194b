//! Follows one thread through `/proc`: its name, whether it runs, and its stack while it is blocked.

use std::sync::Arc;
use std::time::Duration;

use super::capture::Snapshot;
use super::code::CodeAddress;
use super::notices::is_refusal;
use super::procfs::{KernelEntry, RunCounts, State, SystemCall, Task};
use super::tools::{ProcessState, Tools};
use super::{clock, system_call};
use crate::sample::{Moment, Sample, Stack, Thread};

/// The name of the probe's own threads, which are not the program's work.
const PROBE_THREAD: &str = "phasetop-probe";
/// A thread's name is read again after this long, and sooner while the thread is young.
const NAME_PERIOD: Duration = Duration::from_secs(1);
/// A thread that was seen in a call that a stop could cut short is not stopped for this long.
const CAUTION_TIME: Duration = Duration::from_millis(100);

pub struct WatchedThread {
    pub task: Task,
    thread: Arc<Thread>,
    found_at: Moment,
    named_at: Moment,
    /// The scheduler's counts at the latest look, and when they were last seen to change.
    counts: Option<RunCounts>,
    ran_at: Option<Moment>,
    /// Where the thread was at the latest look, unless it was running or we may not see.
    entry: Option<KernelEntry>,
    /// Its stack there, once that has been read.
    blocked_stack: Option<Arc<Stack<CodeAddress>>>,
    /// When it was last seen in a call that a stop could cut short.
    cautious_since: Option<Moment>,
}

impl WatchedThread {
    pub fn new(task: Task) -> Self {
        let name = task.name().unwrap_or_default();
        let thread = Thread { process: task.process, id: task.thread, own_id: task.own_id(), name };
        let now = clock::now();
        Self {
            task,
            thread: Arc::new(thread),
            found_at: now,
            named_at: now,
            counts: None,
            ran_at: None,
            entry: None,
            blocked_stack: None,
            cautious_since: None,
        }
    }

    pub fn is_the_probes(&self) -> bool {
        self.thread.name == PROBE_THREAD
    }

    pub fn has_run_within(&self, time: Duration) -> bool {
        self.ran_at.is_some_and(|moment| clock::since(moment) < time)
    }

    pub fn may_be_stopped(&self) -> bool {
        self.cautious_since.is_none_or(|since| clock::since(since) > CAUTION_TIME)
    }

    /// The call that the latest look found it blocked in.
    pub fn system_call(&self) -> Option<SystemCall> {
        self.entry?.call
    }

    /// Finds out what the thread is doing. One of the probe's own counts as ended.
    pub fn look(&mut self, tools: &mut Tools) -> State {
        let counts = self.task.run_counts();
        let has_run = counts.is_none() || counts != self.counts;
        if has_run {
            self.ran_at = self.counts.as_ref().map(|_| clock::now());
            (self.counts, self.blocked_stack) = (counts, None);
        }
        self.follow_name();
        if self.is_the_probes() {
            return State::Ended;
        }
        let state =
            if has_run || self.entry.is_none() { self.read_state(tools) } else { State::Blocked };
        if self.system_call().is_some_and(system_call::may_be_cut_short) {
            self.cautious_since = Some(clock::now());
        }
        state
    }

    fn read_state(&mut self, tools: &mut Tools) -> State {
        let entry = self.task.kernel_entry();
        // A thread that has ended, and that nobody has waited for yet, has no stack.
        self.entry =
            entry.as_ref().ok().copied().flatten().filter(|entry| entry.stack_pointer != 0);
        match entry {
            Ok(None) => State::Running,
            Ok(Some(_)) if self.entry.is_some() => State::Blocked,
            Ok(Some(_)) => State::Ended,
            Err(error) => {
                let state = self.task.state();
                if is_refusal(&error) && state == State::Blocked {
                    tools.notices.tracing_refused(self.task, "the stacks of blocked threads");
                }
                state
            }
        }
    }

    fn follow_name(&mut self) {
        let age_when_named = self.named_at.0.saturating_sub(self.found_at.0);
        if clock::since(self.named_at) >= age_when_named.min(NAME_PERIOD) {
            self.named_at = clock::now();
            if let Some(name) = self.task.name().filter(|name| *name != self.thread.name) {
                self.thread = Arc::new(Thread { name, ..Thread::clone(&self.thread) });
            }
        }
    }

    /// A sample of the thread, which the latest look found blocked. `None` if it has woken since.
    pub fn blocked_sample(
        &mut self,
        weight: u32,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) -> Option<Sample<CodeAddress>> {
        let (task, moment) = (self.task, clock::now());
        let copy =
            |entry| Snapshot::of_blocked_thread(task, entry, process.space.current_maps(task));
        let snapshot =
            self.entry.filter(|_| self.blocked_stack.is_none()).map(copy).transpose().ok()?;
        // Only if it has not run from before the look until now was it there at that moment.
        let is_still_there = match &self.counts {
            Some(counts) => task.run_counts().as_ref() == Some(counts),
            None => task.kernel_entry().ok().flatten() == self.entry,
        };
        if !is_still_there {
            return None;
        }
        let unwind = |snapshot| tools.unwinder.unwind(task, &mut process.space, &snapshot);
        let stack = self
            .blocked_stack
            .get_or_insert_with(|| snapshot.map_or_else(Stack::unread, unwind).into());
        let stack = Arc::clone(stack);
        Some(Sample { is_blocked: true, ..self.sample(Some(moment), weight, stack, process) })
    }

    pub fn sample(
        &self,
        moment: Option<Moment>,
        weight: u32,
        stack: Arc<Stack<CodeAddress>>,
        process: &ProcessState,
    ) -> Sample<CodeAddress> {
        let moment = moment.filter(|_| process.shares_our_clock);
        Sample { thread: Arc::clone(&self.thread), moment, is_blocked: false, weight, stack }
    }
}
