//! Takes the samples of one thread, in whichever way its state and the system allow.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::capture::{PendingStop, PerfEvent, Record, Snapshot, StopRequest};
use super::code::CodeAddress;
use super::procfs::{KernelEntry, RunCounts, State, Task};
use super::tools::{ProcessState, Tools};
use super::{clock, system_call};
use crate::sample::{Method, Moment, Sample, Stack, Thread};

/// The name of the probe's own threads, which are not the program's work.
const PROBE_THREAD: &str = "phasetop-probe";
/// A thread's name is read again after this long, and sooner while the thread is young.
const NAME_PERIOD: Duration = Duration::from_secs(1);
/// A perf event locks memory, of which a user has little. An idle thread gives its event up.
const IDLE_TIME: Duration = Duration::from_secs(2);
/// A thread that was seen in a call that a stop could cut short is not stopped for this long.
const CAUTION_TIME: Duration = Duration::from_millis(100);
/// A stop is also refused while the thread is exiting, or another viewer has it for a moment. So
/// the user is told only after this many refusals in a row.
const REFUSALS_TO_TELL: u8 = 3;

/// A single sample that has been asked for.
enum Request {
    Perf(PerfEvent),
    Stop(PendingStop),
}

pub struct ThreadSampler {
    pub task: Task,
    thread: Arc<Thread>,
    found_at: Moment,
    named_at: Moment,
    /// The scheduler's counts at the latest look, and when they were last seen to change.
    counts: Option<RunCounts>,
    ran_at: Option<Moment>,
    /// Where the thread was at the latest look, unless it was running or we may not see.
    pub entry: Option<KernelEntry>,
    /// Its stack there, once that has been read.
    blocked_stack: Option<Arc<Stack<CodeAddress>>>,
    periodic: Option<PerfEvent>,
    /// With the weight of its sample. One of weight 0 is only for a dump.
    request: Option<(Request, u32)>,
    cautious_since: Option<Moment>,
    /// How many stops in a row have been refused.
    refusals: u8,
    latest: Option<(Moment, Sample<CodeAddress>)>,
}

impl ThreadSampler {
    pub fn new(task: Task) -> Self {
        let name = task.name().unwrap_or_default();
        let thread = Thread { process: task.process, id: task.thread, own_id: task.own_id(), name };
        let now = clock::now();
        Self {
            task,
            thread: Arc::new(thread),
            found_at: now,
            named_at: now,
            counts: None,
            ran_at: None,
            entry: None,
            blocked_stack: None,
            periodic: None,
            request: None,
            cautious_since: None,
            refusals: 0,
            latest: None,
        }
    }

    /// Its latest sample while it ran, if that was taken after the moment.
    pub fn sample_since(&self, moment: Moment) -> Option<Sample<CodeAddress>> {
        self.latest.as_ref().filter(|(taken, _)| *taken >= moment).map(|(_, sample)| sample.clone())
    }

    /// Finds out what the thread is doing. One of the probe's own counts as ended.
    pub fn look(&mut self, tools: &mut Tools) -> State {
        let counts = self.task.run_counts();
        let has_run = counts.is_none() || counts != self.counts;
        if has_run {
            self.ran_at = self.counts.as_ref().map(|_| clock::now());
            (self.counts, self.blocked_stack) = (counts, None);
        }
        self.follow_name();
        if self.thread.name == PROBE_THREAD {
            return State::Ended;
        }
        if !has_run && self.entry.is_some() {
            return State::Blocked;
        }
        let entry = self.task.kernel_entry();
        self.entry =
            entry.as_ref().ok().copied().flatten().filter(|entry| entry.stack_pointer != 0);
        if self.entry.and_then(|entry| entry.call).is_some_and(system_call::may_be_cut_short) {
            self.cautious_since = Some(clock::now());
        }
        match entry {
            Ok(None) => State::Running,
            Ok(Some(_)) if self.entry.is_some() => State::Blocked,
            Ok(Some(_)) => State::Ended,
            Err(error) => {
                let state = self.task.state();
                if is_refusal(&error) && state == State::Blocked {
                    tools.notices.tracing_refused(self.task, "the stacks of blocked threads");
                }
                state
            }
        }
    }

    fn follow_name(&mut self) {
        let age_when_named = self.named_at.0.saturating_sub(self.found_at.0);
        if clock::since(self.named_at) >= age_when_named.min(NAME_PERIOD) {
            self.named_at = clock::now();
            if let Some(name) = self.task.name().filter(|name| *name != self.thread.name) {
                self.thread = Arc::new(Thread { name, ..Thread::clone(&self.thread) });
            }
        }
    }

    /// Sees to it that the thread's running time is sampled, given what the latest look found.
    pub fn keep_sampling(
        &mut self,
        state: State,
        weight: u32,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        let is_running = state == State::Running;
        let has_run_lately = self.ran_at.is_some_and(|moment| clock::since(moment) < IDLE_TIME);
        if state == State::Ended || !(is_running || has_run_lately) {
            self.periodic = None;
        } else if self.periodic.is_none() {
            // The event's first sample is a whole period away, and a short thread would have none.
            if is_running {
                self.request_sample(weight, process, tools);
            }
            let (thread, period) = (self.task.thread, tools.options.period);
            self.periodic = self.open_perf(process, tools, || PerfEvent::periodic(thread, period));
        }
    }

