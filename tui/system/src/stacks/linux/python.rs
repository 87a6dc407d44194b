//! Gives the samples of Python programs their Python frames, and says when it cannot.

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use phasetop_ledger::Pid;

use super::clock;
use super::code::{CodeAddress, StackMerger};
use super::cpython::WantedThread;
use super::interpreters::{Interpreters, PythonReading};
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
    /// was read from `since` on. If that came later by more than `patience`, the thread may have gone
    /// anywhere, so the frames are marked as unknown. `stack_pointer` is the sample's, or 0 if it is
    /// not known.
    pub fn add_frames(
        &mut self,
        sample: &mut Sample<CodeAddress>,
        stack_pointer: u64,
        (since, patience): (Moment, Duration),
        notices: &mut SamplerNotices,
    ) {
        let (process, own_id) = (sample.thread.process, sample.thread.own_id);
        let Some(name) = self.merger.interpreter_name(process, &sample.stack) else { return };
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
        let task = Task { process, thread: sample.thread.id };
        let thread = WantedThread { task, own_id, stack_pointer };
        let reading = self.interpreters.reading(thread, since, patience, None);
        match reading.as_deref() {
            Some(PythonReading { frames: Some(frames), moment, .. }) if !frames.is_empty() => {
                *history = ReadingHistory { is_settled: true, ..ReadingHistory::default() };
                sample.stack = Arc::new(self.merger.merge(process, &sample.stack, frames));
                // The probe is asked about the moment at which the innermost frame was seen.
                if !sample.is_blocked()
                    && sample.stack.addresses.first().is_some_and(|it| it.is_python())
                {
                    sample.moment = sample.moment.and(Some(*moment));
                }
                return;
            }
            // Neither another thread that runs no Python nor a reading that came too late is a fault
            // of the interpreter.
            Some(PythonReading { frames: Some(_), .. }) if task.thread.0 != process.0 => return,
            None if self.interpreters.is_open(process) => {
                sample.stack = Arc::new(self.merger.merge_unknown(process, &sample.stack));
                return;
            }
            _ => {}
        }
        history.misses += 1;
        if history.misses.is_multiple_of(MISSES_TO_REOPEN) {
            self.interpreters.close(process);
        }
        if history.misses < MISSES_TO_TELL || history.tries < TRIES_TO_TELL || history.is_settled {
            return;
        }
        history.is_settled = true;
        if task.read_memory(stack_pointer, 1).is_err_and(|error| is_refusal(&error)) {
            notices.tracing_refused(task, "the Python frames");
        } else if task.state() != TaskState::Ended && self.unknown.insert(name.clone()) {
            notices.unknown_python(&name);
        }
    }
}
