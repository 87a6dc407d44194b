//! What the samplers of one process's threads share.

use std::io;

use super::balance::Balance;
use super::capture::SampleStream;
use super::code::AddressSpace;
use super::kernel_time::KernelTime;
use super::memory::MemoryAccount;
use super::notices::is_refusal;
use super::owed::Owed;
use super::tools::{Tools, is_shortage};
use crate::procfs::{Task, TaskState};

#[derive(Default)]
pub struct ProcessState {
    pub space: AddressSpace,
    pub balance: Balance,
    /// The periods of the stream's samples that do not add up to a whole sample yet.
    pub streamed: Owed,
    pub kernel_time: KernelTime,
    pub memory: MemoryAccount,
    pub samples_blocked_threads: bool,
    pub shares_our_clock: bool,
    /// Its threads have other ids for themselves than we have for them.
    pub has_own_ids: bool,
    /// Perf events are refused for this process, though not for all.
    pub lacks_perf: bool,
}

impl ProcessState {
    /// Reads what namespaces the process is in. `task` must not have ended.
    pub fn read_namespaces(&mut self, task: Task) {
        (self.shares_our_clock, self.has_own_ids) = (task.shares_our_clock(), task.has_own_ids());
    }

    pub fn may_use_perf(&self, tools: &Tools) -> bool {
        tools.may_use_perf() && !self.lacks_perf
    }

    /// Notes why a perf event could not be opened for a thread.
    pub fn note_perf_error(&mut self, task: Task, error: &io::Error, tools: &mut Tools) {
        if is_shortage(error) || task.state() == TaskState::Ended {
            return;
        }
        if !SampleStream::is_allowed() {
            tools.note_lack_of_perf();
        } else if is_refusal(error) {
            self.lacks_perf = true;
            tools.notices.tracing_refused(task, "the stacks of running threads");
        }
    }
}
