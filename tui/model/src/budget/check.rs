//! Compares a run with its budgets.

use foldhash::HashMap;
use phasetop_ledger::{Nanos, PathId, Quality, name};
use phasetop_text::text;

use super::limit::{Budget, BudgetKind, BudgetValue};
use crate::growth::NoFit;
use crate::model::{Model, RowGrouping, SpanSubject};
use crate::value::marked;

/// A function, a phase or the RSS that is over a budget.
#[derive(Clone, Debug)]
pub struct Overrun {
    pub budget: Budget,
    pub name: String,
    pub value: BudgetValue,
    pub quality: Quality,
}

impl Overrun {
    pub fn value_text(&self) -> String {
        marked(self.quality, self.value.text())
    }

    /// Such as "`main` took 5.20 s (function:*=5s)".
    pub fn sentence(&self) -> String {
        let (name, value) = (text::name(&self.name), self.value_text());
        let fact = match self.budget.kind {
            BudgetKind::Function => format!("`{name}` has run for {value}"),
            BudgetKind::Phase => format!("`{name}` has taken {value} in all"),
            BudgetKind::Rss => format!("RSS has reached {value}"),
            BudgetKind::Growth => format!("`{name}` grows as {value}"),
        };
        format!("{fact} ({})", text::clean(&self.budget.text))
    }
}

/// One value that a budget applies to.
struct Measured<'a> {
    name: &'a str,
    value: BudgetValue,
    quality: Quality,
    /// The least that the true value can be, unless that is unknown.
    least: Option<BudgetValue>,
}

impl<'a> Measured<'a> {
    fn new(name: &'a str, value: BudgetValue, quality: Quality) -> Self {
        Self { name, value, quality, least: (quality != Quality::AtMost).then_some(value) }
    }
}

/// What is over each budget, in the order of the budgets and the largest first. A value that is only
/// an upper bound is never over.
pub fn check(model: &Model, budgets: &[Budget]) -> Vec<Overrun> {
    let mut overruns = Vec::new();
    for (position, budget) in budgets.iter().enumerate() {
        if budgets[..position].iter().any(|earlier| earlier.text == budget.text) {
            continue;
        }
        let mut worst: HashMap<&str, (BudgetValue, Quality)> = HashMap::default();
        measure(model, budget.kind, &mut |Measured { name, value, quality, least }| {
            if least > Some(budget.limit) && budget.pattern.matches(name) {
                let entry = worst.entry(name).or_insert((value, quality));
                *entry = if value > entry.0 { (value, quality) } else { *entry };
            }
        });
        let mut worst = Vec::from_iter(worst);
        worst.sort_by(|a, b| b.1.0.number().total_cmp(&a.1.0.number()).then(a.0.cmp(b.0)));
        overruns.extend(worst.into_iter().map(|(name, (value, quality))| Overrun {
            budget: budget.clone(),
            name: name.into(),
            value,
            quality,
        }));
    }
    overruns
}

/// Says why a budget has nothing to check in this run, if that is so. Such a check would pass for ever.
pub fn unchecked(model: &Model, budget: &Budget) -> Option<String> {
    let mut is_checked = false;
    measure(model, budget.kind, &mut |one| {
        is_checked = is_checked || budget.pattern.matches(one.name);
    });
    let pattern = budget.pattern.pattern();
    let reason = match budget.kind {
        _ if is_checked => return None,
        BudgetKind::Rss => "the run has no samples of RSS".into(),
        _ if model.is_memory_profile() => "a memory profile has no times".into(),
        // The function may have been so light that it was merged into `(other)`.
        BudgetKind::Function
            if model.processes().iter().any(|process| process.ledger.functions.is_lossy()) =>
        {
            return None;
        }
        BudgetKind::Function => text::no_such("function", &pattern, model.function_names()),
        BudgetKind::Growth if model.phase_names().any(|name| budget.pattern.matches(name)) => {
            let mut refusals = model.growth().phases().iter().filter_map(|growth| {
                let (name, why) = (growth.name(&model.names), growth.fit.as_ref().err()?);
                budget.pattern.matches(name).then(|| format!("`{name}` has no exponent: {why}"))
            });
            let no_sizes = || "no function that ran the phase has given its `size`".into();
            refusals.next().unwrap_or_else(no_sizes)
        }
        BudgetKind::Phase | BudgetKind::Growth => {
            text::no_such("phase", &pattern, model.phase_names())
        }
    };
    Some(format!("--budget {} has nothing to check: {reason}", budget.text))
}

/// Gives `visit` every value of one kind. A name may come more than once.
fn measure<'a>(model: &'a Model, kind: BudgetKind, visit: &mut impl FnMut(Measured<'a>)) {
    match kind {
        BudgetKind::Rss => {
            if let Some(peak) = model.rss().peak {
                visit(Measured::new("rss", BudgetValue::Size(peak), Quality::Exact));
            }
        }
        _ if model.is_memory_profile() => {}
        BudgetKind::Function => measure_functions(model, visit),
        BudgetKind::Phase => {
            for timer in model.timers(RowGrouping::Name) {
                let (phase, times) = (model.names.leaf_name(timer.path), timer.times);
                if timer.path != PathId::ROOT && phase != name::OTHER {
                    visit(Measured::new(phase, BudgetValue::Time(times.total), times.quality));
                }
            }
        }
        BudgetKind::Growth => {
            for growth in model.growth().phases() {
                let (exponent, least, quality) = match growth.fit {
                    Ok(fit) => (fit.exponent, fit.interval[0], Quality::Estimated),
                    Err(NoFit::Steep(bound)) => (bound.exponent, bound.exponent, Quality::AtLeast),
                    Err(NoFit::Constant) => (0.0, 0.0, Quality::Estimated),
                    Err(NoFit::NarrowSizes | NoFit::FewSizes | NoFit::NoPower) => continue,
                };
                visit(Measured {
                    name: growth.name(&model.names),
                    value: BudgetValue::Exponent(exponent),
                    quality,
                    least: Some(BudgetValue::Exponent(least)),
                });
            }
        }
    }
}

fn measure_functions<'a>(model: &'a Model, visit: &mut impl FnMut(Measured<'a>)) {
    for process in model.processes() {
        for row in process.ledger.functions.rows() {
            let times = &row.total.times;
            // In a range, a run can be longer than the part of it that is counted.
            let longest = BudgetValue::Time(times.max.min(times.total));
            visit(Measured::new(&row.total.name, longest, times.quality));
        }
    }
    // Rows are kept by self time. So in a flood, a long function around the others may have none, or
    // one that lacks its longest run. The longest single spans are always kept.
    for worker in model.workers().into_iter().filter(|it| it.process.ledger.functions.is_lossy()) {
        let ended = worker.spans(Nanos::ZERO..Nanos::MAX).filter_map(|span| match span.subject {
            SpanSubject::Function(name) => Some((name, span.duration)),
            SpanSubject::Phase(_) => None,
        });
        for (name, time) in ended.chain(worker.open_functions()) {
            let row = worker.process.ledger.functions.get(name);
            let quality = row.map_or(Quality::Exact, |row| row.total.times.quality);
            visit(Measured::new(name, BudgetValue::Time(time), quality));
        }
    }
}
