//! One thread's events, in the file's order, and their pairing into spans.

use std::cmp::Reverse;

use crate::import::spans::{Moment, Name, Note, Notes, Span};

/// The end of a span that has none yet.
const OPEN: Moment = Moment::MAX;
/// How many events of one moment are searched for an end's begin.
const SEARCH: usize = 64;

/// A process or a thread, as the trace calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Absent,
    Number(i64),
    Text(Name),
}

/// A position in [`Thread::spans`].
type SpanIndex = u32;

#[derive(Clone, Copy, Debug)]
struct End {
    time: Moment,
    name: Option<Name>,
    /// How many spans came before it in the file.
    after: SpanIndex,
}

#[derive(Debug, Default)]
pub struct Thread {
    pub name: String,
    spans: Vec<Span>,
    begins: Vec<SpanIndex>,
    ends: Vec<End>,
    open_headers: Vec<SpanIndex>,
}

impl Thread {
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.ends.is_empty()
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn whole(&mut self, span: Span) {
        self.spans.push(span);
    }

    fn open(&mut self, span: Span) -> SpanIndex {
        self.spans.push(Span { end: OPEN, ..span });
        self.spans.len() as SpanIndex - 1
    }

    pub fn begin(&mut self, span: Span) {
        let index = self.open(span);
        self.begins.push(index);
    }

    pub fn end(&mut self, time: Moment, name: Option<Name>) {
        self.ends.push(End { time, name, after: self.spans.len() as SpanIndex });
    }

    /// clang gives all headers one async id, so only the file's order pairs them.
    pub fn begin_header(&mut self, span: Span) {
        let index = self.open(span);
        self.open_headers.push(index);
    }

    pub fn end_header(&mut self, time: Moment, notes: &mut Notes) {
        match self.open_headers.pop().map(|index| &mut self.spans[index as usize]) {
            Some(span) => span.end = time.max(span.start),
            None => notes.add(Note::StrayEnd),
        }
    }

    /// By start, parents first. Of two with one interval the earlier in the file is the parent,
    /// unless the producer writes spans as they end.
    pub fn into_spans(
        mut self,
        last: Moment,
        is_in_end_order: bool,
        notes: &mut Notes,
    ) -> Vec<Span> {
        self.pair(notes);
        let mut spans = self.spans;
        for span in spans.iter_mut().filter(|span| span.end == OPEN) {
            span.end = last;
            notes.add(Note::Unclosed);
        }
        if is_in_end_order {
            spans.reverse();
        }
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        spans.shrink_to_fit();
        spans
    }

    fn pair(&mut self, notes: &mut Notes) {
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
                end.name.is_none_or(|name| span(index).phase.or(span(index).function) == Some(name))
            };
            // Events of one moment may be in any order, so there the name decides.
            let is_new = |index: &&SpanIndex| span(index).start == end.time;
            let new = stack.iter().rev().take(SEARCH).take_while(is_new).count();
            let closed = if let Some(depth) = stack.iter().rev().take(new + 1).position(is_named) {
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
