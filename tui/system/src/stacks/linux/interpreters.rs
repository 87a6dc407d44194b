//! Reads the stacks of Python interpreters, through py-spy, while they run.
//!
//! The kernel copies only a thread's native stack, and Python's frames are on the heap. So they are
//! read as soon after each native sample as possible, by the thread that first hears of it. The
//! readings are kept here until that sample is unwound.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use phasetop_ledger::Pid;
use phasetop_ledger::sampling::ThreadId;
use py_spy::config::LockingStrategy;
use py_spy::{Config, Frame, PythonSpy, StackTrace};

use super::clock;
use super::pace::CpuBudget;
use crate::stacks::sample::{Moment, Thread};

/// The share of one CPU that readings may take. Past it, a reading serves for several samples.
const READING_SHARE: f64 = 0.25;
/// A reading is kept this long. A probe remembers for 2 s what each thread had open.
const KEEP_TIME: Duration = Duration::from_secs(1);
/// A reading that is this much later than a sample says nothing about it.
const LONGEST_DELAY: Duration = Duration::from_millis(200);
/// A reading fails or is torn if a frame is freed meanwhile, so it is tried this often.
const TRIES: usize = 5;
/// A frame with any other line has probably been read from memory that holds no frame.
const USUAL_LINES: Range<i32> = 1..100_000;
/// The usual size of a thread's stack.
const THREAD_STACK_BYTES: u64 = 8 << 20;

/// The Python stacks of one process at one moment.
pub struct PythonReading {
    pub moment: Moment,
    /// The newest thread first.
    threads: Vec<StackTrace>,
    /// It has every thread, and not only the one that held the GIL.
    is_whole: bool,
}

impl PythonReading {
    fn thread_with_id(&self, own_id: ThreadId) -> Option<&StackTrace> {
        self.threads.iter().find(|thread| thread.os_thread_id == Some(own_id.0.into()))
    }

    pub fn has_frames(&self) -> bool {
        self.threads.iter().any(|thread| !thread.frames.is_empty())
    }

    fn covers(&self, own_id: ThreadId) -> bool {
        self.is_whole || self.thread_with_id(own_id).is_some()
    }

    /// Before 3.11, and after a fork in its first releases, Python does not know a thread's id. The
    /// main thread is then the oldest, and any other has its `pthread_t` at the top of its stack.
    pub fn thread(&self, thread: &Thread, stack_pointer: u64) -> Option<&StackTrace> {
        let in_stack = stack_pointer..stack_pointer.saturating_add(THREAD_STACK_BYTES);
        let above = self.threads.iter().filter(|one| in_stack.contains(&one.thread_id));
        self.thread_with_id(thread.own_id).or_else(|| match thread.id.0 == thread.process.0 {
            true => self.threads.last(),
            false => above.min_by_key(|one| one.thread_id),
        })
    }
}

struct Interpreter {
    spy: PythonSpy,
    /// The oldest first.
    readings: VecDeque<Arc<PythonReading>>,
}

impl Interpreter {
    fn read(&mut self, is_whole: bool) -> Option<PythonReading> {
        self.spy.config.gil_only = !is_whole;
        let mut doubted = Vec::new();
        (0..TRIES).find_map(|_| {
            let (moment, threads) = (clock::now(), self.spy.get_stack_traces().ok()?);
            let is_confirmed = |thread: &StackTrace| {
                let kept = self.readings.iter().flat_map(|reading| &reading.threads);
                let earlier = kept.chain(&doubted).filter(|it| it.thread_id == thread.thread_id);
                is_confirmed(&thread.frames, earlier.map(|it| &it.frames[..]))
            };
            if threads.iter().all(is_confirmed) {
                return Some(PythonReading { moment, threads, is_whole });
            }
            doubted.extend(threads);
            None
        })
    }
}

/// A thread runs on while it is read, so its stack may be torn: it loses its callers, or has a frame
/// whose name is any string of the program's, even its data. So a stack counts only if an earlier one
/// of its thread had the same outermost function and unusual frames, and none shows callers missing.
fn is_confirmed<'a>(frames: &[Frame], earlier: impl Iterator<Item = &'a [Frame]> + Clone) -> bool {
    fn function(frame: &Frame) -> (&str, &str) {
        (&frame.filename, &frame.name)
    }
    let outermost = frames.last().map(function);
    let starts_alike = |stack: &&[Frame]| stack.last().map(function) == outermost;
    let has =
        |stack: &[Frame], frame: &Frame| stack.iter().any(|it| function(it) == function(frame));
    let unusual = || frames.iter().filter(|frame| !USUAL_LINES.contains(&frame.line));
    let mut others = earlier.clone().filter(|stack| !starts_alike(stack));
    earlier.filter(starts_alike).any(|stack| unusual().all(|frame| has(stack, frame)))
        && !frames.last().is_some_and(|frame| others.any(|stack| has(stack, frame)))
}

