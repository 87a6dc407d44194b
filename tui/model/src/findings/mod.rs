//! The few plain sentences with which a report or a page opens. Each is drawn from the numbers by a rule.
//!
//! A new kind of finding is a function, and a row in the table of rules here.

mod build;
mod causes;
mod code;
mod finding;
mod growth;
mod memory;
#[cfg(test)]
mod tests;
mod time;
mod waits;
mod workers;

use crate::model::Model;
use finding::Finding;

const MOST_FINDINGS: usize = 5;

/// A rule gives `None` unless its figure is striking: no finding is better than a weak one.
type Rule = fn(&Model) -> Option<Finding>;

const RULES: &[Rule] = &[
    causes::first_failure,
    causes::costliest_change,
    build::what_bounds_the_build,
    time::dominant_function,
    time::dominant_phase,
    time::outlying_span,
    growth::superlinear_phase,
    growth::slow_for_its_size,
    code::dominant_symbol,
    waits::deadlock,
    waits::contended_resource,
    waits::bound_by_the_gil,
    waits::too_few_cpus,
    waits::blocked_phase,
    workers::idle_at_the_end,
    workers::work_outside_spans,
    memory::near_the_limit,
    memory::largest_rise,
];

/// The heaviest first.
pub fn findings(model: &Model) -> Vec<Finding> {
    let mut findings: Vec<Finding> = RULES.iter().filter_map(|rule| rule(model)).collect();
    findings.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    findings.truncate(MOST_FINDINGS);
    findings
}
