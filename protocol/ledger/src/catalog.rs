//! The names behind a stream's ids, and the handing out of ids within the caps.

use foldhash::HashMap;

use crate::limits::{COUNTERS, PATH_DEPTH, PATHS, PHASES};
use crate::message::{CounterName, Message, PathName, PhaseName, Site};
use crate::{CounterId, PathId, PhaseId, name};

#[derive(Clone, Copy, Debug)]
struct Path {
    parent: PathId,
    phase: PhaseId,
    depth: usize,
}

/// The names of one stream's phases, paths and counters. A lookup must be given an id that the
/// catalog holds.
#[derive(Clone, Debug)]
pub struct Catalog {
    phases: Vec<(String, Site)>,
    paths: Vec<Path>,
    counters: Vec<String>,
    /// In ascending order.
    wait_phases: Vec<PhaseId>,
    phase_ids: HashMap<String, PhaseId>,
    path_ids: HashMap<(PathId, PhaseId), PathId>,
    counter_ids: HashMap<String, CounterId>,
    /// Each cap is warned of once, however many spans are past it.
    has_warned_of_phases: bool,
    has_warned_of_counters: bool,
}

impl Default for Catalog {
    fn default() -> Self {
        let path = |depth| Path { parent: PathId::ROOT, phase: PhaseId::OTHER, depth };
        Self {
            phases: vec![(name::OTHER.into(), Site::default())],
            paths: vec![path(0), path(1)],
            counters: vec![name::OTHER.into()],
            wait_phases: Vec::new(),
            phase_ids: HashMap::from_iter([(name::OTHER.into(), PhaseId::OTHER)]),
            path_ids: HashMap::from_iter([((PathId::ROOT, PhaseId::OTHER), PathId::OTHER)]),
            counter_ids: HashMap::from_iter([(name::OTHER.into(), CounterId::OTHER)]),
            has_warned_of_phases: false,
            has_warned_of_counters: false,
        }
    }
}

/// Handing out ids. Each method also gives the message, if any, that readers need.
impl Catalog {
    pub fn intern_phase(&mut self, name: &str, site: Site) -> (PhaseId, Option<Message>) {
        let name = name::bounded(name);
        let id = match self.phase_ids.get(&*name) {
            Some(&id) if !is_earlier(site, self.site(id)) => return (id, None),
            Some(&id) => id,
            None if self.phases.len() > PHASES => {
                return (PhaseId::OTHER, past_cap(&mut self.has_warned_of_phases, PHASES, "phase"));
            }
            None => PhaseId(self.phases.len() as u32),
        };
        let phase = PhaseName { id, name: name.into_owned(), site };
        self.learn_phase(&phase);
        (id, Some(Message::Phase(phase)))
    }

    /// The path that is `parent` and then `phase`. Past a cap it is `(other)` and then `phase`,
    /// so that the totals by phase stay exact.
    pub fn intern_path(&mut self, parent: PathId, phase: PhaseId) -> (PathId, Option<Message>) {
        if let Some(&id) = self.path_ids.get(&(parent, phase)) {
            return (id, None);
        }
        let is_past_cap = self.paths.len() > PATHS || self.depth(parent) >= PATH_DEPTH;
        if parent != PathId::OTHER && (is_past_cap || self.is_merged(parent)) {
            return self.intern_path(PathId::OTHER, phase);
        }
        let path = PathName { id: PathId(self.paths.len() as u32), parent, phase };
        self.learn_path(&path);
        (path.id, Some(Message::Path(path)))
    }

    /// Makes a phase a wait, and says whether it was none before. `(other)` never is one.
    pub fn mark_wait(&mut self, phase: PhaseId) -> bool {
        let can_be_wait = phase != PhaseId::OTHER && self.has_phase(phase);
        match self.wait_phases.binary_search(&phase) {
            Err(at) if can_be_wait => {
                self.wait_phases.insert(at, phase);
                true
            }
            _ => false,
        }
    }

    pub fn intern_counter(&mut self, name: &str) -> (CounterId, Option<Message>) {
        let name = name::bounded(name);
        if let Some(&id) = self.counter_ids.get(&*name) {
            return (id, None);
        }
        if self.counters.len() > COUNTERS {
            let warning = past_cap(&mut self.has_warned_of_counters, COUNTERS, "counter");
            return (CounterId::OTHER, warning);
        }
        let id = CounterId(self.counters.len() as u32);
        let counter = CounterName { id, name: name.into_owned() };
        self.learn_counter(&counter);
        (id, Some(Message::Counter(counter)))
    }
}

fn past_cap(has_warned: &mut bool, cap: usize, kind: &str) -> Option<Message> {
    let text = || format!("more than {cap} {kind} names: the rest are (other)");
    (!std::mem::replace(has_warned, true)).then(|| Message::warning(text()))
}

/// A phase that is opened in several places keeps the site with the lowest line and column, so that
/// the choice does not depend on which of them ran first.
fn is_earlier(new: Site, old: Site) -> bool {
    new != Site::default() && (old == Site::default() || new < old)
}

