//! Turns a worker's intervals into slices of timeline, and coarsens the old ones.

use crate::limits::Retention;
use crate::message::{Slice, Span, Spans, Stacks, Subject, Work};
use crate::totals::FunctionTimes;
use crate::{Nanos, PathId};

/// An interval with few spans is cut into this many slices. One with more is summed up in one.
const FINE_SLICES: u64 = 10;
const FEW_SPANS: usize = 32;

/// What has been said of a worker since its last [`Work`].
#[derive(Clone, Debug, Default)]
pub(super) struct SliceDraft {
    /// The path with the most self time, and that time.
    path: (PathId, Nanos),
    function: Candidate,
    spans: Vec<Span>,
    lacks_spans: bool,
}

/// The function that the interval's slice may be named after, a path that it ran in, and its self
/// time there.
#[derive(Clone, Debug, Default)]
struct Candidate {
    name: String,
    path: PathId,
    self_time: Nanos,
}

impl SliceDraft {
    pub fn note_path(&mut self, path: PathId, self_time: Nanos) {
        if self_time > self.path.1 {
            self.path = (path, self_time);
        }
    }

    /// Looks for the function with the most self time in the heaviest path. The heaviest function
    /// of all may never have run in that path.
    #[inline]
    pub fn note_function(&mut self, name: &str, times: &FunctionTimes) {
        // Changes to functions that are sent early come before those to paths.
        let heaviest = Some(self.path.0).filter(|_| self.path.1 > Nanos::ZERO);
        let is_eligible = |path| heaviest.is_none_or(|heaviest| heaviest == path);
        let best = &mut self.function;
        let mut to_beat = if is_eligible(best.path) { best.self_time } else { Nanos::ZERO };
        if times.cost.self_time <= to_beat {
            return;
        }
        for &(path, cost) in &times.paths {
            if cost.self_time > to_beat && is_eligible(path) {
                name.clone_into(&mut best.name);
                (best.path, best.self_time, to_beat) = (path, cost.self_time, cost.self_time);
            }
        }
    }

    pub fn note_spans(&mut self, spans: Spans, retention: &Retention) {
        let are_few = self.spans.len() + spans.spans.len() <= FEW_SPANS;
        if retention.fine_timeline && spans.thinned == 0 && are_few {
            self.spans.extend(spans.spans);
        } else {
            self.lacks_spans = true;
        }
    }

    pub fn into_slices(self, work: &Work, stacks: &Stacks) -> Vec<Slice> {
        if work.busy == Nanos::ZERO || work.length == Nanos::ZERO {
            return Vec::new();
        }
        let start = work.until - work.length;
        if !self.lacks_spans {
            let edge = |step| start + Nanos(work.length.0 / FINE_SLICES * step);
            let slices: Vec<Slice> = (1..=FINE_SLICES)
                .map(|step| {
                    (edge(step - 1), if step == FINE_SLICES { work.until } else { edge(step) })
                })
                .filter_map(|(start, end)| self.slice_from_spans(start, end, stacks))
                .collect();
            if !slices.is_empty() {
                return slices;
            }
        }
        let ((path, in_path), best) = (self.path, self.function);
        let function = (best.path == path && best.self_time > Nanos::ZERO).then_some(best.name);
        vec![Slice { start, length: work.length, busy: work.busy, path, in_path, function }]
    }

    /// The slice from `start` to `end`, named after what was open at its midpoint, if anything was.
    fn slice_from_spans(&self, start: Nanos, end: Nanos, stacks: &Stacks) -> Option<Slice> {
        let length = end - start;
        let middle = start + Nanos(length.0 / 2);
        // Inner spans end first, so the first match is the innermost.
        let ended = self.spans.iter().filter(|span| (span.start..span.end()).contains(&middle));
        let (mut path, mut function) = (None, None);
        for span in ended {
            match &span.subject {
                Subject::Phase(found) => path = path.or(Some(*found)),
                Subject::Function(found) => function = function.or(Some(found)),
            }
        }
        let path = path.or(open_at(&stacks.phases, middle).copied());
        let function = function.or(open_at(&stacks.functions, middle)).cloned();
        (path.is_some() || function.is_some()).then(|| {
            let path = path.unwrap_or(PathId::ROOT);
            Slice { start, length, busy: length, path, in_path: length, function }
        })
    }
}

fn open_at<T>(stack: &[(T, Nanos)], moment: Nanos) -> Option<&T> {
    stack.iter().rev().find(|(_, start)| *start <= moment).map(|(subject, _)| subject)
}

/// Appends a slice, or lengthens the last one if the new slice continues the same work.
pub(super) fn push(slices: &mut Vec<Slice>, slice: Slice) {
    let is_pure = |slice: &Slice| slice.in_path == slice.length;
    match slices.last_mut() {
        _ if slice.length == Nanos::ZERO => {}
        Some(last) if slice.start < last.end() => {}
        Some(last)
            if last.end() == slice.start
                && (last.path, &last.function) == (slice.path, &slice.function)
                && is_pure(last)
                && is_pure(&slice) =>
        {
            last.length += slice.length;
            (last.busy, last.in_path) = (last.length, last.length);
        }
        _ => slices.push(slice),
    }
}

/// Merges neighbours until a quarter of `capacity` is free. Older slices may grow wider, up to
/// an even share of the whole.
pub(super) fn coarsen(slices: &mut Vec<Slice>, capacity: usize) {
    let (Some(first), Some(last)) = (slices.first(), slices.last()) else { return };
    let (now, whole) = (last.end(), last.end() - first.start);
    let mut parts = capacity as u64 / 4;
    while slices.len() > capacity * 3 / 4 {
        slices.dedup_by(|later, earlier| {
            let age = now - later.end();
            let widest =
                age.0.saturating_mul(4).min(whole.0).checked_div(parts).unwrap_or(u64::MAX);
            let fits = (later.end() - earlier.start).0 <= widest;
            if fits {
                absorb(earlier, later);
            }
            fits
        });
        parts /= 2;
    }
}

fn absorb(earlier: &mut Slice, later: &mut Slice) {
    earlier.length = later.end() - earlier.start;
    earlier.busy += later.busy;
    let is_heavier = later.in_path > earlier.in_path;
    if is_heavier {
        earlier.function = later.function.take();
    }
    if earlier.path == later.path {
        earlier.in_path += later.in_path;
    } else if is_heavier {
        (earlier.path, earlier.in_path) = (later.path, later.in_path);
    }
}
