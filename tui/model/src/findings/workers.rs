//! Findings on how well the workers were used.

use std::ops::Range;

use phasetop_ledger::Nanos;
use phasetop_text::units::{duration, percent};

use super::finding::{Evidence, Finding, place};
use crate::model::{Model, Worker};

/// Workers that are idle for less of the run than this are only the usual ragged end.
const IDLE_SHARE: f64 = 0.2;
/// CPU time outside spans becomes a finding once it reaches both this share and this length.
const OUTSIDE_SHARE: f64 = 0.5;
const OUTSIDE_TIME: Nanos = Nanos::from_millis(200);

/// From a worker's first span to its last.
fn working_life(worker: &Worker<'_>) -> Option<Range<Nanos>> {
    let slices = &worker.own.timeline;
    let (first, last) = (slices.first()?, slices.last()?);
    Some(worker.offset() + first.start..worker.offset() + last.end())
}

/// How many of the ranges overlap at one moment, at most.
fn most_at_once(ranges: impl Iterator<Item = Range<Nanos>>) -> usize {
    let mut edges: Vec<(Nanos, isize)> =
        ranges.flat_map(|range| [(range.start, 1), (range.end, -1)]).collect();
    edges.sort_unstable();
    let levels = edges.iter().scan(0, |level, (_, change)| {
        *level += change;
        Some(*level)
    });
    levels.max().unwrap_or(0) as usize
}

/// Finds the end of a run in which at least half of the workers had nothing left to do.
pub(super) fn idle_at_the_end(model: &Model) -> Option<Finding> {
    let wall = model.wall()?;
    let mut lives: Vec<(Worker<'_>, Range<Nanos>)> = model
        .workers()
        .into_iter()
        .filter_map(|worker| Some((worker, working_life(&worker)?)))
        .collect();
    lives.sort_by_key(|(_, life)| std::cmp::Reverse(life.end));
    let (end, width) =
        (lives.first()?.1.end, most_at_once(lives.iter().map(|(_, life)| life.clone())));
    let idle_time = |busy: usize| end - lives[busy].1.end;
    let busy = (1..=width / 2).max_by_key(|&busy| idle_time(busy).scaled((width - busy) as f64))?;
    let time = idle_time(busy);
    // A worker that used much more CPU time than its spans cover may have been running all along.
    let may_have_run = |(worker, _): &(Worker<'_>, _)| {
        worker.own.cpu.is_some_and(|cpu| cpu - worker.own.busy > time.scaled(0.5))
    };
    if time.share_of(wall) < IDLE_SHARE || lives[busy..].iter().any(may_have_run) {
        return None;
    }
    let were = if width - busy == 1 { "was" } else { "were" };
    let who = match width == lives.len() {
        true => format!("{} of {width} workers {were} idle", width - busy),
        false => format!("Up to {width} workers ran at once, but only {busy} had work"),
    };
    let when = if model.now() - end < time.scaled(0.1) {
        "for the last"
    } else {
        "at the end of the work, for"
    };
    let mut text =
        format!("{who} {when} {} ({} of the run)", duration(time), percent(time.share_of(wall)));
    let last = lives[0].0;
    if let Some(place) =
        last.mostly(end - time, end).and_then(|(function, path)| place(model, function, path))
    {
        text += &format!(", while the last one was mostly in {place}");
    }
    let weight = time.share_of(wall) * (width - busy) as f64 / width as f64;
    Some(Finding::new(text + ".", weight, Evidence::Workers(end - time..end)))
}

/// Spans cannot have used more CPU time than their length, so the rest was used outside them.
pub(super) fn work_outside_spans(model: &Model) -> Option<Finding> {
    let (cpu, busy) = (model.cpu()?, model.busy());
    let (outside, is_whole) = (cpu - busy, model.completeness().is_exact());
    let is_striking = outside >= OUTSIDE_TIME && outside.share_of(cpu) >= OUTSIDE_SHARE;
    // Only samples can say what ran outside spans. Without them, the gaps between spans show when.
    let evidence = match model.has_samples() {
        true => Evidence::Code(None),
        false => Evidence::Workers(model.extent()),
    };
    (model.is_probed() && is_whole && busy > Nanos::ZERO && is_striking).then(|| Finding::new( format!(
            "At least {} of the CPU time ({}) was used outside any span, so the tables do not show it.",
            percent(outside.share_of(cpu)),
            duration(outside),
        ),
outside.share_of(cpu), evidence))
}
