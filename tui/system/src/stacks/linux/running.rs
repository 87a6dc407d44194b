//! Samples one thread while it runs.
//!
//! A thread that the stream of perf events follows gets its samples from there. Any other is asked
//! for single samples, of a perf event or of the tracer, each of which stands for the CPU time that
//! the thread has used since the one before. If it may not be asked, that time has no stack.

use std::task::Poll;
use std::time::Duration;

use super::balance::InProgress;
use super::capture::{SampleOrigin, Snapshot};
use super::code::CodeAddress;
use super::cpython::WantedThread;
use super::interpreters::{LONGEST_DELAY, TIMELY_DELAY};
use super::owed::Owed;
use super::process_state::ProcessState;
use super::request::{RequestOutcome, SampleRequest};
use super::thread::{Observation, WatchedThread};
use super::tools::Tools;
use super::{clock, kernel_time};
use crate::procfs::TaskState;
use crate::stacks::sample::{CallStack, Moment, Sample};

/// A sample that is older than this when its thread ends is no stand-in for that end.
const STAND_IN_AGE: Duration = Duration::from_secs(2);
/// CPU time that has waited for a sample counts as having no stack once there is this much of it.
const MOST_OWED: Duration = Duration::from_secs(1);
/// A thread that has no sample this long after it was first followed is taken to be idle.
const IDLE_TIME: Duration = Duration::from_secs(5);
/// A stop is also refused while the thread is exiting, or another viewer has it for a moment. So
/// the user is warned only after this many refusals in a row.
const REFUSALS_TO_TELL: u8 = 3;

#[derive(Default)]
pub struct RunningSampler {
    request: Option<SampleRequest>,
    /// When the latest request was made.
    requested_at: Moment,
    /// The stream has followed it from its start, and has no sample of it yet.
    is_new: bool,
    /// When the stream began to follow it, unless it was idle then.
    pub followed_since: Option<Moment>,
    /// It is to be asked for a single sample, once there is locked memory for that.
    pub wants_sample: bool,
    /// While the stream does not follow it: its CPU time at the latest observation, and the part of
    /// that which no sample stands for yet.
    cpu_time: Option<Duration>,
    pub owed: Owed,
    /// The event that samples it on each CPU. A thread that is started just as its parent is
    /// being followed can have two, of which the first to give a sample counts.
    sources: Vec<SampleOrigin>,
    /// How many stops in a row have been refused.
    refusals: u8,
    latest: Option<(Moment, Sample<CodeAddress>)>,
    /// The first sample that the stream has given of a new thread. It stands in for the time that
    /// is left over at the thread's end.
    first: Option<(Moment, Sample<CodeAddress>)>,
    /// The CPU time that its samples from the stream have taken off the process's balance.
    streamed: Duration,
}

impl RunningSampler {
    /// For a new thread. Its first sample from the stream is a whole period away, so it is asked
    /// for an earlier one.
    pub fn from_birth(moment: Moment, is_followed: bool) -> Self {
        let cpu_time = (!is_followed).then_some(Duration::ZERO);
        Self {
            is_new: is_followed,
            followed_since: is_followed.then_some(moment),
            wants_sample: is_followed,
            cpu_time,
            ..Self::default()
        }
    }

    /// The latest sample, if it was taken after the moment.
    pub fn sample_since(&self, moment: Moment) -> Option<Sample<CodeAddress>> {
        self.latest.as_ref().filter(|(taken, _)| *taken >= moment).map(|(_, sample)| sample.clone())
    }

    /// Adds the periods that it has begun, of which it may have one on each CPU.
    pub fn add_progress(&self, in_progress: &mut InProgress) {
        let is_recent = self.followed_since.is_some_and(|since| clock::since(since) < IDLE_TIME);
        if is_recent || !self.sources.is_empty() {
            in_progress.periods += self.sources.len().max(1) as u32;
            in_progress.unsampled.push(self.unsampled_until(clock::now()));
        }
    }

    /// Whether it is new, and has not yet run for a whole period.
    pub fn is_starting(&self) -> bool {
        self.is_new && self.followed_since.is_some_and(|since| clock::since(since) < IDLE_TIME)
    }

    fn unsampled_until(&self, moment: Moment) -> Duration {
        let streamed = self.latest.as_ref().filter(|_| !self.is_new).map(|(taken, _)| *taken);
        streamed
            .or(self.followed_since)
            .map_or(Duration::ZERO, |since| moment.0.saturating_sub(since.0))
    }

