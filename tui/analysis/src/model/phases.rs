//! Phase timers, summed in each of the four ways.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use phasetop_protocol::catalog::Catalog;
use phasetop_protocol::histogram::Histogram;
use phasetop_protocol::totals::{Cost, PathTimes, RssSeen};
use phasetop_protocol::{Nanos, PathId, PhaseId};

use super::{Model, PhaseFilter, Process, WorkerNumber};

/// What sets one row of counters or timers apart from another, besides its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Summary {
    #[default]
    Name,
    Partial,
    Complete,
    Thread,
}

impl Summary {
    pub const ALL: [Self; 4] = [Self::Name, Self::Partial, Self::Complete, Self::Thread];

    pub fn help(self) -> &'static str {
        match self {
            Self::Name => "Nothing: one row for each name",
            Self::Partial => "The innermost phase around it",
            Self::Complete => "The whole path around it",
            Self::Thread => "The worker and the whole path",
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Partial => "partial",
            Self::Complete => "complete",
            Self::Thread => "thread",
        }
    }

    /// What is kept of a path, outermost first.
    pub fn scope(self, names: &Catalog, path: PathId) -> Vec<PhaseId> {
        let kept = match self {
            Self::Name => 0,
            Self::Partial => 1,
            Self::Complete | Self::Thread => usize::MAX,
        };
        let mut scope: Vec<PhaseId> =
            names.ancestry(path).take(kept).map(|path| names.phase_of(path)).collect();
        scope.reverse();
        scope
    }
}

#[derive(Clone, Debug, Default)]
pub struct Timer {
    /// The row's path, or the first of those that it sums. The root stands for `(no phase)`.
    pub path: PathId,
    /// The phases around it, as far as the summary keeps them.
    pub scope: Vec<PhaseId>,
    pub worker: Option<WorkerNumber>,
    /// Here `total` counts recursion once, in a row that sums several paths too.
    pub times: PathTimes,
    /// Not kept for each worker.
    pub durations: Histogram,
    pub rss: RssSeen,
    /// It stands for phases or paths past a cap.
    pub is_merged: bool,
}

impl Timer {
    pub fn is_exact(&self) -> bool {
        self.times.quality.is_exact() && !self.is_merged
    }

    pub fn self_time(&self) -> Option<Nanos> {
        (!self.times.is_self_unknown).then_some(self.times.cost.self_time)
    }

    /// Of the spans that have ended, within about 3%. Unknown if there are more durations than
    /// spans, for those are the stretches of resumed spans, such as a future's polls.
    pub fn percentile(&self, percent: u8) -> Option<Nanos> {
        if self.durations.count() > self.times.cost.count {
            return None;
        }
        self.durations.percentile(percent).map(|duration| duration.min(self.times.max))
    }

    /// The total for each span begun.
    pub fn mean(&self) -> Option<Nanos> {
        self.times.total.0.checked_div(self.times.cost.count).map(Nanos)
    }

    /// What selects this row's time within a function.
    pub fn filter(&self, names: &Catalog, summary: Summary) -> PhaseFilter {
        let phase = names.phase_of(self.path);
        match summary {
            Summary::Name if self.path != PathId::ROOT => PhaseFilter::Phase(phase),
            Summary::Partial if self.path != PathId::ROOT => {
                PhaseFilter::Within(self.scope.first().copied(), phase)
            }
            _ => PhaseFilter::Path(self.path),
        }
    }
}

/// A timer for each path that has been used.
type ByPath = BTreeMap<PathId, Timer>;

impl Model {
    /// Without `(other)`.
    pub fn phase_names(&self) -> impl Iterator<Item = &str> {
        self.names.phases().skip(1).map(|phase| self.names.phase_name(phase))
    }

    pub fn has_phases(&self) -> bool {
        self.phase_names().next().is_some()
    }

    /// Whether some process's last spans and counts are missing, so that any total may be short.
    pub fn is_short(&self) -> bool {
        self.processes.iter().any(Process::is_short)
    }

