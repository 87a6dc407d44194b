//! A set's stacks as a tree, from the callers down or from the running code up.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use phasetop_ledger::sampling::{CallId, FrameId};

use super::folding::Libraries;
use super::sample_set::SampleSet;
use super::store::{Profile, Samples, SymbolId};

/// A tree lists no more rows than this, however many are open.
const MOST_ROWS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeDirection {
    /// The roots are the outermost functions, and a row's children are what it calls.
    Callees,
    /// The roots are the functions that were running, and a row's children are its callers.
    Callers,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TreeRow {
    /// Stands for the symbols from the root to this row. It stays the same as samples come in.
    pub key: u64,
    /// The symbol's line with the most of the row's samples.
    pub frame: FrameId,
    pub total: Samples,
    /// The samples whose stacks end at this row.
    pub own: Samples,
    /// The rows between it and the top of the tree.
    pub depth: usize,
    /// The forks above it. An only child has the level of its parent, so long chains stay readable.
    pub level: usize,
    /// It is a root, or has siblings.
    pub starts_branch: bool,
    /// `None` if it has no children.
    pub is_open: Option<bool>,
}

/// A stack's frames from the tree's root on, and its samples.
type StackPath = (Vec<FrameId>, Samples);

/// A row that is yet to be listed, with the paths that go through it.
struct PendingRow<'a> {
    row: TreeRow,
    paths: Vec<&'a StackPath>,
}

impl SampleSet<'_> {
    /// The rows that are visible, in order. `is_open` says whether a row's children are.
    pub fn tree(
        &self,
        direction: TreeDirection,
        libraries: Libraries,
        is_open: impl Fn(&TreeRow) -> bool,
    ) -> Vec<TreeRow> {
        let mut by_stack: BTreeMap<CallId, Samples> = BTreeMap::new();
        for &(_, stack, samples) in &self.counts {
            *by_stack.entry(stack).or_default() += samples;
        }
        let path = |(stack, samples)| {
            let mut frames = self.profile.shown_frames(stack, libraries);
            if direction == TreeDirection::Callees {
                frames.reverse();
            }
            (frames, samples)
        };
        let paths: Vec<StackPath> = by_stack.into_iter().map(path).collect();
        let mut waiting = children(self.profile, None, paths.iter().collect());
        let mut rows = Vec::new();
        while let Some(mut node) = waiting.pop().filter(|_| rows.len() < MOST_ROWS) {
            node.row.is_open = (node.row.own != node.row.total).then(|| is_open(&node.row));
            if node.row.is_open == Some(true) {
                let paths = std::mem::take(&mut node.paths);
                waiting.extend(children(self.profile, Some(&node), paths));
            }
            rows.push(node.row);
        }
        rows
    }
}

/// Lays the rows of a tree out as a flame graph, whose width is counted in samples on a CPU.
pub fn flame_boxes(rows: &[TreeRow]) -> impl Iterator<Item = (&TreeRow, Range<u64>)> {
    // Where the next box at each depth begins.
    let mut edges = vec![0_u64];
    rows.iter().map(move |row| {
        edges.truncate(row.depth + 1);
        let start = edges[row.depth];
        edges[row.depth] = start.saturating_add(row.total.running);
        edges.push(start);
        (row, start..edges[row.depth])
    })
}

/// The nodes right under `parent`, the one with the least time on a CPU first.
fn children<'a>(
    profile: &Profile,
    parent: Option<&PendingRow<'_>>,
    paths: Vec<&'a StackPath>,
) -> Vec<PendingRow<'a>> {
    let depth = parent.map_or(0, |parent| parent.row.depth + 1);
    let mut groups: BTreeMap<SymbolId, Vec<&StackPath>> = BTreeMap::new();
    for path in paths {
        if let Some(&frame) = path.0.get(depth) {
            groups.entry(profile.symbol(frame)).or_default().push(path);
        }
    }
    let starts_branch = parent.is_none() || groups.len() > 1;
    let level = parent.map_or(0, |parent| parent.row.level + usize::from(starts_branch));
    let node = |(symbol, paths): (SymbolId, Vec<&'a StackPath>)| {
        let (mut total, mut own) = (Samples::default(), Samples::default());
        let mut lines: BTreeMap<FrameId, Samples> = BTreeMap::new();
        for &(frames, samples) in &paths {
            total += *samples;
            *lines.entry(frames[depth]).or_default() += *samples;
            if frames.len() == depth + 1 {
                own += *samples;
            }
        }
        let (frame, _) = lines.into_iter().max_by_key(|(_, samples)| samples.rank())?;
        let key = FixedState::default().hash_one((parent.map(|parent| parent.row.key), symbol));
        Some(PendingRow {
            row: TreeRow { key, frame, total, own, depth, level, starts_branch, is_open: None },
            paths,
        })
    };
    let mut nodes: Vec<PendingRow<'a>> = groups.into_iter().filter_map(node).collect();
    nodes.sort_by_key(|node| (node.row.total.rank(), Reverse(node.row.frame)));
    nodes
}
