//! Has a Python thread's frames read while they are still as they were at its sample.
//!
//! A reader on another CPU finds that the thread has gone on, past any short call of an extension. One
//! that waits for a CPU finds it where it gave way, which is mostly a system call. So the reader is
//! bound to the thread's own CPU, and the sample wakes it, which nearly always takes that CPU from the
//! thread at once. On a busy machine a third program may run first. Records of the thread's switches
//! then tell that it has stood still meanwhile.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use phasetop_ledger::sampling::ThreadId;
use rustix::thread::{CpuSet, sched_setaffinity};

use super::event::{Cpu, EventSettings, PerfEvent};
use super::record::{PerfRecord, RecordKind};
use crate::os;
use crate::procfs::Task;
use crate::stacks::platform::clock;
use crate::stacks::platform::cpython::WantedThread;
use crate::stacks::platform::interpreters::{Interpreters, LONGEST_DELAY, TIMELY_DELAY};
use crate::stacks::sample::Moment;

/// A reader that has taken a CPU asks to keep it for this long.
const HOLD_TIME: Duration = Duration::from_micros(400);
/// On each CPU, the switches of so many threads are recorded. Each takes a descriptor.
const MOST_WATCHED: usize = 4;

/// Makes the calling thread the reader for a CPU. Says whether the system has allowed that.
pub fn bind_to(Cpu(cpu): Cpu) -> bool {
    os::ask_for_time_slices_of(HOLD_TIME);
    let mut cpus = CpuSet::new();
    if (cpu as usize) < CpuSet::MAX_CPU {
        cpus.set(cpu as usize);
    }
    sched_setaffinity(None, &cpus).is_ok()
}

/// The Python threads that were sampled last on one CPU, with the events that record their switches.
#[derive(Default)]
pub struct PythonWatch(VecDeque<(ThreadId, Option<PerfEvent>)>);

impl PythonWatch {
    pub fn has_threads(&self) -> bool {
        !self.0.is_empty()
    }

    /// Has the frames read for the samples among a buffer's newest records. `took_cpu` is when the
    /// caller got that buffer's CPU, if it is bound to it.
    pub fn read_frames(
        &mut self,
        records: &[PerfRecord],
        (cpu, owner): &(Cpu, PerfEvent),
        took_cpu: Option<Moment>,
        interpreters: &Interpreters,
    ) {
        let (until, mut switches) =
            (Moment(took_cpu.unwrap_or_else(clock::now).0 + HOLD_TIME), Vec::new());
        // The newest is the one that can still be read in time.
        for &PerfRecord { task, moment, ref kind } in records.iter().rev() {
            let last_switch = switches.iter().find(|(switched, _)| *switched == task.thread);
            let (snapshot, patience) = match kind {
                RecordKind::Sample(_, Some(snapshot)) => (snapshot, TIMELY_DELAY),
                RecordKind::PageFault(_, snapshot) => (snapshot, LONGEST_DELAY),
                &RecordKind::Switched { is_out } if last_switch.is_none() => {
                    switches.push((task.thread, is_out.then_some(moment)));
                    continue;
                }
                _ => continue,
            };
            if !interpreters.is_open(task.process) {
                continue;
            }
            let left_cpu = last_switch.and_then(|&(_, left)| left).or(took_cpu);
            let standstill = left_cpu.and_then(|left| standstill(task, *cpu, left..until));
            let stack_pointer = snapshot.registers.stack_pointer;
            let thread = WantedThread { task, own_id: task.thread, stack_pointer };
            interpreters.reading(thread, moment, patience, standstill);
            if self.0.iter().all(|(watched, _)| *watched != task.thread) {
                let event = EventSettings::switches().open(Some(task.thread), Some(*cpu)).ok();
                let event =
                    event.filter(|it| it.write_to(owner).and_then(|()| it.enable()).is_ok());
                self.0.push_front((task.thread, event));
                self.0.truncate(MOST_WATCHED);
            }
        }
    }
}

/// `off_cpu`, unless the thread has had the time to move to another CPU and has done so.
fn standstill(task: Task, Cpu(cpu): Cpu, off_cpu: Range<Moment>) -> Option<Range<Moment>> {
    let is_recent = clock::since(off_cpu.start) < TIMELY_DELAY;
    (is_recent || task.stat().is_some_and(|stat| stat.last_cpu == cpu)).then_some(off_cpu)
}
