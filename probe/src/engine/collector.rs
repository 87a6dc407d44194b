//! The probe's one thread. It folds the rings, samples the process and serves the viewers.

use std::time::Duration;

use phasetop_protocol::Nanos;
#[cfg(feature = "alloc")]
use phasetop_protocol::message::Sample;
use phasetop_protocol::message::{Focus, Message};

use super::viewers::Viewers;
use super::{clock, hub, lane, ring, run, sys};

/// Viewers are brought up to date this often, so a killed process loses less than 100 ms.
const TICK: Nanos = Nanos::from_millis(50);
/// While nobody watches and the process does nothing. A new viewer waits this long at most.
const IDLE_TICK: Nanos = Nanos::from_millis(100);
/// A process that takes less CPU time than this from one tick to the next is idle.
const IDLE_CPU: Nanos = Nanos::from_millis(1);
const SHORTEST_NAP: Nanos = Nanos(50_000);
/// While a viewer is working through its outbox.
const WRITING_NAP: Nanos = Nanos(200_000);
/// How long viewers get to read the end of the run. The host waits a little longer than this.
const FAREWELL: Nanos = Nanos::from_millis(400);

pub struct Collector {
    viewers: Viewers,
    /// From `PHASETOP_VERBOSE_FOCUS`.
    own_focus: Focus,
    /// The process's CPU time at the latest tick.
    cpu: Option<Nanos>,
    #[cfg(feature = "alloc")]
    heap: super::heap::Reporter,
}

impl Collector {
    pub fn new(viewers: Viewers, own_focus: Focus) -> Self {
        Self {
            viewers,
            own_focus,
            cpu: None,
            #[cfg(feature = "alloc")]
            heap: Default::default(),
        }
    }

    pub fn run(mut self) {
        let mut next_tick = Nanos::ZERO;
        let (mut nap, mut last_round) = (Nanos::from_millis(1), clock::now());
        loop {
            let now = clock::now();
            let lanes = lane::all();
            let most_words = lanes.iter().map(|lane| lane.new_words()).max().unwrap_or(0);
            nap = next_nap(nap, now - std::mem::replace(&mut last_round, now), most_words);
            self.viewers.reach_parent();
            if now >= next_tick {
                let before = self.cpu;
                self.tick(false);
                let is_idle =
                    self.cpu.zip(before).is_some_and(|(cpu, before)| cpu - before < IDLE_CPU);
                next_tick =
                    now + if is_idle && !self.viewers.any_is_live() { IDLE_TICK } else { TICK };
            } else {
                lanes.iter().for_each(|lane| lane.fold_unless_busy());
                hub::lock().drain_frames(|frames| self.viewers.push_changes(frames));
            }
            let longest = if self.viewers.write() { WRITING_NAP } else { IDLE_TICK };
            let wake = (now + nap).min(now + longest).min(next_tick);
            if run::sleep_unless_ended(Duration::from_nanos(
                (wake - clock::now()).max(SHORTEST_NAP).0,
            )) {
                return self.finish();
            }
        }
    }

    fn tick(&mut self, is_last: bool) {
        if let Some(failure) = self.viewers.attend() {
            hub::lock().publish(Message::warning(failure));
        }
        let sample = sys::sample(clock::now());
        self.cpu = sample.cpu;
        #[cfg(feature = "alloc")]
        let sample = self.with_heap(sample, is_last);
        let lanes = lane::all();
        let will_be_watched = self.viewers.any_is_live() || self.viewers.any_wants_snapshot();
        let spans = {
            let mut hub = hub::lock();
            hub.set_focus(self.viewers.focus(&self.own_focus));
            hub.publish(Message::Sample(sample));
            hub.ration_spans(will_be_watched, lanes.len())
        };
        lanes.iter().for_each(|lane| lane.flush(sample.time, spans));
        let mut hub = hub::lock();
        hub.tick(sample.time, is_last);
        self.hand_over(&mut hub);
    }

    /// Also publishes the contexts that have changed.
    #[cfg(feature = "alloc")]
    fn with_heap(&mut self, sample: Sample, is_last: bool) -> Sample {
        let changes = self.heap.changes(sample.time, is_last || self.viewers.any_wants_snapshot());
        changes.into_iter().for_each(|change| hub::lock().publish(change));
        Sample { heap: super::heap::live(), ..sample }
    }

    /// Under one hold of the lock, so that each snapshot is followed by exactly what it lacks.
    fn hand_over(&mut self, hub: &mut hub::Hub) {
        hub.drain_frames(|frames| self.viewers.push_changes(frames));
        if self.viewers.any_wants_snapshot() {
            self.viewers.push_snapshot(hub.snapshot());
        }
        self.viewers.keep_recording_within_cap(|| hub.snapshot());
        hub.set_watched(self.viewers.any_is_live());
    }

    fn finish(mut self) {
        let deadline = clock::now() + FAREWELL;
        self.tick(true);
        self.viewers.stop_listening();
        hub::lock().set_watched(false);
        loop {
            self.viewers.reach_parent();
            if self.viewers.any_wants_snapshot() {
                self.viewers.push_snapshot(hub::lock().snapshot());
            }
            self.viewers.write();
            if self.viewers.are_served() || clock::now() >= deadline {
                return;
            }
            std::thread::sleep(Duration::from_nanos(WRITING_NAP.0));
        }
    }
}

/// Aims to come back when the busiest ring is a third full, so that its thread need not fold it.
fn next_nap(nap: Nanos, elapsed: Nanos, words: u64) -> Nanos {
    let ideal = elapsed.scaled(ring::WORDS as f64 / 3.0 / words.max(1) as f64);
    ideal.min(nap + nap).clamp(SHORTEST_NAP, IDLE_TICK)
}
