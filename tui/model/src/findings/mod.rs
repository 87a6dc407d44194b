//! The few plain sentences with which a report, a page or the screen opens. Each is drawn from the numbers by a rule.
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
pub use finding::{Evidence, Finding};
pub use time::CODE_GENERATION;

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

/// Identifies a rule. Each gives at most one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleId(pub usize);

/// The heaviest first.
pub fn findings(model: &Model) -> Vec<Finding> {
    findings_by_rule(model).into_iter().map(|(_, finding)| finding).collect()
}

/// The same, each with the rule that gave it.
pub fn findings_by_rule(model: &Model) -> Vec<(RuleId, Finding)> {
    let found = RULES.iter().enumerate().filter_map(|(at, rule)| Some((RuleId(at), rule(model)?)));
    let mut findings = Vec::from_iter(found);
    findings.sort_by(|(_, a), (_, b)| b.weight.total_cmp(&a.weight));
    findings.truncate(MOST_FINDINGS);
    findings
}
