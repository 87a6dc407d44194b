//! All that is kept of one thread.

use std::time::Duration;

use super::blocked::BlockedSampler;
use super::capture::Snapshot;
use super::clock;
use super::code::CodeAddress;
use super::interpreters::LONGEST_DELAY;
use super::process_state::ProcessState;
use super::running::RunningSampler;
use super::thread::WatchedThread;
use super::tools::Tools;
use crate::procfs::Task;
use crate::stacks::sample::{Moment, Sample};

/// Whether the stream of perf events reports a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamCoverage {
    Followed,
    /// `/proc` lists it, and the record of its start may be on its way.
    Presumed,
    /// `/proc` does not list it any more, and the record of its end may be on its way.
    Unlisted,
    Unfollowed,
    /// It has ended. The stream says the same of one that starts a setuid program.
    Ended,
    /// It has ended, and `/proc` does not list it. It is kept until its last sample has been
    /// collected.
    Gone,
}

pub struct SampledThread {
    pub watched: WatchedThread,
    pub running: RunningSampler,
    pub blocked: BlockedSampler,
    pub coverage: StreamCoverage,
    /// It may have started processes that the stream has not reported.
    pub may_have_children: bool,
    /// Its time in the kernel, when that was last read.
    pub kernel_time: Duration,
}

impl SampledThread {
    /// `born` is when it started, if that was while its process was being sampled.
    pub fn new(
        task: Task,
        name: String,
        (coverage, born): (StreamCoverage, Option<Moment>),
        process: &ProcessState,
    ) -> Self {
        let is_followed = coverage != StreamCoverage::Unfollowed;
        Self {
            watched: WatchedThread::new(task, name, process),
            running: born
                .map(|moment| RunningSampler::from_birth(moment, is_followed))
                .unwrap_or_default(),
            blocked: born.map(BlockedSampler::from_birth).unwrap_or_default(),
            coverage,
            may_have_children: !is_followed,
            kernel_time: Duration::ZERO,
        }
    }

    pub fn is_alive(&self) -> bool {
        !matches!(self.coverage, StreamCoverage::Ended | StreamCoverage::Gone)
    }

    /// Counts what is left of its time, given that it ended at about this moment.
    pub fn end(&mut self, moment: Moment, process: &mut ProcessState, tools: &mut Tools) {
        if self.is_alive() {
            self.coverage = StreamCoverage::Ended;
            self.running.close_account(moment, &self.watched, process, tools);
            self.blocked.note_awake(moment, tools);
            if process.samples_blocked_threads && self.blocked.is_long_unseen_at(moment) {
                tools.notices.thread_ended_unseen();
            }
        }
    }

    pub fn page_fault_sample(
        &self,
        snapshot: &Snapshot,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) -> Sample<CodeAddress> {
        let (task, moment) = (self.watched.task, snapshot.moment);
        process.space.catch_up(task, moment);
        let stack = tools.unwinder.unwind(task, &mut process.space, snapshot);
        let native = self.watched.sample(Some(moment), stack, process);
        let mut sample = native.clone();
        // Faults come too fast to count as tries to find an interpreter, so other samples do that.
        if tools.python.interpreters.is_open(task.process) {
            let stack_pointer = snapshot.registers.stack_pointer;
            tools.python.add_frames(
                &mut sample,
                stack_pointer,
                (moment, LONGEST_DELAY),
                &mut tools.notices,
            );
        }
        Sample { stack: sample.stack, ..native }
    }

    /// Has the stream follow it, if there is room. Says whether it does.
    pub fn follow(&mut self, is_idle: bool, process: &mut ProcessState, tools: &mut Tools) -> bool {
        let (task, may_use_perf) = (self.watched.task, process.may_use_perf(tools));
        let Some(stream) = tools.stream.as_mut().filter(|_| may_use_perf) else { return false };
        if !stream.has_room(is_idle) {
            return false;
        }
        if let Err(error) = stream.follow(task.thread) {
            process.note_perf_error(task, &error, tools);
            return false;
        }
        self.running.close_account(clock::now(), &self.watched, process, tools);
        self.running.followed_since = (!is_idle).then(clock::now);
        (self.coverage, self.may_have_children) = (StreamCoverage::Followed, true);
        true
    }
}