struct OpenInterpreters {
    by_process: HashMap<Pid, Interpreter>,
    budget: CpuBudget,
}

/// The interpreters that have been found. Clones share them.
#[derive(Clone)]
pub struct Interpreters(Arc<Mutex<OpenInterpreters>>);

impl Default for Interpreters {
    fn default() -> Self {
        let budget = CpuBudget::new(READING_SHARE);
        Self(Arc::new(Mutex::new(OpenInterpreters { by_process: HashMap::default(), budget })))
    }
}

impl Interpreters {
    fn lock(&self) -> MutexGuard<'_, OpenInterpreters> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks for the process's interpreter, which takes milliseconds. It finds none while that is
    /// starting, or if py-spy does not know its version.
    pub fn open(&self, process: Pid) {
        let config = Config {
            blocking: LockingStrategy::NonBlocking,
            collect_thread_names: false,
            full_filenames: true,
            ..Config::default()
        };
        if let Ok(spy) = PythonSpy::new(process.0 as py_spy::Pid, &config) {
            self.lock().by_process.insert(process, Interpreter { spy, readings: VecDeque::new() });
        }
    }

    pub fn is_open(&self, process: Pid) -> bool {
        self.lock().by_process.contains_key(&process)
    }

    pub fn close(&self, process: Pid) {
        self.lock().by_process.remove(&process);
    }

    /// The first reading from the moment on that has the thread, which is made now if there is none.
    /// If the budget is used up, it is an earlier one. One that has failed has no threads.
    pub fn reading_since(
        &self,
        process: Pid,
        own_id: ThreadId,
        since: Moment,
    ) -> Option<Arc<PythonReading>> {
        let OpenInterpreters { by_process, budget } = &mut *self.lock();
        let interpreter = by_process.get_mut(&process)?;
        let mut kept = interpreter.readings.iter().filter(|reading| reading.covers(own_id));
        let has_credit = budget.has_credit();
        let latest = kept.clone().next_back().filter(|it| clock::since(it.moment) < KEEP_TIME);
        let found = kept.find(|reading| reading.moment >= since);
        let is_in_time = |moment: Moment| moment.0 < since.0 + LONGEST_DELAY;
        if let Some(reading) = found.or(latest.filter(|_| !has_credit)) {
            return is_in_time(reading.moment).then(|| Arc::clone(reading));
        }
        let start = budget.start(true).filter(|_| is_in_time(clock::now()))?;
        // A running thread mostly holds the GIL, and reading only its holder is much quicker.
        let tries_holder = has_credit && interpreter.spy.version.minor >= 11;
        let of_holder = tries_holder.then(|| interpreter.read(false)).flatten();
        let reading = of_holder.filter(|it| it.covers(own_id)).or_else(|| interpreter.read(true));
        budget.finish(start);
        interpreter.readings.retain(|reading| clock::since(reading.moment) < KEEP_TIME);
        let failed = || PythonReading { moment: clock::now(), threads: Vec::new(), is_whole: true };
        let reading = Arc::new(reading.unwrap_or_else(failed));
        interpreter.readings.push_back(Arc::clone(&reading));
        Some(reading)
    }
}

#[test]
fn a_stack_that_has_lost_its_callers_or_has_a_stray_frame_is_not_confirmed() {
    let stack = |frames: &[(&str, i32)]| {
        Vec::from_iter(frames.iter().map(|&(name, line)| Frame {
            name: name.into(),
            filename: "a.py".into(),
            line,
            is_entry: false,
            is_shim_entry: false,
            module: None,
            short_filename: None,
            locals: None,
        }))
    };
    let counts =
        |frames: &[Frame], earlier: &[&[Frame]]| is_confirmed(frames, earlier.iter().copied());
    let (whole, torn) = (stack(&[("parse", 7), ("<module>", 20)]), stack(&[("parse", 7)]));
    assert!(counts(&stack(&[("write", 3), ("emit", 12), ("<module>", 21)]), &[&whole, &torn]));
    assert!(!counts(&whole, &[]) && !counts(&torn, &[&whole, &torn]) && counts(&torn, &[&torn]));
    for line in [0, -5, 755_312_290] {
        let unusual = stack(&[("some data", line), ("<module>", 20)]);
        assert!(!counts(&unusual, &[&whole]) && counts(&unusual, &[&whole, &unusual]));
    }
}
