//! Adds up samples by symbol.
//!
//! A sample is the *own* sample of the function whose machine code was running, as in `perf report`.
//! With libraries folded, it is instead that of the program's innermost function. What was inlined
//! into that function, and the libraries that it has called, are told apart under it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use phasetop_ledger::sampling::{ContextId, FrameId, SampleContext};

use super::folding::Libraries;
use super::lines::LineRow;
use super::origin::is_runtime;
use super::sample_set::SampleSet;
use super::store::{Profile, Samples, SymbolId};

#[derive(Clone, Debug, PartialEq)]
pub struct SymbolRow {
    /// Its line with the most own samples, or with the most samples if it has none of its own.
    pub frame: FrameId,
    /// The samples that have it anywhere in their stack. Recursion counts once.
    pub total: Samples,
    pub own: Samples,
    /// Every sample has it only as an inlined function.
    pub is_inlined: bool,
    /// A context of the phase path, or of the thread, that has the most of `total`.
    pub main_context: Option<ContextId>,
    /// The same for its own samples on a CPU.
    pub main_running_context: Option<ContextId>,
    /// Where its own samples were, other than in its own text. The hottest is first.
    pub parts: Vec<SymbolPart>,
    /// The hottest is first. Samples in code that has no line are in none of them.
    pub lines: Vec<LineRow>,
}

/// A function that was inlined into a symbol, or a folded library's function that ran under it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SymbolPart {
    /// Its line with the most samples.
    pub frame: FrameId,
    pub own: Samples,
}

/// Samples by one thing, such as a line.
struct Votes<K>(BTreeMap<K, u64>);

impl<K> Default for Votes<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Copy> Votes<K> {
    fn add(&mut self, key: K, samples: Samples) {
        let votes = self.0.entry(key).or_default();
        *votes = votes.saturating_add(samples.all());
    }

    /// Any key that `is_preferred` beats all that are not.
    fn winner(&self, is_preferred: impl Fn(K) -> bool) -> Option<K> {
        let best =
            self.0.iter().max_by_key(|&(&key, &votes)| (is_preferred(key), votes, Reverse(key)));
        best.map(|(&key, _)| key)
    }
}

#[derive(Default)]
struct Sums {
    total: Samples,
    own: Samples,
    /// The position of the last stack that has added to `total`.
    last_stack: Option<usize>,
    is_called: bool,
    frames: Votes<FrameId>,
    own_frames: Votes<FrameId>,
    contexts: Votes<ContextId>,
    running_contexts: Votes<ContextId>,
    parts: BTreeMap<SymbolId, (Samples, Votes<FrameId>)>,
    lines: BTreeMap<FrameId, LineRow>,
}

impl SampleSet<'_> {
    /// The lines of the program's own source, the hottest first, with the libraries that they call.
    pub fn own_lines(&self) -> Vec<LineRow> {
        let lines = self.symbols(Libraries::Folded).into_iter().flat_map(|symbol| symbol.lines);
        self.profile.merged_lines(lines.filter(|line| self.profile.is_own(line.frame)))
    }

    /// Every symbol in any stack, the hottest first: by own time on a CPU, and then by total.
    pub fn symbols(&self, libraries: Libraries) -> Vec<SymbolRow> {
        let profile = self.profile;
        let mut sums: HashMap<SymbolId, Sums> = HashMap::default();
        let (mut contexts_by_path, mut frames) = (HashMap::default(), Vec::new());
        for (position, &(context, stack, samples)) in self.counts.iter().enumerate() {
            // One path has a context for each function, and the first of them stands for all.
            let context = match profile.context(context) {
                SampleContext::Spans(spans) => {
                    *contexts_by_path.entry(&spans.phases).or_insert(context)
                }
                SampleContext::Unknown | SampleContext::Thread(_) => context,
            };
            frames.clear();
            frames.extend(profile.stack(stack));
            let owner = owner(profile, &frames, libraries);
            // The innermost line that the user wrote, among the frames that share one machine frame.
            let mut written = None;
            for (at, &id) in frames.iter().enumerate() {
                let is_inlined = profile.frame(id).is_inlined;
                let own_line = Some(id).filter(|&id| profile.has_line(id));
                written = written.or(own_line.filter(|&id| profile.is_own(id)));
                let (line, symbol) =
                    (written.or(own_line), sums.entry(profile.symbol(id)).or_default());
                symbol.is_called |= !is_inlined;
                if symbol.last_stack.replace(position) != Some(position) {
                    symbol.add_total(id, line, context, samples);
                }
                if let Some((_, part)) = owner.filter(|&(owner, _)| owner == at) {
                    let part = part.map(|id| (profile.symbol(id), id));
                    symbol.add_own(id, line, context, part, samples);
                }
                written = written.filter(|_| is_inlined);
            }
        }
        let mut rows: Vec<SymbolRow> =
            sums.into_values().filter_map(|sums| sums.into_row(profile)).collect();
        rows.sort_by_key(|row| {
            (Reverse((row.own.rank(), row.total.rank())), name_of(profile, row), row.frame)
        });
        rows
    }
}

