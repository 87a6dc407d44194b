//! Narrows what is read from tick to tick: CPU time, RSS, gauges and the live heap.

use std::collections::BTreeMap;
use std::ops::Range;

use phasetop_ledger::gauge::GaugeReading;
use phasetop_ledger::message::{HeapContext, ProcessSample};
use phasetop_ledger::totals::{FunctionTotal, RssSeen};
use phasetop_ledger::{Bytes, GaugeId, Message, Nanos, PathId};

/// Turns readings of CPU time since a start into CPU time within the range.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CpuInRange {
    reading: Nanos,
    inside: Nanos,
}

impl CpuInRange {
    /// After a snapshot whose whole time lies in the range, or none of it.
    pub fn restart(&mut self, reading: Option<Nanos>, is_inside: bool) {
        self.reading = reading.unwrap_or(self.reading);
        if is_inside {
            self.inside = self.reading;
        }
    }

    /// Takes the reading at the end of `interval`, over which its rise is spread evenly.
    pub fn advance(
        &mut self,
        reading: Option<Nanos>,
        interval: &Range<Nanos>,
        range: &Range<Nanos>,
    ) -> Option<Nanos> {
        let used = reading? - std::mem::replace(&mut self.reading, reading?);
        let overlap = interval.end.min(range.end) - interval.start.max(range.start);
        self.inside += match range.start <= interval.start && interval.end <= range.end {
            true => used,
            false => used.scaled(overlap.share_of(interval.end - interval.start)),
        };
        Some(self.inside)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SampleNarrower {
    latest: Option<ProcessSample>,
    cpu: CpuInRange,
    /// The most RSS that was seen in the range.
    peak: Option<Bytes>,
    has_entered: bool,
}

impl SampleNarrower {
    /// Takes the sample of a snapshot whose whole time lies in the range, or none of it.
    pub fn restart(&mut self, sample: ProcessSample, is_inside: bool) {
        self.cpu.restart(sample.cpu, is_inside);
        self.latest = Some(sample);
        // Every stream begins with an empty snapshot, which counts as inside wherever the range starts.
        if is_inside && sample.time > Nanos::ZERO {
            (self.peak, self.has_entered) = (sample.rss_peak, true);
        }
    }

    /// The process's CPU time at its latest sample, with what it used before the range.
    pub fn whole_cpu(&self) -> Option<Nanos> {
        self.latest?.cpu
    }

    pub fn pass(&mut self, sample: ProcessSample, range: &Range<Nanos>, out: &mut Vec<Message>) {
        let before = self.latest.replace(sample).unwrap_or_default();
        let interval = before.time..sample.time;
        let cpu = self.cpu.advance(sample.cpu, &interval, range);
        if sample.time < range.start || before.time >= range.end {
            return;
        }
        // The ledger shares out a rise by page faults if it has them, and those are cut as spans are.
        // Otherwise it goes by time, so a tick that an edge cuts must have only its part of the rise.
        let level_at = |moment: Nanos, level: Option<Bytes>| match before.rss.zip(level) {
            Some((from, to)) if sample.page_faults.is_none() && interval.contains(&moment) => {
                let share = (moment - before.time).share_of(sample.time - before.time);
                Some(from + (to - from).scaled(share) - (from - to).scaled(share))
            }
            _ => None,
        };
        if !std::mem::replace(&mut self.has_entered, true)
            && sample.time > range.start
            && before.rss.is_some()
        {
            // RSS rises from here.
            let rss = level_at(range.start, sample.rss).or(before.rss);
            let cpu = cpu.map(|_| Nanos::ZERO);
            out.push(Message::Sample(ProcessSample {
                time: range.start,
                cpu,
                rss,
                rss_peak: rss,
                ..before
            }));
            self.peak = rss;
        }
        // A high-water mark that moved was reached since the sample before.
        let spike = sample
            .rss_peak
            .filter(|_| sample.rss_peak > before.rss_peak && sample.time > range.start);
        let [rss, spike] = [sample.rss, spike].map(|level| level_at(range.end, level).or(level));
        self.peak = self.peak.max(rss).max(spike);
        out.push(Message::Sample(ProcessSample {
            time: sample.time.min(range.end),
            cpu,
            rss,
            rss_peak: self.peak,
            ..sample
        }));
    }
}

/// The RSS that jobs have measured themselves, as rustc does for its passes. It is known only for a
/// whole job. The samples cannot stand in for it: such a job's time is reported late, beside the
/// rises that other jobs caused.
#[derive(Clone, Debug, Default)]
pub(super) struct ReportedRss {
    /// Each job's total time in the whole run, and its RSS.
    jobs: BTreeMap<String, (Nanos, RssSeen)>,
}

impl ReportedRss {
    pub fn note(&mut self, whole: FunctionTotal) {
        self.jobs.insert(whole.name, (whole.times.total, whole.rss));
    }

    /// The RSS of a function whose sums in the range are `inside`. It is unknown for a job that
    /// also ran outside the range.
    pub fn of(&self, inside: &FunctionTotal) -> RssSeen {
        match self.jobs.get(&inside.name) {
            Some(&(time, rss)) if inside.times.total >= time => rss,
            Some(_) => RssSeen::default(),
            None => inside.rss,
        }
    }
}

/// A gauge that was last set before the range still has that level in it.
#[derive(Clone, Debug, Default)]
pub(super) struct GaugeNarrower {
    /// The levels before the range, until they have been passed on.
    earlier: BTreeMap<GaugeId, f64>,
}

impl GaugeNarrower {
    pub fn pass(
        &mut self,
        readings: Vec<(GaugeId, GaugeReading)>,
        range: &Range<Nanos>,
        out: &mut Vec<Message>,
    ) {
        let mut inside = Vec::new();
        for (gauge, reading) in readings {
            if reading.until <= range.start && range.start > Nanos::ZERO {
                self.earlier.insert(gauge, reading.value);
            } else if reading.from < range.end {
                let (from, until) = (reading.from.max(range.start), reading.until.min(range.end));
                inside.push((gauge, GaugeReading { from, until, ..reading }));
            }
        }
        if !inside.is_empty() {
            self.enter(range, out);
            out.push(Message::GaugeReadings(inside));
        }
    }

    /// Call it once the stream has reached the range.
    pub fn enter(&mut self, range: &Range<Nanos>, out: &mut Vec<Message>) {
        let levels = std::mem::take(&mut self.earlier).into_iter();
        let readings: Vec<_> =
            levels.map(|(gauge, level)| (gauge, GaugeReading::at(range.start, level))).collect();
        out.extend((!readings.is_empty()).then_some(Message::GaugeReadings(readings)));
    }
}

/// A block that was allocated before the range is still live in it, but earlier peaks and earlier
/// allocations are no part of it.
#[derive(Clone, Debug, Default)]
pub(super) struct HeapNarrower {
    /// Each context at the start of the range, and the most that has been seen live in it since.
    at_start: BTreeMap<PathId, (HeapContext, Bytes)>,
}

impl HeapNarrower {
    pub fn narrow(&mut self, contexts: &mut [HeapContext], is_before_range: bool) {
        for context in contexts {
            let (at_start, most_live) = self.at_start.entry(context.path).or_default();
            if is_before_range {
                (*at_start, *most_live) = (*context, context.live);
            }
            *most_live = context.live.max(*most_live);
            context.outside_workers = context.outside_workers - at_start.outside_workers;
            if context.peak <= at_start.peak {
                context.peak = *most_live;
            }
        }
    }
}
