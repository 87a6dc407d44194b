//! Keeps up with the threads of one process.

use std::collections::BTreeMap;

use super::clock;
use super::code::CodeAddress;
use super::procfs::{self, State, Task};
use super::running::RunningSampler;
use super::system_call::CallDescriber;
use super::thread::WatchedThread;
use super::tools::{ProcessState, Tools};
use crate::sample::{Activity, Moment, ProcessId, Scope, Stack, ThreadDump, ThreadId};

pub struct ProcessSampler {
    id: ProcessId,
    start_time: Option<u64>,
    pub scope: Scope,
    state: ProcessState,
    threads: BTreeMap<ThreadId, (WatchedThread, RunningSampler)>,
}

impl ProcessSampler {
    pub fn new(id: ProcessId, scope: Scope) -> Self {
        let main = Task::main_thread_of(id);
        let state =
            ProcessState { shares_our_clock: main.shares_our_clock(), ..Default::default() };
        Self { id, start_time: main.start_time(), scope, state, threads: BTreeMap::new() }
    }

    /// Takes in new threads, and lets go of those that have ended. Says whether any is left.
    pub fn find_threads(&mut self, tools: &mut Tools) -> bool {
        let mut tasks = procfs::tasks(self.id);
        if Task::main_thread_of(self.id).start_time() != self.start_time {
            tasks.clear();
        }
        let mut earlier = std::mem::take(&mut self.threads);
        for task in tasks {
            let thread = earlier
                .remove(&task.thread)
                .unwrap_or_else(|| (WatchedThread::new(task), RunningSampler::default()));
            self.threads.insert(task.thread, thread);
        }
        for (ended, running) in earlier.values_mut() {
            running.collect(ended, &mut self.state, tools);
        }
        !self.threads.is_empty()
    }

    /// The processes that it has started, if they are to be sampled too.
    pub fn children(&self) -> impl Iterator<Item = ProcessId> {
        let threads = self.threads.values().filter(|_| self.scope.descendants);
        threads.flat_map(|(thread, _)| thread.task.children())
    }

    /// Looks at every thread. A sample that is taken for that stands for `weight` periods.
    pub fn survey(&mut self, weight: u32, tools: &mut Tools) {
        for (thread, running) in self.threads.values_mut() {
            let state = thread.look(tools);
            running.keep_sampling(thread, state, weight, &mut self.state, tools);
            if self.scope.blocked_threads && matches!(state, State::Blocked | State::Stopped) {
                let sample = thread.blocked_sample(weight, &mut self.state, tools);
                tools.samples.extend(sample);
            }
        }
    }

    pub fn collect(&mut self, tools: &mut Tools) {
        for (thread, running) in self.threads.values_mut() {
            running.collect(thread, &mut self.state, tools);
        }
    }

    pub fn stop_sampling(&mut self) {
        for (_, running) in self.threads.values_mut() {
            running.stop_sampling();
        }
    }

    /// Adds the threads that are missing from `dumps`, and says whether some still are. A running
    /// thread needs a sample from after `since`, which is asked for and found by a later call. The
    /// last call adds it even with no stack.
    pub fn dump(
        &mut self,
        since: Moment,
        is_last_call: bool,
        dumps: &mut BTreeMap<ThreadId, ThreadDump<CodeAddress>>,
        tools: &mut Tools,
    ) -> bool {
        let (calls, process, mut is_incomplete) =
            (CallDescriber::default(), &mut self.state, false);
        for (&id, (thread, running)) in &mut self.threads {
            running.collect(thread, process, tools);
            if dumps.contains_key(&id) {
                continue;
            }
            let state = thread.look(tools);
            let sample = match state {
                State::Ended => continue,
                State::Running => running.sample_since(since),
                State::Blocked | State::Stopped => thread.blocked_sample(0, process, tools),
            };
            let unread = || thread.sample(Some(clock::now()), 0, Stack::unread().into(), process);
            let Some(sample) = sample.or_else(|| is_last_call.then(unread)) else {
                if state == State::Running {
                    running.request_sample(thread, 0, process, tools);
                }
                is_incomplete = true;
                continue;
            };
            let activity = match thread.system_call() {
                _ if state == State::Running => Activity::Running,
                _ if thread.task.state() == State::Stopped => Activity::Stopped,
                Some(call) => calls.describe(thread.task, call),
                None => Activity::Blocked { call: None, target: None },
            };
            dumps.insert(id, ThreadDump { sample, activity });
        }
        is_incomplete
    }
}
