//! Narrows what is said of locks. Their sums and their blame are known only for a whole tick, so
//! they are shared out by time.

use std::collections::BTreeSet;
use std::ops::Range;

use phasetop_ledger::message::MeasureChanges;
use phasetop_ledger::resource::{Conflict, LockState, ResourceUse, WaitPeriod};
use phasetop_ledger::totals::FunctionChange;
use phasetop_ledger::{Message, Nanos, Quality};

use super::cut::{scaled, scaled_measures};

/// The changes of the current tick that belong to no worker's interval.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct TickChanges {
    pub uses: Vec<ResourceUse>,
    pub conflicts: Vec<(Conflict, Nanos)>,
    /// The blame of paths, which is worked out once all workers have reported.
    pub measures: Vec<MeasureChanges>,
    /// The same for functions. These changes have only measures.
    pub functions: Vec<FunctionChange>,
}

impl TickChanges {
    pub fn scale(&mut self, share: f64) {
        for sums in &mut self.uses {
            *sums = ResourceUse {
                resource: sums.resource,
                acquired: scaled(sums.acquired, share),
                contended: scaled(sums.contended, share),
                wait: sums.wait.scaled(share),
                hold: sums.hold.scaled(share),
                hold_quality: Quality::Estimated,
            };
        }
        for (_, time) in &mut self.conflicts {
            *time = time.scaled(share);
        }
        let of_paths = self.measures.iter_mut().flat_map(|changes| {
            let paths = changes.paths.iter_mut().map(|(_, measures)| measures);
            paths.chain([&mut changes.own, &mut changes.functions])
        });
        for measures in of_paths.chain(self.functions.iter_mut().map(|it| &mut it.times.measures)) {
            *measures = scaled_measures(measures, share);
        }
    }

    pub fn send(self, out: &mut Vec<Message>) {
        out.extend([Message::ResourceUse(self.uses), Message::Conflicts(self.conflicts)]);
        out.extend(self.measures.into_iter().map(Message::Measures));
        out.extend(self.functions.into_iter().map(Message::Function));
    }
}

pub(super) fn clip_periods(periods: &mut Vec<WaitPeriod>, range: &Range<Nanos>) {
    periods.retain_mut(|period| {
        let (from, until) = (period.from.max(range.start), period.until.min(range.end));
        let waited = period.waited.scaled((until - from).share_of(period.until - period.from));
        *period = WaitPeriod { from, until, waited, ..*period };
        from < until
    });
}

/// Nothing is open after a range that ends before the run does, unless it is in a deadlock.
pub(super) fn after_range(state: LockState) -> LockState {
    if state.deadlocks.is_empty() { LockState::default() } else { state }
}

/// A cycle that comes apart after the range was never a deadlock. Takes such cycles out of the state at
/// the range's end, and gives the new state if there were any.
pub(super) fn withdraw_resolved(at_end: &mut LockState, later: &LockState) -> Option<Message> {
    let members = later.deadlocks.iter().flatten();
    let stuck: BTreeSet<_> = members.map(|one| (one.wants.worker, one.wants.since)).collect();
    let before = at_end.deadlocks.len();
    at_end.deadlocks.retain(|cycle| {
        cycle.iter().any(|one| stuck.contains(&(one.wants.worker, one.wants.since)))
    });
    (at_end.deadlocks.len() < before).then(|| Message::LockState(after_range(at_end.clone())))
}
