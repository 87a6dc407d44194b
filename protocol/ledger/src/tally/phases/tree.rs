//! The paths that one worker has used, and what each has gained since the last flush.
//!
//! Pushes and pops add only to paths. A *segment* is the time in which one function is the innermost,
//! or none is. The tree lists the paths that change in it, so that the function can be given their
//! gains all at once, when the segment ends.

use foldhash::HashMap;

use crate::histogram::Histogram;
use crate::index::{HashIndex, KeyHash};
use crate::limits::{PATHS, PHASES};
use crate::message::PathChange;
use crate::tally::sink::Sink;
use crate::totals::{Cost, PathTimes, add_count};
use crate::{CounterId, Measures, Nanos, PathId, PhaseId};

/// A position in [`PathTree::nodes`].
pub type NodeIndex = u32;
pub const ROOT: NodeIndex = 0;
/// The index of children starts afresh when it has this many more entries than there are nodes. A node
/// that stands for merged paths has an entry for each of its parents.
const EXTRA_CHILDREN: usize = 4096;
/// A phase's id fits in so many bits, and a node's index in the rest of 32.
const PHASE_BITS: u32 = 15;
const _: () = assert!(PHASES < 1 << PHASE_BITS && PATHS + 2 * PHASES < 1 << (32 - PHASE_BITS));

/// A path, as this worker has used it.
#[derive(Debug, Default)]
pub struct PathNode {
    pub times: PathTimes,
    pub durations: Histogram,
    pub measures: Measures,
    counts: Vec<(CounterId, u64)>,
    pub path: PathId,
    pub phase: PhaseId,
    /// Where the path was in the breakdown of the function that last ran in it.
    place_in_function: usize,
    /// A position in [`PathTree::open_spans`].
    phase_slot: u32,
    /// The latest segment in which it changed.
    segment: u64,
    /// The part of its self time in which no function was open.
    outside_functions: Nanos,
    is_changed: bool,
}

/// A node that has changed in this segment, with its count and self time from before that.
#[derive(Clone, Copy, Debug)]
struct Touched {
    node: NodeIndex,
    count: u64,
    self_time: Nanos,
}

#[derive(Debug)]
pub struct PathTree {
    nodes: Vec<PathNode>,
    /// How many spans are open, for each phase that this worker has used.
    open_spans: Vec<u32>,
    /// Where each of those phases is in `open_spans`.
    phase_slots: HashMap<PhaseId, u32>,
    /// By [`child_key`].
    children: HashIndex,
    by_path: HashMap<PathId, NodeIndex>,
    /// The nodes with changes since the last flush.
    changed: Vec<NodeIndex>,
    /// The entries in all nodes' `counts`.
    counter_cells: usize,
    segment: u64,
    touched: Vec<Touched>,
    /// Fewer than an eighth of the nodes had changes, when those were last taken.
    was_mostly_unused: bool,
}

impl Default for PathTree {
    fn default() -> Self {
        Self {
            nodes: vec![PathNode::default()],
            open_spans: Vec::new(),
            phase_slots: HashMap::default(),
            children: HashIndex::default(),
            by_path: HashMap::default(),
            changed: Vec::new(),
            counter_cells: 0,
            segment: 1,
            touched: Vec::new(),
            was_mostly_unused: false,
        }
    }
}

impl PathTree {
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn counter_cells(&self) -> usize {
        self.counter_cells
    }

    pub fn was_mostly_unused(&self) -> bool {
        self.was_mostly_unused
    }

    #[inline]
    pub fn get(&self, index: NodeIndex) -> &PathNode {
        &self.nodes[index as usize]
    }

    /// A node to add to.
    #[inline(always)]
    pub fn change(&mut self, index: NodeIndex) -> &mut PathNode {
        self.change_with_phase(index, |_| {})
    }

    /// As [`Self::change`]. `visit` gets the number of open spans of the node's phase, in any path.
    #[inline(always)]
    pub fn change_with_phase(
        &mut self,
        index: NodeIndex,
        visit: impl FnOnce(&mut u32),
    ) -> &mut PathNode {
        let node = &mut self.nodes[index as usize];
        if let Some(open_spans) = self.open_spans.get_mut(node.phase_slot as usize) {
            visit(open_spans);
        }
        if node.segment != self.segment {
            node.segment = self.segment;
            let Cost { count, self_time, .. } = node.times.cost;
            self.touched.push(Touched { node: index, count, self_time });
            if !node.is_changed {
                mark_changed(node, index, &mut self.changed);
            }
        }
        node
    }

