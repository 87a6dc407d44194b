//! Fits an analysis to what is shown: a range of a build, one that was attached to, or several at once.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use phasetop_ledger::Nanos;

use super::{BuildAnalysis, SumsByName, periods_of};
use crate::build::critical_path::Link;
use crate::build::log::BuildLog;
use crate::build::occupancy::{IdleStretch, Occupancy, keep_most_idle};

impl BuildAnalysis {
    /// For the part of `whole` that lies in `range`. That part alone does not tell how many slots there
    /// were, nor which job a stretch at its edge was waiting for. `now` is how far `whole` has come.
    pub fn with_slots_of(mut self, whole: &BuildLog, range: &Range<Nanos>, now: Nanos) -> Self {
        let Occupancy { slots, mut idle_stretches, .. } =
            Occupancy::of(&periods_of(whole, now), self.slots(), range);
        let ids = Vec::from_iter(whole.jobs().map(|job| job.id));
        for stretch in &mut idle_stretches {
            let position = |at: usize| self.jobs.binary_search_by_key(&ids[at], |job| job.id).ok();
            stretch.waited_for = stretch.waited_for.and_then(position);
        }
        (self.occupancy.slots, self.occupancy.idle_stretches) = (slots, idle_stretches);
        self
    }

    /// For a run that began later than the moment from which the build's times count.
    pub fn with_length(self, length: Nanos) -> Self {
        Self { length, capacity: length.scaled(self.slots().into()), ..self }
    }

    pub fn named(self, source_name: Option<Arc<str>>) -> Self {
        Self { source_name, ..self }
    }

    /// Builds that share no job and no slot. Jobs, slots and idle stretches are those of all of them.
    /// The critical path, and the length that it is a share of, are those of the build whose path is
    /// the longest.
    pub fn side_by_side(builds: &[Self]) -> Self {
        let mut all = Self::of(&BuildLog::default(), Nanos::ZERO);
        let longest = (0..builds.len()).min_by_key(|&at| Reverse(builds[at].critical_length()));
        for (at, build) in builds.iter().enumerate() {
            let first = all.jobs.len();
            if Some(at) == longest {
                let links = build.chain.links.iter();
                all.chain.links =
                    links.map(|&link| Link { job: first + link.job, ..link }).collect();
                all.chain.has_guessed_edge = build.chain.has_guessed_edge;
                all.graph.broken_edges = build.graph.broken_edges;
                (all.source, all.source_name) = (build.source, build.source_name.clone());
                (all.has_real_graph, all.is_whole) = (build.has_real_graph, build.is_whole);
                (all.check, all.check_before_guesses) = (build.check, build.check_before_guesses);
                (all.length, all.builds) = (build.length, builds.len());
            }
            all.jobs.extend_from_slice(&build.jobs);
            all.periods.extend_from_slice(&build.periods);
            all.cpu_waits.resize(first, Nanos::ZERO);
            all.cpu_waits.extend_from_slice(&build.cpu_waits);
            all.capacity += build.capacity;
            all.occupancy.slots = all.slots().saturating_add(build.slots());
            all.occupancy.weighted.extend_from_slice(&build.occupancy.weighted);
            for &stretch in &build.occupancy.idle_stretches {
                let waited_for = stretch.waited_for.map(|job| first + job);
                all.occupancy.idle_stretches.push(IdleStretch { waited_for, ..stretch });
            }
        }
        all.sums = SumsByName::of(&all.jobs, &all.occupancy.weighted);
        keep_most_idle(&mut all.occupancy.idle_stretches);
        all
    }

    /// The source that the critical path is from, where several are shown together.
    pub fn source_name(&self) -> Option<&str> {
        self.source_name.as_deref()
    }

    /// How many independent builds stand side by side in this analysis.
    pub fn build_count(&self) -> usize {
        self.builds
    }

    /// For a build that was attached to. Jobs that had ended by then are unknown, so no slot is
    /// known to have been idle before the first end that was seen.
    pub fn begun_unseen(mut self) -> Self {
        let first_end = self.periods.iter().map(|period| period.end).min();
        self.occupancy.idle_stretches.retain(|stretch| Some(stretch.start) >= first_end);
        self
    }
}