/// The position in a stack of the frame that owns its samples, and the part that they were in.
fn owner(
    profile: &Profile,
    frames: &[FrameId],
    libraries: Libraries,
) -> Option<(usize, Option<FrameId>)> {
    let called_from =
        |start: usize| (start..frames.len()).find(|&at| !profile.frame(frames[at]).is_inlined);
    let running = called_from(0)?;
    let innermost_own = frames.iter().position(|&id| profile.is_own(id));
    let Some(innermost) = innermost_own.filter(|_| libraries == Libraries::Folded) else {
        let inlined = frames[..running].iter().find(|&&id| !is_runtime(profile.frame(id)));
        return Some((running, inlined.copied()));
    };
    // The program's code may have been inlined into a library's, as a closure often is.
    let owner = (innermost..=called_from(innermost)?).rfind(|&at| profile.is_own(frames[at]))?;
    let part = running.min(innermost);
    Some((owner, (part != owner).then_some(frames[part])))
}

fn name_of<'a>(profile: &'a Profile, row: &SymbolRow) -> &'a str {
    &profile.frame(row.frame).name
}

impl Sums {
    fn line(&mut self, frame: FrameId) -> &mut LineRow {
        self.lines.entry(frame).or_insert(LineRow::empty(frame))
    }

    fn add_total(
        &mut self,
        frame: FrameId,
        line: Option<FrameId>,
        context: ContextId,
        samples: Samples,
    ) {
        self.total += samples;
        self.frames.add(frame, samples);
        self.contexts.add(context, samples);
        if let Some(line) = line {
            self.line(line).total += samples;
        }
    }

    fn add_own(
        &mut self,
        frame: FrameId,
        line: Option<FrameId>,
        context: ContextId,
        part: Option<(SymbolId, FrameId)>,
        samples: Samples,
    ) {
        self.own += samples;
        self.own_frames.add(frame, samples);
        self.running_contexts.add(context, samples.on_cpu());
        if let Some(line) = line {
            self.line(line).own += samples;
        }
        if let Some((symbol, frame)) = part {
            let (sum, frames) = self.parts.entry(symbol).or_default();
            *sum += samples;
            frames.add(frame, samples);
        }
    }

    fn into_row(self, profile: &Profile) -> Option<SymbolRow> {
        let has_line = |id| profile.has_line(id);
        let part = |(own, frames): &(Samples, Votes<FrameId>)| {
            Some(SymbolPart { frame: frames.winner(has_line)?, own: *own })
        };
        let mut parts: Vec<_> = self.parts.values().filter_map(part).collect();
        parts.sort_by_key(|part| Reverse(part.own.rank()));
        Some(SymbolRow {
            frame: self.own_frames.winner(has_line).or_else(|| self.frames.winner(has_line))?,
            total: self.total,
            own: self.own,
            is_inlined: !self.is_called,
            main_context: self.contexts.winner(|_| true),
            main_running_context: self.running_contexts.winner(|_| true),
            parts,
            lines: profile.merged_lines(self.lines.into_values()),
        })
    }
}

impl SymbolRow {
    /// The frame of its hottest line, which may be in a function that is inlined into it.
    pub fn hottest_frame(&self) -> FrameId {
        self.lines.first().map_or(self.frame, |line| line.frame)
    }

    /// The few parts that are worth a row under it, in a set of `whole` samples.
    pub fn notable_parts(&self, whole: Samples) -> impl Iterator<Item = SymbolPart> {
        const MOST: usize = 3;
        const LEAST_SHARE: f64 = 0.03;
        let first = self.parts.iter().copied().take(MOST);
        first.filter(move |part| part.own.on_cpu().share_of(whole.on_cpu()) >= LEAST_SHARE)
    }
}
