//! Finds when each overrun began, from the run's single spans and its samples of RSS.

use std::ops::Range;

use foldhash::HashMap;
use phasetop_ledger::Nanos;

use super::check::Overrun;
use super::limit::{BudgetKind, BudgetValue};
use crate::model::{Model, SpanSubject};

/// For each overrun, the first moment of the run at which it is known to have been over. That is the
/// latest moment of the run where no spans or samples tell an earlier one.
pub fn moments(model: &Model, overruns: &[Overrun]) -> Vec<Nanos> {
    let (periods, rss, now) = (periods(model, overruns), model.rss(), model.now());
    let moment = |Overrun { budget, name, .. }: &Overrun| match budget.limit {
        BudgetValue::Time(limit) => {
            let periods = periods.get(&(budget.kind, &**name))?;
            if budget.kind == BudgetKind::Phase {
                return moment_of_sum(periods, limit, now);
            }
            let too_long = periods.iter().filter(|run| run.end - run.start > limit);
            too_long.map(|run| run.start + limit).min()
        }
        BudgetValue::Size(limit) => Some(rss.points.iter().find(|point| point.high > limit)?.time),
        BudgetValue::Exponent(_) => None,
    };
    overruns.iter().map(|overrun| moment(overrun).unwrap_or(now)).collect()
}

/// The ended and the open spans of the functions and phases that are over. A phase that lies inside
/// itself counts once.
fn periods<'a>(
    model: &'a Model,
    overruns: &'a [Overrun],
) -> HashMap<(BudgetKind, &'a str), Vec<Range<Nanos>>> {
    let keys = overruns.iter().map(|overrun| ((overrun.budget.kind, &*overrun.name), Vec::new()));
    let (mut periods, names) = (HashMap::from_iter(keys), &model.names);
    for worker in model.workers().into_iter().filter(|_| !overruns.is_empty()) {
        let end = worker.life().end;
        let functions =
            worker.open_functions().map(|(name, age)| (SpanSubject::Function(name), age));
        let phases = worker.open_phases().map(|(path, age)| (SpanSubject::Phase(path), age));
        let open = functions.chain(phases).map(|(subject, age)| (subject, end - age..end));
        let ended =
            worker.spans(Nanos::ZERO..Nanos::MAX).map(|it| (it.subject, it.start..it.end()));
        for (subject, period) in ended.chain(open) {
            let key = match subject {
                SpanSubject::Function(name) => (BudgetKind::Function, name),
                SpanSubject::Phase(path) => {
                    let mut outer = names.ancestry(path).skip(1);
                    if outer.any(|outer| names.phase_of(outer) == names.phase_of(path)) {
                        continue;
                    }
                    (BudgetKind::Phase, names.leaf_name(path))
                }
            };
            periods.entry(key).and_modify(|periods| periods.push(period));
        }
    }
    periods
}

/// The moment at which the periods add up to `limit`, found by bisection.
fn moment_of_sum(periods: &[Range<Nanos>], limit: Nanos, now: Nanos) -> Option<Nanos> {
    let sum = |until: Nanos| periods.iter().map(|it| it.end.min(until) - it.start).sum::<Nanos>();
    let mut bounds = Some(0..now.0).filter(|_| sum(now) > limit)?;
    while bounds.end - bounds.start > 1 {
        let middle = bounds.start.midpoint(bounds.end);
        *if sum(Nanos(middle)) > limit { &mut bounds.end } else { &mut bounds.start } = middle;
    }
    Some(Nanos(bounds.start))
}
