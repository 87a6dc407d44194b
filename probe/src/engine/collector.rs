//! The probe's main thread. It drains the rings, samples the process and serves the viewers.

use std::sync::Arc;
use std::time::Duration;

use phasetop_ledger::message::{Capabilities, Message};
use phasetop_ledger::{Measure, Nanos, Pid};
use phasetop_protocol::frame;

#[cfg(feature = "alloc")]
use super::heap;
use super::hub::UnsentLines;
use super::outbox::Frames;
use super::plan::StartPlan;
use super::questions::{self, QuestionPoller};
use super::recording::RecordingTarget;
use super::state::{self, CollectorStage};
use super::termination::TerminationNotices;
use super::viewers::Viewers;
use super::{clock, gauges, gil, headroom, hub, lane, locks, ring, sys, threads, verbose};

/// Viewers are brought up to date this often, so a killed process loses less than 100 ms.
const TICK: Nanos = Nanos::from_millis(50);
/// While the process does nothing. That is still often enough for a kill to lose less than 100 ms.
const WATCHED_IDLE_TICK: Nanos = Nanos::from_millis(80);
/// While nobody watches and the process does nothing. A new viewer waits this long at most.
const IDLE_TICK: Nanos = Nanos::from_millis(100);
/// A process that takes less CPU time than this from one tick to the next is idle.
const IDLE_CPU: Nanos = Nanos::from_millis(1);
/// The collector aims to drain the busiest ring when it is a third full, so that its thread need not.
const WORDS_A_ROUND: u64 = ring::USUAL_WORDS as u64 / 3;
const SHORTEST_SLEEP: Nanos = Nanos(50_000);
/// While a viewer is working through its outbox.
const WRITING_SLEEP: Nanos = Nanos(200_000);
/// While verbose lines wait for a viewer that has taken some within [`STALL`].
const LINES_SLEEP: Nanos = Nanos::from_millis(1);
const STALL: Nanos = Nanos::from_secs(1);
/// How long `init` waits for the recording's first bytes to be written.
const RECORDING_START: Nanos = Nanos::from_millis(100);
/// How long viewers get to read the end of the run. The host waits a little longer than this.
const FAREWELL: Nanos = Nanos::from_millis(350);
/// How long the viewer that started the program then gets for verbose lines that no file could take.
const FAREWELL_FOR_LINES: Nanos = Nanos::from_secs(8);
/// Address space that is set aside, and given back for the last frames when memory runs out.
const RESERVE_BYTES: usize = 2 << 20;

const LACKS_MEMORY: &str = "the probe stopped early, because the process was close to its limit on \
                            memory: nothing after that moment was counted";
const LOST_EVENTS: &str = "a span or count in a signal handler could not be recorded safely, and \
                           was left out: totals may be short";
const UNSEEN_CHILD: &str = "a forked child went unseen, so its work is missing: have it call \
                            init_in_child (in C, phasetop_init_in_child) right after the fork";

pub struct Collector<'a> {
    viewers: Viewers<'a>,
    notices: TerminationNotices,
    unseen_children: Option<sys::UnseenChildren>,
    meter: sys::ProcessMeter,
    processors: sys::ProcessorWatch,
    /// The process's CPU time at the latest tick.
    cpu: Option<Nanos>,
    /// When the viewer that started the program last took verbose lines, if more are waiting.
    lines_taken: Option<Nanos>,
    /// The frames that end a run for lack of memory, and the room to send them in.
    emergency: (Frames, Option<sys::Reservation>),
    #[cfg(feature = "alloc")]
    heap: heap::Reporter,
}

