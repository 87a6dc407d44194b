//! The slowest single spans, of the whole run or within a function or a phase.

use std::cell::Cell;
use std::cmp::Reverse;

use foldhash::HashMap;
use phasetop_ledger::catalog::Catalog;
use phasetop_ledger::message::Origin;
use phasetop_ledger::{Nanos, PhaseId, Quality};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;

use super::nesting::{NestedSpan, SpanKind, nested};
use super::suspended::SuspendedSpans;
use crate::model::{Model, PhaseFilter, RowGrouping, Worker, name_matcher};

/// A function that one phase fills this far, or such a phase, is the same piece of work as that one.
const SAME_WORK: f64 = 0.95;
/// A short list is chosen from this many spans. With fewer, the phase that fills a function could be
/// cut off, and the list would differ from the start of a longer one.
const LEAST_CANDIDATES: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpanFilter<'a> {
    /// Only this function's runs, and the phases in them.
    pub function: Option<&'a str>,
    /// Only this phase's spans, and those inside them.
    pub phase: Option<PhaseFilter>,
    /// Only spans with this in the name of their function or their phase, in upper or lower case.
    pub part_of_name: &'a str,
}

impl SpanFilter<'_> {
    /// Words to put after a title, such as ` of parse_expr in RegAlloc`. They are clean text.
    pub fn label(&self, names: &Catalog) -> String {
        let function = self.function.map(|name| format!(" of {}", fit_name(&text::name(name), 40)));
        let phase = self.phase.map(|phase| format!(" in {}", phase.label(names)));
        function.into_iter().chain(phase).collect()
    }
}

#[derive(Clone, Copy)]
pub struct SlowSpan<'a> {
    pub worker: Worker<'a>,
    /// The span itself, or the longest of its stretches if it was suspended.
    pub span: NestedSpan<'a>,
    /// When it first began.
    pub start: Nanos,
    /// For how long it ran, which leaves out the time in which it was suspended.
    pub length: Nanos,
    /// At-least if it is still open.
    pub quality: Quality,
}

impl<'a> SlowSpan<'a> {
    /// Whether it ran in more than one stretch.
    pub fn was_suspended(&self) -> bool {
        self.length > self.span.duration
    }

    /// `None` for a stretch of a suspended span that another stretch stands for.
    fn new(
        worker: Worker<'a>,
        span: NestedSpan<'a>,
        suspended: &SuspendedSpans<'_>,
    ) -> Option<Self> {
        let quality = if span.is_open { Quality::AtLeast } else { Quality::Exact };
        let plain = Self { worker, span, start: span.start, length: span.duration, quality };
        let Some(whole) = suspended.whole_of(worker, &span) else { return Some(plain) };
        whole.is_longest_stretch(&span).then_some(Self {
            start: whole.start,
            length: whole.length,
            ..plain
        })
    }

    /// An older probe sends a phase that a context had set aside as one span, with that time in it. Its
    /// length is then only known to be no more than that of the phase's longest span.
    fn within(self, longest: &HashMap<PhaseId, Nanos>, names: &Catalog) -> Self {
        let is_probed_phase = self.span.kind == SpanKind::Phase
            && self.worker.process.origin() == Origin::Probe
            && !self.span.is_open;
        match longest.get(&names.phase_of(self.span.path)) {
            Some(&length) if is_probed_phase && self.length > length => {
                // Two clocks time the stretches of a future, and they differ a little.
                let is_slight = self.length < length.scaled(1.01);
                let quality = if is_slight { self.quality } else { Quality::AtMost };
                Self { length, quality, ..self }
            }
            _ => self,
        }
    }
}

/// The `count` longest spans, longest first, with those that are still open. Where a function and a
/// phase time the same piece of work, only the inner one is listed, since it names both.
pub fn slowest_spans<'a>(
    model: &'a Model,
    filter: SpanFilter<'_>,
    count: usize,
) -> Vec<SlowSpan<'a>> {
    let names = &model.names;
    let is_included: Vec<bool> = (names.paths())
        .map(|path| filter.phase.is_none_or(|phase| phase.includes(names, path)))
        .collect();
    let has_part = name_matcher(filter.part_of_name);
    let matches = |span: &NestedSpan<'_>| {
        is_included[span.path.index()]
            && filter.function.is_none_or(|function| span.function == Some(function))
            && (has_part(names.leaf_name(span.path)) || span.function.is_some_and(&has_part))
    };
    let phases = model.timers(RowGrouping::Name).into_iter().filter(|timer| timer.times.max.0 > 0);
    let longest = phases.map(|timer| (names.phase_of(timer.path), timer.times.max)).collect();
    let suspended = SuspendedSpans::of(model);
    // Up to half of the candidates may turn out to be the same work as another.
    let candidates = count.saturating_mul(2).max(LEAST_CANDIDATES);
    let (mut slowest, shortest) = (Vec::new(), Cell::new(Nanos::ZERO));
    let cut = |slowest: &mut Vec<SlowSpan<'_>>| {
        slowest.sort_by_key(|slow| (Reverse(slow.length), slow.start, slow.span.row));
        slowest.truncate(candidates);
        slowest.last().map_or(Nanos::MAX, |slow| slow.length + Nanos(1))
    };
    for worker in model.workers() {
        // A short stretch may stand for a long span, and it needs the spans around it to be placed.
        let wanted = suspended.shortest_stretch_of_longer(worker, shortest.get());
        let spans = nested(worker, Nanos::ZERO..Nanos::MAX, |span| {
            span.duration >= shortest.get().min(wanted)
        });
        for slow in spans.filter(matches).filter_map(|span| SlowSpan::new(worker, span, &suspended))
        {
            let slow = slow.within(&longest, names);
            if slow.length >= shortest.get() {
                slowest.push(slow);
            }
            if slowest.len() > candidates.saturating_mul(2) {
                shortest.set(cut(&mut slowest));
            }
        }
    }
    cut(&mut slowest);
    let is_filled = |outer: &SlowSpan<'_>| slowest.iter().any(|inner| fills(inner, outer));
    slowest.iter().filter(|slow| !is_filled(slow)).take(count).copied().collect()
}

fn fills(inner: &SlowSpan<'_>, outer: &SlowSpan<'_>) -> bool {
    use SpanKind::{Function, Phase};
    let is_as_long = inner.length >= outer.length.scaled(SAME_WORK);
    let (inner, outer) = (&inner.span, &outer.span);
    matches!((outer.kind, inner.kind), (Function, Phase) | (Phase, Function))
        && (inner.worker, inner.row) == (outer.worker, outer.row + 1)
        && inner.is_open == outer.is_open
        && outer.contains(inner)
        && is_as_long
}
