//! One worker's stack of phases, and what each of its paths has gained since the last flush.

mod detour;

use foldhash::HashMap;

use super::faults::Faults;
use super::search::Search;
use super::{Entry, Sink, Tag};
use crate::histogram::Histogram;
use crate::message::PathChange;
use crate::totals::{Accuracy, Cost, PathTimes};
use crate::{CounterId, Nanos, PathId, PhaseId};

/// A position in [`Phases::nodes`].
type NodeIndex = u32;
const ROOT: NodeIndex = 0;
const ADOPTIONS: usize = 4096;

/// A path, as this worker has used it.
#[derive(Debug, Default)]
pub(super) struct Node {
    /// Not yet handed to `times` and to a function.
    pub unsettled: Cost,
    pub counts: Vec<(CounterId, u64)>,
    times: PathTimes,
    durations: Histogram,
    path: PathId,
    phase: PhaseId,
    /// A position in [`Phases::open_spans`].
    phase_slot: u32,
    /// The child entered last, and the sibling entered after this node: loops skip the map.
    last_child: NodeIndex,
    next_sibling: NodeIndex,
    is_unsettled: bool,
    is_changed: bool,
}

#[derive(Clone, Copy, Debug)]
struct Open {
    node: NodeIndex,
    tag: Tag,
    start: Nanos,
    /// The node's total includes this span up to here.
    charged: Nanos,
    /// Another span of the same phase is open further out.
    is_recursive: bool,
}

#[derive(Debug)]
pub(super) struct Phases {
    nodes: Vec<Node>,
    current: NodeIndex,
    stack: Vec<Open>,
    /// How many spans are open, for each phase that this worker has used.
    open_spans: Vec<u32>,
    phase_slots: HashMap<PhaseId, u32>,
    children: HashMap<(NodeIndex, PhaseId), NodeIndex>,
    /// A node that stands for merged paths has many parents. Those after the first are cached
    /// here, and take no part in the guesses.
    adopted: HashMap<(NodeIndex, PhaseId), NodeIndex>,
    by_path: HashMap<PathId, NodeIndex>,
    /// The nodes whose flag of that name is set.
    unsettled: Vec<NodeIndex>,
    changed: Vec<NodeIndex>,
    /// Spans open past the cap on depth.
    untimed: u64,
    search: Search,
    detours: Vec<detour::Detour>,
}

impl Default for Phases {
    fn default() -> Self {
        Self {
            nodes: vec![Node::default()],
            current: ROOT,
            stack: Vec::new(),
            open_spans: Vec::new(),
            phase_slots: HashMap::default(),
            children: HashMap::default(),
            adopted: HashMap::default(),
            by_path: HashMap::default(),
            unsettled: Vec::new(),
            changed: Vec::new(),
            untimed: 0,
            search: Search::default(),
            detours: Vec::new(),
        }
    }
}

impl Phases {
    #[inline]
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    #[inline]
    pub fn current_path(&self) -> PathId {
        self.nodes[self.current as usize].path
    }

    pub fn open(&self) -> impl ExactSizeIterator<Item = (PathId, Nanos)> {
        self.stack.iter().map(|open| (self.nodes[open.node as usize].path, open.start))
    }

    /// Outermost first.
    pub fn open_phases(&self) -> impl DoubleEndedIterator<Item = PhaseId> {
        self.stack.iter().map(|open| self.nodes[open.node as usize].phase)
    }

    /// See [`super::Tally::lengthen_phase`].
    pub fn lengthen(&mut self, time: Nanos, tag: Tag, earlier: Nanos) {
        if let Some(&open) = self.stack.last().filter(|open| open.tag == tag) {
            let times = &mut self.touch(open.node).times;
            times.max = times.max.max(time - open.start + earlier);
        }
    }

    /// The current path's node, to add to.
    #[inline]
    pub fn current(&mut self) -> &mut Node {
        self.touch(self.current)
    }

    #[inline]
    fn touch(&mut self, index: NodeIndex) -> &mut Node {
        let node = &mut self.nodes[index as usize];
        if !node.is_unsettled {
            node.is_unsettled = true;
            self.unsettled.push(index);
        }
        node
    }