    /// Takes in a sample from the stream.
    pub fn take_streamed(
        &mut self,
        (source, moment, snapshot): (SampleOrigin, Moment, Option<Snapshot>),
        thread: &WatchedThread,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        self.sources.retain(|known| known.period == source.period);
        let known = self.sources.iter().find(|known| known.cpu == source.cpu).copied();
        if known.is_some_and(|known| known != source) {
            return;
        }
        let is_first = std::mem::take(&mut self.is_new);
        // The early sample of a new thread stands for its first period, in the place of this one.
        let is_replaced = is_first
            && source.period == tools.options.period
            && (self.request.is_some() || self.latest.is_some());
        let previous = self.latest.as_ref().map(|(moment, _)| *moment);
        let sample =
            self.keep_as_latest(moment, (moment, TIMELY_DELAY), snapshot, thread, process, tools);
        self.sources.extend(known.is_none().then_some(source));
        self.wants_sample = false;
        if is_first {
            self.first = Some((moment, sample.clone()));
            tools.announce(&sample);
        }
        if !process.balance.counts_at(moment) || is_replaced {
            return;
        }
        self.streamed += source.period;
        process.streamed.add(source.period);
        let weight = process.streamed.take(tools.options.period);
        process.balance.owed.subtract(tools.options.period * weight);
        tools.count(&sample, weight);
        if known.is_none() {
            process.balance.add_stand_in(&sample);
        }
        let is_kernel_hidden = tools.stream.as_ref().is_some_and(|stream| !stream.sees_kernel());
        if let Some(previous) = previous.filter(|_| is_kernel_hidden) {
            for missed in kernel_time::missed_moments(previous, moment, source.period) {
                let sample = thread.sample(Some(missed), CallStack::in_kernel(), process);
                process.kernel_time.add_dated(sample);
            }
        }
    }

    /// The sample was taken at `moment`, and `reading` says when its Python frames may have been read.
    fn keep_as_latest(
        &mut self,
        moment: Moment,
        reading: (Moment, Duration),
        snapshot: Option<Snapshot>,
        thread: &WatchedThread,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) -> Sample<CodeAddress> {
        process.space.catch_up(thread.task, moment);
        let unwind = |snapshot| tools.unwinder.unwind(thread.task, &mut process.space, &snapshot);
        let stack_pointer = snapshot.as_ref().map_or(0, |it| it.registers.stack_pointer);
        let stack = snapshot.map_or_else(CallStack::unread, unwind);
        let mut sample = thread.sample(Some(moment), stack, process);
        tools.python.add_frames(&mut sample, stack_pointer, reading, &mut tools.notices);
        self.latest = Some((moment, sample.clone()));
        sample
    }

    /// Takes the CPU time up to an observation into the account of a thread that the stream does
    /// not follow, and says whether there was any. Without the scheduler's counts, the process's
    /// balance keeps that time, and the thread's samples are its stand-ins.
    pub fn take_cpu_time(&mut self, observation: Observation, process: &mut ProcessState) -> bool {
        let now = observation.counts.map(|counts| counts.on_cpu);
        let before = std::mem::replace(&mut self.cpu_time, now);
        let time =
            now.zip(before).map(|(now, before)| now.saturating_sub(before)).unwrap_or_default();
        process.balance.owed.subtract(time);
        self.owed.add(time);
        !time.is_zero()
    }

    /// Sees to it that the time in its account gets a sample, or else counts it without a stack.
    pub fn keep_sampling(
        &mut self,
        observation: Observation,
        thread: &WatchedThread,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        let (period, is_running) = (tools.options.period, observation.state == TaskState::Running);
        let is_due = self.weight(period) > 0 || self.latest.is_none() || self.cpu_time.is_none();
        self.wants_sample = false;
        let can_wait = match is_running {
            _ if thread.is_the_probes() => false,
            false => self.owed < MOST_OWED.into(),
            true if !is_due => true,
            true if process.may_use_perf(tools) => {
                self.wants_sample = true;
                self.owed < MOST_OWED.into() || self.request.is_some()
            }
            true => self.request_sample(thread, process, tools),
        };
        if !can_wait {
            let mut sample = thread.sample(
                is_running.then_some(observation.moment),
                CallStack::unread(),
                process,
            );
            // Python's frames take neither perf events nor a stop.
            if is_running && !thread.is_the_probes() {
                tools.python.add_frames(
                    &mut sample,
                    0,
                    (observation.moment, LONGEST_DELAY),
                    &mut tools.notices,
                );
            }
            tools.count(&sample, self.owed.take(period));
        }
    }

