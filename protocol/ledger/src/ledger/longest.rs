//! Keeps a stream's longest single spans, so that a snapshot can show them to a late viewer.
//!
//! The longest spans of all are mostly outer ones, which would crowd out the one slow span of a phase
//! that is usually quick. So each path has a quota of its own. The spans around a kept span are kept
//! too, since they say in which function and phase it ran.

use crate::message::{MessageRef, Span, Spans, Subject};
use crate::sort::{sort_by_key, sorted_positions};
use crate::{Nanos, NumberMap, WorkerId};
use std::cmp::Reverse;

/// This many of the longest spans are kept, whatever they time.
const OVERALL: usize = 128;
/// Besides those, this many are kept of each path, and `OVERALL` of all functions together.
const PER_PATH: usize = 16;
/// Caps what the quotas and the enclosing spans add up to.
const MOST: usize = 512;
/// A shorter span is kept only as one of the `OVERALL` longest. A worker cannot end many spans of
/// this length in a second, so looking at each of them costs nothing that can be measured.
const NOTABLE: Nanos = Nanos(100_000);

#[derive(Clone, Debug, Default)]
pub struct LongestSpans {
    spans: Vec<(WorkerId, Span)>,
    floor: Nanos,
}

impl LongestSpans {
    /// A span that is shorter than this will not be kept, so there is no need to offer it.
    pub fn floor(&self) -> Nanos {
        self.floor
    }

    pub(super) fn offer(&mut self, spans: &Spans) {
        for span in &spans.spans {
            if span.duration >= self.floor {
                self.spans.push((spans.worker, span.clone()));
                if self.spans.len() >= 2 * MOST {
                    self.trim();
                }
            }
        }
    }

    fn trim(&mut self) {
        sort_by_key(&mut self.spans, |(_, span)| Reverse(span.duration));
        self.floor = self.floor.max((self.spans[OVERALL].1.duration + Nanos(1)).min(NOTABLE));
        let mut is_kept = self.within_quotas();
        self.keep_enclosing(&mut is_kept);
        let mut is_kept = is_kept.into_iter();
        self.spans.retain(|_| is_kept.next() == Some(true));
        if let Some((_, first_left_out)) = self.spans.get(MOST) {
            self.floor = self.floor.max(first_left_out.duration);
            self.spans.truncate(MOST);
        }
    }

    /// Says of each span whether a quota has room for it. The spans must be sorted longest first.
    fn within_quotas(&self) -> Vec<bool> {
        let mut seen = NumberMap::default();
        let has_room = |(rank, (_, span)): (usize, &(WorkerId, Span))| {
            let (path, quota) = match span.subject {
                Subject::Phase(path) => (path.0.into(), PER_PATH),
                Subject::Function(_) => (u64::MAX, OVERALL),
            };
            let seen = seen.get_or_zero(path);
            *seen += 1;
            rank < OVERALL || (*seen as usize <= quota && span.duration >= NOTABLE)
        };
        self.spans.iter().enumerate().map(has_room).collect()
    }

    /// Marks each span that has a marked one inside it.
    fn keep_enclosing(&self, is_kept: &mut [bool]) {
        // In this order, a span comes after every span that may be inside it.
        let key = |at: usize| {
            let (worker, span) = &self.spans[at];
            (*worker, Reverse(span.start), span.duration, !is_kept[at])
        };
        let order = sorted_positions(self.spans.len(), &|a, b| key(a).cmp(&key(b)));
        for of_worker in order.chunk_by(|&a, &b| self.spans[a].0 == self.spans[b].0) {
            let mut earliest_end = Nanos::MAX;
            for &at in of_worker {
                let end = self.spans[at].1.end();
                is_kept[at] |= end >= earliest_end;
                if is_kept[at] {
                    earliest_end = earliest_end.min(end);
                }
            }
        }
    }

    /// Sends the spans of the workers that `is_known` accepts, each worker's in the order of their ending.
    pub(super) fn describe(
        &self,
        is_known: impl Fn(WorkerId) -> bool,
        send: &mut dyn FnMut(MessageRef<'_>),
    ) {
        let key = |at: usize| {
            let (worker, span) = &self.spans[at];
            (*worker, span.end(), span.duration)
        };
        let order = sorted_positions(self.spans.len(), &|a, b| key(a).cmp(&key(b)));
        // There are so few that those of one worker always fit in a frame.
        for of_worker in order.chunk_by(|&a, &b| self.spans[a].0 == self.spans[b].0) {
            let worker = self.spans[of_worker[0]].0;
            if is_known(worker) {
                let mut spans = Spans { worker, spans: Vec::new(), thinned: 0 };
                of_worker.iter().for_each(|&at| spans.spans.push(self.spans[at].1.clone()));
                send(MessageRef::Spans(&spans));
            }
        }
    }

    /// Roughly what the spans take in a snapshot.
    pub(super) fn bytes(&self) -> usize {
        let name_bytes = |span: &Span| match &span.subject {
            Subject::Phase(_) => 0,
            Subject::Function(name) => name.len(),
        };
        self.spans.iter().map(|(_, span)| size_of::<Span>() + name_bytes(span)).sum()
    }
}

#[test]
fn a_slow_span_of_a_quick_phase_outlives_longer_outer_spans_and_keeps_its_function() {
    use crate::PathId;
    let (worker, mut longest) = (WorkerId(1), LongestSpans::default());
    let millis = Nanos::from_millis;
    for round in 0..5000 {
        let start = millis(round * 100);
        let inner = if round == 7 { millis(3) } else { Nanos(200) };
        // The function with the slow phase is the shortest function of all.
        let outer = if round == 7 { millis(10) } else { millis(50) };
        let spans = vec![
            Span { subject: Subject::Phase(PathId(2)), start, duration: inner },
            Span { subject: Subject::Function(format!("f{round}")), start, duration: outer },
        ];
        longest.offer(&Spans { worker, spans, thinned: 0 });
    }
    let has = |subject, duration| {
        longest.spans.contains(&(worker, Span { subject, start: millis(700), duration }))
    };
    assert!(has(Subject::Phase(PathId(2)), millis(3)));
    assert!(has(Subject::Function("f7".into()), millis(10)));
    assert!(longest.spans.len() < 2 * MOST);
    assert_eq!(longest.floor(), NOTABLE);
}
