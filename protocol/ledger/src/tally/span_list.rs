//! Keeps single spans until the next flush, giving up the shortest when there are too many.
//!
//! A span is at least as long as those inside it, so what is kept still nests. The exception is a
//! short stretch that is kept because it tells the length of a suspended span: see [`Ranks`].

use super::sink::Sink;
use crate::message::{Span, Spans, Subject};
use crate::pieces::in_pieces;
use crate::suspension::{self, Part, Ranks};
use crate::{Message, Nanos, PathId, WorkerId};

/// The list keeps its buffers for the next interval only if they have room for no more spans than this.
const SPARE_SPANS: usize = 256;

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

/// A span that is kept for now. In a flood most of these are soon thinned, so none has an allocation
/// of its own.
#[derive(Clone, Copy, Debug)]
struct Kept {
    subject: KeptSubject,
    start: Nanos,
    duration: Nanos,
    part: Option<Part>,
}

#[derive(Clone, Copy, Debug)]
enum KeptSubject {
    Phase(PathId),
    /// Its name is in [`SpanList::names`].
    Function {
        name_bytes: u32,
    },
}

impl Kept {
    fn path(&self) -> Option<PathId> {
        match self.subject {
            KeptSubject::Phase(path) => Some(path),
            KeptSubject::Function { .. } => None,
        }
    }

    fn name_bytes(&self) -> usize {
        match self.subject {
            KeptSubject::Phase(_) => 0,
            KeptSubject::Function { name_bytes } => name_bytes as usize,
        }
    }

    /// Takes the span's name, if it has one, from the start of `names`.
    fn with_name(&self, names: &mut &[u8]) -> Span {
        let name;
        (name, *names) = names.split_at(self.name_bytes());
        let subject = match self.subject {
            KeptSubject::Phase(path) => Subject::Phase(path),
            KeptSubject::Function { .. } => {
                Subject::Function(std::str::from_utf8(name).unwrap_or_default().into())
            }
        };
        Span { subject, start: self.start, duration: self.duration, part: self.part }
    }

    /// A long name counts as several spans, so that the quota bounds memory too.
    fn weight(&self) -> usize {
        1 + self.name_bytes() / size_of::<Span>()
    }
}

#[derive(Debug)]
pub(super) struct SpanList {
    spans: Vec<Kept>,
    /// The names of the functions in `spans`, one after the other.
    names: Vec<u8>,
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
            names: Vec::new(),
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

    /// Says whether a span of this length is worth offering. If not, it counts as thinned.
    #[inline(always)]
    pub fn wants(&mut self, length: Nanos) -> bool {
        let is_wanted = length >= self.shortest;
        if !is_wanted {
            self.thinned += 1;
        }
        is_wanted
    }

    pub fn offer_phase(&mut self, start: Nanos, duration: Nanos, path: PathId, part: Option<Part>) {
        if self.wants(suspension::length(duration, part)) {
            self.keep(Kept { subject: KeptSubject::Phase(path), start, duration, part }, "");
        }
    }

    #[inline(always)]
    pub fn offer_function(
        &mut self,
        start: Nanos,
        duration: Nanos,
        name: &str,
        part: Option<Part>,
    ) {
        if self.wants(suspension::length(duration, part)) {
            let subject = KeptSubject::Function { name_bytes: name.len() as u32 };
            self.keep(Kept { subject, start, duration, part }, name);
        }
    }

    #[cold]
    fn keep(&mut self, span: Kept, name: &str) {
        self.weight += span.weight();
        self.spans.push(span);
        self.names.extend_from_slice(name.as_bytes());
        if self.weight > self.quota.most {
            self.give_up_shorter_half();
        }
    }

    #[inline(never)]
    fn give_up_shorter_half(&mut self) {
        let mut ranks = Ranks::default();
        for span in &self.spans {
            ranks.note(span.path(), span.part);
        }
        let rank = |span: &Kept| ranks.of(span.duration, span.path(), span.part);
        let mut durations: Vec<Nanos> = self.spans.iter().map(rank).collect();
        self.shortest =
            self.shortest.max(*durations.select_nth_unstable(self.spans.len() / 2).1 + Nanos(1));
        let (mut read, mut written) = (0, 0);
        self.weight = 0;
        self.spans.retain(|span| {
            let (name, is_kept) = (read..read + span.name_bytes(), rank(span) >= self.shortest);
            read = name.end;
            if is_kept {
                self.names.copy_within(name, written);
                written += span.name_bytes();
                self.weight += span.weight();
            }
            is_kept
        });
        self.names.truncate(written);
        self.thinned += (durations.len() - self.spans.len()) as u64;
    }

    pub fn flush(&mut self, worker: WorkerId, sink: &mut impl Sink) {
        let thinned = std::mem::take(&mut self.thinned);
        if thinned > 0 {
            sink.send(Message::Spans(Spans { worker, spans: Vec::new(), thinned }));
        }
        let mut names = self.names.as_slice();
        let spans = self.spans.iter().map(|span| span.with_name(&mut names));
        in_pieces(spans, |spans| sink.send(Message::Spans(Spans { worker, spans, thinned: 0 })));
        self.spans.clear();
        self.names.clear();
        if self.spans.capacity() + self.names.capacity() / size_of::<Span>() > SPARE_SPANS {
            self.shrink();
        }
        self.weight = 0;
        self.set_quota(self.quota);
    }

    /// Frees the buffers. Call it only while no span is kept.
    pub fn shrink(&mut self) {
        (self.spans, self.names) = Default::default();
    }
}
