//! One worker's stack of open phases, over the tree of its paths.

use super::tree::{NodeIndex, PathNode, PathTree, ROOT};
use crate::limits::PATH_DEPTH;
use crate::suspension::Part;
use crate::tally::push::Tag;
use crate::tally::sink::Sink;
use crate::totals::PathTimes;
use crate::{Nanos, PathId, PhaseId, Quality};

/// An open span of a phase.
#[derive(Clone, Copy, Debug)]
pub struct OpenPhase {
    pub node: NodeIndex,
    pub tag: Tag,
    /// When it began, or when the latest detour that had set it aside ended.
    pub start: Nanos,
    /// When it first began, and for how long it ran before `start`.
    pub part: Part,
    /// The node's total includes this span up to here.
    pub charged: Nanos,
    /// Another span of the same phase is open further out.
    is_recursive: bool,
}

impl OpenPhase {
    /// A span that begins at `time`. [`PhaseStack::enter`] gives it its place.
    #[inline]
    pub fn new(tag: Tag, time: Nanos) -> Self {
        Self {
            node: ROOT,
            tag,
            start: time,
            part: Part { began: time, earlier: Nanos::ZERO },
            charged: time,
            is_recursive: false,
        }
    }

    /// A tally lets no time go back, so the plain subtractions here and in [`Self::charge`] will do.
    #[inline(always)]
    pub fn length(&self, time: Nanos) -> Nanos {
        Nanos(time.0.wrapping_sub(self.start.0).wrapping_add(self.part.earlier.0))
    }

    /// The single span that it leaves when it ends in `path`.
    #[inline]
    pub fn ended_in(&self, path: PathId) -> Stretch {
        let part = Some(self.part).filter(|part| part.began != self.start);
        Stretch { path, start: self.start, part }
    }

    /// Counts the span up to `time`.
    #[inline(always)]
    fn charge(&self, times: &mut PathTimes, time: Nanos) {
        let more = time.0.wrapping_sub(self.charged.0);
        times.total = Nanos(times.total.0.wrapping_add(more));
        if self.is_recursive {
            times.recursive += Nanos(more);
        }
        if self.length(time) > times.max {
            times.max = self.length(time);
        }
    }
}

/// The time for which a phase has run without a break, from `start` up to now.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub path: PathId,
    pub start: Nanos,
    pub part: Option<Part>,
}

#[derive(Debug, Default)]
pub struct PhaseStack {
    pub tree: PathTree,
    /// The node of the innermost span.
    pub current: NodeIndex,
    spans: Vec<OpenPhase>,
}

impl PhaseStack {
    /// Outermost first.
    #[inline]
    pub fn spans(&self) -> &[OpenPhase] {
        &self.spans
    }

    pub fn node_of(&self, open: &OpenPhase) -> &PathNode {
        self.tree.get(open.node)
    }

    /// Puts a span of `phase` on top of the stack, with the tag and the times of `open`.
    #[inline(always)]
    pub fn enter(
        &mut self,
        phase: PhaseId,
        open: OpenPhase,
        sink: &mut impl Sink,
    ) -> &mut PathNode {
        let node = self.tree.child(self.current, phase, sink);
        let mut is_recursive = false;
        let changed = self.tree.change_with_phase(node, |open_spans| {
            is_recursive = *open_spans > 0;
            *open_spans += 1;
        });
        self.spans.push(OpenPhase { node, is_recursive, ..open });
        self.current = node;
        changed
    }

    /// Takes `open`, the innermost span, off the stack, and counts its time up to `time`.
    #[inline(always)]
    pub fn leave(&mut self, open: OpenPhase, time: Nanos) -> &mut PathNode {
        self.spans.pop();
        self.current = self.spans.last().map_or(ROOT, |outer| outer.node);
        let node = self.tree.change_with_phase(open.node, |open_spans| *open_spans -= 1);
        open.charge(&mut node.times, time);
        node
    }

    /// As [`Self::leave`], for a span whose length counts as a duration of its path.
    #[inline(always)]
    pub fn end(&mut self, open: OpenPhase, time: Nanos) -> &mut PathNode {
        let node = self.leave(open, time);
        node.durations.record(open.length(time));
        node
    }

    /// See [`crate::tally::Tally::select_phase`].
    #[inline]
    pub fn select(&mut self, mut is_wanted: impl FnMut(Tag) -> bool) {
        self.current = self.spans.iter().rfind(|it| is_wanted(it.tag)).map_or(ROOT, |it| it.node);
    }

    /// Ends the innermost span with this tag, and leaves those that began after it where they are.
    #[inline]
    pub fn close(&mut self, time: Nanos, tag: Tag) -> Option<Stretch> {
        let at = self.spans.iter().rposition(|open| open.tag == tag)?;
        let open = self.spans[at];
        if at + 1 < self.spans.len() {
            // The next span of the same phase now stands for the phase's time.
            let phase = self.node_of(&open).phase;
            let mut later = self.spans[at + 1..].iter_mut();
            if let Some(next) = later.find(|it| self.tree.get(it.node).phase == phase) {
                next.charge(&mut self.tree.change(next.node).times, time);
                (next.charged, next.is_recursive) = (time, open.is_recursive);
            }
            self.spans[at..].rotate_left(1);
        }
        Some(open.ended_in(self.end(open, time).path))
    }

    /// Takes every span but the outermost `depth` off the stack, and gives them outermost first.
    pub fn lift(&mut self, depth: usize, time: Nanos) -> Vec<Lifted> {
        let mut lifted = Vec::new();
        while let Some(&open) = self.spans[depth..].last() {
            let node = self.leave(open, time);
            lifted.push(Lifted { path: node.path, phase: node.phase, open });
        }
        lifted.reverse();
        lifted
    }

    /// Puts spans that were lifted back on top of the stack.
    pub fn put_back(&mut self, lifted: Vec<Lifted>, time: Nanos, sink: &mut impl Sink) {
        for Lifted { phase, open, .. } in lifted {
            self.enter(phase, OpenPhase { charged: time, ..open }, sink);
        }
    }

    /// The innermost span with this tag ran for `earlier` before it was pushed. That goes into the
    /// length of its path's longest span, and into no sum.
    pub fn lengthen(&mut self, time: Nanos, tag: Tag, earlier: Nanos) {
        if let Some(open) = self.spans.iter().rev().take(PATH_DEPTH).find(|open| open.tag == tag) {
            let times = &mut self.tree.change(open.node).times;
            times.max = times.max.max(open.length(time) + earlier);
        }
    }

    /// Counts the open spans up to `time`, with that quality.
    pub fn charge_open_spans(&mut self, time: Nanos, quality: Quality) {
        for open in &mut self.spans {
            let times = &mut self.tree.change(open.node).times;
            times.quality = times.quality.combine(quality);
            open.charge(times, time);
            open.charged = time;
        }
    }

    /// Forgets the nodes that no open span uses. The tree must hold no changes.
    pub fn shrink(&mut self, sink: &mut impl Sink) {
        let old = std::mem::take(self);
        for open in &old.spans {
            self.enter(old.node_of(open).phase, *open, sink);
        }
    }
}

/// A span that is off the stack for a while. The tree may forget its node meanwhile.
#[derive(Debug)]
pub struct Lifted {
    pub path: PathId,
    phase: PhaseId,
    pub open: OpenPhase,
}
