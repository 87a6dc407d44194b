//! What made the peak of RSS: who first touched the memory that was still held then.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use phasetop_ledger::sampling::{CodeFrame, SampleContext};
use phasetop_ledger::{Bytes, Nanos};

use super::process::Process;
use super::rise::Place;
use super::state::Model;
use super::status::Status;

/// A smaller fall of RSS is not matched with anything by its size.
const LEAST_MATCHED_FALL: Bytes = Bytes(4 << 20);
/// A fall matches what some place holds if the two differ by less than this share.
const MATCH: f64 = 0.15;
const MOST_CALLERS: usize = 2;

pub struct Peak<'a> {
    pub rss: Bytes,
    /// The largest first. What they leave of `rss` is not known.
    pub holders: Vec<PeakHolder<'a>>,
    /// It comes from samples of page faults, which show whose pages were given back. Otherwise that
    /// is a guess.
    pub is_sampled: bool,
}

/// A line of code, or without samples a function and a path, and what it held at the peak.
#[derive(Default)]
pub struct PeakHolder<'a> {
    pub bytes: Bytes,
    pub code: Option<&'a CodeFrame>,
    /// For a line of code, the rest tells where it holds the most. The innermost caller is first.
    pub callers: Vec<&'a str>,
    pub function: Option<&'a str>,
    pub phases: Vec<&'a str>,
    pub thread: Option<&'a str>,
}

impl Peak<'_> {
    pub fn explained(&self) -> Bytes {
        self.holders.iter().map(|holder| holder.bytes).sum()
    }
}

impl Model {
    /// `None` where page faults are neither counted nor sampled.
    pub fn peak(&self) -> Option<Peak<'_>> {
        // Sampling may have been off while most of the memory was taken.
        let peaks = [self.peak_by_spans(), Some(self.peak_by_code())].into_iter().flatten();
        let worth =
            |peak: &Peak<'_>| peak.explained().scaled(if peak.is_sampled { 2.0 } else { 1.0 });
        let mut peak = peaks.filter(|peak| !peak.holders.is_empty()).max_by_key(worth)?;
        peak.holders.sort_by_key(|holder| Reverse(holder.bytes));
        Some(peak)
    }

    fn peak_by_code(&self) -> Peak<'_> {
        let (profile, mut lines) = (self.profile(), BTreeMap::new());
        for (context, stack, memory) in profile.rss_sites().iter() {
            let id = profile.site_frame(stack);
            let frame = profile.frame(id);
            if memory.at_peak > Bytes::ZERO {
                let key = (profile.symbol(id), &frame.file, frame.line);
                lines.entry(key).or_insert_with(Vec::new).push((context, stack, memory.at_peak));
            }
        }
        let holders = lines.into_values().map(|sites| {
            let (context, stack, _) =
                sites.iter().fold(sites[0], |a, &b| if b.2 > a.2 { b } else { a });
            let own = profile.stack(stack).filter(|&id| profile.is_own(id));
            let holder = PeakHolder {
                bytes: sites.iter().map(|&(.., bytes)| bytes).sum(),
                code: Some(profile.frame(profile.site_frame(stack))),
                callers: own
                    .skip(1)
                    .take(MOST_CALLERS)
                    .map(|id| &*profile.frame(id).name)
                    .collect(),
                ..PeakHolder::default()
            };
            match profile.context(context) {
                SampleContext::Spans(spans) => PeakHolder {
                    function: spans.function.as_deref(),
                    phases: spans.phases.iter().map(String::as_str).collect(),
                    ..holder
                },
                SampleContext::Thread(name) => PeakHolder { thread: Some(name), ..holder },
                SampleContext::Unknown => holder,
            }
        });
        Peak { rss: profile.rss_sites().peak(), holders: holders.collect(), is_sampled: true }
    }

    fn peak_by_spans(&self) -> Option<Peak<'_>> {
        let rss = self.rss();
        let moment = rss.points.iter().rev().max_by_key(|point| point.high)?.time;
        let mut places = BTreeMap::<Place<'_>, Bytes>::new();
        for process in &self.processes {
            for (place, bytes) in held_at(process, moment - self.offset(process)) {
                if let Some(place) = place.filter(|_| bytes > Bytes::ZERO) {
                    *places.entry(place).or_default() += bytes;
                }
            }
        }
        let holders = places.into_iter().map(|((function, path), bytes)| PeakHolder {
            bytes,
            function,
            phases: self.names.path_names(path),
            ..PeakHolder::default()
        });
        Some(Peak { rss: rss.peak_of_streams?, holders: holders.collect(), is_sampled: false })
    }

    /// Only Rust's macros tell where a span is opened in a file of Rust.
    pub fn has_rust_host(&self) -> bool {
        self.locations.iter().any(|location| location.file.ends_with(".rs"))
    }
}

