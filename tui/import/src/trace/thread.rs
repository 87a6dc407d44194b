//! One thread's events, in the file's order, and their pairing into spans.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::label::{ArgumentsId, LabelId, SpanLabels};
use crate::spans::{InputTime, Name, Note, Notes};

/// The end of a span that has none yet.
const OPEN: InputTime = InputTime::MAX;
/// How many open spans, or events of one moment, are searched for the begin of an end.
const SEARCH: usize = 64;

/// A process, a thread or an async operation, as the trace calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Absent,
    Number(i64),
    Text(Name),
}

/// A span that has no phase and function yet.
#[derive(Clone, Copy, Debug)]
pub struct UnnamedSpan {
    pub start: InputTime,
    pub end: InputTime,
    pub label: LabelId,
    pub arguments: Option<ArgumentsId>,
}

/// A position in [`TraceThread::spans`].
type SpanIndex = u32;

#[derive(Clone, Copy, Debug)]
struct EndEvent {
    time: InputTime,
    name: Option<Name>,
    /// How many spans came before it in the file.
    after: SpanIndex,
}

#[derive(Debug, Default)]
pub struct TraceThread {
    pub name: String,
    /// Whether it is an async operation, whose spans may end in any order.
    pub is_async: bool,
    spans: Vec<UnnamedSpan>,
    begins: Vec<SpanIndex>,
    ends: Vec<EndEvent>,
    open_by_id: HashMap<Id, Vec<SpanIndex>>,
}

impl TraceThread {
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.ends.is_empty()
    }

    pub fn spans(&self) -> &[UnnamedSpan] {
        &self.spans
    }

    #[inline]
    pub fn add_whole(&mut self, span: UnnamedSpan) {
        self.spans.push(span);
    }

    fn open(&mut self, span: UnnamedSpan) -> SpanIndex {
        self.spans.push(UnnamedSpan { end: OPEN, ..span });
        self.spans.len() as SpanIndex - 1
    }

    /// Begins a span whose end is found by time and by name, once all events are read.
    pub fn begin(&mut self, span: UnnamedSpan) {
        let index = self.open(span);
        self.begins.push(index);
    }

    pub fn end(&mut self, time: InputTime, name: Option<Name>) {
        self.ends.push(EndEvent { time, name, after: self.spans.len() as SpanIndex });
    }

    /// Begins a span that the next end in the file with the same id closes.
    pub fn begin_with_id(&mut self, span: UnnamedSpan, id: Id) {
        let index = self.open(span);
        self.open_by_id.entry(id).or_default().push(index);
    }

    /// Says whether a span with that id was open.
    pub fn end_with_id(&mut self, time: InputTime, id: Id) -> bool {
        let Some(index) = self.open_by_id.get_mut(&id).and_then(Vec::pop) else { return false };
        let span = &mut self.spans[index as usize];
        span.end = time.max(span.start);
        true
    }

    /// The spans by start, parents first. Of two with the same start and end, the earlier in the
    /// file is the parent, unless the producer writes spans as they end. Those that never ended
    /// end at `last`, and their starts and ends are returned too.
    pub fn into_spans(
        mut self,
        last: InputTime,
        is_in_end_order: bool,
        labels: &SpanLabels,
        notes: &mut Notes,
    ) -> (Vec<UnnamedSpan>, Vec<(InputTime, InputTime)>) {
        self.pair(labels, notes);
        let (mut spans, mut unclosed) = (self.spans, Vec::new());
        for span in spans.iter_mut().filter(|span| span.end == OPEN) {
            span.end = last;
            unclosed.push((span.start, last));
            notes.add(Note::Unclosed);
        }
        if is_in_end_order {
            spans.reverse();
        }
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        spans.shrink_to_fit();
        (spans, unclosed)
    }

    /// Gives each span that a `B` event began its end. A second call does nothing.
    pub fn pair(&mut self, labels: &SpanLabels, notes: &mut Notes) {
        let (mut begins, mut ends) =
            (std::mem::take(&mut self.begins), std::mem::take(&mut self.ends));
        let spans = &mut self.spans;
        begins.sort_unstable_by_key(|&index| (spans[index as usize].start, index));
        ends.sort_by_key(|end| end.time);
        let (mut begins, mut stack) = (&begins[..], Vec::new());
        for end in ends {
            let span = |index: &SpanIndex| &spans[*index as usize];
            while let [next, rest @ ..] = begins
                && (span(next).start, *next) < (end.time, end.after)
            {
                stack.extend((span(next).end == OPEN).then_some(*next));
                begins = rest;
            }
            let is_named = |index: &SpanIndex| {
                end.name.is_none_or(|name| labels.name_of(span(index).label) == name)
            };
            // Events of one moment may be in any order, so there the name decides.
            let is_new = |index: &&SpanIndex| span(index).start == end.time;
            let new = stack.iter().rev().take(SEARCH).take_while(is_new).count();
            let searched = if self.is_async { SEARCH } else { new + 1 };
            let closed = if let Some(depth) = stack.iter().rev().take(searched).position(is_named) {
                stack.remove(stack.len() - 1 - depth)
            } else if let Some(&early) = (begins.iter().take(SEARCH).take_while(is_new))
                .find(|index| span(index).end == OPEN && is_named(index))
            {
                early
            } else if let Some(innermost) = stack.pop() {
                notes.add(Note::MisnamedEnd);
                innermost
            } else {
                notes.add(Note::StrayEnd);
                continue;
            };
            spans[closed as usize].end = end.time;
        }
    }
}
