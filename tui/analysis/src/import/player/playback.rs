//! Feeds one worker's spans to a tally, as the pushes and pops that would have made them.

use std::iter::Peekable;
use std::vec::IntoIter;

use phasetop_ledger::limits::STACK_DEPTH;
use phasetop_ledger::tally::{Entry, Sink, Tag, Tally, ThreadState};
use phasetop_ledger::{Message, Nanos, PathId, PhaseId, WorkerId, name};

use crate::import::outlet::Outlet;
use crate::import::spans::{Moment, Name, Names, Note, Notes, Span};

/// Producers round to microseconds, so spans that overlap by no more than this only seem to.
const ROUNDING: Moment = 1000;
/// How many spans may overlap one without nesting. Each costs time when that one ends.
const MOST_OVERLAPS: usize = 256;

/// clang's phase for an `#include`, which often ends in the middle of a declaration.
const HEADER_PHASE: &str = "Source";

/// What the playbacks of all workers write to.
pub struct Output<'a> {
    pub outlet: Outlet,
    pub notes: Notes,
    names: &'a Names,
    phases: Vec<Option<PhaseId>>,
}

impl<'a> Output<'a> {
    pub fn new(outlet: Outlet, notes: Notes, names: &'a Names) -> Self {
        Self { outlet, notes, names, phases: vec![None; names.count()] }
    }

    fn phase(&mut self, name: Name) -> PhaseId {
        *self.phases[name.index()].get_or_insert_with(|| self.outlet.phase(self.names.text(name)))
    }

    /// Whether an overlap of these two spans deserves a warning.
    fn is_overlap_unusual(&self, a: &Span, b: &Span) -> bool {
        let is_plain =
            |span: &Span| span.phase.is_some_and(|name| self.names.text(name) != HEADER_PHASE);
        is_plain(a) && is_plain(b)
    }
}

impl Sink for Output<'_> {
    fn path(&mut self, parent: PathId, phase: PhaseId) -> PathId {
        self.outlet.path(parent, phase)
    }

    /// Drops the tally's warnings, which blame overlaps on a program's misuse of guards. The notes
    /// report the same overlaps in terms that fit a trace.
    fn send(&mut self, message: Message) {
        if !matches!(message, Message::Warning(_)) {
            self.outlet.send(message);
        }
    }
}

struct Open {
    span: Span,
    tag: Tag,
    /// Spans begun within it that outlast it.
    overlaps: usize,
}

/// One worker, part of the way through its spans.
pub struct Playback {
    pub tally: Tally,
    spans: Peekable<IntoIter<Span>>,
    /// The open spans, ordered so that the next to end is last.
    open: Vec<Open>,
    /// The open functions and their ends, innermost last.
    functions: Vec<(Name, Moment, Tag)>,
    repeats_functions: bool,
    /// The run's start, on the spans' clock.
    zero: Moment,
    latest: Moment,
    next_tag: u32,
}

impl Playback {
    pub fn new(
        id: WorkerId,
        start: Nanos,
        spans: Vec<Span>,
        zero: Moment,
        repeats_functions: bool,
    ) -> Self {
        Self {
            tally: Tally::new(id, start),
            spans: spans.into_iter().peekable(),
            open: Vec::new(),
            functions: Vec::new(),
            repeats_functions,
            zero,
            latest: zero.saturating_add_unsigned(start.0),
            next_tag: 0,
        }
    }

    /// Plays up to `until` and flushes. Says whether there is more to come.
    pub fn advance(&mut self, until: Nanos, output: &mut Output<'_>) -> bool {
        let limit = self.zero.saturating_add_unsigned(until.0);
        while let Some(span) = self.spans.next_if(|span| span.start <= limit) {
            self.begin(span, output);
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
        while let Some(outer) = self.open.last_mut().filter(|outer| outer.span.end < span.end) {
            let (shared, beyond) = (outer.span.end - span.start, span.end - outer.span.end);
            // A function on its own need not nest among the phases.
            if shared.min(beyond) > ROUNDING || outer.span.phase.and(span.phase).is_none() {
                break;
            } else if beyond <= shared {
                span.end = outer.span.end;
            } else {
                outer.span.end = span.start;
                self.end_up_to(span.start, output);
            }
        }
        let Some(place) = self.place_for(&span, output) else {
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
        self.open.insert(place, Open { span, tag, overlaps: 0 });
    }

    /// Where a span goes among the open ones, unless it is past a limit.
    fn place_for(&mut self, span: &Span, output: &mut Output<'_>) -> Option<usize> {
        let outlasted = self.open.iter().rev().take_while(|open| open.span.end < span.end);
        let place = self.open.len() - outlasted.take(MOST_OVERLAPS + 1).count();
        let is_too_deep = self.open.len() >= STACK_DEPTH;
        let outlasted = &mut self.open[place..];
        let is_full = |open: &Open| open.overlaps >= MOST_OVERLAPS;
        if is_too_deep || outlasted.len() > MOST_OVERLAPS || outlasted.iter().any(is_full) {
            return None;
        }
        outlasted.iter_mut().for_each(|open| open.overlaps += 1);
        if outlasted.iter().any(|open| output.is_overlap_unusual(&open.span, span)) {
            output.notes.add(Note::Overlap);
        }
        Some(place)
    }

    fn end_up_to(&mut self, limit: Moment, output: &mut Output<'_>) {
        while let Some(Open { span, tag, .. }) = self.open.pop_if(|open| open.span.end <= limit) {
            let time = self.reach(span.end);
            if span.phase.is_some() {
                self.tally.pop_phase(time, tag, output);
            }
            if span.function.is_some() {
                let place = self.functions.iter().rposition(|&(.., open)| open == tag);
                place.map(|place| self.functions.remove(place));
                self.tally.pop_function(time, tag);
            }
        }
    }
}