/// Parts of RSS in the order in which they were taken. Some have no known place.
type Holdings<'a> = Vec<(Option<Place<'a>>, Bytes)>;

/// Replays the rises and falls of one process up to a moment of its own time.
fn held_at(process: &Process, moment: Nanos) -> Holdings<'_> {
    let (all, mut held) = (process.ledger.rss.points(), Holdings::new());
    let has_left = process.status() != Status::Running;
    if has_left && all.last().is_none_or(|last| last.time < moment) {
        return held;
    }
    let mut shares = Vec::from_iter(process.ledger.rss_shares.all());
    shares.sort_by_key(|share| share.last);
    let (mut shares, mut sum) = (shares.into_iter().peekable(), Bytes::ZERO);
    let mut points = all.iter().take_while(|point| point.time <= moment).peekable();
    while let Some(point) = points.next() {
        while let Some(share) = shares.next_if(|share| share.last <= point.time) {
            let place = (share.faults.function.as_deref(), process.path(share.faults.path));
            held.push((Some(place), share.bytes));
            sum += share.bytes;
        }
        let level = match points.peek() {
            // Unmapping a large block may go on over several samples.
            Some(next) if sum > point.rss && point.rss > next.rss + LEAST_MATCHED_FALL => continue,
            Some(_) => point.rss,
            None => point.high,
        };
        held.extend((level > sum).then_some((None, level - sum)));
        give_back(&mut held, sum - level);
        sum = level;
    }
    held
}

/// Page faults do not tell whose memory a fall of RSS was. It is taken to be that of the place or the
/// path which holds about as much, and otherwise that which was taken last.
fn give_back(held: &mut Holdings<'_>, mut fall: Bytes) {
    if fall >= LEAST_MATCHED_FALL {
        // A key with no function of its own stands for the whole path.
        let mut sums = BTreeMap::<_, Bytes>::new();
        for &(place, bytes) in held.iter() {
            for key in place.into_iter().flat_map(|(own, path)| [(Some(own), path), (None, path)]) {
                *sums.entry(key).or_default() += bytes;
            }
        }
        let misfit = |bytes: Bytes| (bytes.share_of(fall) - 1.0).abs();
        let newest_first = held.iter().rev().filter_map(|&(place, _)| place);
        let mut keys = newest_first.flat_map(|(own, path)| [(Some(own), path), (None, path)]);
        if let Some((function, path)) = keys.find(|key| misfit(sums[key]) < MATCH) {
            let is_picked = |(own, own_path): Place<'_>| {
                own_path == path && function.is_none_or(|function| function == own)
            };
            for (_, bytes) in held.iter_mut().filter(|(place, _)| place.is_some_and(is_picked)) {
                (*bytes, fall) = (*bytes - fall, fall - *bytes);
            }
            held.retain(|&(_, bytes)| bytes > Bytes::ZERO);
        }
    }
    while fall > Bytes::ZERO
        && let Some((place, bytes)) = held.pop()
    {
        held.extend((bytes > fall).then_some((place, bytes - fall)));
        fall = fall - bytes;
    }
}
