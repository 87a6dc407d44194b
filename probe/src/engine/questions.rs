//! Tells a viewer that samples native stacks what each thread had open when it was sampled.

use foldhash::HashMap;
use phasetop_ledger::sampling::{SpanAnswer, SpanQuestion, SpansAtSample};
use phasetop_ledger::{Nanos, PathId};

use super::lane::{self, history};
use super::viewers::Viewers;
use super::{clock, headroom, hub, sys};

/// While a viewer samples, its questions are read at least this often, since histories are short.
const LONGEST_PAUSE: Nanos = Nanos::from_millis(5);
/// They are read no more often than this, however often the collector goes round.
const SHORTEST_PAUSE: Nanos = Nanos::from_millis(1);
/// The names in one answer may take this much. The moments after that are answered as unknown.
const MOST_NAME_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct QuestionPoller {
    last_read: Nanos,
}

impl QuestionPoller {
    /// Call it in each round of the collector. Gives the time by which to call it again, if any.
    pub fn serve(&mut self, viewers: &mut Viewers<'_>, now: Nanos) -> Option<Nanos> {
        if history::is_wanted() && now - self.last_read >= SHORTEST_PAUSE {
            self.last_read = now;
            viewers.read_requests();
        }
        answer_all(viewers);
        history::is_wanted().then(|| now + LONGEST_PAUSE)
    }
}

/// Answers the questions that have been read, and keeps histories for as long as a viewer wants them.
pub fn answer_all(viewers: &mut Viewers<'_>) {
    if !headroom::check_again() {
        return;
    }
    if viewers.any_wants_history() {
        history::keep(clock::now(), lane::all().len());
    }
    viewers.answer_questions(answer);
    if !viewers.any_wants_history() {
        history::stop_keeping();
    }
}

fn answer(question: &SpanQuestion) -> SpanAnswer {
    let (lanes, start, mut name_bytes) = (lane::all(), start_on_monotonic_clock(), 0);
    let by_thread: HashMap<_, _> =
        lanes.iter().filter_map(|lane| Some((lane.thread?, lane))).collect();
    let mut answer = SpanAnswer { id: question.id, moments: Vec::new() };
    for &(thread, moment) in &question.moments {
        let lane = by_thread.get(&thread);
        let Some(time) = start.filter(|&start| start <= moment).map(|start| moment - start) else {
            answer.moments.push((lane.map(|lane| lane.worker), None));
            continue;
        };
        let of_lane = lane.and_then(|lane| Some((Some(lane.worker), lane.open_at(time)?)));
        let (worker, open) = of_lane.unwrap_or_else(|| history::without_live_worker(thread, time));
        let spans = open.filter(|_| name_bytes < MOST_NAME_BYTES).map(|open| {
            let (function, phases) = (open.function.as_deref(), path_names(open.path));
            name_bytes += function.map_or(0, str::len) + 1;
            name_bytes += phases.iter().map(|name| name.len() + 1).sum::<usize>();
            SpansAtSample { function: function.map(String::from), phases }
        });
        answer.moments.push((worker, spans));
    }
    answer
}

/// Outermost first.
fn path_names(path: PathId) -> Vec<String> {
    hub::lock().ledger.names.path_names(path).into_iter().map(String::from).collect()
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