    #[inline]
    pub fn push(
        &mut self,
        time: Nanos,
        phase: PhaseId,
        tag: Tag,
        entry: Entry,
        sink: &mut impl Sink,
    ) {
        self.enter(phase, tag, time, time, sink);
        self.current().unsettled.count += entry.count();
    }

    /// A whole span with none inside it. Gives its path.
    #[inline]
    pub fn leaf(&mut self, duration: Nanos, phase: PhaseId, sink: &mut impl Sink) -> PathId {
        let child = self.child(phase, sink);
        let is_recursive = self.open_spans[self.nodes[child as usize].phase_slot as usize] > 0;
        let node = self.touch(child);
        node.unsettled.count += 1;
        node.unsettled.self_time += duration;
        add_time(&mut node.times, duration, duration, is_recursive);
        node.durations.record(duration);
        node.path
    }

    #[cold]
    pub fn push_untimed(&mut self, phase: PhaseId, entry: Entry, sink: &mut impl Sink) {
        self.untimed += 1;
        let child = self.child(phase, sink);
        let node = self.touch(child);
        node.unsettled.count += entry.count();
        node.times.accuracy = Accuracy::Short;
        self.current().times.accuracy = Accuracy::Short;
    }

    #[inline]
    fn enter(&mut self, phase: PhaseId, tag: Tag, start: Nanos, time: Nanos, sink: &mut impl Sink) {
        let node = self.child(phase, sink);
        let open_spans = &mut self.open_spans[self.nodes[node as usize].phase_slot as usize];
        self.stack.push(Open { node, tag, start, charged: time, is_recursive: *open_spans > 0 });
        *open_spans += 1;
        self.current = node;
    }

    #[inline]
    fn child(&mut self, phase: PhaseId, sink: &mut impl Sink) -> NodeIndex {
        let last = self.nodes[self.current as usize].last_child;
        let node = &self.nodes[last as usize];
        if node.phase == phase && last != ROOT {
            return last;
        }
        let next = node.next_sibling;
        if next == ROOT || self.nodes[next as usize].phase != phase {
            return self.unguessed_child(last, phase, sink);
        }
        self.nodes[self.current as usize].last_child = next;
        next
    }

    #[inline(never)]
    fn unguessed_child(
        &mut self,
        last: NodeIndex,
        phase: PhaseId,
        sink: &mut impl Sink,
    ) -> NodeIndex {
        let child = match self.children.get(&(self.current, phase)) {
            Some(&child) => child,
            None => match self.new_child(phase, sink) {
                (child, true) => child,
                (merged, false) => return merged,
            },
        };
        if last != ROOT {
            self.nodes[last as usize].next_sibling = child;
        }
        self.nodes[self.current as usize].last_child = child;
        child
    }

    /// Also says whether the node is new.
    #[cold]
    fn new_child(&mut self, phase: PhaseId, sink: &mut impl Sink) -> (NodeIndex, bool) {
        if let Some(&known) = self.adopted.get(&(self.current, phase)) {
            return (known, false);
        }
        let path = sink.path(self.current_path(), phase);
        if let Some(&known) = self.by_path.get(&path) {
            if self.adopted.len() >= ADOPTIONS {
                self.adopted.clear();
            }
            self.adopted.insert((self.current, phase), known);
            return (known, false);
        }
        let phase_slot = *self.phase_slots.entry(phase).or_insert_with(|| {
            self.open_spans.push(0);
            self.open_spans.len() as u32 - 1
        });
        let child = self.nodes.len() as NodeIndex;
        self.nodes.push(Node { path, phase, phase_slot, ..Node::default() });
        self.by_path.insert(path, child);
        self.children.insert((self.current, phase), child);
        (child, true)
    }

    /// Closes the innermost span if it has this tag, and gives its path and start.
    #[inline]
    pub fn pop_innermost(&mut self, time: Nanos, tag: Tag) -> Option<(PathId, Nanos)> {
        let open = *self.stack.last().filter(|open| open.tag == tag && self.untimed == 0)?;
        let node = self.leave(open, time);
        node.durations.record(time - open.start);
        Some((node.path, open.start))
    }

