//! The time left, from the time that each function took in the baseline.
//!
//! The functions that have run are a share of the baseline's work. The baseline had done that much at
//! some moment, and what it took from there on, at this run's pace, is the time left. That allows for
//! any part of a run that is not parallel, such as a long link at the end, with no need for a graph.

use foldhash::{HashMap, HashSet};
use phasetop_ledger::Nanos;

use super::reported::open_functions;
use crate::baseline::Baseline;
use crate::model::{Model, Status};

/// A ratio of times is taken for 1 until this share of the baseline has been measured against it.
const WARM_UP: f64 = 0.02;
/// The baseline's work is summed in so many periods of equal length.
const PERIODS: usize = 500;
/// With more workers than this busy on average, a part of a run was parallel.
const PARALLEL: f64 = 1.2;

struct WorkDone {
    /// Of the baseline's work.
    share: f64,
    /// How many times as long as in the baseline the same functions have taken, if that is known.
    slowness: Option<f64>,
    /// The longest that one run of a function has yet to take.
    longest: Nanos,
}

/// The whole baseline, if it ran to its end and the run has been watched from its start.
pub(super) fn usable<'a>(baseline: &'a Baseline, model: &Model) -> Option<&'a Baseline> {
    let is_whole = |it: &&Baseline| it.model().status() == Status::Finished;
    baseline.whole().filter(is_whole).filter(|_| model.extent().start == Nanos::ZERO)
}

/// How many runs of functions have ended, and how many there will be.
pub(super) fn counts(baseline: &Baseline, model: &Model, is_over: bool) -> Option<(u64, u64)> {
    let [earlier, begun] = [baseline.model(), model].map(|model| {
        let counts = model.processes().iter().map(|process| process.ledger.function_cost.count);
        counts.fold(0, u64::saturating_add)
    });
    let open = model.workers().into_iter().flat_map(|it| open_functions(it, model)).count();
    let total = if is_over { begun } else { begun.max(earlier) };
    (earlier > 0).then_some((begun.saturating_sub(open as u64), total))
}

pub(super) fn time_left(baseline: &Baseline, model: &Model) -> Option<Nanos> {
    let WorkDone { share, slowness, longest } = work_done(baseline, model)?;
    let wall = baseline.model().wall()?;
    let periods = baseline.work_by_period(|| work_by_period(baseline.model()));
    let then = moment_of(periods, share, wall);
    // Work outside all functions, as in a last phase, is no slowness.
    let workers = model.workers();
    let last_work = workers.iter().filter_map(|worker| match worker.function() {
        Some(_) => Some(model.now()),
        None => {
            let last = worker.own.timeline.iter().rfind(|slice| slice.function.is_some())?;
            Some(worker.offset() + last.end())
        }
    });
    let last_work = last_work.max().unwrap_or_default().min(model.now());
    let pace = ratio(last_work, then, wall);
    // The pace includes any change in the number of workers, which does not bear on a serial part.
    let busy_so_far = periods.iter().copied().sum::<Nanos>().scaled(share).share_of(then);
    let length = wall.scaled(1.0 / periods.len() as f64);
    let rest = (1..).zip(periods).map(|(number, work)| {
        let parallel = match busy_so_far > PARALLEL {
            true => ((work.share_of(length) - 1.0) / (busy_so_far - 1.0)).clamp(0.0, 1.0),
            false => 1.0,
        };
        let factor = pace * parallel + slowness.unwrap_or(pace) * (1.0 - parallel);
        (length.scaled(f64::from(number)) - then).min(length).scaled(factor)
    });
    Some((rest.sum::<Nanos>() - (model.now() - last_work)).max(longest))
}

/// `now` over `earlier`, drawn towards 1 while both are small beside `whole`.
fn ratio(now: Nanos, earlier: Nanos, whole: Nanos) -> f64 {
    (now + whole.scaled(WARM_UP)).share_of(earlier + whole.scaled(WARM_UP))
}

