//! Gives the samples of Python programs their Python frames, and says when it cannot.

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::Pid;

use super::clock;
use super::code::{CodeAddress, StackMerger};
use super::interpreters::Interpreters;
use super::notices::{SamplerNotices, is_refusal};
use super::pace::CpuBudget;
use crate::procfs::Task;
use crate::stacks::sample::{Moment, Sample};

/// The share of one CPU that looking for interpreters may take, as in a build with many scripts.
const OPENING_SHARE: f64 = 0.25;
/// The pause before an interpreter is looked for again. It doubles with each try, so many times.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const MOST_DOUBLINGS: u32 = 10;
/// After this many samples in a row with no Python frames, the process may have called `exec`.
const MISSES_TO_REOPEN: u32 = 8;
/// An interpreter that has given no frames in this many samples is taken to be unknown.
const MISSES_TO_TELL: u32 = 25;

/// How well one process's interpreter has been read.
#[derive(Default)]
struct ReadingHistory {
    has_had_frames: bool,
    /// The samples, and the tries to open the interpreter, since the latest sample with frames.
    misses: u32,
    tries: u32,
    next_try: Moment,
}

pub struct PythonSampler {
    pub interpreters: Interpreters,
    pub merger: StackMerger,
    histories: HashMap<Pid, ReadingHistory>,
    openings: CpuBudget,
    /// The names of the interpreters that the user has been told are unknown.
    unknown: HashSet<String>,
}

impl Default for PythonSampler {
    fn default() -> Self {
        let (interpreters, merger, histories, unknown) = Default::default();
        Self { interpreters, merger, histories, unknown, openings: CpuBudget::new(OPENING_SHARE) }
    }
}

impl PythonSampler {
    /// Call it when the process has ended.
    pub fn forget(&mut self, process: Pid) {
        self.histories.remove(&process);
        self.interpreters.close(process);
    }

    /// If the sample's native stack is in an interpreter, merges it with the first Python stack that
    /// was read from `since` on. `stack_pointer` is the sample's.
    pub fn add_frames(
        &mut self,
        sample: &mut Sample<CodeAddress>,
        stack_pointer: u64,
        since: Moment,
        notices: &mut SamplerNotices,
    ) {
        let Some(name) = self.merger.interpreter_name(&sample.stack) else { return };
        let (process, own_id) = (sample.thread.process, sample.thread.own_id);
        let history = self.histories.entry(process).or_default();
        if !self.interpreters.is_open(process)
            && clock::now() >= history.next_try
            && let Some(start) = self.openings.start(true).filter(|_| self.openings.has_credit())
        {
            self.interpreters.open(process);
            self.openings.finish(start);
            let pause = FIRST_PAUSE * (1 << history.tries.min(MOST_DOUBLINGS));
            (history.next_try, history.tries) = (Moment(clock::now().0 + pause), history.tries + 1);
        }
        let reading = self.interpreters.reading_since(process, own_id, since);
        let thread =
            reading.as_ref().and_then(|reading| reading.thread(&sample.thread, stack_pointer));
        if let Some(thread) = thread.filter(|thread| !thread.frames.is_empty()) {
            *history = ReadingHistory { has_had_frames: true, ..ReadingHistory::default() };
            sample.stack = Arc::new(self.merger.merge(process, &sample.stack, &thread.frames));
            // The probe is asked about the moment at which the innermost frame was seen.
            if !sample.is_blocked()
                && sample.stack.addresses.first().is_some_and(|it| it.is_python())
            {
                sample.moment = sample.moment.and(reading.map(|reading| reading.moment));
            }
            return;
        }
        let task = Task { process, thread: sample.thread.id };
        // The samples of a process that has ended by now tell nothing about its interpreter.
        let memory = task.read_memory(stack_pointer, 1);
        let is_refused = memory.as_ref().is_err_and(is_refusal);
        if history.tries == 0 && !history.has_had_frames || memory.is_err() && !is_refused {
            return;
        }
        history.misses += 1;
        if history.misses.is_multiple_of(MISSES_TO_REOPEN) {
            self.interpreters.close(process);
        }
        if history.misses != MISSES_TO_TELL || history.has_had_frames {
            return;
        }
        if is_refused {
            notices.tracing_refused(task, "the Python frames");
        } else if self.unknown.insert(name.clone()) {
            notices.unknown_python(&name);
        }
    }
}
