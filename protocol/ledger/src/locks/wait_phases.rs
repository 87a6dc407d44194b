//! The self time of a wait phase is all waiting, so it is worked out from changes and not timed again.

use crate::catalog::Catalog;
use crate::message::{MeasureChanges, PathChanges};
use crate::totals::FunctionTimes;
use crate::{Measure, Measures, Nanos};

/// The waits that are part of these changes, if there are any.
pub fn waits_in_paths(changes: &PathChanges, names: &Catalog) -> Option<MeasureChanges> {
    let mut waits = MeasureChanges { worker: changes.worker, ..MeasureChanges::default() };
    for row in changes.rows.iter().filter(|row| names.is_wait(row.path)) {
        let (mut measures, wait) = (Measures::default(), row.times.cost.self_time.0);
        measures.add(Measure::Wait, wait);
        waits.own.add(Measure::Wait, wait);
        waits.paths.push((row.path, measures));
    }
    (!waits.paths.is_empty()).then_some(waits)
}

/// The part of a function's self time that was in wait phases.
#[inline]
pub fn waits_in_function(times: &FunctionTimes, names: &Catalog) -> Nanos {
    if !names.has_waits() {
        return Nanos::ZERO;
    }
    let waiting = times.paths.iter().filter(|(path, _)| names.is_wait(*path));
    waiting.map(|(_, cost)| cost.self_time).sum()
}
