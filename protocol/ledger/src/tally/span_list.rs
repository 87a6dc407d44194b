//! Keeps single spans until the next flush, giving up the shortest when there are too many.
//!
//! A span is at least as long as those inside it, so what is kept still nests.

use super::sink::Sink;
use crate::message::{Span, Spans, Subject};
use crate::pieces::take_piece;
use crate::sort::select;
use crate::{Nanos, WorkerId};

/// Which single spans a tally keeps from one flush to the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpanQuota {
    /// Past this many, the shortest are given up.
    pub most: usize,
    /// A shorter span is never kept.
    pub shortest: Nanos,
}

impl From<usize> for SpanQuota {
    fn from(most: usize) -> Self {
        Self { most, shortest: Nanos::ZERO }
    }
}

#[derive(Debug)]
pub(super) struct SpanList {
    spans: Vec<Span>,
    /// The sum of [`weight`] over `spans`, which the quota limits.
    weight: usize,
    quota: SpanQuota,
    /// Spans shorter than this are not kept.
    shortest: Nanos,
    thinned: u64,
}

impl Default for SpanList {
    fn default() -> Self {
        let quota = SpanQuota::default();
        Self { spans: Vec::new(), weight: 0, quota, shortest: Nanos::MAX, thinned: 0 }
    }
}

impl SpanList {
    pub fn set_quota(&mut self, quota: SpanQuota) {
        self.quota = quota;
        if self.spans.is_empty() {
            self.shortest = if quota.most == 0 { Nanos::MAX } else { quota.shortest };
        }
    }

    #[inline(always)]
    pub fn offer(&mut self, start: Nanos, duration: Nanos, subject: impl FnOnce() -> Subject) {
        if duration < self.shortest {
            self.thinned += 1;
        } else {
            self.keep(Span { subject: subject(), start, duration });
        }
    }

    #[cold]
    fn keep(&mut self, span: Span) {
        self.weight += weight(&span);
        self.spans.push(span);
        if self.weight > self.quota.most {
            let mut durations: Vec<Nanos> = self.spans.iter().map(|span| span.duration).collect();
            let middle = durations.len() / 2;
            self.shortest = select(&mut durations, middle) + Nanos(1);
            self.spans.retain(|span| span.duration >= self.shortest);
            self.weight = self.spans.iter().map(weight).sum();
            self.thinned += (durations.len() - self.spans.len()) as u64;
        }
    }

    pub fn flush(&mut self, worker: WorkerId, sink: &mut impl Sink) {
        let thinned = std::mem::take(&mut self.thinned);
        if thinned > 0 {
            sink.send(Spans { worker, spans: Vec::new(), thinned });
        }
        while let Some(spans) = take_piece(&mut self.spans) {
            sink.send(Spans { worker, spans, thinned: 0 });
        }
        self.weight = 0;
        self.set_quota(self.quota);
    }
}

/// A long name counts as several spans, so that the capacity bounds memory too.
fn weight(span: &Span) -> usize {
    match &span.subject {
        Subject::Phase(_) => 1,
        Subject::Function(name) => 1 + name.len() / size_of::<Span>(),
    }
}
