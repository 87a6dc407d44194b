//! Accounts for the time of a process's threads that the stream of perf events does not sample.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use phasetop_ledger::sampling::ThreadId;

use super::balance::{Balance, InProgress, Missing, share_out};
use super::clock;
use super::kernel_time::KernelTime;
use super::process::ProcessSampler;
use super::sampled_thread::StreamCoverage;
use super::thread::Observation;
use super::tools::Tools;
use crate::procfs::TaskState;
use crate::stacks::sample::CallStack;

/// Orders threads when not all can be served. Those that were started first may all be of one kind.
fn shuffled(thread: ThreadId) -> u64 {
    foldhash::quality::FixedState::default().hash_one(thread)
}

impl ProcessSampler {
    /// Looks at each thread that is not followed, and at all if blocked threads are sampled.
    pub fn survey(&mut self, tools: &mut Tools) {
        let is_first = !self.state.balance.has_begun();
        let mut observations: Vec<(ThreadId, Observation)> = Vec::new();
        for (&id, thread) in &mut self.threads {
            if thread.coverage == StreamCoverage::Unfollowed
                || (thread.is_alive() && self.scope.blocked_threads)
            {
                observations.push((id, thread.watched.observe(tools)));
            }
        }
        if self.scope.blocked_threads {
            self.account_for_sleeps(&observations, tools);
        }
        // Where descriptors are short, the threads that are running get them.
        observations.sort_by_cached_key(|&(id, observation)| {
            (observation.state != TaskState::Running, shuffled(id))
        });
        if let Some(stream) = &mut tools.stream {
            stream.crowd.note_busy_threads(
                observations
                    .partition_point(|(_, observation)| observation.state == TaskState::Running),
            );
        }
        for (id, observation) in observations {
            let Some(thread) = self.threads.get_mut(&id) else { continue };
            if thread.coverage != StreamCoverage::Unfollowed {
                continue;
            } else if observation.state == TaskState::Ended {
                thread.end(observation.moment, &mut self.state, tools);
                continue;
            }
            let has_run = thread.running.take_cpu_time(observation, &mut self.state);
            let is_idle = observation.state != TaskState::Running && !has_run;
            thread.may_have_children |= !is_idle;
            if thread.follow(is_idle, &mut self.state, tools) {
                self.has_unrecorded_mappings = true;
            } else {
                thread.running.keep_sampling(observation, &thread.watched, &mut self.state, tools);
            }
        }
        if std::mem::take(&mut self.has_unrecorded_mappings) {
            self.read_mappings();
        }
        if is_first {
            // Following hundreds of threads takes a while, and the first must not get more samples.
            self.state.balance = Balance::from_now(self.id);
            self.state.kernel_time.read(self.id);
        }
    }

    fn account_for_sleeps(&mut self, observations: &[(ThreadId, Observation)], tools: &mut Tools) {
        let mut threads = observations.iter().map(|(id, _)| &self.threads[id].watched);
        if threads.any(|thread| thread.has_unread_stack() && !thread.is_the_probes()) {
            self.read_mappings();
        }
        for &(id, observation) in
            observations.iter().filter(|(_, observation)| observation.state != TaskState::Ended)
        {
            let Some(thread) = self.threads.get_mut(&id) else { continue };
            let is_wanted = observation.is_asleep() && !thread.watched.is_the_probes();
            let sample = is_wanted
                .then(|| thread.watched.blocked_sample(observation, &mut self.state, tools));
            thread.blocked.account(observation, sample.flatten(), tools);
        }
    }

    /// Takes in the single samples that have come.
    pub fn collect_single_samples(&mut self, tools: &mut Tools) {
        for thread in self.threads.values_mut() {
            thread.running.collect(&thread.watched, &mut self.state, tools);
        }
    }

    /// Asks for single samples, first of the threads that have run the longest without one.
    pub fn request_single_samples(&mut self, tools: &mut Tools) {
        let mut waiting: Vec<_> =
            self.threads.values_mut().filter(|one| one.running.wants_sample).collect();
        waiting.sort_by_cached_key(|one| {
            (Reverse(one.running.owed), shuffled(one.watched.task.thread))
        });
        for thread in waiting {
            let is_new = thread.coverage != StreamCoverage::Unfollowed;
            if tools.single_samples_left == 0 {
                return;
            } else if is_new
                && tools.stream.as_ref().is_some_and(|stream| stream.crowd.is_present())
            {
                thread.running.wants_sample = false;
            } else if is_new && thread.watched.task.state() != TaskState::Running {
                tools.single_samples_left -= 1;
                thread.running.wants_sample = false;
            } else {
                let is_asked =
                    thread.running.request_sample(&thread.watched, &mut self.state, tools);
                thread.running.wants_sample = !is_asked && self.state.may_use_perf(tools);
            }
        }
    }

    /// Counts the CPU time that no sample stands for. Threads that are not followed must just have
    /// been surveyed, so that their own time is not among it.
    pub fn settle(&mut self, is_final: bool, tools: &mut Tools) {
        let is_final = is_final || !self.is_alive();
        let is_streamed =
            self.threads.values().any(|one| one.coverage != StreamCoverage::Unfollowed);
        let is_kernel_hidden =
            is_streamed && tools.stream.as_ref().is_some_and(|stream| !stream.sees_kernel());
        let mut in_kernel = 0;
        if !is_kernel_hidden || !self.is_followed() {
            self.state.kernel_time = KernelTime::default();
        } else {
            if self.state.balance.owed.periods(tools.options.period) > 0 {
                let time = self.state.kernel_time.read(self.id);
                self.state.balance.owed.subtract(time);
            }
            in_kernel = self.state.kernel_time.settle(is_final, tools);
        }
        let mut in_progress = InProgress::default();
        for thread in self.threads.values() {
            thread.running.add_progress(&mut in_progress);
        }
        match self.state.balance.settle(in_progress, is_final, tools) {
            // The kernel's own account of its time is an estimate, and may fall short.
            Some(Missing::Unexplained(periods)) if is_kernel_hidden && !is_final => {
                in_kernel += periods
            }
            Some(Missing::Unexplained(periods) | Missing::Lost(periods)) => {
                if let Some(thread) = self.threads.values().next() {
                    tools.count(
                        &thread.watched.sample(None, CallStack::unread(), &self.state),
                        periods,
                    );
                }
            }
            None => {}
        }
        if in_kernel > 0 {
            self.count_in_kernel(in_kernel, tools);
        }
    }

    /// Shares samples among the threads, by their time in the kernel since this was last done.
    fn count_in_kernel(&mut self, periods: u32, tools: &mut Tools) {
        let mut parts = Vec::new();
        for thread in self.threads.values_mut() {
            let time = thread.watched.task.kernel_time().unwrap_or(thread.kernel_time);
            let earlier = std::mem::replace(&mut thread.kernel_time, time);
            parts.push(time.saturating_sub(earlier).as_millis() as u64);
        }
        if parts.iter().all(|&part| part == 0) {
            parts = vec![1];
        }
        for (thread, weight) in self.threads.values().zip(share_out(periods, parts)) {
            tools.count(&thread.watched.sample(None, CallStack::in_kernel(), &self.state), weight);
        }
    }

    /// Counts all that is left, since sampling stops.
    pub fn settle_finally(&mut self, tools: &mut Tools) {
        for thread in self.threads.values_mut().filter(|thread| thread.is_alive()) {
            thread.running.close_account(clock::now(), &thread.watched, &mut self.state, tools);
        }
        self.settle(true, tools);
    }
}
