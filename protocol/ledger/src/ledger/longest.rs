//! Keeps a stream's longest single spans, so that a snapshot can show them to a late viewer.
//!
//! The longest spans of all are mostly outer ones, which would crowd out the one slow span of a phase
//! that is usually quick. So each path has a quota of its own. The spans around a kept span are kept
//! too, since they say in which function and phase it ran.

use crate::message::{MessageRef, Span, Spans, Subject};
use crate::sort::sorted_positions;
use crate::{Nanos, NumberMap, WorkerId};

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
    /// Each worker's are in the order of their ending.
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
        let duration = |at: usize| self.spans[at].1.duration;
        let longest_first =
            sorted_positions(self.spans.len(), &|a, b| duration(b).cmp(&duration(a)));
        self.floor = self.floor.max((duration(longest_first[OVERALL]) + Nanos(1)).min(NOTABLE));
        let mut is_kept = self.within_quotas(&longest_first);
        self.keep_enclosing(&mut is_kept);
        let mut kept = 0;
        for &at in &longest_first {
            kept += usize::from(is_kept[at]);
            if is_kept[at] && kept > MOST {
                (is_kept[at], self.floor) = (false, self.floor.max(duration(at)));
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.spans.retain(|_| is_kept.next() == Some(true));
    }

    /// Says of each span whether a quota has room for it.
    fn within_quotas(&self, longest_first: &[usize]) -> Vec<bool> {
        let (mut has_room, mut seen) = (vec![false; self.spans.len()], NumberMap::default());
        for (rank, &at) in longest_first.iter().enumerate() {
            let (_, span) = &self.spans[at];
            let (path, quota) = match span.subject {
                Subject::Phase(path) => (path.0.into(), PER_PATH),
                Subject::Function(_) => (u64::MAX, OVERALL),
            };
            let seen = seen.get_or_zero(path);
            *seen += 1;
            has_room[at] = rank < OVERALL || (*seen as usize <= quota && span.duration >= NOTABLE);
        }
        has_room
    }

    /// Marks each span that has a marked one inside it, which is one that ended before it and began no
    /// earlier.
    fn keep_enclosing(&self, is_kept: &mut [bool]) {
        // For each worker, one more than the position of the marked span that began last.
        let mut latest = NumberMap::default();
        for (at, (worker, span)) in self.spans.iter().enumerate() {
            let latest = latest.get_or_zero(worker.0.into());
            let inner = (*latest as usize).checked_sub(1).map(|inner| &self.spans[inner].1);
            if inner.is_some_and(|inner| inner.start >= span.start) {
                is_kept[at] = true;
            } else if is_kept[at] {
                *latest = at as u32 + 1;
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