/// Learning ids from a stream. Each method says whether the name fits what is known.
impl Catalog {
    pub(crate) fn learn_phase(&mut self, phase: &PhaseName) -> bool {
        if phase.id.index() == self.phases.len() {
            self.phases.push((phase.name.clone(), phase.site));
            self.phase_ids.insert(phase.name.clone(), phase.id);
        }
        self.phases.get_mut(phase.id.index()).is_some_and(|(name, site)| {
            *site = phase.site;
            *name == phase.name
        })
    }

    pub(crate) fn learn_path(&mut self, &PathName { id, parent, phase }: &PathName) -> bool {
        let fits =
            self.has_path(parent) && self.has_phase(phase) && self.depth(parent) < PATH_DEPTH;
        if fits && id.index() == self.paths.len() {
            self.paths.push(Path { parent, phase, depth: self.depth(parent) + 1 });
            self.path_ids.insert((parent, phase), id);
        }
        self.path_ids.get(&(parent, phase)) == Some(&id)
    }

    pub(crate) fn learn_counter(&mut self, counter: &CounterName) -> bool {
        if counter.id.index() == self.counters.len() {
            self.counters.push(counter.name.clone());
            self.counter_ids.insert(counter.name.clone(), counter.id);
        }
        self.counters.get(counter.id.index()) == Some(&counter.name)
    }

    /// The messages from which a reader can rebuild this catalog.
    pub fn messages(&self) -> impl Iterator<Item = Message> {
        let phases = self.phases().skip(1).map(|id| {
            Message::Phase(PhaseName { id, name: self.phase_name(id).into(), site: self.site(id) })
        });
        let paths = self.paths().skip(2).map(|id| {
            Message::Path(PathName { id, parent: self.parent(id), phase: self.phase_of(id) })
        });
        let counters = (self.counters().skip(1))
            .map(|id| Message::Counter(CounterName { id, name: self.counter_name(id).into() }));
        let waits = self.wait_phases.iter().copied().map(Message::WaitPhase);
        phases.chain(waits).chain(paths).chain(counters)
    }
}

/// Lookups.
impl Catalog {
    pub fn has_phase(&self, phase: PhaseId) -> bool {
        phase.index() < self.phases.len()
    }

    pub fn has_path(&self, path: PathId) -> bool {
        path.index() < self.paths.len()
    }

    pub fn has_counter(&self, counter: CounterId) -> bool {
        counter.index() < self.counters.len()
    }

    pub fn phases(&self) -> impl ExactSizeIterator<Item = PhaseId> + use<> {
        (0..self.phases.len() as u32).map(PhaseId)
    }

    /// Parents come before their children.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = PathId> + DoubleEndedIterator + use<> {
        (0..self.paths.len() as u32).map(PathId)
    }

    pub fn counters(&self) -> impl ExactSizeIterator<Item = CounterId> + use<> {
        (0..self.counters.len() as u32).map(CounterId)
    }

    pub fn find_path(&self, parent: PathId, phase: PhaseId) -> Option<PathId> {
        self.path_ids.get(&(parent, phase)).copied()
    }

    pub fn find_phase(&self, name: &str) -> Option<PhaseId> {
        self.phase_ids.get(name).copied()
    }

    pub fn find_counter(&self, name: &str) -> Option<CounterId> {
        self.counter_ids.get(name).copied()
    }

    pub fn phase_name(&self, phase: PhaseId) -> &str {
        &self.phases[phase.index()].0
    }

    pub fn site(&self, phase: PhaseId) -> Site {
        self.phases[phase.index()].1
    }

    pub fn counter_name(&self, counter: CounterId) -> &str {
        &self.counters[counter.index()]
    }

    /// The root is its own parent.
    pub fn parent(&self, path: PathId) -> PathId {
        self.paths[path.index()].parent
    }

    /// The innermost phase of a path that is not the root.
    pub fn phase_of(&self, path: PathId) -> PhaseId {
        self.paths[path.index()].phase
    }

    /// Whether a path ends in a wait phase.
    pub fn is_wait(&self, path: PathId) -> bool {
        self.has_waits() && self.wait_phases.binary_search(&self.phase_of(path)).is_ok()
    }

    #[inline]
    pub fn has_waits(&self) -> bool {
        !self.wait_phases.is_empty()
    }

    pub fn depth(&self, path: PathId) -> usize {
        self.paths[path.index()].depth
    }

    /// Whether a path is `(other)` or under it, and so stands for several.
    pub fn is_merged(&self, path: PathId) -> bool {
        path == PathId::OTHER || self.parent(path) == PathId::OTHER
    }

    /// A path and then each path that it lies in, short of the root.
    pub fn ancestry(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| Some(self.parent(path)))
            .take_while(|&path| path != PathId::ROOT)
    }

    /// The name of a path's innermost phase.
    pub fn leaf_name(&self, path: PathId) -> &str {
        if path == PathId::ROOT { name::NO_PHASE } else { self.phase_name(self.phase_of(path)) }
    }

    /// A path's phases, outermost first.
    pub fn path_names(&self, path: PathId) -> Vec<&str> {
        let mut names: Vec<&str> = self.ancestry(path).map(|path| self.leaf_name(path)).collect();
        names.reverse();
        names
    }
}
