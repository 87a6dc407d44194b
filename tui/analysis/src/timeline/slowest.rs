//! The slowest single spans, of the whole run or within a function or a phase.

use std::cell::Cell;
use std::cmp::Reverse;

use phasetop_ledger::Nanos;
use phasetop_ledger::catalog::Catalog;

use super::nesting::{NestedSpan, SpanKind, nested};
use crate::model::{Model, PhaseFilter, Worker};
use crate::text;

/// A function that one phase fills this far, or such a phase, is the same piece of work as that one.
const SAME_WORK: f64 = 0.95;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpanFilter<'a> {
    /// Only this function's runs, and the phases in them.
    pub function: Option<&'a str>,
    /// Only this phase's spans, and those inside them.
    pub phase: Option<PhaseFilter>,
}

impl SpanFilter<'_> {
    /// Words to put after a title, such as ` of parse_expr in RegAlloc`. They are clean text.
    pub fn label(&self, names: &Catalog) -> String {
        let function =
            self.function.map(|name| format!(" of {}", text::fit(&text::name(name), 40)));
        let phase = self.phase.map(|phase| format!(" in {}", phase.label(names)));
        function.into_iter().chain(phase).collect()
    }
}

#[derive(Clone, Copy)]
pub struct SlowSpan<'a> {
    pub worker: Worker<'a>,
    pub span: NestedSpan<'a>,
}

/// The `count` longest spans that have ended, longest first. Where a function and a phase time the
/// same piece of work, only the inner one is listed, since it names both.
pub fn slowest_spans<'a>(
    model: &'a Model,
    filter: SpanFilter<'_>,
    count: usize,
) -> Vec<SlowSpan<'a>> {
    let is_included: Vec<bool> = (model.names.paths())
        .map(|path| filter.phase.is_none_or(|phase| phase.includes(&model.names, path)))
        .collect();
    let matches = |span: &NestedSpan<'_>| {
        !span.is_open
            && is_included[span.path.index()]
            && filter.function.is_none_or(|function| span.function == Some(function))
    };
    // Up to half of the candidates may turn out to be the same work as another.
    let candidates = count.saturating_mul(2);
    let (mut slowest, shortest) = (Vec::new(), Cell::new(Nanos::ZERO));
    let cut = |slowest: &mut Vec<SlowSpan<'_>>| {
        slowest.sort_by_key(|slow| (Reverse(slow.span.duration), slow.span.start, slow.span.row));
        slowest.truncate(candidates);
        slowest.last().map_or(Nanos::MAX, |slow| slow.span.duration + Nanos(1))
    };
    for worker in model.workers() {
        let spans = nested(worker, Nanos::ZERO..Nanos::MAX, |span| span.duration >= shortest.get());
        for span in spans.filter(matches) {
            slowest.push(SlowSpan { worker, span });
            if slowest.len() > candidates.saturating_mul(2) {
                shortest.set(cut(&mut slowest));
            }
        }
    }
    cut(&mut slowest);
    let is_filled =
        |outer: &SlowSpan<'_>| slowest.iter().any(|inner| fills(&inner.span, &outer.span));
    slowest.iter().filter(|slow| !is_filled(slow)).take(count).copied().collect()
}

fn fills(inner: &NestedSpan<'_>, outer: &NestedSpan<'_>) -> bool {
    use SpanKind::{Function, Phase};
    matches!((outer.kind, inner.kind), (Function, Phase) | (Phase, Function))
        && (inner.worker, inner.row) == (outer.worker, outer.row + 1)
        && outer.contains(inner)
        && inner.duration >= outer.duration.scaled(SAME_WORK)
}
