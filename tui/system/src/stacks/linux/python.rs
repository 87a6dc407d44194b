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
use crate::procfs::{Task, TaskState};
use crate::stacks::sample::{Moment, Sample};

/// The share of one CPU that looking for interpreters may take, as in a build with many scripts.
const OPENING_SHARE: f64 = 0.25;
/// The pause before an interpreter is looked for again. It doubles with each try, so many times.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const MOST_DOUBLINGS: u32 = 10;
/// After this many samples in a row with no Python frames, the process may have called `exec`.
const MISSES_TO_REOPEN: u32 = 8;
/// An interpreter that has given no frames in so many samples and tries is taken to be unknown.
const MISSES_TO_TELL: u32 = 25;
const TRIES_TO_TELL: u32 = 4;

/// How well one process's interpreter has been read.
#[derive(Default)]
struct ReadingHistory {
    /// It has given frames, or the user has been told why it gives none.
    is_settled: bool,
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
    /// was read from `since` on. `stack_pointer` is the sample's, or 0 if it is not known. Gives
    /// the moment of that reading, if there was one.
    pub fn add_frames(
        &mut self,
        sample: &mut Sample<CodeAddress>,
        stack_pointer: u64,
        since: Moment,
        notices: &mut SamplerNotices,
    ) -> Option<Moment> {
        let (process, own_id) = (sample.thread.process, sample.thread.own_id);
        let name = self.merger.interpreter_name(process, &sample.stack)?;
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
            *history = ReadingHistory { is_settled: true, ..ReadingHistory::default() };
            sample.stack = Arc::new(self.merger.merge(process, &sample.stack, &thread.frames));
            let read_at = reading.map(|reading| reading.moment);
            // The probe is asked about the moment at which the innermost frame was seen.
            if !sample.is_blocked()
                && sample.stack.addresses.first().is_some_and(|it| it.is_python())
            {
                sample.moment = sample.moment.and(read_at);
            }
            return read_at;
        }
        // A reading that came too late, or a thread that runs no Python, is no fault of the interpreter.
        let is_open = self.interpreters.is_open(process);
        if reading.map_or(is_open, |reading| reading.has_frames()) {
            return None;
        }
        history.misses += 1;
        if history.misses.is_multiple_of(MISSES_TO_REOPEN) {
            self.interpreters.close(process);
        }
        if history.misses < MISSES_TO_TELL || history.tries < TRIES_TO_TELL || history.is_settled {
            return None;
        }
        history.is_settled = true;
        let task = Task { process, thread: sample.thread.id };
        if task.read_memory(stack_pointer, 1).is_err_and(|error| is_refusal(&error)) {
            notices.tracing_refused(task, "the Python frames");
        } else if task.state() != TaskState::Ended && self.unknown.insert(name.clone()) {
            notices.unknown_python(&name);
        }
        None
    }
}
