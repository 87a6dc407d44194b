//! Feeds one worker's spans to a tally, as the pushes and pops that would have made them.
//!
//! Spans in a file need not nest. If a span outlasts the one that it began in, the tally moves it
//! to another path for the rest of its time, which leaves a row with time and a count of 0. To keep
//! each span in one path, the outer span is taken off the stack when the inner one begins or when it
//! ends, whichever is nearer to the truth, and is still counted with its true length. Self times are
//! the same either way: they go to the span that began last.

use std::iter::Peekable;
use std::vec::IntoIter;

use phasetop_ledger::limits::STACK_DEPTH;
use phasetop_ledger::tally::{Entry, Tag, Tally, ThreadState};
use phasetop_ledger::{Nanos, WorkerId, name};

use super::output::Output;
use crate::import::spans::{Moment, Name, Note, Span, Worker};

/// clang's phase for an `#include`, which often ends in the middle of a declaration.
const HEADER_PHASE: &str = "Source";
/// How many spans may overlap one without nesting. Each costs time when that one ends.
const MOST_OVERLAPS: usize = 256;
/// An overlap is slight if the span is at least this many times as long.
const SLIGHT: Moment = 4;

struct Open {
    span: Span,
    tag: Tag,
    /// When it is taken off the stack. That is its end, unless another span overlaps it.
    leaves_at: Moment,
    /// How many spans that began within it are to leave the stack after it.
    overlaps: usize,
}

/// One worker, part of the way through its spans.
pub struct Playback {
    pub tally: Tally,
    spans: Peekable<IntoIter<Span>>,
    /// The open spans, ordered so that the next to leave is last.
    open: Vec<Open>,
    /// The open functions and their ends, innermost last.
    functions: Vec<(Name, Moment, Tag)>,
    repeats_functions: bool,
    resolution: Moment,
    /// The run's start, on the spans' clock.
    zero: Moment,
    latest: Moment,
    next_tag: u32,
}

impl Playback {
    /// `start` is the worker's in the run, and `zero` is the run's on the run's clock.
    pub fn new(id: WorkerId, start: Nanos, worker: Worker, zero: Moment) -> Self {
        let zero = zero.saturating_sub(worker.shift);
        Self {
            tally: Tally::new(id, start),
            spans: worker.spans.into_iter().peekable(),
            open: Vec::new(),
            functions: Vec::new(),
            repeats_functions: worker.repeats_functions,
            resolution: worker.resolution,
            zero,
            latest: zero.saturating_add_unsigned(start.0),
            next_tag: 0,
        }
    }

    /// Plays up to `until` and flushes. Says whether there is more to come.
    pub fn advance(&mut self, until: Nanos, output: &mut Output<'_>) -> bool {
        let mut limit = self.zero.saturating_add_unsigned(until.0);
        while let Some(span) = self.spans.next_if(|span| span.start <= limit) {
            self.begin(span, output);
        }
        // A flush counts open spans up to its moment, so it must not come after the true end of a
        // span that is kept on the stack beyond it. It is put off until that span has left.
        while let Some(kept) =
            self.open.iter().find(|open| open.span.end < limit && limit < open.leaves_at)
        {
            limit = kept.leaves_at;
            while let Some(span) = self.spans.next_if(|span| span.start <= limit) {
                self.begin(span, output);
            }
        }
        self.end_up_to(limit, output);
        let ended = self.open.is_empty() && self.spans.peek().is_none();
        let time = self.reach(if ended { self.latest } else { limit });
        self.tally.flush(time, ThreadState { cpu: None, ended }, output);
        !ended
    }

    /// The moment in the run's time, which never goes back.
    fn reach(&mut self, moment: Moment) -> Nanos {
        self.latest = self.latest.max(moment);
        Nanos(self.latest.abs_diff(self.zero))
    }

    fn begin(&mut self, mut span: Span, output: &mut Output<'_>) {
        self.end_up_to(span.start, output);
        let Some(place) = self.place_for(&mut span, output) else {
            return output.notes.add(Note::Tangled);
        };
        let (time, tag) = (self.reach(span.start), Tag(self.next_tag));
        self.next_tag = self.next_tag.wrapping_add(1);

        let innermost = self.functions.last().filter(|_| self.repeats_functions);
        if innermost.is_some_and(|&(name, end, _)| Some(name) == span.function && end >= span.end) {
            span.function = None;
        }
        if let Some(function) = span.function {
            self.functions.push((function, span.end, tag));
            let name = name::bounded(output.names.text(function));
            self.tally.push_function(time, &name, tag, Entry::Begin, output);
        }
        if let Some(phase) = span.phase {
            self.tally.push_phase(time, output.phase(phase), tag, Entry::Begin, output);
        }
        self.open.insert(place, Open { span, tag, leaves_at: span.end, overlaps: 0 });
    }

