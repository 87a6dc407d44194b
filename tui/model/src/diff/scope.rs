//! The part of each run that is compared: `--kind`, `--group`, `--phase` and `--timing-focus`.

use std::collections::{BTreeMap, BTreeSet};

use phasetop_ledger::totals::Cost;
use phasetop_ledger::{Nanos, PathId};
use phasetop_text::grouping::{Grouping, RowKind};
use phasetop_text::text;

use crate::columns::Totals;
use crate::model::{Function, FunctionQuery, Model, PhaseFilter};

/// It holds names and no ids, so that it means the same in every run.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub kind: Option<RowKind>,
    pub group: Option<Grouping>,
    /// Only what functions spent in this phase, and in those inside it, counts.
    pub phase: Option<String>,
    /// The functions whose own phases take the place of the run's. `*` means each function.
    pub focus: Vec<String>,
}

impl Scope {
    pub fn query(&self, model: &Model) -> FunctionQuery<'static> {
        let phase = self.phase.as_ref().map(|phase| PhaseFilter::named(&model.names, phase));
        FunctionQuery { kind: self.kind, group: self.group, phase, ..FunctionQuery::default() }
    }

    /// The functions in focus, if they are named one by one.
    pub fn named_functions(&self) -> Option<&[String]> {
        let is_named = !self.focus.is_empty() && self.focus.iter().all(|name| name != "*");
        is_named.then_some(&self.focus)
    }

    /// The functions in the scope, each with only its paths in the phase. `query` is [`Self::query`],
    /// perhaps with an order and a limit.
    pub fn functions(&self, model: &Model, query: FunctionQuery<'_>) -> Vec<Function> {
        let mut functions: Vec<Function> = match self.named_functions() {
            Some(names) => {
                let names: BTreeSet<&String> = names.iter().collect();
                names.into_iter().flat_map(|name| model.rank_one(name, query).rows).collect()
            }
            None => model.rank_functions(query).rows,
        };
        functions.retain_mut(|function| keep_phase(function, model, query));
        functions
    }

    /// All of [`Self::functions`], in no order. There may be millions, so they come one at a time.
    pub(super) fn each_function(&self, model: &Model, mut take: impl FnMut(&Function)) {
        let query = self.query(model);
        if self.named_functions().is_some() || self.group.is_some() {
            return self.functions(model, query).iter().for_each(take);
        }
        // A row is large, and `for_each` moves it less often than a loop would.
        model.each_function(query).for_each(|mut function| {
            if keep_phase(&mut function, model, query) {
                take(&function);
            }
        });
    }

    /// The totals of one of [`Self::functions`]. A part of a function has fewer measures than the whole.
    pub(super) fn totals<'a>(&self, function: &'a Function) -> Totals<'a> {
        if self.phase.is_none() {
            return function.totals();
        }
        let mut cost = Cost::default();
        for &(_, own) in &function.times.paths {
            cost += own;
        }
        part_of(function, cost, None)
    }

    /// The phases of the functions in focus, if there is a focus. With several functions, a row is
    /// named `PHASE in FUNCTION`.
    pub(super) fn phases(
        &self,
        model: &Model,
        functions: &[Function],
    ) -> Option<Vec<(String, Totals<'static>)>> {
        if self.focus.is_empty() {
            return None;
        }
        let is_one = matches!(self.named_functions(), Some([_]));
        let mut rows = Vec::new();
        for function in functions {
            let mut phases: BTreeMap<&str, (Cost, Nanos)> = BTreeMap::new();
            for &(path, cost) in
                function.times.paths.iter().filter(|(path, _)| *path != PathId::ROOT)
            {
                phases.entry(model.names.leaf_name(path)).or_default().0 += cost;
                // A phase that lies inside itself counts each moment once.
                for phase in BTreeSet::from_iter(model.names.path_names(path)) {
                    phases.entry(phase).or_default().1 += cost.self_time;
                }
            }
            rows.extend(phases.into_iter().map(|(phase, (cost, total))| {
                let name =
                    if is_one { phase.into() } else { format!("{phase} in {}", function.name) };
                (name, part_of(function, cost, Some(total)))
            }));
        }
        Some(rows)
    }

    /// What the table of functions holds, such as `Headers per folder in Parse`.
    pub(super) fn title_of_functions(&self) -> String {
        let query =
            FunctionQuery { kind: self.kind, group: self.group, ..FunctionQuery::default() };
        let mut title = query.subject("functions");
        title[..1].make_ascii_uppercase();
        title.extend(self.phase.iter().map(|phase| format!(" in {}", text::name(phase))));
        title
    }

    /// What follows the title of the table of phases.
    pub(super) fn owner_of_phases(&self) -> String {
        match &self.focus[..] {
            [] => String::new(),
            [one] if one != "*" => format!(" of {}", text::name(one)),
            _ => " of each function".into(),
        }
    }
}

/// Leaves a function only its paths in the query's phase, and says whether it has any there.
fn keep_phase(function: &mut Function, model: &Model, query: FunctionQuery<'_>) -> bool {
    let Some(phase) = query.phase else { return true };
    function.times.paths.retain(|&(path, _)| phase.includes(&model.names, path));
    !function.times.paths.is_empty()
}

fn part_of(function: &Function, cost: Cost, total: Option<Nanos>) -> Totals<'static> {
    let totals = function.totals_in(PathId::ROOT, cost);
    let total = total.filter(|_| !totals.is_self_unknown);
    Totals { total, quality: function.breakdown_quality(), ..totals }
}
