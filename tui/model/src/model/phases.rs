//! Phase timers, summed in each of the four ways.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use phasetop_ledger::location::Located;
use phasetop_ledger::totals::{Cost, PathTimes, RssSeen};
use phasetop_ledger::{Nanos, PathId, PhaseId, Quality};

use super::function::Function;
use super::state::Model;
use super::summary::RowGrouping;
use super::timer::Timer;

/// Paths past a cap share a row. They may lie inside each other, so the row's total is not sure.
const MERGED_QUALITY: Quality = Quality::Estimated;

/// A timer for each path that has been used.
type ByPath = BTreeMap<PathId, Timer>;

impl Model {
    /// The name of every phase but `(other)`.
    pub fn phase_names(&self) -> impl Iterator<Item = &str> {
        self.names.phases().skip(1).map(|phase| self.names.phase_name(phase))
    }

    /// Where a phase is opened in the source, as `file:line`.
    pub fn phase_location(&self, path: PathId) -> Option<String> {
        let name = (path != PathId::ROOT).then(|| self.names.leaf_name(path))?;
        self.locations.get(&Located::Phase(name.into()))
    }

    pub fn has_phases(&self) -> bool {
        self.phase_names().next().is_some()
    }

    /// The rows of one summary. A tree is in depth-first order, and a flat list has its largest first.
    pub fn timers(&self, summary: RowGrouping) -> Vec<Timer> {
        let sum = || self.sum_timers(summary);
        match summary {
            RowGrouping::Name => self.answers().timers_by_name.get_or_init(sum).clone(),
            // These can be large, and are seldom asked for twice.
            RowGrouping::Complete | RowGrouping::Partial | RowGrouping::Thread => sum(),
        }
    }

    /// As [`Self::timers`], for a caller that will ask again. If it `folds`, a tree's recursion is folded.
    pub fn shared_timers(&self, summary: RowGrouping, folds: bool) -> Arc<[Timer]> {
        let work_out = || match summary {
            RowGrouping::Complete | RowGrouping::Thread if folds => {
                self.fold_recursion(self.timers(summary)).into()
            }
            _ => self.timers(summary).into(),
        };
        self.answers().timers.get((summary, folds), |_| true, work_out)
    }

    fn sum_timers(&self, summary: RowGrouping) -> Vec<Timer> {
        let timers = match summary {
            RowGrouping::Complete => self.tree(self.by_path()),
            RowGrouping::Name => self.phases(self.by_path()),
            RowGrouping::Partial => self.grouped(self.by_path(), summary),
            RowGrouping::Thread => return self.timers_by_worker(),
        };
        finished(timers, self.completeness_without_jobs(), self.tracks_heap(), self.edge_quality())
    }

    fn timers_by_worker(&self) -> Vec<Timer> {
        let (tracks_heap, edge_quality) = (self.tracks_heap(), self.edge_quality());
        let trees = self.workers().into_iter().flat_map(|worker| {
            let mut by_path = ByPath::new();
            for (&path, &times) in &worker.own.paths {
                by_path.entry(worker.process.path(path)).or_default().add_path(times);
            }
            let tree = finished(
                self.tree(by_path),
                worker.process.completeness(),
                tracks_heap,
                edge_quality,
            );
            tree.into_iter().map(move |timer| Timer { worker: Some(worker.number), ..timer })
        });
        trees.collect()
    }

    /// A function's breakdown as a tree, in which a path's total includes the paths under it.
    pub fn breakdown_tree(&self, function: &Function) -> Vec<Timer> {
        let mut by_path = ByPath::new();
        for &(path, cost) in &function.times.paths {
            let quality = function.totals_in(path, cost).quality;
            let timer = by_path.entry(path).or_default();
            timer.times.cost += cost;
            timer.qualify(quality);
            for outer in self.names.ancestry(path) {
                let outer = by_path.entry(outer).or_default();
                outer.times.total += cost.self_time;
                outer.span_time += cost.self_time;
                outer.qualify(quality);
            }
        }
        finished(
            self.in_tree_order(by_path),
            function.count_quality,
            self.tracks_heap(),
            self.edge_quality(),
        )
    }