    pub fn stop_sampling(&mut self) {
        self.periodic = None;
    }

    fn open_perf(
        &self,
        process: &mut ProcessState,
        tools: &mut Tools,
        open: impl FnOnce() -> io::Result<PerfEvent>,
    ) -> Option<PerfEvent> {
        if process.lacks_perf || tools.options.method == Method::Ptrace {
            return None;
        }
        // Read now, while the process is surely there.
        process.space.current_maps(self.task);
        let error = match open() {
            Ok(event) => return Some(event),
            Err(error) => error,
        };
        let is_passing = error.kind() == ErrorKind::OutOfMemory
            || matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EMFILE));
        if !is_passing && self.task.state() != State::Ended {
            process.lacks_perf = true;
            if tools.options.method == Method::Perf {
                tools.notices.perf_refused(&error);
            }
        }
        None
    }

    /// Asks for one sample of the thread, which is running. [`Self::collect`] takes it in.
    pub fn request_sample(&mut self, weight: u32, process: &mut ProcessState, tools: &mut Tools) {
        if let Some((_, earlier_weight)) = &mut self.request {
            // The thread has not had a CPU since then, and only time on one is sampled.
            *earlier_weight = weight.max(*earlier_weight);
            return;
        }
        let thread = self.task.thread;
        let may_stop = tools.options.method != Method::Perf
            && self.cautious_since.is_none_or(|since| clock::since(since) > CAUTION_TIME);
        if let Some(event) = self.open_perf(process, tools, || PerfEvent::single(thread)) {
            self.request = Some((Request::Perf(event), weight));
        } else if may_stop {
            let maps = Arc::clone(process.space.current_maps(self.task));
            let (request, pending) = StopRequest::new(self.task, maps);
            tools.tracer.request_stop(request);
            self.request = Some((Request::Stop(pending), weight));
        } else if weight > 0 && !(process.lacks_perf && tools.options.method == Method::Perf) {
            tools.samples.push(self.sample(
                Some(clock::now()),
                weight,
                Stack::unread().into(),
                process,
            ));
        }
    }

    /// Takes in the samples that the kernel or the tracer has made since the last call.
    pub fn collect(&mut self, process: &mut ProcessState, tools: &mut Tools) {
        let periodic = self.periodic.as_mut().map(PerfEvent::drain).unwrap_or_default();
        let requested = self.poll_request(tools);
        for (record, weight) in
            requested.into_iter().chain(periodic.into_iter().map(|record| (record, 1)))
        {
            let sample = match record {
                Record::Sample(snapshot) => {
                    process.space.current_maps(self.task);
                    let stack = tools.unwinder.unwind(self.task, &mut process.space, &snapshot);
                    let sample = self.sample(Some(snapshot.moment), weight, stack.into(), process);
                    self.latest = Some((snapshot.moment, sample.clone()));
                    sample
                }
                Record::InKernel(moment, count) => {
                    let stack = Stack { is_in_kernel: true, ..Stack::unread() };
                    self.sample(moment, count, stack.into(), process)
                }
                Record::Lost(count) => {
                    self.sample(None, count * weight, Stack::unread().into(), process)
                }
            };
            if sample.weight > 0 && self.thread.name != PROBE_THREAD {
                tools.samples.push(sample);
            }
        }
    }

    fn poll_request(&mut self, tools: &mut Tools) -> Option<(Record, u32)> {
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
                        tools.notices.tracing_refused(self.task, "the stacks of running threads");
                    }
                    None
                }
            },
        };
        record.zip(self.request.take().map(|(_, weight)| weight))
    }

    /// A sample of the thread, which the latest look found blocked. `None` if it has woken since.
    pub fn blocked_sample(
        &mut self,
        weight: u32,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) -> Option<Sample<CodeAddress>> {
        let moment = clock::now();
        let stack = match (&self.blocked_stack, self.entry) {
            (Some(stack), _) => Arc::clone(stack),
            (None, None) => Stack::unread().into(),
            (None, Some(entry)) => {
                let maps = process.space.current_maps(self.task);
                let snapshot = Snapshot::of_blocked_thread(self.task, entry, maps).ok()?;
                if self.task.kernel_entry().ok()? != self.entry {
                    return None;
                }
                tools.unwinder.unwind(self.task, &mut process.space, &snapshot).into()
            }
        };
        // Only if it has not run from before the look until now was it there at that moment.
        if self.task.run_counts() != self.counts {
            return None;
        }
        self.blocked_stack = Some(Arc::clone(&stack));
        Some(Sample { is_blocked: true, ..self.sample(Some(moment), weight, stack, process) })
    }

    pub fn sample(
        &self,
        moment: Option<Moment>,
        weight: u32,
        stack: Arc<Stack<CodeAddress>>,
        process: &ProcessState,
    ) -> Sample<CodeAddress> {
        let moment = moment.filter(|_| process.shares_our_clock);
        Sample { thread: Arc::clone(&self.thread), moment, is_blocked: false, weight, stack }
    }
}

fn is_refusal(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied || error.raw_os_error() == Some(libc::ENOSYS)
}