    /// What a single sample would stand for now. A running thread's CPU time is up to a tick
    /// behind, so that much is paid in advance.
    fn weight(&self, period: Duration) -> u32 {
        let mut with_advance = self.owed;
        with_advance.add(if self.cpu_time.is_some() { clock::tick() } else { Duration::ZERO });
        self.owed.periods(period).max(with_advance.periods(period).min(1))
    }

    /// Asks for one sample of the thread, which is running, and says whether one is to come.
    /// [`Self::collect`] takes it in.
    pub fn request_sample(
        &mut self,
        thread: &WatchedThread,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) -> bool {
        // If one is on its way, the thread has had no CPU since, and that one will do.
        if self.request.is_none() {
            self.request = SampleRequest::make(thread, process, tools);
            self.requested_at = clock::now();
            // The sample is taken as soon as the thread runs, so its Python frames are those of now.
            if self.request.is_some() {
                let thread = WantedThread {
                    task: thread.task,
                    own_id: thread.task.thread,
                    stack_pointer: 0,
                };
                tools.python.interpreters.reading(thread, self.requested_at, LONGEST_DELAY, None);
            }
        }
        self.request.is_some()
    }

    /// Takes in the single sample that was asked for, if it has come.
    pub fn collect(
        &mut self,
        thread: &WatchedThread,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        let polled = self.request.as_mut().map(|request| request.poll(process));
        let Some(Poll::Ready(outcome)) = polled else { return };
        self.request = None;
        let period = tools.options.period;
        let snapshot = match outcome {
            RequestOutcome::Taken(snapshot) => snapshot,
            RequestOutcome::Missed => return,
            RequestOutcome::Refused => {
                self.refusals = self.refusals.saturating_add(1);
                if self.refusals == REFUSALS_TO_TELL {
                    tools.notices.tracing_refused(thread.task, "the stacks of running threads");
                }
                let sample = thread.sample(Some(clock::now()), CallStack::unread(), process);
                return tools.count(&sample, self.owed.take(period));
            }
        };
        self.refusals = 0;
        let is_first = self.latest.is_none();
        let reading = (self.requested_at, LONGEST_DELAY);
        let sample =
            self.keep_as_latest(snapshot.moment, reading, Some(snapshot), thread, process, tools);
        let weight = self.weight(period);
        self.owed.subtract(period * weight);
        tools.count(&sample, weight);
        if is_first || self.cpu_time.is_none() {
            process.balance.add_early_sample(&sample);
        }
    }

    /// The thread's own account ends, because the stream takes it over, or it or sampling has ended.
    pub fn close_account(
        &mut self,
        moment: Moment,
        thread: &WatchedThread,
        process: &mut ProcessState,
        tools: &mut Tools,
    ) {
        let weight = self.owed.take(tools.options.period);
        let latest = self.latest.as_ref().map(|(_, sample)| sample.clone());
        let unread = || thread.sample(None, CallStack::unread(), process);
        tools.count(&latest.clone().unwrap_or_else(unread), weight);
        process.balance.owed.add(std::mem::take(&mut self.owed));
        let recent = Moment(clock::now().0.saturating_sub(STAND_IN_AGE));
        let is_from_birth = self.is_new || self.first.is_some();
        let first = self.first.take().filter(|(moment, _)| *moment >= recent);
        let stand_in = first.map(|(_, sample)| sample).or_else(|| self.sample_since(recent));
        if !thread.is_the_probes() {
            process.balance.note_end(self.unsampled_until(moment), stand_in);
        } else if let Some(on_cpu) = thread.cpu_time().filter(|_| is_from_birth) {
            // What is left over of the probe's own time must not go to the program's stand-ins.
            process.balance.owed.subtract(on_cpu.saturating_sub(self.streamed));
            self.is_new = false;
        }
        (self.cpu_time, self.followed_since, self.wants_sample) = (None, None, false);
        self.sources.clear();
    }
}
