//! Finds the functions that are slow for their size.

use std::cmp::Reverse;

use super::function::Function;
use super::functions::FunctionQuery;
use super::state::Model;
use crate::columns::{EXCESS, Sort};
use crate::growth::{Outlier, PhaseGrowth};

/// Outliers are sought among so many functions, those with the most excess.
const SUSPECTS: usize = 200;
/// A plot marks each with one digit.
const MOST_OUTLIERS: usize = 9;

impl Model {
    /// The functions that took longer than their sizes predict, by how much longer.
    pub fn slow_for_size(&self) -> Vec<Function> {
        let has_sizes = self.processes.iter().any(|it| it.ledger.sizes.bins().len() > 0);
        let Some(sort) = Sort::by(&EXCESS).filter(|_| has_sizes) else { return Vec::new() };
        let query = FunctionQuery { sort, top: Some(SUSPECTS), ..FunctionQuery::default() };
        let mut rows = self.rank_functions(query).rows;
        rows.retain(|row| row.excess > Some(0));
        rows
    }

    /// Those of `functions` that are outliers in a phase, with the most excess first.
    pub fn outliers(&self, functions: &[Function], phase: &PhaseGrowth) -> Vec<Outlier> {
        let outlier =
            |row: &Function| self.growth().outlier(&self.names, (&row.name, &row.times), phase);
        let mut outliers: Vec<Outlier> = functions.iter().filter_map(outlier).collect();
        outliers.sort_by_key(|outlier| Reverse(outlier.excess));
        outliers.truncate(MOST_OUTLIERS);
        outliers
    }
}
