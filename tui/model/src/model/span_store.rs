//! Single spans, within a bound on memory: the latest, and of the older ones the longest.
//!
//! Spans arrive in generations of a fixed size. When one is full, the spans from before it are
//! thinned to a fixed number, the shortest first. A span is at least as long as those inside it, so
//! what is kept still nests. No total depends on this store. Wherever spans are missing, whether
//! their source or the store left them out, a [`Gap`] says so, and a view must not draw idle time.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use phasetop_ledger::ledger::Ledger;
use phasetop_ledger::message::{Message, Span as LedgerSpan, Spans, Subject, Work};
use phasetop_ledger::suspension::{Part, Ranks};
use phasetop_ledger::{Nanos, PathId, StreamId, WorkerId};

use super::rank;
use super::span::{EndedSpan, Gap, SpanSubject};

/// What a new track takes, in the room of spans.
const TRACK_WEIGHT: usize = 8;

/// Marks the subject of a span that is a function's.
const FUNCTION: u32 = 1 << 31;

/// It is packed, since these take about half of a large run's memory.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
struct StoredSpan {
    start: Nanos,
    duration: Nanos,
    /// A path, or [`FUNCTION`] plus an index into the store's names.
    subject: u32,
}

impl StoredSpan {
    /// `None` for a function.
    fn path(&self) -> Option<PathId> {
        (self.subject < FUNCTION).then_some(PathId(self.subject))
    }
}

/// One worker's spans.
#[derive(Clone, Debug, Default)]
struct Track {
    /// In the order of their arrival, in which a span comes after those inside it.
    spans: Vec<StoredSpan>,
    /// The part of the span at each position. It ends with the last span that has one, so a program
    /// that suspends no spans pays nothing for it.
    parts: Vec<Option<Part>>,
    /// How many of the spans came before the current generation.
    older: usize,
    /// Where the source left spans out, in order.
    source_gaps: Vec<Gap>,
    /// Where the store did.
    own_gap: Option<Gap>,
    /// The source has left spans out, and has not yet said up to which moment.
    awaits_gap: bool,
}

impl Track {
    fn part(&self, at: usize) -> Option<Part> {
        self.parts.get(at).copied().flatten()
    }