    /// Trees are in depth-first order, and everything else largest first.
    pub fn timers(&self, summary: Summary) -> Vec<Timer> {
        match summary {
            Summary::Complete => self.tree(self.by_path()),
            Summary::Name => self.phases(self.by_path()),
            Summary::Partial => self.grouped(self.by_path(), summary),
            Summary::Thread => {
                let trees = self.workers().into_iter().flat_map(|worker| {
                    let mut by_path = ByPath::new();
                    for (&path, &times) in &worker.own.paths {
                        by_path.entry(worker.process.path(path)).or_default().times +=
                            worker.process.qualified(times);
                    }
                    let tree = self.tree(by_path).into_iter();
                    tree.map(move |timer| Timer { worker: Some(worker.number), ..timer })
                });
                trees.collect()
            }
        }
    }

    /// A function's breakdown as a tree, in which a path's total includes the paths under it.
    pub fn breakdown_tree(&self, paths: &[(PathId, Cost)]) -> Vec<Timer> {
        let mut by_path = ByPath::new();
        for &(path, cost) in paths {
            by_path.entry(path).or_default().times.cost += cost;
            for outer in self.names.ancestry(path) {
                by_path.entry(outer).or_default().times.total += cost.self_time;
            }
        }
        self.in_tree_order(by_path)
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

    /// All workers' time with any span open.
    pub fn busy(&self) -> Nanos {
        let workers = self.processes.iter().flat_map(|process| process.ledger.workers().values());
        workers.map(|worker| worker.busy).sum()
    }

    fn by_path(&self) -> ByPath {
        let mut by_path = ByPath::new();
        for process in &self.processes {
            for (path, total) in
                process.ledger.paths().filter(|(_, total)| total.times != PathTimes::default())
            {
                let timer = by_path.entry(process.path(path)).or_default();
                timer.times += total.times;
                timer.durations.merge(&total.durations);
                timer.rss += total.rss();
            }
        }
        // What is missing from a short stream may have been in any path.
        if let Some(short) = self.processes.iter().find(|process| process.is_short()) {
            for timer in by_path.values_mut() {
                timer.times = short.qualified(timer.times);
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
        for (path, timer) in by_path {
            let parent = self.names.parent(path);
            let scope = Summary::Complete.scope(&self.names, parent);
            let is_merged = self.names.is_merged(path);
            children.entry(parent).or_default().push(Timer { path, scope, is_merged, ..timer });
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
        let mut timers = self.grouped(by_path, Summary::Name);
        for timer in timers.iter_mut().filter(|timer| timer.path != PathId::ROOT) {
            timer.rss = rss.remove(&self.names.phase_of(timer.path)).unwrap_or_default();
        }
        timers
    }

    fn grouped(&self, mut by_path: ByPath, summary: Summary) -> Vec<Timer> {
        let names = &self.names;
        let key = |path| (summary.scope(names, names.parent(path)), names.phase_of(path));
        let no_phase = by_path.remove(&PathId::ROOT).map(without_phase);
        let mut groups = BTreeMap::new();
        for (path, Timer { mut times, durations, rss, .. }) in by_path {
            let (scope, phase) = key(path);
            if summary == Summary::Name || names.is_merged(path) {
                times.total = times.phase_total();
            } else if names.ancestry(path).skip(1).any(|outer| key(outer) == key(path)) {
                times.total = Nanos::ZERO;
            }
            let is_merged = phase == PhaseId::OTHER || scope == [PhaseId::OTHER];
            let group = groups.entry(key(path)).or_insert(Timer {
                path,
                scope,
                is_merged,
                ..Timer::default()
            });
            group.times += times;
            group.durations.merge(&durations);
            group.rss += rss;
        }
        let mut timers: Vec<Timer> = groups.into_values().collect();
        timers.sort_by_key(|timer| Reverse(timer.times.total));
        timers.extend(no_phase);
        timers
    }
}

/// Nothing lies under `(no phase)`, so its total is its self time.
fn without_phase(mut timer: Timer) -> Timer {
    timer.times.total = timer.times.cost.self_time;
    timer
}
