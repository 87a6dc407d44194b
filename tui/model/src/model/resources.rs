//! Locks and other resources over all processes: who holds them, who waits, and who is to blame.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use phasetop_ledger::resource::{Access, Claim, ResourceUse, WaitPeriod};
use phasetop_ledger::{Nanos, PathId, Quality};
use phasetop_text::text;

use super::process::Process;
use super::state::Model;
use super::workers::Worker;

/// The sums for all resources of one name.
#[derive(Clone, Default)]
pub struct ResourceTotals<'a> {
    pub name: &'a str,
    pub sums: ResourceUse,
    /// The quality of everything but the time held, which is in `sums`.
    pub quality: Quality,
    /// The oldest first.
    pub holders: Vec<Claimant<'a>>,
    pub waiters: Vec<Claimant<'a>>,
}

/// A worker that holds a resource or waits for it.
#[derive(Clone, Copy)]
pub struct Claimant<'a> {
    pub worker: Worker<'a>,
    pub resource: &'a str,
    pub access: Access,
    pub function: Option<&'a str>,
    pub path: PathId,
    /// For how long it has done so.
    pub age: Nanos,
}

/// One worker of a deadlock. It wants what the next one holds.
#[derive(Clone, Copy)]
pub struct DeadlockedWorker<'a> {
    pub wants: Claimant<'a>,
    pub holds: &'a str,
}

/// For how long one function kept another waiting. `None` is code outside any function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedConflict<'a> {
    pub resource: &'a str,
    pub holder: Option<&'a str>,
    pub waiter: Option<&'a str>,
    pub time: Nanos,
}

impl Model {
    pub fn has_resources(&self) -> bool {
        self.processes.iter().any(|process| !process.ledger.resources.sums.is_empty())
    }

    /// Those that were waited for longest come first.
    pub fn resources(&self) -> Vec<ResourceTotals<'_>> {
        let mut by_name: BTreeMap<&str, ResourceTotals<'_>> = BTreeMap::new();
        for process in &self.processes {
            let own = &process.ledger.resources;
            for (id, &sums) in &own.sums {
                let row = by_name.entry(own.names.name(id.0)).or_default();
                row.sums += sums;
                row.quality = row.quality.combine(process.completeness());
                if process.narrower.edges.are_locks_estimated {
                    row.quality = Quality::Estimated;
                }
            }
            for claim in own.state.claims.iter().filter(|claim| claim.access != Access::Condition) {
                let Some(claimant) = self.claimant(process, claim) else { continue };
                let row = by_name.entry(claimant.resource).or_default();
                if claim.is_waiting { &mut row.waiters } else { &mut row.holders }.push(claimant);
            }
        }
        let mut rows: Vec<_> =
            by_name.into_iter().map(|(name, row)| ResourceTotals { name, ..row }).collect();
        for row in &mut rows {
            row.sums.hold_quality = row.sums.hold_quality.combine(row.quality);
            row.holders.sort_by_key(|claimant| Reverse(claimant.age));
            row.waiters.sort_by_key(|claimant| Reverse(claimant.age));
        }
        rows.sort_by_key(|row| Reverse((row.sums.wait, row.sums.hold)));
        rows
    }

    /// How many holders and waiters the probes had no room to name.
    pub fn hidden_claims(&self) -> u64 {
        let hidden = self.processes.iter().map(|process| process.ledger.resources.state.hidden);
        hidden.fold(0, u64::saturating_add)
    }

    fn claimant<'a>(&'a self, process: &'a Process, claim: &'a Claim) -> Option<Claimant<'a>> {
        Some(Claimant {
            worker: self.worker(process, claim.worker)?,
            resource: process.ledger.resources.names.name(claim.resource.0),
            access: claim.access,
            function: claim.function.as_deref(),
            path: process.path(claim.path),
            age: process.ledger.now - claim.since,
        })
    }

    /// Each cycle of workers that wait for each other, now or when their process stopped.
    pub fn deadlocks(&self) -> Vec<Vec<DeadlockedWorker<'_>>> {
        let cycles = self.processes.iter().flat_map(|process| {
            let own = &process.ledger.resources;
            own.state.deadlocks.iter().filter(|cycle| !cycle.is_empty()).filter_map(move |cycle| {
                let members = cycle.iter().map(|member| {
                    let wants = self.claimant(process, &member.wants)?;
                    Some(DeadlockedWorker { wants, holds: own.names.name(member.holds.0) })
                });
                members.collect()
            })
        });
        cycles.collect()
    }

    /// The longest first. The times are estimates, and the lightest pairs may be missing.
    pub fn conflicts(&self) -> Vec<NamedConflict<'_>> {
        let mut sums: BTreeMap<_, Nanos> = BTreeMap::new();
        for own in self.processes.iter().map(|process| &process.ledger.resources) {
            for (conflict, &time) in own.conflicts() {
                let resource = own.names.name(conflict.resource.0);
                *sums
                    .entry((resource, conflict.holder.as_deref(), conflict.waiter.as_deref()))
                    .or_default() += time;
            }
        }
        let rows = sums.into_iter().map(|((resource, holder, waiter), time)| NamedConflict {
            resource,
            holder,
            waiter,
            time,
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| Reverse(row.time));
        rows
    }

    /// The function that kept others waiting longest for a resource, and for how long.
    pub fn most_to_blame_for(&self, resource: &str) -> Option<(&str, Nanos)> {
        let mut blame = std::collections::BTreeMap::<&str, Nanos>::new();
        for conflict in self.conflicts().into_iter().filter(|it| it.resource == resource) {
            if let Some(holder) = conflict.holder {
                *blame.entry(holder).or_default() += conflict.time;
            }
        }
        blame.into_iter().max_by_key(|&(_, time)| time)
    }
}