    /// A function's breakdown by phase name, most self time first.
    pub fn breakdown_flat(&self, paths: &[(PathId, Cost)]) -> Vec<(PathId, Cost)> {
        let mut by_phase: BTreeMap<Option<PhaseId>, (PathId, Cost)> = BTreeMap::new();
        for &(path, cost) in paths {
            let phase = (path != PathId::ROOT).then(|| self.names.phase_of(path));
            by_phase.entry(phase).or_insert((path, Cost::default())).1 += cost;
        }
        let mut flat: Vec<(PathId, Cost)> = by_phase.into_values().collect();
        flat.sort_by_key(|(_, cost)| Reverse(cost.self_time));
        flat
    }

    /// [`Self::breakdown_flat`] for the whole run. It is far cheaper than [`Self::timers`].
    pub fn self_by_phase(&self) -> Vec<(PathId, Cost)> {
        let paths = self.processes.iter().flat_map(|process| {
            let used =
                process.ledger.paths().filter(|(_, total)| total.times.cost != Cost::default());
            used.map(|(path, total)| (process.path(path), total.times.cost))
        });
        self.breakdown_flat(&paths.collect::<Vec<_>>())
    }

    /// Each path's sums over all processes, by id. It is far cheaper than a tree of [`Self::timers`].
    pub(crate) fn times_by_path(&self) -> Vec<PathTimes> {
        let mut sums = vec![PathTimes::default(); self.names.paths().len()];
        for process in &self.processes {
            for (path, total) in process.ledger.paths() {
                sums[process.path(path).index()] += total.times;
            }
        }
        sums
    }

    /// The quality of a sum over all paths, and so the worst that a share of it can have.
    pub fn quality_of_all_paths(&self) -> Quality {
        let paths = self.processes.iter().flat_map(|process| process.ledger.paths());
        paths.map(|(_, total)| total.times.quality).fold(self.completeness(), Quality::combine)
    }

    /// All workers' time with any span open, waits included. The self times of all paths add up to it.
    pub fn busy(&self) -> Nanos {
        let workers = self.processes.iter().flat_map(|process| process.ledger.workers().values());
        workers.map(|worker| worker.busy).sum()
    }

    fn by_path(&self) -> ByPath {
        let mut by_path = ByPath::new();
        for process in &self.processes {
            let used = process.ledger.paths().filter(|(_, total)| {
                total.times != PathTimes::default() || !total.measures.is_empty()
            });
            for (path, total) in used {
                let timer = by_path.entry(process.path(path)).or_default();
                timer.add_path(total.times);
                timer.count_quality = timer.count_quality.combine(process.completeness());
                timer.durations.merge(&total.durations);
                timer.rss += total.rss();
                timer.measures += &process.completed(&total.measures, total.times.cost.self_time);
            }
        }
        by_path
    }

    fn tree(&self, mut by_path: ByPath) -> Vec<Timer> {
        // Merged paths may lie inside each other, so only their self time is sure to add up.
        let mut merged = Nanos::ZERO;
        for (_, timer) in
            by_path.iter_mut().filter(|(path, _)| self.names.parent(**path) == PathId::OTHER)
        {
            timer.times.total = timer.times.phase_total().max(timer.times.cost.self_time);
            merged += timer.times.cost.self_time;
        }
        if merged > Nanos::ZERO {
            let other = &mut by_path.entry(PathId::OTHER).or_default().times;
            other.total = other.cost.self_time + merged;
        }
        self.in_tree_order(by_path)
    }

