//! The layout of each payload on the wire, which `docs/contributing/protocol.md` describes.
//!
//! A released layout never changes, except by fields at the end of a payload. The ledger's types are
//! free to change: a field that is missing here is an error at compile time, not a new format.

use phasetop_ledger::build::Need;
use phasetop_ledger::histogram::Histogram;
use phasetop_ledger::message::*;
use phasetop_ledger::page_faults::{FaultCount, PageFaults, RssShare};
use phasetop_ledger::progress::ProgressReport;
use phasetop_ledger::sampling::{QuestionId, SpanAnswer, SpanQuestion, SpansAtSample, ThreadId};
use phasetop_ledger::sizes::{SizeBin, Timed};
use phasetop_ledger::suspension::Part;
use phasetop_ledger::totals::{
    Cost, FunctionChange, FunctionTimes, FunctionTotal, PathTimes, RssSeen,
};
use phasetop_ledger::{
    Bytes, CounterId, Measure, Measures, Nanos, PathId, PhaseId, Pid, Quality, StreamId, WorkerId,
};

use super::field::{Read, WireField, enums, numbers, read_later, structs, write_numbers};

numbers!(Bytes, CounterId, Nanos, PathId, PhaseId, Pid, QuestionId, StreamId, ThreadId, WorkerId);

structs! {
    ProgressReport { done, total, since, done_before, changed, left }
    SizeBin { timed, runs, size_min, size_max, size_sum, time }
    Hello { label, pid, started, origin }
    Site { line, column }
    PhaseName { id, name, site }
    PathName { id, parent, phase }
    CounterName { id, name }
    WorkerName { id, name, pid, started }
    Cost { count, self_time, alloc_bytes, alloc_count }
    PathChanges { worker, rows }
    PathChange { path, times, durations }
    MeasureChanges { worker, own, functions, paths }
    CountChanges { worker, rows }
    Part { began, earlier }
    PageFaults { worker, rows }
    FaultCount { path, function, count }
    RssShare { first, last, worker, faults, bytes }
    OpenSpans { worker, phases, functions, hidden, changed }
    Work { worker, until, length, busy, functions, cpu, ended }
    Warning { text, count }
    RssSeen { growth, peak }
    PathDetail { path, durations, rss }
    RssPoint { time, rss, high, heap }
    Timeline { worker, slices }
    Slice { start, length, busy, path, in_path, function }
    HeapContext { path, live, peak, mean_lifetime, counted, outside_workers }
    CountedBlocks { blocks, density_sum, lifetime_sum_ms, live }
    Focus { verbose, keep }
    SpanQuestion { id, keeps_history, moments }
    SpanAnswer { id, moments }
    SpansAtSample { function, phases }
    Need { function, needed }
}

enums! {
    Subject { 0 Phase(path), 1 Function(name) }
    Timed { 0 Phase(phase), 1 Run(path) }
}

