//! Finds out where each thread of a process is now.

use std::collections::BTreeMap;
use std::time::Duration;

use phasetop_ledger::sampling::ThreadId;

use super::clock;
use super::code::CodeAddress;
use super::process::ProcessSampler;
use super::sampled_thread::StreamCoverage;
use super::system_call::CallDescriber;
use super::tools::Tools;
use crate::procfs::TaskState;
use crate::stacks::sample::{Activity, CallStack, Moment, ThreadDump};

/// A running thread's sample may be this old, if the stream follows it or no later one can be had.
/// It has then mostly waited for a CPU since.
const OLDEST_SAMPLE: Duration = Duration::from_secs(2);

impl ProcessSampler {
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
        let missing =
            self.threads.iter_mut().filter(|(id, one)| one.is_alive() && !dumps.contains_key(id));
        let observations: Vec<_> =
            missing.map(|(&id, thread)| (id, thread.watched.observe(tools))).collect();
        if observations.iter().any(|(id, _)| self.threads[id].watched.has_unread_stack()) {
            self.read_mappings();
        }
        let (calls, process, mut is_incomplete) =
            (CallDescriber::default(), &mut self.state, false);
        let oldest = Moment(since.0.saturating_sub(OLDEST_SAMPLE));
        for (id, observation) in observations {
            let Some(thread) = self.threads.get_mut(&id) else { continue };
            let (watched, running) = (&mut thread.watched, &mut thread.running);
            let sample = match observation.state {
                _ if watched.is_the_probes() => continue,
                TaskState::Ended => continue,
                TaskState::Running if thread.coverage == StreamCoverage::Followed => {
                    running.sample_since(oldest)
                }
                TaskState::Running => running.sample_since(since),
                TaskState::Blocked | TaskState::Stopped => {
                    watched.blocked_sample(observation, process, tools)
                }
            };
            let is_running = observation.state == TaskState::Running;
            if sample.is_none()
                && !is_last_call
                && (!is_running || running.request_sample(watched, process, tools))
            {
                is_incomplete = true;
                continue;
            }
            let unread = || watched.sample(Some(clock::now()), CallStack::unread(), process);
            let sample = sample.or_else(|| running.sample_since(oldest).filter(|_| is_running));
            let activity = match watched.system_call() {
                _ if is_running => Activity::Running,
                _ if watched.task.state() == TaskState::Stopped => Activity::Stopped,
                _ if sample.as_ref().is_some_and(|sample| sample.stack.waits_for_gil) => {
                    Activity::Blocked { call: Some("futex".into()), target: Some("the GIL".into()) }
                }
                Some(call) => calls.describe(watched.task, call),
                None => Activity::Blocked { call: None, target: None },
            };
            dumps.insert(id, ThreadDump { sample: sample.unwrap_or_else(unread), activity });
        }
        is_incomplete
    }
}