impl<'a> Collector<'a> {
    /// Opens the socket and the files, and sends the first tick. The host waits for this, so that a
    /// program that calls `exec`, `chroot` or `setuid` right after `init` is still seen.
    pub fn start(plan: &'a StartPlan, started: Option<Nanos>) -> Self {
        if !plan.shares_descriptors {
            sys::leave_host_descriptors();
        }
        let mut last_frames = Vec::new();
        for message in [Message::warning(LACKS_MEMORY), Message::EventsLost(()), Message::End(())] {
            frame::encode(&message, &mut last_frames);
        }
        let pid = Pid(std::process::id());
        let mut viewers = Viewers::new(plan, pid, started);
        let listening = viewers.listen();
        let mut hub = hub::lock();
        let measures =
            [sys::CPU_MEASURES, &[Measure::Wait, Measure::Blame], gil::measures()].concat();
        let capabilities =
            Capabilities { credits_early_changes: true, measures, times_recursion: true };
        hub.publish(Message::Capabilities(capabilities));
        if let Err(why) = listening {
            hub.warn(&format!("other viewers cannot attach: {why}"), 1);
        }
        if let Some((_, focus)) = &plan.parent {
            viewers.add_parent(focus, hub.unchecked_snapshot());
            hub.unsent_lines = Some(UnsentLines::default());
        }
        if let Some(pattern) = &plan.recording {
            let destination =
                RecordingTarget::new(&plan.folder, pattern, pid, plan.recording_cap_mib);
            viewers.add_recording(destination, hub.unchecked_snapshot());
        }
        hub.set_watched(viewers.any_is_live());
        drop(hub);
        let mut collector = Self {
            viewers,
            notices: TerminationNotices::default(),
            unseen_children: sys::UnseenChildren::watch(),
            meter: sys::ProcessMeter::default(),
            processors: sys::ProcessorWatch::default(),
            cpu: None,
            lines_taken: None,
            emergency: (Arc::new(last_frames), sys::Reservation::new(RESERVE_BYTES)),
            #[cfg(feature = "alloc")]
            heap: heap::Reporter::default(),
        };
        collector.viewers.reach_parent();
        headroom::check();
        collector.tick(false);
        // This starts the histories before the host's first span, if they are wanted.
        questions::answer_all(&mut collector.viewers);
        collector.viewers.write();
        collector.viewers.wait_for_recording(Duration::from_nanos(RECORDING_START.0));
        collector
    }

    /// Works until the run ends, and says whether that left a thread behind.
    pub fn run(&mut self) -> CollectorStage {
        let (mut pause, mut last_round) = (Nanos::from_millis(1), clock::now());
        let mut next_tick = last_round + TICK;
        let mut questions = QuestionPoller::default();
        while !state::has_ended() && headroom::check() {
            locks::begin_round();
            let now = clock::now();
            let lanes = lane::all();
            let most_words = lanes.iter().map(|lane| lane.recent_words()).max().unwrap_or(0);
            pause = next_pause(pause, now - std::mem::replace(&mut last_round, now), most_words);
            self.viewers.reach_parent();
            let mut backlog = 0;
            if now >= next_tick {
                let before = self.cpu;
                self.tick(false);
                let is_idle =
                    self.cpu.zip(before).is_some_and(|(cpu, before)| cpu - before < IDLE_CPU);
                let period = match (is_idle, self.viewers.any_is_live()) {
                    (false, _) => TICK,
                    (true, true) => WATCHED_IDLE_TICK,
                    (true, false) => IDLE_TICK,
                };
                next_tick = now + period;
                threads::end_run_if_host_is_gone();
            } else {
                backlog = lanes.iter().map(|lane| lane.drain_unless_busy()).max().unwrap_or(0);
                if headroom::check_again() {
                    self.push_changes(&mut hub::lock());
                }
            }
            let next_questions = questions.serve(&mut self.viewers, now).unwrap_or(next_tick);
            let is_writing = !state::lacks_memory() && self.viewers.write();
            let longest = match self.lines_taken {
                _ if is_writing => WRITING_SLEEP,
                Some(taken) if now - taken < STALL => LINES_SLEEP,
                _ => IDLE_TICK,
            };
            let wake = (now + pause).min(now + longest).min(next_tick).min(next_questions);
            if backlog < WORDS_A_ROUND {
                state::sleep(Duration::from_nanos((wake - clock::now()).max(SHORTEST_SLEEP).0));
            }
        }
        self.finish()
    }

    /// Brings the ledger and the viewers' outboxes up to date, as far as there is memory for that. The
    /// caller must have checked for a limit on memory just before.
    fn tick(&mut self, is_last: bool) {
        if !headroom::check_again() {
            return;
        }
        if let Some(failure) = self.viewers.attend() {
            hub::lock().warn(&failure, 1);
        }
        self.notices.serve(&mut self.viewers);
        let sample = self.meter.sample(clock::now());
        self.cpu = sample.cpu;
        #[cfg(feature = "alloc")]
        let sample = self.with_heap(sample, is_last);
        let lanes = lane::all();
        let will_be_watched = self.viewers.any_is_live() || self.viewers.any_wants_snapshot();
        let spans = {
            let mut hub = hub::lock();
            hub.set_focus(self.viewers.focus());
            hub.publish(Message::Sample(sample));
            hub.share_out_spans(will_be_watched, lanes.len())
        };
        for lane in lanes.iter() {
            lane.flush(sample.time, spans, is_last);
        }
        if !headroom::check_again() {
            return;
        }
        let processors = self.processors.changed(sample.time, is_last);
        let mut hub = hub::lock();
        if let Some(processors) = processors {
            hub.publish(Message::Processors(processors));
        }
        if let count @ 1.. = state::take_lost_events() {
            hub.warn(LOST_EVENTS, count);
            hub.publish(Message::EventsLost(()));
        }
        if let Some(count @ 1..) = self.unseen_children.as_mut().map(sys::UnseenChildren::take_new)
        {
            hub.warn(UNSEEN_CHILD, count);
        }
        hub.publish_contention(sample.time);
        gauges::publish_readings(&mut hub, sample.time);
        verbose::publish_dropped_lines(&mut hub);
        hub.tick(sample.time, is_last);
        self.hand_over(&mut hub);
    }

