//! Follows one thread through `/proc`: its name, whether it runs, and its stack while it is blocked.

use std::sync::Arc;
use std::time::Duration;

use super::capture::Snapshot;
use super::code::CodeAddress;
use super::interpreters::LONGEST_DELAY;
use super::notices::is_refusal;
use super::process_state::ProcessState;
use super::tools::Tools;
use super::{clock, system_call};
use crate::procfs::{KernelEntry, RunCounts, SystemCall, Task, TaskState};
use crate::stacks::sample::{CallStack, Moment, Sample, Thread};

/// A thread's name is read again after this long, and sooner while the thread is young.
const NAME_PERIOD: Duration = Duration::from_secs(1);
/// A thread that was seen in a call that a stop could cut short is not stopped for this long.
const CAUTION_TIME: Duration = Duration::from_millis(100);

/// What `/proc` showed of a thread at one moment.
#[derive(Clone, Copy)]
pub struct Observation {
    pub moment: Moment,
    pub state: TaskState,
    /// `None` if the kernel keeps no such counts.
    pub counts: Option<RunCounts>,
}

impl Observation {
    pub fn is_asleep(self) -> bool {
        matches!(self.state, TaskState::Blocked | TaskState::Stopped)
    }
}

pub struct WatchedThread {
    pub task: Task,
    thread: Arc<Thread>,
    found_at: Moment,
    named_at: Moment,
    has_run_since_named: bool,
    /// The scheduler's counts at the latest observation.
    counts: Option<RunCounts>,
    /// Where the thread was at the latest observation, unless it was running or we may not see.
    entry: Option<KernelEntry>,
    /// A sample from there, once its stack has been read. It holds until the thread runs.
    sleep: Option<Sample<CodeAddress>>,
    /// When it was last seen in a call that a stop could cut short.
    cautious_since: Option<Moment>,
}