/// `None` if the baseline ran mostly other functions.
fn work_done(baseline: &Baseline, model: &Model) -> Option<WorkDone> {
    let is_lossy =
        |model: &Model| model.processes().iter().any(|it| it.ledger.functions.is_lossy());
    if is_lossy(baseline.model()) || is_lossy(model) {
        // A function that has no row may well have run, so only the counts tell.
        let (done, total) = counts(baseline, model, false)?;
        return Some(WorkDone {
            share: done as f64 / total as f64,
            slowness: None,
            longest: Nanos::ZERO,
        });
    }
    let mut so_far: HashMap<&str, (Nanos, u64)> = HashMap::default();
    for row in model.processes().iter().flat_map(|process| process.ledger.functions.rows().iter()) {
        let (sum, cost) = (so_far.entry(&row.total.name).or_default(), row.total.times.cost);
        *sum = (sum.0 + cost.self_time, sum.1.saturating_add(cost.count));
    }
    let open = model.workers().into_iter().flat_map(|worker| open_functions(worker, model));
    let open = HashSet::from_iter(open);
    let [mut whole, mut known, mut ended_now, mut ended_earlier] = [Nanos::ZERO; 4];
    let mut unfinished = Vec::new();
    for function in baseline.functions() {
        let (name, earlier) = (&*function.name, function.times.cost);
        let (time, begun) = so_far.get(name).copied().unwrap_or_default();
        (whole, known) = (whole + earlier.self_time, known + time);
        if begun >= earlier.count && !open.contains(name) {
            (ended_now, ended_earlier) = (ended_now + time, ended_earlier + earlier.self_time);
        } else {
            unfinished.push((earlier, time));
        }
    }
    let all: Nanos = so_far.values().map(|&(time, _)| time).sum();
    if whole == Nanos::ZERO || all - known > known + whole.scaled(WARM_UP) {
        return None;
    }
    let slowness = ratio(ended_now, ended_earlier, whole);
    let (mut rest, mut longest) = (Nanos::ZERO, Nanos::ZERO);
    for (earlier, time) in unfinished {
        let own = earlier.self_time - time.scaled(1.0 / slowness);
        rest += own;
        longest = longest.max(own.scaled(slowness / earlier.count.max(1) as f64));
    }
    Some(WorkDone { share: 1.0 - rest.share_of(whole), slowness: Some(slowness), longest })
}

/// The time that all workers spent in functions, in each period of a run. It is even if the workers'
/// timelines lack much of it, as they do once processes have been merged.
fn work_by_period(model: &Model) -> Vec<Nanos> {
    let length = Nanos(model.wall().unwrap_or_default().0.div_ceil(PERIODS as u64).max(1));
    let workers = model.workers();
    let period = |index: u64| {
        let (from, until) = (Nanos(length.0 * index), Nanos(length.0 * (index + 1)));
        let of_workers = workers.iter().flat_map(|worker| {
            let slices = worker.slices(from, until).iter().filter(|slice| slice.function.is_some());
            slices.map(move |slice| worker.busy_within(slice, from, until))
        });
        of_workers.sum::<Nanos>()
    };
    let periods = Vec::from_iter((0..PERIODS as u64).map(period));
    let whole: Nanos = model.processes().iter().map(|it| it.ledger.function_cost.self_time).sum();
    let is_whole = periods.iter().copied().sum::<Nanos>() > whole.scaled(0.8);
    if is_whole { periods } else { vec![whole] }
}

/// The first moment at which a `share` of the work had been done, in a run of length `wall`.
fn moment_of(periods: &[Nanos], share: f64, wall: Nanos) -> Nanos {
    let mut rest = periods.iter().copied().sum::<Nanos>().scaled(share);
    for (index, &work) in periods.iter().enumerate() {
        if rest <= work {
            return wall.scaled((index as f64 + rest.share_of(work)) / periods.len() as f64);
        }
        rest = rest - work;
    }
    wall
}