    fn in_tree_order(&self, mut by_path: ByPath) -> Vec<Timer> {
        let used: Vec<PathId> = by_path.keys().copied().collect();
        for path in used {
            by_path.entry(self.names.parent(path)).or_default();
            self.names.ancestry(path).for_each(|outer| _ = by_path.entry(outer).or_default());
        }
        let no_phase =
            by_path.remove(&PathId::ROOT).filter(|timer| timer.times.cost != Cost::default());
        let mut children: BTreeMap<PathId, Vec<Timer>> = BTreeMap::new();
        for (path, mut timer) in by_path {
            let parent = self.names.parent(path);
            let scope = RowGrouping::Complete.scope(&self.names, parent);
            if self.names.is_merged(path) {
                timer.qualify(MERGED_QUALITY);
            }
            children.entry(parent).or_default().push(Timer { path, scope, ..timer });
        }
        let mut take_children = |parent| {
            let mut timers = children.remove(&parent).unwrap_or_default();
            timers.sort_by_key(|timer| (timer.times.total, Reverse(timer.path)));
            timers
        };
        let (mut ordered, mut to_visit) = (Vec::new(), take_children(PathId::ROOT));
        while let Some(timer) = to_visit.pop() {
            to_visit.extend(take_children(timer.path));
            ordered.push(timer);
        }
        ordered.extend(no_phase.map(without_phase));
        ordered
    }

    fn phases(&self, by_path: ByPath) -> Vec<Timer> {
        let mut rss: BTreeMap<PhaseId, RssSeen> = BTreeMap::new();
        for process in &self.processes {
            for phase in process.ledger.names.phases() {
                *rss.entry(process.phase(phase)).or_default() += process.ledger.phase_rss(phase);
            }
        }
        let mut timers = self.grouped(by_path, RowGrouping::Name);
        for timer in timers.iter_mut().filter(|timer| timer.path != PathId::ROOT) {
            timer.rss = rss.remove(&self.names.phase_of(timer.path)).unwrap_or_default();
        }
        timers
    }

    fn grouped(&self, mut by_path: ByPath, summary: RowGrouping) -> Vec<Timer> {
        let names = &self.names;
        let key = |path| (summary.scope(names, names.parent(path)), names.phase_of(path));
        let no_phase = by_path.remove(&PathId::ROOT).map(without_phase);
        let mut groups = BTreeMap::new();
        for (path, mut timer) in by_path {
            let times = &mut timer.times;
            let (scope, phase) = key(path);
            if summary == RowGrouping::Name || names.is_merged(path) {
                times.total = times.phase_total();
            } else if names.ancestry(path).skip(1).any(|outer| key(outer) == key(path)) {
                times.total = Nanos::ZERO;
            }
            if phase == PhaseId::OTHER || scope == [PhaseId::OTHER] {
                times.quality = times.quality.combine(MERGED_QUALITY);
            }
            let group =
                groups.entry(key(path)).or_insert(Timer { path, scope, ..Timer::default() });
            group.absorb(&timer);
        }
        let mut timers: Vec<Timer> = groups.into_values().collect();
        timers.sort_by_key(|timer| Reverse(timer.times.total));
        timers.extend(no_phase);
        timers
    }
}

/// The last step for any table of timers, once nothing more is added to them.
fn finished(
    mut timers: Vec<Timer>,
    completeness: Quality,
    tracks_heap: bool,
    edge_quality: Quality,
) -> Vec<Timer> {
    for timer in &mut timers {
        timer.count_quality = timer.count_quality.combine(completeness);
        timer.qualify(timer.count_quality);
        (timer.tracks_heap, timer.edge_quality) = (tracks_heap, edge_quality);
        // A span that moved between paths or workers can be longer than its part in this row.
        timer.times.max = timer.times.max.min(timer.times.total);
    }
    timers
}

/// Nothing lies under `(no phase)`, so its total is its self time.
fn without_phase(mut timer: Timer) -> Timer {
    timer.times.total = timer.times.cost.self_time;
    timer
}