    /// Takes `open`, the innermost span, off the stack.
    #[inline]
    fn leave(&mut self, open: Open, time: Nanos) -> &mut Node {
        self.stack.pop();
        self.current = self.stack.last().map_or(ROOT, |outer| outer.node);
        self.open_spans[self.nodes[open.node as usize].phase_slot as usize] -= 1;
        let node = self.touch(open.node);
        open.charge(&mut node.times, time);
        node
    }

    /// Closes a span that is not the innermost. Those inside it stay open, under its parent.
    #[cold]
    pub fn pop_irregular(
        &mut self,
        time: Nanos,
        tag: Tag,
        faults: &mut Faults,
        sink: &mut impl Sink,
    ) -> Option<(PathId, Nanos)> {
        if self.untimed > 0 {
            self.untimed -= 1;
            return None;
        }
        let inner = self.search.find(self.stack.iter().rev().map(|open| open.tag), tag, faults)?;
        let inner = self.stack[self.stack.len() - inner..].to_vec();
        for &open in inner.iter().rev() {
            self.leave(open, time);
        }
        let closed = self.pop_innermost(time, tag);
        for open in inner {
            self.enter(self.nodes[open.node as usize].phase, open.tag, open.start, time, sink);
        }
        closed
    }

    #[inline]
    pub fn has_unsettled(&self) -> bool {
        !self.unsettled.is_empty()
    }

    /// Moves each path's unsettled cost into its sums, letting `amend` see and change it first.
    #[inline]
    pub fn settle(&mut self, mut amend: impl FnMut(PathId, &mut Cost)) {
        for index in self.unsettled.drain(..) {
            let node = &mut self.nodes[index as usize];
            let mut cost = std::mem::take(&mut node.unsettled);
            amend(node.path, &mut cost);
            node.times.cost += cost;
            node.is_unsettled = false;
            mark_changed(node, index, &mut self.changed);
        }
    }

    /// Adds self time to the current path that has been settled already, and gives that path.
    #[inline]
    pub fn add_settled(&mut self, self_time: Nanos) -> PathId {
        let node = &mut self.nodes[self.current as usize];
        node.times.cost.self_time += self_time;
        mark_changed(node, self.current, &mut self.changed);
        node.path
    }

    /// The changes to times and to counters, with open spans counted up to `time`.
    pub fn take_changes(
        &mut self,
        time: Nanos,
    ) -> (Vec<PathChange>, Vec<(PathId, CounterId, u64)>) {
        let is_in_doubt = self.search.flush();
        for open in &mut self.stack {
            let node = &mut self.nodes[open.node as usize];
            if is_in_doubt {
                node.times.accuracy = Accuracy::Short;
            }
            open.charge(&mut node.times, time);
            open.charged = time;
            mark_changed(node, open.node, &mut self.changed);
        }
        let (mut paths, mut counts) = (Vec::new(), Vec::new());
        for index in self.changed.drain(..) {
            let node = &mut self.nodes[index as usize];
            node.is_changed = false;
            let (path, times) = (node.path, std::mem::take(&mut node.times));
            let durations = std::mem::take(&mut node.durations);
            counts.extend(node.counts.drain(..).map(|(counter, value)| (path, counter, value)));
            if times != PathTimes::default() || durations != Histogram::default() {
                paths.push(PathChange { path, times, durations });
            }
        }
        (paths, counts)
    }
}

#[inline]
fn mark_changed(node: &mut Node, index: NodeIndex, changed: &mut Vec<NodeIndex>) {
    if !node.is_changed {
        node.is_changed = true;
        changed.push(index);
    }
}

impl Open {
    #[inline]
    fn charge(&self, times: &mut PathTimes, time: Nanos) {
        add_time(times, time - self.charged, time - self.start, self.is_recursive);
    }
}

/// Adds `more` of a span that has now lasted `age`.
#[inline]
fn add_time(times: &mut PathTimes, more: Nanos, age: Nanos, is_recursive: bool) {
    times.total += more;
    if is_recursive {
        times.recursive += more;
    }
    times.max = times.max.max(age);
}