    /// Returns where a span goes among the open ones, unless it is past a limit.
    fn place_for(&mut self, span: &mut Span, output: &mut Output<'_>) -> Option<usize> {
        let mut is_unusual = self.end_spans_before(span, output);
        let outlasted = self.open.iter().rev().take_while(|open| open.leaves_at < span.end);
        let mut place = self.open.len() - outlasted.take(MOST_OVERLAPS + 1).count();
        let is_too_deep = self.open.len() >= STACK_DEPTH;
        let outlasted = &mut self.open[place..];
        let is_full = |open: &Open| open.overlaps >= MOST_OVERLAPS;
        if is_too_deep || outlasted.len() > MOST_OVERLAPS || outlasted.iter().any(is_full) {
            return None;
        }
        is_unusual |= outlasted.iter().any(|open| is_overlap_unusual(&open.span, span, output));
        if is_unusual {
            output.notes.add(Note::Overlap);
        }
        let is_slight = |open: &Open| {
            span.end - open.span.end <= (span.end - span.start) / SLIGHT && may_be_moved(open, span)
        };
        if outlasted.iter().all(is_slight) {
            place += outlasted.len();
            for open in outlasted {
                open.leaves_at = span.end;
            }
        } else {
            for open in outlasted {
                open.overlaps += 1;
            }
        }
        Some(place)
    }

    /// Ends the open spans that `span` mostly comes after, and trims overlaps that are only
    /// rounding. Says whether any of the others deserves a warning.
    fn end_spans_before(&mut self, span: &mut Span, output: &mut Output<'_>) -> bool {
        let mut is_unusual = false;
        while let Some(outer) = self.open.last_mut().filter(|outer| outer.leaves_at < span.end) {
            let (shared, beyond) = (outer.span.end - span.start, span.end - outer.span.end);
            // Where spans of one phase overlap by much, their common time is counted only once.
            let is_apart = outer.span.phase != span.phase || shared <= beyond / SLIGHT;
            if outer.span.phase.and(span.phase).is_none() {
                // A function on its own need not nest among the phases.
                break;
            } else if beyond <= shared.min(self.resolution) {
                span.end = outer.span.end;
                break;
            } else if shared < beyond && shared <= self.resolution {
                outer.span.end = outer.span.end.min(span.start);
            } else if shared < beyond && is_apart && may_be_moved(outer, span) {
                is_unusual |= is_overlap_unusual(&outer.span, span, output);
            } else {
                break;
            }
            outer.leaves_at = span.start;
            self.end_up_to(span.start, output);
        }
        is_unusual
    }

    fn end_up_to(&mut self, limit: Moment, output: &mut Output<'_>) {
        while let Some(open) = self.open.pop_if(|open| open.leaves_at <= limit) {
            let (time, end) =
                (self.reach(open.leaves_at), Nanos(open.span.end.abs_diff(self.zero)));
            if open.span.phase.is_some() {
                self.tally.pop_phase_ending(time, end, open.tag, output);
            }
            if open.span.function.is_some() {
                if let Some(place) = self.functions.iter().rposition(|&(.., tag)| tag == open.tag) {
                    self.functions.remove(place);
                }
                self.tally.pop_function_ending(time, end, open.tag);
            }
        }
    }
}

/// Whether `outer` may leave the stack at another moment than its end, to suit `inner`.
fn may_be_moved(outer: &Open, inner: &Span) -> bool {
    let shares_function = outer.span.function.is_some() && outer.span.function == inner.function;
    outer.overlaps == 0 && outer.span.phase.and(inner.phase).is_some() && !shares_function
}

/// Whether an overlap of these two spans deserves a warning.
fn is_overlap_unusual(a: &Span, b: &Span, output: &Output<'_>) -> bool {
    let is_plain =
        |span: &Span| span.phase.is_some_and(|name| output.names.text(name) != HEADER_PHASE);
    is_plain(a) && is_plain(b)
}
