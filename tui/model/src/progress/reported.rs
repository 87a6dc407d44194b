//! Adds up what the streams of a run say of their own progress.

use phasetop_ledger::Nanos;
use phasetop_ledger::message::Origin;
use phasetop_ledger::progress::ProgressReport;

use crate::model::{Model, Process, SpanSubject, Worker};

#[derive(Clone, Copy, Debug)]
pub(super) struct ReportedProgress {
    pub done: u64,
    pub total: u64,
    pub left_by_plan: Option<Nanos>,
    pub left_by_pace: Option<Nanos>,
}

/// The functions that a worker has open at the model's latest moment. A range ends those that are open
/// at its end, so there they are among the single spans.
pub(super) fn open_functions<'a>(worker: Worker<'a>, model: &Model) -> Vec<&'a str> {
    let now = model.now();
    let ended =
        (now < model.run_end()).then(|| worker.spans(now..Nanos::MAX)).into_iter().flatten();
    let cut = ended.filter_map(|span| match span.subject {
        SpanSubject::Function(name) => Some(name),
        SpanSubject::Phase(_) => None,
    });
    cut.chain(worker.open_functions().map(|(name, _)| name)).collect()
}

/// Several sources run side by side, so the slowest decides the time left.
pub(super) fn of(model: &Model) -> Option<ReportedProgress> {
    let mut streams = Vec::from_iter(model.streams());
    streams.sort_by_key(|process| process.source);
    let sources = streams.chunk_by(|one, next| one.source == next.source);
    sources.filter_map(|streams| of_source(model, streams)).reduce(|one, other| {
        // A source that has work left and no estimate leaves the whole without one.
        let longer = |left: fn(&ReportedProgress) -> Option<Nanos>| {
            let [a, b] = [one, other]
                .map(|it| if it.done == it.total { Some(Nanos::ZERO) } else { left(&it) });
            Some(a?.max(b?))
        };
        ReportedProgress {
            done: one.done.saturating_add(other.done),
            total: one.total.saturating_add(other.total),
            left_by_plan: longer(|it| it.left_by_plan).filter(|left| left.0 > 0),
            left_by_pace: longer(|it| it.left_by_pace),
        }
    })
}

fn of_source(model: &Model, streams: &[&Process]) -> Option<ReportedProgress> {
    let announcers = streams.iter().filter(|process| process.ledger.progress.total.is_some());
    // A build tool knows the whole build, whereas the probes under it know only their own jobs.
    let build = announcers.clone().find(|process| process.origin() != Origin::Probe);
    let first = announcers.map(|it| model.offset(it) + it.ledger.progress.since).min()?;
    let mut sum = ProgressReport::default();
    for process in build.map_or(streams, std::slice::from_ref) {
        // A process may do the work that another has announced, unless it had ended by then.
        let (own, offset) = (&process.ledger.progress, model.offset(process));
        if own.total.is_some() || offset + own.changed > first {
            sum.add(own, offset);
        }
    }
    let (total, since_change) = (sum.total?.max(sum.done), model.now() - sum.changed);
    let left_by_plan = build.and_then(|build| build.ledger.progress.left);
    let workers = streams.iter().flat_map(|process| {
        process.ledger.workers().keys().filter_map(|&id| model.worker(process, id))
    });
    let busy = workers.filter(|&worker| !open_functions(worker, model).is_empty()).count();
    (total > 0).then(|| ReportedProgress {
        done: sum.done,
        total,
        left_by_plan: left_by_plan.map(|left| left - since_change).filter(|left| left.0 > 0),
        left_by_pace: left_by_pace(&sum, total - sum.done, since_change, busy.max(1) as u64),
    })
}

/// Assumes that the `rest` take as long, on average, as those that are done.
///
/// The time since the latest one ended has gone into those that run, up to the usual length of one.
/// Beyond that it counts as a slower pace, so that the estimate rises while a run is stuck.
fn left_by_pace(sum: &ProgressReport, rest: u64, since_change: Nanos, busy: u64) -> Option<Nanos> {
    let measured = sum.done.checked_sub(sum.done_before).filter(|&done| done > 0)? as f64;
    let elapsed = sum.changed - sum.since;
    // The last few run side by side, and take as long as a full round of them does.
    let rest = Some(rest).filter(|&rest| rest > 0)?.max(busy) as f64;
    let head_start = since_change.min(elapsed.scaled(busy as f64 / measured));
    let overdue = since_change - head_start;
    Some(((elapsed + overdue).scaled(rest / measured) - head_start).max(overdue))
}