    /// What the spans from before the current generation rank by when they are thinned.
    fn older_ranks(&self, ranks: &Ranks) -> impl Iterator<Item = Nanos> + Clone {
        let older = self.spans[..self.older].iter().enumerate();
        older.map(move |(at, span)| ranks.of(span.duration, span.path(), self.part(at)))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SpanLimits {
    /// The spans in a generation. A new name, gap or track counts as the spans that it has room for.
    pub generation: usize,
    /// The spans that are kept from before the latest full generation.
    pub older: usize,
    /// What the names of functions may take after thinning.
    pub name_bytes: usize,
    /// The tracks without spans, and the sources' gaps, that are kept after thinning.
    pub gaps: usize,
}

#[derive(Clone, Debug)]
pub struct SpanStore {
    /// `None` for a store that keeps nothing.
    limits: Option<SpanLimits>,
    tracks: BTreeMap<(StreamId, WorkerId), Track>,
    names: IndexSet<Box<str>, foldhash::fast::RandomState>,
    /// For each stream, the union of the gaps of those workers whose tracks have been removed.
    removed: BTreeMap<StreamId, Gap>,
    /// How much of the current generation has arrived.
    arrived: usize,
}

/// It holds 1.3 million spans at most, at 20 bytes each, and thins none of the first million.
impl Default for SpanStore {
    fn default() -> Self {
        Self::new(Some(SpanLimits {
            generation: 1 << 18,
            older: 3 << 18,
            name_bytes: 32 << 20,
            gaps: 1 << 16,
        }))
    }
}

impl SpanStore {
    pub(super) fn new(limits: Option<SpanLimits>) -> Self {
        let (tracks, names, removed) = Default::default();
        Self { limits, tracks, names, removed, arrived: 0 }
    }

    /// A store that ignores what it is given.
    pub fn disabled() -> Self {
        Self::new(None)
    }

    pub(super) fn unbounded() -> Self {
        let all = usize::MAX;
        Self::new(Some(SpanLimits { generation: all, older: all, name_bytes: all, gaps: all }))
    }

    /// The workers of a stream that the store knows something of.
    pub fn workers(&self, stream: StreamId) -> impl Iterator<Item = WorkerId> {
        let tracks = self.tracks.range((stream, WorkerId(0))..=(stream, WorkerId(u32::MAX)));
        tracks.map(|(&(_, worker), _)| worker)
    }

    /// A worker's spans, with its stream's ids and times. Each comes after those inside it.
    pub fn spans(
        &self,
        stream: StreamId,
        worker: WorkerId,
    ) -> impl DoubleEndedIterator<Item = EndedSpan<'_>> {
        let track = self.tracks.get(&(stream, worker));
        let stored = track.map_or(&[][..], |track| &track.spans).iter().enumerate();
        stored.map(move |(at, &StoredSpan { start, duration, subject })| {
            let subject = match subject.checked_sub(FUNCTION) {
                None => SpanSubject::Phase(PathId(subject)),
                Some(name) => SpanSubject::Function(&self.names[name as usize]),
            };
            EndedSpan { subject, start, duration, part: track.and_then(|track| track.part(at)) }
        })
    }

    /// A worker's gaps, in its stream's time. They may overlap.
    pub fn gaps(&self, stream: StreamId, worker: WorkerId) -> impl Iterator<Item = Gap> {
        let track = self.tracks.get(&(stream, worker)).into_iter();
        let own = track.flat_map(|track| track.own_gap.iter().chain(&track.source_gaps));
        self.removed.get(&stream).into_iter().chain(own).copied()
    }

    /// Takes what a message says of single spans. `ledger` is its stream's, before it has the message.
    pub(super) fn note(&mut self, stream: StreamId, message: &Message, ledger: &Ledger) {
        let Some(limits) = self.limits else { return };
        match message {
            // A snapshot has the longest spans of the whole run, of which some may have come before.
            Message::Spans(spans) if ledger.is_mid_snapshot() => {
                let is_new = |span: &&_| LedgerSpan::end(span) > ledger.now;
                let new = spans.spans.iter().filter(is_new).cloned().collect();
                self.add(stream, &Spans { spans: new, ..*spans });
            }
            Message::Spans(spans) => self.add(stream, spans),
            Message::Work(work) => self.note_gap(stream, work, ledger),
            _ => return,
        }
        if self.arrived >= limits.generation {
            self.end_generation(limits);
        }
    }

    /// Drops all that is known of the streams that `is_gone` picks.
    pub(super) fn forget(&mut self, is_gone: impl Fn(StreamId) -> bool) {
        self.tracks.retain(|&(stream, _), _| !is_gone(stream));
        self.removed.retain(|&stream, _| !is_gone(stream));
    }

    fn add(&mut self, stream: StreamId, spans: &Spans) {
        let track = self.tracks.entry((stream, spans.worker)).or_insert_with(|| {
            self.arrived += TRACK_WEIGHT;
            Track::default()
        });
        track.awaits_gap |= spans.thinned > 0;
        self.arrived += spans.spans.len();
        for span in &spans.spans {
            let subject = match &span.subject {
                // Only a corrupt stream has so high a path, and its ledger is about to refuse it.
                Subject::Phase(path) => path.0.min(FUNCTION - 1),
                Subject::Function(name) => {
                    let index = self.names.get_index_of(&**name).unwrap_or_else(|| {
                        // Only a long name counts, so that a million short ones are not thinned.
                        self.arrived += name.len() / 128;
                        self.names.insert_full(name.as_str().into()).0
                    });
                    FUNCTION + index as u32
                }
            };
            if span.part.is_some() {
                track.parts.resize(track.spans.len(), None);
                track.parts.push(span.part);
            }
            track.spans.push(StoredSpan { start: span.start, duration: span.duration, subject });
        }
    }

    fn note_gap(&mut self, stream: StreamId, work: &Work, ledger: &Ledger) {
        let key = (stream, work.worker);
        let is_thinned =
            self.tracks.get_mut(&key).is_some_and(|track| std::mem::take(&mut track.awaits_gap));
        let from = if ledger.is_mid_snapshot() && work.busy > Nanos::ZERO {
            // A snapshot has the totals, but few of the spans, of the time since the last tick before it.
            ledger.now
        } else if is_thinned {
            work.until - work.length
        } else {
            return;
        };
        let gap = Gap { from, until: work.until, longest_missing: Nanos::MAX };
        let gaps = &mut self.tracks.entry(key).or_default().source_gaps;
        match gaps.last_mut().filter(|last| last.until >= from) {
            Some(last) => *last = last.union(gap),
            None => {
                self.arrived += if gaps.is_empty() { TRACK_WEIGHT } else { 1 };
                gaps.push(gap);
            }
        }
    }

    fn end_generation(&mut self, limits: SpanLimits) {
        let mut kept = limits.older;
        self.thin(kept);
        while self.drop_unused_names() > limits.name_bytes && kept > 0 {
            kept /= 2;
            self.thin(kept);
        }
        self.coarsen_gaps(limits.gaps);
        for track in self.tracks.values_mut() {
            track.older = track.spans.len();
        }
        self.arrived = 0;
    }

    /// Keeps the `kept` longest of the spans from before the current generation.
    fn thin(&mut self, kept: usize) {
        let count: usize = self.tracks.values().map(|track| track.older).sum();
        let excess @ 1.. = count.saturating_sub(kept) else { return };
        let mut ranks = Ranks::default();
        for track in self.tracks.values() {
            for (span, &part) in track.spans.iter().zip(&track.parts) {
                ranks.note(span.path(), part);
            }
        }
        let older = self.tracks.values().flat_map(|track| track.older_ranks(&ranks));
        let (threshold, shorter) = rank::select(older, excess - 1);
        // Of the spans that are exactly this long, the first to arrive go, and so inner before outer.
        let mut ties = excess - shorter;
        for Track { spans, parts, older, own_gap, .. } in self.tracks.values_mut() {
            let before = spans.len();
            let mut old_parts = std::mem::take(parts).into_iter();
            let goes = |span: &mut StoredSpan| {
                let part = old_parts.next();
                let rank = ranks.of(span.duration, span.path(), part.flatten());
                let is_tie = rank == threshold && ties > 0;
                ties -= usize::from(is_tie);
                let goes = is_tie || rank < threshold;
                parts.extend(part.filter(|_| !goes));
                goes
            };
            for StoredSpan { start, duration, .. } in spans.extract_if(..*older, goes) {
                Gap::widen(
                    own_gap,
                    Gap { from: start, until: start + duration, longest_missing: duration },
                );
            }
            parts.extend(old_parts);
            *older -= before - spans.len();
            spans.shrink_to(2 * spans.len());
        }
    }

    /// Returns the bytes of the names that are left.
    fn drop_unused_names(&mut self) -> usize {
        let mut new_indices = vec![None; self.names.len()];
        let mut old_names: Vec<Box<str>> = self.names.drain(..).collect();
        for span in self.tracks.values_mut().flat_map(|track| &mut track.spans) {
            if let Some(old) = span.subject.checked_sub(FUNCTION).map(|old| old as usize) {
                span.subject = FUNCTION
                    + *new_indices[old].get_or_insert_with(|| {
                        self.names.insert_full(std::mem::take(&mut old_names[old])).0 as u32
                    });
            }
        }
        self.names.iter().map(|name| name.len()).sum()
    }

    /// Makes gaps fewer and wider, so that no time in which spans are missing is forgotten.
    fn coarsen_gaps(&mut self, limit: usize) {
        if self.tracks.values().filter(|track| track.spans.is_empty()).count() > limit {
            let is_empty = |_: &_, track: &mut Track| track.spans.is_empty() && !track.awaits_gap;
            for ((stream, _), track) in self.tracks.extract_if(.., is_empty) {
                for gap in track.source_gaps.into_iter().chain(track.own_gap) {
                    self.removed
                        .entry(stream)
                        .and_modify(|all| *all = all.union(gap))
                        .or_insert(gap);
                }
            }
        }
        if self.tracks.values().map(|track| track.source_gaps.len()).sum::<usize>() > limit {
            for gaps in self.tracks.values_mut().map(|track| &mut track.source_gaps) {
                *gaps = gaps.chunks(2).map(|pair| pair[0].union(pair[pair.len() - 1])).collect();
            }
        }
    }
}
