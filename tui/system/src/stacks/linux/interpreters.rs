//! Keeps the Python interpreters that have been found, and the latest readings of their stacks.
//!
//! The kernel copies only a thread's native stack, and Python's frames are on the heap. So they are
//! read as soon after each native sample as possible, by the thread that first hears of it. The
//! readings are kept here until that sample is unwound.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use phasetop_ledger::Pid;
use phasetop_ledger::sampling::ThreadId;
use py_spy::config::LockingStrategy;
use py_spy::{Config, PythonSpy};

use super::clock;
use super::cpython::{FrameReader, PythonFrame, WantedThread};
use super::pace::CpuBudget;
use crate::locking::lock;
use crate::stacks::sample::Moment;

/// The share of one CPU that the readings of one process may take.
const READING_SHARE: f64 = 0.25;
/// A reading is kept this long. A probe remembers for 2 s what each thread had open.
const KEEP_TIME: Duration = Duration::from_secs(2);
/// The frames of a running thread belong to its sample only if they are read, or the thread has left
/// its CPU, within this time. In a virtual machine, the kernel needs about half of it to copy the native
/// stack and to switch to the reader.
pub const TIMELY_DELAY: Duration = Duration::from_micros(100);
/// The same where nothing wakes the reader at once: for a blocked thread, a page fault, or a sample
/// that is yet to be taken.
pub const LONGEST_DELAY: Duration = Duration::from_millis(200);

/// The Python stack of one thread at one moment.
pub struct PythonReading {
    thread: ThreadId,
    made: Moment,
    /// The thread's frames were these at this moment, which is earlier if it has stood still since.
    pub moment: Moment,
    /// Innermost first. `None` if the reading has failed.
    pub frames: Option<Vec<PythonFrame>>,
}

struct Interpreter {
    reader: FrameReader,
    /// The oldest first.
    readings: VecDeque<Arc<PythonReading>>,
    budget: CpuBudget,
}

/// Clones share the interpreters. Each has a lock of its own, so that several can be read at once.
#[derive(Clone, Default)]
pub struct Interpreters(Arc<Mutex<HashMap<Pid, Arc<Mutex<Interpreter>>>>>);

impl Interpreters {
    /// Has py-spy look for the process's interpreter, which takes milliseconds. It finds none while
    /// that is starting, or if its version is not known.
    pub fn open(&self, process: Pid) {
        let config = Config { blocking: LockingStrategy::NonBlocking, ..Config::default() };
        if let Ok(PythonSpy { version, addresses, .. }) =
            PythonSpy::new(process.0 as py_spy::Pid, &config)
            && version.major == 3
            && let Some(reader) =
                FrameReader::new(version.minor, addresses.interpreter_address as u64)
        {
            let (readings, budget) = (VecDeque::new(), CpuBudget::new(READING_SHARE));
            lock(&self.0)
                .insert(process, Arc::new(Mutex::new(Interpreter { reader, readings, budget })));
        }
    }

    pub fn is_open(&self, process: Pid) -> bool {
        lock(&self.0).contains_key(&process)
    }

    pub fn close(&self, process: Pid) {
        lock(&self.0).remove(&process);
    }

    /// The thread's first reading from the moment `since` on, which is made now if there is none.
    /// `None` if that is later by more than `patience`, or if the budget is used up. `standstill` is a
    /// time in which the thread is known not to run.
    pub fn reading(
        &self,
        thread: WantedThread,
        since: Moment,
        patience: Duration,
        standstill: Option<Range<Moment>>,
    ) -> Option<Arc<PythonReading>> {
        let interpreter = Arc::clone(lock(&self.0).get(&thread.task.process)?);
        let Interpreter { reader, readings, budget } = &mut *lock(&interpreter);
        let mut later = readings.range(readings.partition_point(|reading| reading.made < since)..);
        let mut reading =
            later.find(|it| it.thread == thread.task.thread && it.moment >= since).cloned();
        let ran_until = |now: Moment| {
            standstill
                .as_ref()
                .filter(|it| it.start >= since && it.contains(&now))
                .map_or(now, |it| it.start)
        };
        if reading.is_none()
            && ran_until(clock::now()).0 <= since.0 + patience
            && budget.has_credit()
        {
            let start = budget.start(true)?;
            let (frames, moment) = reader.read(thread).unzip();
            budget.finish(start);
            let (thread, moment) =
                (thread.task.thread, ran_until(moment.unwrap_or_else(clock::now)));
            while readings.pop_front_if(|old| clock::since(old.made) > KEEP_TIME).is_some() {}
            readings.push_back(Arc::new(PythonReading {
                thread,
                made: clock::now(),
                moment,
                frames,
            }));
            reading = readings.back().cloned();
        }
        reading.filter(|reading| reading.moment.0 <= since.0 + patience)
    }
}
