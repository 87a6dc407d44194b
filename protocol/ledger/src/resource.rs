//! What messages say about resources: locks, and anything else that workers wait for and hold.

use crate::ids::{PathId, ResourceId, WorkerId};
use crate::quality::Quality;
use crate::units::Nanos;

/// How a worker holds a resource, or wants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A mutex, or a lock for writing.
    Exclusive,
    /// A lock for reading.
    Shared,
    /// A resource of the program's own, which may have any number of holders.
    Unknown,
    /// The worker waits for a condition variable, and has let go of this mutex meanwhile.
    Condition,
}

/// The sums for one resource. The same type carries a change and a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResourceUse {
    pub resource: ResourceId,
    pub acquired: u64,
    /// How often a worker had to wait for it.
    pub contended: u64,
    pub wait: Nanos,
    /// Summed over its holders.
    pub hold: Nanos,
    /// Holds are only sampled while a thread takes locks at a very high rate.
    pub hold_quality: Quality,
}

impl std::ops::AddAssign for ResourceUse {
    fn add_assign(&mut self, other: Self) {
        self.acquired = self.acquired.saturating_add(other.acquired);
        self.contended = self.contended.saturating_add(other.contended);
        self.wait += other.wait;
        self.hold += other.hold;
        self.hold_quality = self.hold_quality.combine(other.hold_quality);
    }
}

/// A worker that holds a resource now, or waits for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub resource: ResourceId,
    pub access: Access,
    pub is_waiting: bool,
    pub worker: WorkerId,
    pub function: Option<String>,
    pub path: PathId,
    pub since: Nanos,
}

/// One worker of a deadlock. It wants what the next one holds, and the last wants what the first does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deadlocked {
    pub wants: Claim,
    pub holds: ResourceId,
}

/// The state of all resources at a tick. It replaces the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LockState {
    pub claims: Vec<Claim>,
    /// How many more claims there are.
    pub hidden: u64,
    pub deadlocks: Vec<Vec<Deadlocked>>,
}

/// Who kept whom waiting for what. `None` is code outside any function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Conflict {
    pub resource: ResourceId,
    pub holder: Option<String>,
    pub waiter: Option<String>,
}

/// A period in which a worker spent `waited` waiting for resources and conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitPeriod {
    pub from: Nanos,
    pub until: Nanos,
    pub waited: Nanos,
    /// What it waited for. The probes of earlier releases do not say.
    pub subject: Option<(ResourceId, Access)>,
    /// The period joins waits for several things, of which `subject` is one.
    pub has_other_subjects: bool,
}

impl WaitPeriod {
    /// Takes in a later period. The subject is that of the one with more waiting.
    fn join(&mut self, later: Self) {
        self.has_other_subjects |= later.has_other_subjects || later.subject != self.subject;
        if later.waited > self.waited {
            self.subject = later.subject;
        }
        self.until = self.until.max(later.until);
        self.waited += later.waited;
    }
}

/// Appends a period, or makes it part of the last one if that has the same subject, and no more than
/// `gap` lies between them.
pub fn push_period(periods: &mut Vec<WaitPeriod>, period: WaitPeriod, gap: Nanos) {
    match periods.last_mut() {
        Some(last) if last.subject == period.subject && period.from - last.until <= gap => {
            last.join(period);
        }
        _ => periods.push(period),
    }
}

/// Merges the periods that are closest together, until there are at most half of `most`.
pub fn coarsen_periods(periods: &mut Vec<WaitPeriod>, most: usize) {
    if periods.len() > most {
        let mut gaps: Vec<Nanos> =
            periods.windows(2).map(|two| two[1].from - two[0].until).collect();
        let gap = *gaps.select_nth_unstable(periods.len() - 1 - most / 2).1;
        periods.dedup_by(|later, earlier| {
            let is_close = later.from - earlier.until <= gap;
            if is_close {
                earlier.join(*later);
            }
            is_close
        });
    }
}

#[test]
fn waits_for_different_things_are_joined_only_for_lack_of_room() {
    let mut periods = Vec::new();
    for (from, until, lock) in [(0, 10, 1), (11, 20, 1), (20, 90, 2), (500, 510, 1), (999, 1000, 1)]
    {
        let (from, until) = (Nanos(from), Nanos(until));
        let subject = Some((ResourceId(lock), Access::Exclusive));
        let period =
            WaitPeriod { from, until, waited: until - from, subject, has_other_subjects: false };
        push_period(&mut periods, period, Nanos(5));
    }
    let facts = |it: &WaitPeriod| (it.waited.0, it.subject.unwrap().0.0, it.has_other_subjects);
    assert_eq!([0, 1].map(|at| facts(&periods[at])), [(19, 1, false), (70, 2, false)]);
    coarsen_periods(&mut periods, 3);
    assert_eq!(Vec::from_iter(periods.iter().map(facts)), [(100, 2, true)]);
}
