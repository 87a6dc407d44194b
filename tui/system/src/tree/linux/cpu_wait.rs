//! How long the threads of a tree's processes have been ready to run without having a core.
//!
//! Linux counts that for each thread, and forgets it when the thread ends. So the latest count of
//! each is kept here, and the time since the last reading is estimated from the share before it.

use foldhash::HashMap;
use phasetop_ledger::sampling::ThreadId;
use phasetop_ledger::{Nanos, Pid};

use crate::procfs::{self, Task};
use crate::tree::members::{ChangeKind, Member, TreeChange};

/// Each thread of a process puts off its next reading by this much, which bounds the cost.
const REST_PER_THREAD: Nanos = Nanos::from_millis(5);

#[derive(Default)]
struct ProcessWaits {
    by_thread: HashMap<ThreadId, Nanos>,
    started: Nanos,
    /// The counts hold up to this moment.
    as_of: Nanos,
    /// The process's CPU time at the latest reading. The counts change only when it runs.
    cpu: Option<Nanos>,
    next_reading: Nanos,
}

impl ProcessWaits {
    fn sum(&self) -> Option<Nanos> {
        self.by_thread.values().copied().reduce(|a, b| a + b)
    }

    fn read(&mut self, pid: Pid) {
        let tasks = match procfs::thread_count(pid) {
            Some(1) => vec![Task::main_thread_of(pid)],
            _ => procfs::tasks(pid),
        };
        self.next_reading = self.as_of + REST_PER_THREAD.scaled(tasks.len() as f64);
        let wait = |task: Task| Some((task.thread, task.run_counts()?.waiting.into()));
        self.by_thread.extend(tasks.into_iter().filter_map(wait));
    }
}

#[derive(Default)]
pub struct CpuWaits(HashMap<Pid, ProcessWaits>);

impl CpuWaits {
    /// Notes the processes that have started, and gives those that have ended their whole wait.
    pub fn complete(&mut self, changes: &mut [TreeChange]) {
        for TreeChange { pid, time, kind, .. } in changes {
            if let ChangeKind::Started { .. } = kind {
                self.0.insert(*pid, ProcessWaits { started: *time, ..ProcessWaits::default() });
            } else if let ChangeKind::Ended { reading, .. } = kind
                && let Some(waits) = self.0.remove(pid)
                && let Some(sum) = waits.sum()
            {
                let share = sum.share_of(waits.as_of - waits.started).min(1.0);
                let whole = sum + (*time - waits.as_of).scaled(share);
                // A tracer has read the first thread's count at the very end.
                let is_known = reading.cpu_wait.is_some() && waits.by_thread.len() == 1;
                reading.cpu_wait = if is_known { reading.cpu_wait } else { Some(whole) };
            }
        }
    }

    /// Brings the wait in a member's reading up to date. Call it after its CPU time has been read.
    pub fn update(&mut self, pid: Pid, member: &mut Member, now: Nanos) {
        let Some(waits) = self.0.get_mut(&pid).filter(|it| now >= it.next_reading) else { return };
        waits.as_of = now;
        if std::mem::replace(&mut waits.cpu, member.reading.cpu) != member.reading.cpu {
            waits.read(pid);
            member.reading.cpu_wait = waits.sum();
        }
    }
}