    /// Also publishes the allocation contexts that have changed.
    #[cfg(feature = "alloc")]
    fn with_heap(
        &mut self,
        sample: phasetop_ledger::message::ProcessSample,
        is_last: bool,
    ) -> phasetop_ledger::message::ProcessSample {
        self.heap.publish_changes(sample.time, is_last || self.viewers.any_wants_snapshot());
        phasetop_ledger::message::ProcessSample { heap: heap::live(), ..sample }
    }

    /// The frames go first, since they name the paths of the verbose lines.
    fn push_changes(&mut self, hub: &mut hub::Hub) {
        hub.drain_frames(|frames| self.viewers.push_changes(frames));
        if self.viewers.push_lines(&mut hub.unsent_lines) {
            self.lines_taken = Some(clock::now());
        } else if !self.viewers.owes_lines(&hub.unsent_lines) {
            self.lines_taken = None;
        }
    }

    /// Under one hold of the lock, so that each snapshot is followed by exactly what it lacks.
    fn hand_over(&mut self, hub: &mut hub::Hub) {
        self.push_changes(hub);
        self.push_snapshot_if_wanted(hub);
        self.viewers.keep_recording_within_cap(|| hub.snapshot());
        hub.set_watched(self.viewers.any_is_live());
    }

    fn push_snapshot_if_wanted(&mut self, hub: &mut hub::Hub) {
        if let Some(snapshot) = self.viewers.any_wants_snapshot().then(|| hub.snapshot()).flatten()
        {
            self.viewers.push_snapshot(snapshot);
        }
    }

    fn finish(&mut self) -> CollectorStage {
        let deadline = clock::now() + FAREWELL;
        headroom::check();
        self.tick(true);
        if state::lacks_memory() {
            self.emergency.1 = None;
            self.viewers.push_last_frames(&self.emergency.0);
        }
        self.viewers.stop_listening();
        hub::lock().set_watched(false);
        // Without the last tick, the viewer may not know the paths of these lines.
        let mut unsent = hub::lock().unsent_lines.take().filter(|_| !state::lacks_memory());
        self.serve_until(deadline, &mut unsent);
        let left = self.viewers.leave_rest_for_parent(|| hub::lock().snapshot(), &unsent);
        if left.is_none() && self.viewers.owes_lines(&unsent) {
            self.serve_until(deadline + FAREWELL_FOR_LINES, &mut unsent);
        }
        if self.viewers.close_recording() {
            CollectorStage::Stopped
        } else {
            CollectorStage::StoppedButForWriter
        }
    }

    /// Writes until everyone has the end of the run and has asked about its last samples of stacks, or
    /// the time is up.
    fn serve_until(&mut self, deadline: Nanos, unsent: &mut Option<UnsentLines>) {
        loop {
            self.viewers.reach_parent();
            self.viewers.read_requests();
            questions::answer_all(&mut self.viewers);
            self.push_snapshot_if_wanted(&mut hub::lock());
            self.viewers.push_lines(unsent);
            self.viewers.write();
            let is_done = self.viewers.are_served() && !self.viewers.owes_lines(unsent);
            let may_be_asked = self.viewers.any_wants_history() && !state::lacks_memory();
            if (is_done && !may_be_asked) || clock::now() >= deadline {
                break;
            }
            std::thread::sleep(Duration::from_nanos(WRITING_SLEEP.0));
        }
    }
}

/// The pause in which the busiest thread writes [`WORDS_A_ROUND`], if it goes on at the same rate.
fn next_pause(pause: Nanos, elapsed: Nanos, words: u64) -> Nanos {
    let ideal = elapsed.scaled(WORDS_A_ROUND as f64 / words.max(1) as f64);
    ideal.min(pause + pause).clamp(SHORTEST_SLEEP, IDLE_TICK)
}