impl WatchedThread {
    pub fn new(task: Task, name: String, process: &ProcessState) -> Self {
        let own_id = if process.has_own_ids { task.own_id() } else { task.thread };
        let now = clock::now();
        Self {
            task,
            thread: Arc::new(Thread { process: task.process, id: task.thread, own_id, name }),
            found_at: now,
            named_at: now,
            has_run_since_named: false,
            counts: None,
            entry: None,
            sleep: None,
            cautious_since: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.thread.name
    }

    pub fn rename(&mut self, name: String) {
        if name != self.thread.name {
            self.thread = Arc::new(Thread { name, ..Thread::clone(&self.thread) });
        }
    }

    pub fn is_the_probes(&self) -> bool {
        self.thread.is_the_probes()
    }

    /// As of the latest observation.
    pub fn cpu_time(&self) -> Option<Duration> {
        self.counts.map(|counts| counts.on_cpu)
    }

    pub fn may_be_stopped(&self) -> bool {
        self.cautious_since.is_none_or(|since| clock::since(since) > CAUTION_TIME)
    }

    /// The call that the latest observation found it blocked in.
    pub fn system_call(&self) -> Option<SystemCall> {
        self.entry?.call
    }

    /// Finds out what the thread is doing. For one that has not run, that takes a single read.
    pub fn observe(&mut self, tools: &mut Tools) -> Observation {
        let (moment, counts) = (clock::now(), self.task.run_counts());
        let has_run = counts.is_none() || counts != self.counts;
        if has_run {
            (self.counts, self.sleep, self.has_run_since_named) = (counts, None, true);
        }
        self.follow_name();
        let state = if has_run || self.entry.is_none() {
            self.read_state(tools)
        } else {
            TaskState::Blocked
        };
        if self.system_call().is_some_and(system_call::may_be_cut_short) {
            self.cautious_since = Some(moment);
        }
        Observation { moment, state, counts }
    }

    fn read_state(&mut self, tools: &mut Tools) -> TaskState {
        let entry = self.task.kernel_entry();
        // A thread that has ended, and that nobody has waited for yet, has no stack.
        self.entry =
            entry.as_ref().ok().copied().flatten().filter(|entry| entry.stack_pointer != 0);
        if self.entry.is_some() && tools.may_stop && self.is_held_by_us() {
            self.entry = None;
            return TaskState::Running;
        }
        match entry {
            Ok(None) => TaskState::Running,
            Ok(Some(_)) if self.entry.is_some() => TaskState::Blocked,
            Ok(Some(_)) => TaskState::Ended,
            Err(error) => {
                let state = self.task.state();
                if is_refusal(&error) && state == TaskState::Blocked {
                    tools.notices.tracing_refused(self.task, "the stacks of blocked threads");
                }
                state
            }
        }
    }

    /// Whether it is not asleep, but stopped for a sample, or has just been let go.
    fn is_held_by_us(&self) -> bool {
        match self.task.state() {
            TaskState::Running => true,
            TaskState::Stopped => {
                self.task.is_stopped_by_us() || self.task.state() == TaskState::Running
            }
            TaskState::Blocked | TaskState::Ended => false,
        }
    }

    fn follow_name(&mut self) {
        let age_when_named = self.named_at.0.saturating_sub(self.found_at.0);
        if self.has_run_since_named
            && clock::since(self.named_at) >= age_when_named.min(NAME_PERIOD)
        {
            (self.named_at, self.has_run_since_named) = (clock::now(), false);
            if let Some(name) = self.task.name() {
                self.rename(name);
            }
        }
    }

    /// Whether [`Self::blocked_sample`] would read its stack. The process's mappings must then
    /// have been read since the latest observation.
    pub fn has_unread_stack(&self) -> bool {
        self.entry.is_some() && self.sleep.is_none()
    }

    /// A sample of the thread, which this observation found blocked. `None` if it has woken since.
    pub fn blocked_sample(
        &mut self,
        observation: Observation,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) -> Option<Sample<CodeAddress>> {
        if self.sleep.is_none() {
            let stack = self.read_blocked_stack(process, tools)?;
            let sample = self.sample(Some(observation.moment), stack, process);
            let mut sample = Sample { blocked_since: Some(observation.moment), ..sample };
            if let Some(KernelEntry { stack_pointer, call, .. }) = self.entry {
                let python = &mut tools.python;
                let is_gil = call.is_some_and(|call| {
                    call.number == libc::SYS_futex as usize
                        && python.merger.is_gil(
                            call.arguments[0],
                            &sample.stack,
                            process.space.maps(),
                        )
                });
                python.add_frames(
                    &mut sample,
                    stack_pointer,
                    (observation.moment, LONGEST_DELAY),
                    &mut tools.notices,
                );
                if is_gil {
                    python.merger.mark_gil_wait(Arc::make_mut(&mut sample.stack));
                }
            }
            self.sleep = Some(sample);
        }
        let moment = process.shares_our_clock.then_some(observation.moment);
        self.sleep.clone().map(|sample| Sample {
            moment,
            thread: Arc::clone(&self.thread),
            ..sample
        })
    }

    fn read_blocked_stack(
        &self,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) -> Option<CallStack<CodeAddress>> {
        let task = self.task;
        let copy = |entry| Snapshot::of_blocked_thread(task, entry, process.space.maps());
        let snapshot = self.entry.map(copy).transpose().ok()?;
        // Only if it has not run from before the observation until now was it there at that moment.
        let is_still_there = match self.counts {
            Some(counts) => task.run_counts() == Some(counts),
            None => task.kernel_entry().ok().flatten() == self.entry,
        };
        let unwind = |snapshot| tools.unwinder.unwind(task, &mut process.space, &snapshot);
        is_still_there.then(|| snapshot.map_or_else(CallStack::unread, unwind))
    }

    /// A sample of it running, which stands for no time yet.
    pub fn sample(
        &self,
        moment: Option<Moment>,
        stack: CallStack<CodeAddress>,
        process: &ProcessState,
    ) -> Sample<CodeAddress> {
        let (thread, moment) =
            (Arc::clone(&self.thread), moment.filter(|_| process.shares_our_clock));
        Sample { thread, moment, blocked_since: None, weight: 0, stack: stack.into() }
    }
}