impl<'a> Worker<'a> {
    /// The resource or the condition that it is waiting for, if any.
    pub fn waiting_for(self) -> Option<Claimant<'a>> {
        let claims = self.process.ledger.resources.state.claims.iter();
        let waits = claims.filter(|claim| claim.is_waiting && claim.worker == self.id);
        self.model.claimant(self.process, waits.max_by_key(|claim| claim.since)?)
    }

    /// Whether it is in a declared wait of any kind.
    pub fn is_waiting(self) -> bool {
        let phase = self.open_phases().next_back();
        phase.is_some_and(|(path, _)| self.model.names.is_wait(path))
            || self.waiting_for().is_some()
    }

    /// About how long it waited for resources and conditions between two moments of the run. Time in
    /// wait phases is not in this: their paths tell that.
    pub fn waited_within(&self, from: Nanos, until: Nanos) -> Nanos {
        self.periods_within(from, until).map(|period| period.waited).sum()
    }

    /// What most of that time was spent waiting for, as clean text.
    pub fn awaited_within(&self, from: Nanos, until: Nanos) -> Option<String> {
        let mut sums: BTreeMap<_, WaitPeriod> = BTreeMap::new();
        for period in self.periods_within(from, until) {
            let subject = period.subject.map(|(id, access)| (id.0, access == Access::Condition));
            let sum = sums.entry(subject).or_insert(WaitPeriod { waited: Nanos::ZERO, ..period });
            sum.waited += period.waited;
            sum.has_other_subjects |= period.has_other_subjects;
        }
        let mut longest = *sums.values().max_by_key(|sum| sum.waited)?;
        longest.has_other_subjects |= sums.len() > 1;
        Some(self.subject_of(&longest))
    }

    /// The periods that overlap a time of the run, each with only its share of waiting in that time.
    fn periods_within(&self, from: Nanos, until: Nanos) -> impl Iterator<Item = WaitPeriod> {
        let (from, until) = (from - self.offset(), until - self.offset());
        let periods = &self.own.wait_periods;
        let periods = &periods[periods.partition_point(|period| period.until <= from)..];
        periods.iter().take_while(move |period| period.from < until).map(move |period| {
            let overlap = until.min(period.until) - from.max(period.from);
            let waited = period.waited.scaled(overlap.share_of(period.until - period.from));
            WaitPeriod { waited, ..*period }
        })
    }

    /// What it waited for in one of its periods, as clean text.
    pub fn subject_of(&self, period: &WaitPeriod) -> String {
        let resources = &self.process.ledger.resources;
        let name = |id: u32| text::name(resources.names.name(id));
        let others = if period.has_other_subjects { " and more" } else { "" };
        match period.subject.filter(|(id, _)| resources.names.has(id.0)) {
            Some((id, Access::Condition)) => format!("a condition of {}{others}", name(id.0)),
            Some((id, _)) => format!("{}{others}", name(id.0)),
            // Where the stream does not say, it is one of the few things that were ever waited for.
            None => {
                let contended = resources.sums.iter().filter(|(_, sums)| sums.contended > 0);
                let names = Vec::from_iter(contended.take(4).map(|(id, _)| name(id.0)));
                let locks =
                    if (1..4).contains(&names.len()) { names.join(", ") } else { "a lock".into() };
                format!("{locks} or a condition")
            }
        }
    }
}

impl Claimant<'_> {
    /// What it waits for, as clean text.
    pub fn subject(&self) -> String {
        let name = text::name(self.resource);
        if self.access == Access::Condition {
            format!("a condition of {name}")
        } else {
            name.into()
        }
    }

    /// `function › Phase`, as clean text. It is empty outside any span.
    pub fn place(&self) -> String {
        let phase =
            (self.path != PathId::ROOT).then(|| self.worker.model.names.leaf_name(self.path));
        let names: Vec<_> = self.function.into_iter().chain(phase).map(text::name).collect();
        names.join(" › ")
    }
}

impl NamedConflict<'_> {
    /// One of its two functions, as clean text.
    pub fn label(function: Option<&str>) -> String {
        function.map_or_else(|| "(no function)".into(), |name| text::name(name).into())
    }
}