impl WireField for ProcessSample {
    fn write(&self, out: &mut Vec<u8>) {
        (self.time, self.rss, self.rss_peak).write(out);
        (self.cpu, self.limit, self.heap).write(out);
        (self.page_faults, self.rss_of_files).write(out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let ((time, rss, rss_peak), (cpu, limit, heap)) = WireField::read(bytes)?;
        let (page_faults, rss_of_files) = (read_later(bytes)?, read_later(bytes)?);
        Ok(Self { time, rss, rss_peak, cpu, limit, heap, page_faults, rss_of_files })
    }
}

/// Its `part` comes at the end of [`Spans`].
impl WireField for Span {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        self.subject.write(out);
        (self.start, self.duration).write(out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let (subject, start, duration) = WireField::read(bytes)?;
        Ok(Self { subject, start, duration, part: None })
    }
}

impl WireField for Spans {
    fn write(&self, out: &mut Vec<u8>) {
        self.worker.write(out);
        self.spans.write(out);
        self.thinned.write(out);
        let parts = (0_u32..).zip(&self.spans).filter_map(|(at, span)| Some((at, span.part?)));
        let parts: Vec<(u32, Part)> = parts.collect();
        if !parts.is_empty() {
            parts.write(out);
        }
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let (worker, mut spans, thinned): (_, Vec<Span>, _) = WireField::read(bytes)?;
        for (at, part) in read_later::<Vec<(u32, Part)>>(bytes)? {
            if let Some(span) = spans.get_mut(at as usize) {
                span.part = Some(part);
            }
        }
        Ok(Self { worker, spans, thinned })
    }
}

/// Writes a choice that has no fields, as its position in `choices`.
fn write_choice<T: PartialEq>(choices: &[T], choice: &T, out: &mut Vec<u8>) {
    (choices.iter().position(|own| own == choice).unwrap_or(u32::MAX as usize) as u32).write(out);
}

/// `None` for a choice that only a later version knows.
fn read_choice<T: Copy>(choices: &[T], bytes: &mut &[u8]) -> Read<Option<T>> {
    Ok(choices.get(u32::read(bytes)? as usize).copied())
}

const ORIGINS: [Origin; 4] = [Origin::Probe, Origin::Trace, Origin::Log, Origin::Unprobed];

impl WireField for Origin {
    fn write(&self, out: &mut Vec<u8>) {
        write_choice(&ORIGINS, self, out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        Ok(read_choice(&ORIGINS, bytes)?.unwrap_or(Self::Unknown))
    }
}

/// A quality, and whether the self time is unknown. The two share one choice on the wire.
const QUALITIES: [(Quality, bool); 8] = [
    (Quality::Exact, false),
    (Quality::AtLeast, false),
    (Quality::Exact, true),
    (Quality::AtMost, false),
    (Quality::Estimated, false),
    (Quality::AtLeast, true),
    (Quality::AtMost, true),
    (Quality::Estimated, true),
];

#[inline]
fn read_quality(bytes: &mut &[u8]) -> Read<(Quality, bool)> {
    Ok(read_choice(&QUALITIES, bytes)?.unwrap_or((Quality::Estimated, false)))
}

impl WireField for Quality {
    fn write(&self, out: &mut Vec<u8>) {
        write_choice(&QUALITIES, &(*self, false), out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        Ok(read_quality(bytes)?.0)
    }
}

impl WireField for PathTimes {
    fn write(&self, out: &mut Vec<u8>) {
        self.cost.write(out);
        (self.total, self.recursive, self.max).write(out);
        write_choice(&QUALITIES, &(self.quality, self.is_self_unknown), out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let (cost, (total, recursive, max)) = WireField::read(bytes)?;
        let (quality, is_self_unknown) = read_quality(bytes)?;
        Ok(Self { cost, total, recursive, max, quality, is_self_unknown })
    }
}

/// A bucket of this number says that the histogram is partial.
const PARTIAL_BUCKET: u16 = u16::MAX;

impl WireField for Histogram {
    fn write(&self, out: &mut Vec<u8>) {
        let buckets = self.buckets().map(|(bucket, count)| (bucket as u16, count));
        let buckets = buckets.chain(self.is_partial().then_some((PARTIAL_BUCKET, 0)));
        (buckets.clone().count() as u64).write(out);
        for bucket in buckets {
            bucket.write(out);
        }
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let mut histogram = Self::default();
        let mut buckets = Vec::<(u16, u64)>::read(bytes)?;
        // With the two ends first, its range grows only once.
        let last = buckets.pop();
        for (bucket, count) in last.into_iter().chain(buckets) {
            if bucket == PARTIAL_BUCKET {
                return Ok(Self::partial());
            }
            histogram.add_to_bucket(bucket.into(), count);
        }
        Ok(histogram)
    }
}

/// Pairs of an id and a value. Those with an unknown id are skipped.
impl WireField for Measures {
    fn write(&self, out: &mut Vec<u8>) {
        (self.iter().len() as u64).write(out);
        for (measure, value) in self.iter() {
            (measure.id(), value).write(out);
        }
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let pairs = Vec::<(u64, u64)>::read(bytes)?.into_iter();
        Ok(pairs.filter_map(|(id, value)| Some((Measure::from_id(id)?, value))).collect())
    }
}

impl WireField for VerboseLine {
    fn write(&self, out: &mut Vec<u8>) {
        (self.worker, self.time, self.path).write(out);
        self.function.write(out);
        self.text.write(out);
        if self.continues {
            true.write(out);
        }
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let ((worker, time, path), function, text) = WireField::read(bytes)?;
        Ok(Self { worker, time, path, function, text, continues: read_later(bytes)? })
    }
}

impl WireField for Capabilities {
    fn write(&self, out: &mut Vec<u8>) {
        let ids: Vec<u64> = self.measures.iter().map(|measure| measure.id()).collect();
        (self.credits_early_changes, ids, self.times_recursion).write(out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let (credits_early_changes, ids): (bool, Vec<u64>) = WireField::read(bytes)?;
        let measures = ids.into_iter().filter_map(Measure::from_id).collect();
        Ok(Self { credits_early_changes, measures, times_recursion: read_later(bytes)? })
    }
}

/// A function's sums lie in the middle of two payloads, so what was added to them later comes at the
/// end of each: see [`write_later_times`].
impl WireField for FunctionTimes {
    #[inline(never)]
    fn write(&self, out: &mut Vec<u8>) {
        let Cost { count, self_time, alloc_bytes, alloc_count } = self.cost;
        write_numbers(&[count, self_time.0, alloc_bytes.0, alloc_count, self.total.0], out);
        (self.max, self.paths.len() as u64).write(out);
        for &(path, Cost { count, self_time, alloc_bytes, alloc_count }) in &self.paths {
            write_numbers(&[path.0.into(), count, self_time.0, alloc_bytes.0, alloc_count], out);
        }
        self.counters.write(out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let ((cost, total, max), paths, counters) = WireField::read(bytes)?;
        Ok(Self { cost, total, max, paths, counters, ..Self::default() })
    }
}

#[inline]
fn write_later_times(times: &FunctionTimes, out: &mut Vec<u8>) {
    let has_sizes = !times.sizes.is_empty();
    let needs_recursive = has_sizes || times.recursive > Nanos::ZERO;
    if needs_recursive || !times.quality.is_exact() || !times.measures.is_empty() {
        times.quality.write(out);
        times.measures.write(out);
    }
    if needs_recursive {
        times.recursive.write(out);
    }
    if has_sizes {
        times.sizes.write(out);
    }
}

#[inline]
fn read_later_times(times: &mut FunctionTimes, bytes: &mut &[u8]) -> Read<()> {
    (times.quality, times.measures) = (read_later(bytes)?, read_later(bytes)?);
    (times.recursive, times.sizes) = (read_later(bytes)?, read_later(bytes)?);
    Ok(())
}

impl WireField for FunctionChange {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        self.worker.write(out);
        self.name.write(out);
        self.times.write(out);
        self.first.write(out);
        write_later_times(&self.times, out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let ((worker, name, mut times), first) = WireField::read(bytes)?;
        read_later_times(&mut times, bytes)?;
        Ok(Self { worker, name, times, first })
    }
}

/// A function's whole sums, and whether they hold all of its spans.
impl WireField for (FunctionTotal, bool) {
    fn write(&self, out: &mut Vec<u8>) {
        let (total, is_whole) = self;
        total.name.write(out);
        total.times.write(out);
        total.workers.write(out);
        (total.rss, *is_whole).write(out);
        write_later_times(&total.times, out);
    }

    #[inline]
    fn read(bytes: &mut &[u8]) -> Read<Self> {
        let ((name, mut times, workers), rss, is_whole) = WireField::read(bytes)?;
        read_later_times(&mut times, bytes)?;
        Ok((FunctionTotal { name, times, workers, rss }, is_whole))
    }
}
