//! Tells a viewer that samples native stacks what each thread had open when it was sampled.

use std::sync::Arc;

use phasetop_ledger::sampling::{OpenSpans, SpanAnswer, SpanQuestion, ThreadId};
use phasetop_ledger::{Nanos, SortedMap};

use super::lane::{self, Lane, history};
use super::viewers::Viewers;
use super::{clock, headroom, hub, sys};

/// While a viewer samples, its questions are read at least this often, since histories are short.
const LONGEST_PAUSE: Nanos = Nanos::from_millis(5);
/// They are read no more often than this, however often the collector goes round.
const SHORTEST_PAUSE: Nanos = Nanos::from_millis(1);
/// Until the run is this old, a viewer that has started it may be about to ask for histories.
const YOUNG: Nanos = Nanos::from_millis(50);
/// The names in one answer may take this much. The moments after that are answered as unknown.
const MOST_NAME_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Questions {
    last_read: Nanos,
}

impl Questions {
    /// Call it in each round of the collector. Gives the time by which to call it again, if any.
    pub fn serve(&mut self, viewers: &mut Viewers, now: Nanos) -> Option<Nanos> {
        if (history::is_wanted() || now < YOUNG) && now - self.last_read >= SHORTEST_PAUSE {
            self.last_read = now;
            viewers.read_requests();
        }
        answer_all(viewers);
        history::is_wanted().then(|| now + LONGEST_PAUSE)
    }
}

/// Answers the questions that have been read, and keeps histories for as long as a viewer wants them.
pub fn answer_all(viewers: &mut Viewers) {
    if !headroom::check_again() {
        return;
    }
    if viewers.any_wants_history() {
        history::keep(clock::now(), lane::all().len());
    } else {
        history::stop_keeping();
    }
    viewers.answer_questions(answer);
}

fn answer(SpanQuestion { id, moments, .. }: SpanQuestion) -> SpanAnswer {
    let lanes = lane::all();
    let by_thread: SortedMap<ThreadId, &Arc<Lane>> =
        lanes.iter().filter_map(|lane| Some((lane.thread?, lane))).collect();
    let (start, mut name_bytes) = (start_on_monotonic_clock(), 0);
    let moments = moments.into_iter().map(|(thread, moment)| {
        let lane = by_thread.get(&thread);
        let time = start.filter(|&start| start <= moment).map(|start| moment - start);
        let Some(time) = time else { return (lane.map(|lane| lane.worker), None) };
        let of_lane = lane.and_then(|lane| Some((Some(lane.worker), lane.open_at(time)?)));
        let (worker, open) = of_lane.unwrap_or_else(|| history::without_live_worker(thread, time));
        let spans = open.filter(|_| name_bytes < MOST_NAME_BYTES).map(|open| OpenSpans {
            function: open.function.as_deref().map(String::from),
            phases: hub::lock().path_names(open.path),
        });
        let names = spans.iter().flat_map(|spans| spans.function.iter().chain(&spans.phases));
        name_bytes += names.map(|name| name.len() + 1).sum::<usize>();
        (worker, spans)
    });
    SpanAnswer { id, moments: moments.collect() }
}

/// The run's moment 0. A pause between the two readings makes it seem later, so the earliest of a
/// few attempts is taken.
fn start_on_monotonic_clock() -> Option<Nanos> {
    let attempt = |_| {
        let time = clock::now();
        Some(sys::monotonic_clock()? - time)
    };
    (0..3).filter_map(attempt).min()
}