    /// Ends a function's segment. `credit` gets each path that has gained spans or self time in it,
    /// those gains, and a place to remember where the path is in a function's breakdown.
    #[inline(always)]
    pub fn end_segment(&mut self, mut credit: impl FnMut(PathId, u64, Nanos, &mut usize)) {
        for before in &self.touched {
            let node = &mut self.nodes[before.node as usize];
            let Cost { count, self_time, .. } = node.times.cost;
            if (count, self_time) != (before.count, before.self_time) {
                let (count, time) = (count - before.count, self_time - before.self_time);
                credit(node.path, count, time, &mut node.place_in_function);
            }
        }
        self.skip_segment();
    }

    /// Ends a segment in which no function was open. Time in no phase either was idle time.
    #[inline(always)]
    pub fn end_segment_outside_functions(&mut self) {
        for before in &self.touched {
            let node = &mut self.nodes[before.node as usize];
            match before.node {
                ROOT => node.times.cost.self_time = before.self_time,
                _ => node.outside_functions += node.times.cost.self_time - before.self_time,
            }
        }
        self.skip_segment();
    }

    /// Ends the segment of a function whose breakdown is not wanted.
    #[inline(always)]
    pub fn skip_segment(&mut self) {
        self.touched.clear();
        self.segment += 1;
    }

    #[inline]
    pub fn count(&mut self, index: NodeIndex, counter: CounterId, value: u64) {
        let counts = &mut self.change(index).counts;
        let cells = counts.len();
        add_count(counts, counter, value);
        self.counter_cells += counts.len() - cells;
    }

    #[inline(always)]
    pub fn child(&mut self, parent: NodeIndex, phase: PhaseId, sink: &mut impl Sink) -> NodeIndex {
        match self.children.find(child_key(parent, phase), |_| true) {
            Some(child) => child as NodeIndex,
            None => self.new_child(parent, phase, sink),
        }
    }

    #[cold]
    fn new_child(&mut self, parent: NodeIndex, phase: PhaseId, sink: &mut impl Sink) -> NodeIndex {
        let path = sink.path(self.get(parent).path, phase);
        let child = *self.by_path.entry(path).or_insert_with(|| {
            let phase_slot = *self.phase_slots.entry(phase).or_insert_with(|| {
                self.open_spans.push(0);
                self.open_spans.len() as u32 - 1
            });
            self.nodes.push(PathNode { path, phase, phase_slot, ..PathNode::default() });
            self.nodes.len() as NodeIndex - 1
        });
        if self.children.count() > self.nodes.len() + EXTRA_CHILDREN {
            self.children.clear();
        }
        self.children.insert(child_key(parent, phase), child as usize);
        child
    }

    /// Moves the nodes' gains into `changes`. No time may have passed since the end of a segment.
    pub fn take_changes(&mut self, changes: &mut Changes) {
        self.counter_cells = 0;
        self.was_mostly_unused = self.changed.len() < self.nodes.len() / 8;
        self.skip_segment();
        // Nodes are mostly in the order of their paths, in which a ledger adds them most quickly.
        self.changed.sort_unstable();
        for index in self.changed.drain(..) {
            let node = &mut self.nodes[index as usize];
            node.is_changed = false;
            let (path, times) = (node.path, std::mem::take(&mut node.times));
            let durations = std::mem::take(&mut node.durations);
            let inside = times.cost.self_time - std::mem::take(&mut node.outside_functions);
            changes.in_functions.extend((inside > Nanos::ZERO).then_some((path, inside)));
            for &(counter, value) in &std::mem::take(&mut node.counts) {
                changes.counts.push((path, counter, value));
            }
            if !node.measures.is_empty() {
                changes.measures.push((path, std::mem::take(&mut node.measures)));
            }
            if times != PathTimes::default() || durations != Histogram::default() {
                changes.paths.push(PathChange { path, times, durations });
            }
        }
    }
}

/// The changes to a worker's paths, counters and measures.
#[derive(Debug, Default)]
pub struct Changes {
    pub paths: Vec<PathChange>,
    pub counts: Vec<(PathId, CounterId, u64)>,
    pub measures: Vec<(PathId, Measures)>,
    /// The part of each path's self time in which a function was open.
    pub in_functions: Vec<(PathId, Nanos)>,
}

#[inline(always)]
fn child_key(parent: NodeIndex, phase: PhaseId) -> KeyHash {
    KeyHash::unique(parent << PHASE_BITS | phase.0)
}

#[cold]
#[inline(never)]
fn mark_changed(node: &mut PathNode, index: NodeIndex, changed: &mut Vec<NodeIndex>) {
    node.is_changed = true;
    changed.push(index);
}
