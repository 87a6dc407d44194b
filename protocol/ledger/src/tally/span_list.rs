//! Keeps single spans until the next flush, giving up the shortest when there are too many.
//!
//! A span is at least as long as those inside it, so what is kept still nests.

use super::sink::Sink;
use crate::message::{Span, Spans, Subject};
use crate::pieces::in_pieces;
use crate::sort::select;
use crate::{Nanos, PathId, WorkerId};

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

/// A span that has not been given up yet. Most are, so it has no allocation of its own.
#[derive(Clone, Copy, Debug)]
struct Kept {
    start: Nanos,
    duration: Nanos,
    /// A function has none.
    path: Option<PathId>,
    /// The length of a function's name in [`SpanList::names`]. For a phase it is 0.
    name_bytes: usize,
}

impl Kept {
    /// A long name counts as several spans, so that the quota bounds memory too.
    fn weight(&self) -> usize {
        1 + self.name_bytes / size_of::<Span>()
    }

    /// Takes this span's name off the start of `names`.
    fn take_name<'a>(&self, names: &mut &'a str) -> &'a str {
        let name;
        (name, *names) = names.split_at(self.name_bytes);
        name
    }
}

#[derive(Debug)]
pub(super) struct SpanList {
    spans: Vec<Kept>,
    /// The names of the functions in `spans`, one after the other.
    names: String,
    /// The sum of [`Kept::weight`] over `spans`, which the quota limits.
    weight: usize,
    quota: SpanQuota,
    /// Spans shorter than this are not kept.
    shortest: Nanos,
    thinned: u64,
}

impl Default for SpanList {
    fn default() -> Self {
        let quota = SpanQuota::default();
        Self {
            spans: Vec::new(),
            names: String::new(),
            weight: 0,
            quota,
            shortest: Nanos::MAX,
            thinned: 0,
        }
    }
}

impl SpanList {
    pub fn set_quota(&mut self, quota: SpanQuota) {
        self.quota = quota;
        if self.spans.is_empty() {
            self.shortest = if quota.most == 0 { Nanos::MAX } else { quota.shortest };
        }
    }

    /// A shorter span need not be offered, but must be counted as thinned.
    #[inline(always)]
    pub fn shortest(&self) -> Nanos {
        self.shortest
    }

    #[inline(always)]
    pub fn count_thinned(&mut self, spans: usize) {
        self.thinned += spans as u64;
    }

    #[inline(always)]
    pub fn offer_phase(&mut self, start: Nanos, duration: Nanos, path: PathId) {
        self.offer(start, duration, Some(path), "");
    }

    #[inline(always)]
    pub fn offer_function(&mut self, start: Nanos, duration: Nanos, name: &str) {
        self.offer(start, duration, None, name);
    }

    #[inline(always)]
    fn offer(&mut self, start: Nanos, duration: Nanos, path: Option<PathId>, name: &str) {
        if duration < self.shortest {
            self.thinned += 1;
        } else {
            self.keep(Kept { start, duration, path, name_bytes: name.len() }, name);
        }
    }

    #[cold]
    fn keep(&mut self, span: Kept, name: &str) {
        self.weight += span.weight();
        self.spans.push(span);
        self.names.push_str(name);
        if self.weight > self.quota.most {
            self.give_up_shorter_half();
        }
    }

    #[inline(never)]
    fn give_up_shorter_half(&mut self) {
        let mut durations: Vec<Nanos> = self.spans.iter().map(|span| span.duration).collect();
        self.shortest = select(&mut durations, self.spans.len() / 2) + Nanos(1);
        let room = String::with_capacity(self.names.len());
        let all_names = std::mem::replace(&mut self.names, room);
        let mut names = all_names.as_str();
        self.weight = 0;
        self.spans.retain(|span| {
            let (name, is_kept) = (span.take_name(&mut names), span.duration >= self.shortest);
            if is_kept {
                self.names.push_str(name);
                self.weight += span.weight();
            }
            is_kept
        });
        self.count_thinned(durations.len() - self.spans.len());
    }

    pub fn flush(&mut self, worker: WorkerId, sink: &mut impl Sink) {
        let thinned = std::mem::take(&mut self.thinned);
        if thinned > 0 {
            sink.send(Spans { worker, spans: Vec::new(), thinned });
        }
        let (kept, all_names) = (std::mem::take(&mut self.spans), std::mem::take(&mut self.names));
        let mut names = all_names.as_str();
        let spans = kept.iter().map(|span| {
            let function = || Subject::Function(span.take_name(&mut names).into());
            let subject = span.path.map_or_else(function, Subject::Phase);
            Span { subject, start: span.start, duration: span.duration }
        });
        in_pieces(spans, |spans| sink.send(Spans { worker, spans, thinned: 0 }));
        self.weight = 0;
        self.set_quota(self.quota);
    }
}
