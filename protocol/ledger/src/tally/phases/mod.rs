//! What each push and pop does to one worker's phases, also when they come out of order.

mod stack;
mod tree;

use super::faults::{Fault, Faults};
use super::push::Tag;
use super::search::Search;
use super::sink::Sink;
use crate::histogram::Histogram;
use crate::limits::{PATH_DEPTH, STACK_DEPTH};
use crate::message::PathChange;
use crate::totals::PathTimes;
use crate::{CounterId, Nanos, PathId, PhaseId, Quality};
pub(super) use stack::Stretch;
use stack::{Lifted, OpenPhase, PhaseStack};
pub(super) use tree::PathTree;
use tree::{Changes, PathNode};

/// A worker remembers this many paths, and holds this many sums of counters between two flushes,
/// besides its [`Sink::extra_cache`].
const CACHED_NODES: usize = 4096;
const CACHED_CELLS: usize = 4096;

/// Work that runs on this worker under the path of the code that handed it over.
///
/// What that path shares with the worker's own stays open. The rest of the worker's is set aside,
/// so a stolen job is not charged to the phase that waits for it, and no path is open twice.
#[derive(Debug)]
struct Detour {
    /// The tag of the spans that it opened, and their number.
    tag: Tag,
    opened: usize,
    set_aside: Vec<Lifted>,
}

#[derive(Debug, Default)]
pub(super) struct Phases {
    pub stack: PhaseStack,
    /// Spans open past the cap on depth.
    untimed: u64,
    search: Search,
    detours: Vec<Detour>,
    /// The durations of spans that ended while a detour had set them aside.
    ended_aside: Vec<PathChange>,
}

impl Phases {
    #[inline]
    pub fn depth(&self) -> usize {
        self.stack.spans().len()
    }

    #[inline]
    pub fn current_path(&self) -> PathId {
        self.stack.tree.get(self.stack.current).path
    }

    /// The path and start of an open span. The outermost is at 0.
    pub fn open_at(&self, at: usize) -> (PathId, Nanos) {
        let open = &self.stack.spans()[at];
        (self.stack.node_of(open).path, open.start)
    }

    /// The innermost path that has been open since `moment`.
    pub fn open_since(&self, moment: Nanos) -> PathId {
        let spans = self.stack.spans();
        let older = spans[..spans.partition_point(|open| open.start <= moment)].last();
        older.map_or(PathId::ROOT, |open| self.stack.node_of(open).path)
    }

    /// Outermost first.
    pub fn open_phases(&self) -> impl DoubleEndedIterator<Item = PhaseId> {
        self.stack.spans().iter().map(|open| self.stack.node_of(open).phase)
    }

    pub fn is_open(&self, tag: Tag) -> bool {
        self.stack.spans().iter().any(|open| open.tag == tag)
    }

    /// The current path's node, to add to.
    #[inline(always)]
    pub fn current(&mut self) -> &mut PathNode {
        self.stack.tree.change(self.stack.current)
    }

    /// Adds to a counter in the current path.
    #[inline]
    pub fn count(&mut self, counter: CounterId, value: u64) {
        self.stack.tree.count(self.stack.current, counter, value);
    }

    /// Gives the node in which to count the span.
    #[inline(always)]
    pub fn push(
        &mut self,
        time: Nanos,
        phase: PhaseId,
        tag: Tag,
        faults: &mut Faults,
        sink: &mut impl Sink,
    ) -> &mut PathNode {
        if self.depth() >= STACK_DEPTH {
            faults.note(Fault::TooDeep);
            return self.push_untimed(phase, sink);
        }
        self.stack.enter(phase, OpenPhase::new(tag, time), sink)
    }

    /// The time of a span past the cap on depth goes to the deepest one that is timed. Gives the
    /// node in which to count the span.
    #[cold]
    fn push_untimed(&mut self, phase: PhaseId, sink: &mut impl Sink) -> &mut PathNode {
        self.untimed += 1;
        let tree = &mut self.stack.tree;
        let child = tree.child(self.stack.current, phase, sink);
        for (node, quality) in [(child, Quality::AtLeast), (self.stack.current, Quality::AtMost)] {
            let times = &mut tree.change(node).times;
            times.quality = times.quality.combine(quality);
        }
        tree.change(child)
    }

    /// The innermost span, if a pop with this tag is for it and its path is the current one.
    #[inline(always)]
    pub fn current_span(&self, tag: Tag) -> Option<OpenPhase> {
        let is_it = |open: &&OpenPhase| open.tag == tag && open.node == self.stack.current;
        self.stack.spans().last().filter(|open| is_it(open) && self.untimed == 0).copied()
    }

