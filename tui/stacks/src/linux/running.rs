//! Samples one thread while it runs: with a periodic perf event if it can have one, and otherwise by
//! asking for single samples, of a perf event or of the tracer.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::capture::{PendingStop, PerfEvent, Record, StopRequest};
use super::clock;
use super::code::CodeAddress;
use super::notices::is_refusal;
use super::procfs::{State, Task};
use super::thread::WatchedThread;
use super::tools::{ProcessState, Tools};
use crate::sample::{Method, Moment, Sample, Stack};

/// A perf event locks memory, of which a user has little. An idle thread gives its event up.
const IDLE_TIME: Duration = Duration::from_secs(2);
/// A stop is also refused while the thread is exiting, or another viewer has it for a moment. So
/// the user is told only after this many refusals in a row.
const REFUSALS_TO_TELL: u8 = 3;

/// A single sample that has been asked for.
enum Request {
    Perf(PerfEvent),
    Stop(PendingStop),
}

#[derive(Default)]
pub struct RunningSampler {
    periodic: Option<PerfEvent>,
    /// With the weight of its sample. One of weight 0 is only for a dump.
    request: Option<(Request, u32)>,
    /// How many stops in a row have been refused.
    refusals: u8,
    latest: Option<(Moment, Sample<CodeAddress>)>,
}

impl RunningSampler {
    /// The latest sample, if it was taken after the moment.
    pub fn sample_since(&self, moment: Moment) -> Option<Sample<CodeAddress>> {
        self.latest.as_ref().filter(|(taken, _)| *taken >= moment).map(|(_, sample)| sample.clone())
    }

    /// Sees to it that the thread's running time is sampled, given what the latest look found.
    pub fn keep_sampling(
        &mut self,
        thread: &WatchedThread,
        state: State,
        weight: u32,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        let is_running = state == State::Running;
        if state == State::Ended || !(is_running || thread.has_run_within(IDLE_TIME)) {
            self.periodic = None;
        } else if self.periodic.is_none() {
            let (task, period) = (thread.task, tools.options.period);
            self.periodic =
                open_perf(task, process, tools, || PerfEvent::periodic(task.thread, period));
            if is_running {
                // A new event's first sample is a whole period away, and a short thread would have
                // none. The thread may be younger than the time since the last survey.
                let weight = if self.periodic.is_some() { 1 } else { weight };
                self.request_sample(thread, weight, process, tools);
            }
        }
    }

    pub fn stop_sampling(&mut self) {
        self.periodic = None;
    }

    /// Asks for one sample of the thread, which is running. [`Self::collect`] takes it in.
    pub fn request_sample(
        &mut self,
        thread: &WatchedThread,
        weight: u32,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        if let Some((_, earlier_weight)) = &mut self.request {
            // The thread has had no CPU since then, so the one sample will do for both requests.
            *earlier_weight = weight.max(*earlier_weight);
            return;
        }
        let (task, may_trace) = (thread.task, tools.options.method != Method::Perf);
        if let Some(event) = open_perf(task, process, tools, || PerfEvent::single(task.thread)) {
            self.request = Some((Request::Perf(event), weight));
        } else if may_trace && thread.may_be_stopped() {
            let (request, pending) =
                StopRequest::new(task, Arc::clone(process.space.current_maps(task)));
            tools.tracer.request_stop(request);
            self.request = Some((Request::Stop(pending), weight));
        } else if weight > 0 && (may_trace || !process.lacks_perf) {
            tools.samples.push(thread.sample(
                Some(clock::now()),
                weight,
                Stack::unread().into(),
                process,
            ));
        }
    }

    /// Takes in the samples that the kernel or the tracer has made since the last call.
    pub fn collect(
        &mut self,
        thread: &WatchedThread,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        let periodic = self.periodic.as_mut().map(PerfEvent::drain).unwrap_or_default();
        let requested = self.poll_request(thread.task, tools);
        for (record, weight) in
            requested.into_iter().chain(periodic.into_iter().map(|record| (record, 1)))
        {
            let sample = match record {
                Record::Sample(snapshot) => {
                    process.space.current_maps(thread.task);
                    let stack = tools.unwinder.unwind(thread.task, &mut process.space, &snapshot);
                    let sample =
                        thread.sample(Some(snapshot.moment), weight, stack.into(), process);
                    self.latest = Some((snapshot.moment, sample.clone()));
                    sample
                }
                Record::InKernel(moment, count) => {
                    let stack = Stack { is_in_kernel: true, ..Stack::unread() };
                    thread.sample(moment, count, stack.into(), process)
                }
                Record::Lost(count) => {
                    thread.sample(None, count * weight, Stack::unread().into(), process)
                }
            };
            if sample.weight > 0 && !thread.is_the_probes() {
                tools.samples.push(sample);
            }
        }
    }

    fn poll_request(&mut self, task: Task, tools: &mut Tools) -> Option<(Record, u32)> {
        let record = match &mut self.request.as_mut()?.0 {
            Request::Perf(event) => Some(event.drain().pop()?),
            Request::Stop(stop) => match stop.poll() {
                Poll::Pending => return None,
                Poll::Ready(Ok(snapshot)) => {
                    self.refusals = 0;
                    Some(Record::Sample(snapshot))
                }
                Poll::Ready(Err(error)) => {
                    self.refusals = self.refusals.saturating_add(is_refusal(&error).into());
                    if self.refusals == REFUSALS_TO_TELL {
                        tools.notices.tracing_refused(task, "the stacks of running threads");
                    }
                    None
                }
            },
        };
        record.zip(self.request.take().map(|(_, weight)| weight))
    }
}

/// Calls `open` unless perf events are ruled out, and notes it if they are refused for good.
fn open_perf(
    task: Task,
    process: &mut ProcessState,
    tools: &mut Tools,
    open: impl FnOnce() -> io::Result<PerfEvent>,
) -> Option<PerfEvent> {
    if process.lacks_perf || tools.options.method == Method::Ptrace {
        return None;
    }
    // They are read now, since the process may have ended when its first sample is unwound.
    process.space.current_maps(task);
    let error = match open() {
        Ok(event) => return Some(event),
        Err(error) => error,
    };
    let is_passing = error.kind() == ErrorKind::OutOfMemory
        || matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EMFILE));
    if !is_passing && task.state() != State::Ended {
        process.lacks_perf = true;
        if tools.options.method == Method::Perf {
            tools.notices.perf_refused(&error);
        }
    }
    None
}