    /// Closes a span wherever it is. Those inside it stay open, under its parent.
    #[cold]
    pub fn pop_anywhere(
        &mut self,
        time: Nanos,
        tag: Tag,
        faults: &mut Faults,
        sink: &mut impl Sink,
    ) -> Option<Stretch> {
        if self.untimed > 0 {
            self.untimed -= 1;
            return None;
        }
        if self.pop_set_aside(tag) {
            return None;
        }
        let tags = self.stack.spans().iter().rev().map(|open| open.tag);
        let is_innermost = tags.clone().next() == Some(tag);
        let inner = if is_innermost { 0 } else { self.search.find(tags, tag, faults)? };
        let inner = self.stack.lift(self.depth() - inner, time);
        let open = *self.stack.spans().last()?;
        let closed = open.ended_in(self.stack.end(open, time).path);
        self.stack.put_back(inner, time, sink);
        Some(closed)
    }

    /// Ends a span that a detour has set aside, so that it is not opened again afterwards, and says
    /// whether there was one. Its time has been counted already, and its last stretch has ended.
    fn pop_set_aside(&mut self, tag: Tag) -> bool {
        // A literal phase has one tag for all of its spans, and one that is on the stack is newer.
        let mut nearest = self.stack.spans().iter().rev().take(PATH_DEPTH);
        if self.detours.is_empty() || nearest.any(|open| open.tag == tag) {
            return false;
        }
        let found = self.detours.iter_mut().rev().find_map(|detour| {
            let at = detour.set_aside.iter().rposition(|span| span.open.tag == tag)?;
            Some(detour.set_aside.remove(at))
        });
        let Some(Lifted { path, open, .. }) = found else { return false };
        let mut durations = Histogram::default();
        durations.record(open.part.earlier);
        self.ended_aside.push(PathChange { path, times: PathTimes::default(), durations });
        true
    }

    /// Calls `ended` with the stretch of each span that it sets aside, innermost first.
    pub fn begin_detour(
        &mut self,
        time: Nanos,
        path: &[PhaseId],
        tag: Tag,
        sink: &mut impl Sink,
        mut ended: impl FnMut(Stretch),
    ) {
        let mut detour = Detour { tag, opened: 0, set_aside: Vec::new() };
        // Past the cap on depth, pops are only counted, and could not undo this.
        if self.depth() < STACK_DEPTH {
            let shared = self.open_phases().zip(path).take_while(|(own, new)| own == *new).count();
            detour.set_aside = self.stack.lift(shared, time);
            for Lifted { path, open, .. } in detour.set_aside.iter_mut().rev() {
                ended(Stretch { path: *path, start: open.start, part: Some(open.part) });
                open.part.earlier = open.length(time);
            }
            detour.opened = path.len() - shared;
            for &phase in &path[shared..] {
                self.stack.enter(phase, OpenPhase::new(tag, time), sink);
            }
        }
        self.detours.push(detour);
    }

    /// Ends the innermost detour, and calls `ended` with the stretch of each span that it had opened.
    pub fn end_detour(
        &mut self,
        time: Nanos,
        faults: &mut Faults,
        sink: &mut impl Sink,
        mut ended: impl FnMut(Stretch),
    ) {
        let Some(Detour { tag, opened, mut set_aside }) = self.detours.pop() else { return };
        for _ in 0..opened {
            let stretch = match self.stack.spans().last().copied().filter(|open| open.tag == tag) {
                // This stretch is only a piece of another worker's span, so its length must not
                // count as a span's duration.
                Some(open) => Some(open.ended_in(self.stack.leave(open, time).path)),
                None => self.pop_anywhere(time, tag, faults, sink),
            };
            if let Some(stretch) = stretch {
                ended(stretch);
            }
        }
        for span in &mut set_aside {
            span.open.start = time;
        }
        self.stack.put_back(set_aside, time, sink);
    }

    /// The changes to times and to counters, with open spans counted up to `time`.
    pub fn take_changes(&mut self, time: Nanos) -> Changes {
        // If a search gave up, any of the open spans may really have ended.
        let quality = if self.search.has_given_up() { Quality::AtMost } else { Quality::Exact };
        self.stack.charge_open_spans(time, quality);
        let mut changes =
            Changes { paths: std::mem::take(&mut self.ended_aside), ..Changes::default() };
        self.stack.tree.take_changes(&mut changes);
        changes
    }

    /// Renews the budget for searches, once for each flush.
    pub fn renew_search(&mut self) {
        self.search.flush();
    }

    /// Whether it holds so much that its changes should be sent early, and its nodes forgotten.
    /// It may have more nodes than usual for as long as it goes on using them.
    pub fn is_oversized(&self, sink: &mut impl Sink) -> bool {
        let tree = &self.stack.tree;
        let nodes = tree.node_count().saturating_sub(CACHED_NODES + 2 * self.depth());
        let cells = (tree.counter_cells() + self.ended_aside.len()).saturating_sub(CACHED_CELLS);
        let excess = nodes.max(cells);
        excess > 0 && (tree.was_mostly_unused() || excess > sink.extra_cache())
    }

    /// Forgets the nodes that no open span uses. Call it right after [`Self::take_changes`].
    pub fn shrink(&mut self, sink: &mut impl Sink) {
        self.stack.shrink(sink);
    }
}
