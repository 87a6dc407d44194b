//! Folds recursion in a tree of phases, so that no phase has a row inside itself.
//!
//! A span that is inside another of the same phase counts towards that one's row, and what it opens
//! goes under that row. In `A › B › A › C`, the inner `A` joins the outer, and `C` becomes `A › C`.
//! The time of the inner `A` leaves `B`, so a total is still the self time plus the totals below it.

use std::cmp::Reverse;

use foldhash::HashMap;
use phasetop_ledger::{Nanos, PathId, PhaseId};

use super::phase_filter::folded_phases;
use super::state::Model;
use super::timer::Timer;

impl Model {
    /// `tree` is one tree of paths, or one for each worker, in depth-first order. So is the result.
    pub fn fold_recursion(&self, tree: Vec<Timer>) -> Vec<Timer> {
        let trees = tree.chunk_by(|one, next| one.worker == next.worker);
        trees.flat_map(|tree| self.fold_one_tree(tree)).collect()
    }

    fn fold_one_tree(&self, tree: &[Timer]) -> Vec<Timer> {
        // Each row, and the time that has left it for a row above it.
        let mut rows: HashMap<Vec<PhaseId>, (Timer, Nanos)> = HashMap::default();
        for timer in tree {
            let phases = folded_phases(&self.names, timer.path);
            let around = folded_phases(&self.names, self.names.parent(timer.path));
            for depth in phases.len() + 1..=around.len() {
                if let Some((_, moved)) = rows.get_mut(&around[..depth]) {
                    *moved += timer.times.total;
                }
            }
            let Some((row, _)) = rows.get_mut(&phases) else {
                let scope = phases[..phases.len().saturating_sub(1)].to_vec();
                rows.insert(phases, (Timer { scope, is_folded: true, ..timer.clone() }, Nanos(0)));
                continue;
            };
            let total = row.times.total;
            row.absorb(timer);
            if phases.len() <= around.len() {
                (row.times.total, row.recurs) = (total, true);
            }
            // The path that was opened first stays the same as the run goes on.
            row.path = row.path.min(timer.path);
        }
        for (row, moved) in rows.values_mut().filter(|(_, moved)| *moved > Nanos::ZERO) {
            row.times.total = (row.times.total - *moved).max(row.times.cost.self_time);
        }
        let mut folded = Vec::from_iter(&rows);
        folded.sort_by_cached_key(|(phases, (row, _))| {
            let above = (1..=phases.len()).filter_map(|depth| rows.get(&phases[..depth]));
            let places = above.map(|(row, _)| (Reverse(row.times.total), row.path));
            (row.path == PathId::ROOT, Vec::from_iter(places))
        });
        folded.into_iter().map(|(_, (row, _))| row.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use phasetop_ledger::Random;

    use crate::model::{FunctionQuery, RowGrouping};
    use crate::scripted;

    #[test]
    fn a_phase_inside_itself_joins_its_outermost_row() {
        let model = scripted::model(&["p:A 1 p:A 2 p:B 4 p:A 8 p:C 16 /p /p /p /p p:C 32 /p /p"]);
        let rows = model.fold_recursion(model.timers(RowGrouping::Complete));
        let rows = rows.iter().map(|row| {
            let millis = [row.times.total, row.times.cost.self_time].map(|it| it.0 / 1_000_000);
            (row.scope.len(), model.names.leaf_name(row.path), millis, row.times.cost.count)
        });
        let expected = [(0, "A", [63, 11], 3), (1, "C", [48, 48], 2), (1, "B", [4, 4], 1)];
        assert_eq!(Vec::from_iter(rows), expected);
    }

    #[test]
    fn folded_totals_count_each_moment_once_and_select_the_same_time_in_functions() {
        let mut random = Random(1);
        for _ in 0..30 {
            let (mut script, mut depth) = (String::from("f:f 1 "), 0);
            for _ in 0..60 {
                if depth > 0 && random.below(5) < 2 {
                    (script, depth) = (script + "/p 1 ", depth - 1);
                } else {
                    (script, depth) = (script + &format!("p:P{} 1 ", random.below(4)), depth + 1);
                }
            }
            let model = scripted::model(&[&(script + &"/p ".repeat(depth) + "/f")]);
            let rows = model.fold_recursion(model.timers(RowGrouping::Complete));
            let top = rows.iter().filter(|row| row.scope.is_empty());
            assert_eq!(model.busy(), top.map(|row| row.times.total).sum());
            for (at, row) in rows.iter().enumerate() {
                let below = rows[at + 1..].iter().take_while(|it| it.scope.len() > row.scope.len());
                let own = below.chain([row]).map(|it| it.times.cost.self_time);
                assert_eq!(row.times.total, own.sum());
                let phase = Some(row.filter(&model.names, RowGrouping::Complete));
                let ranking = model.rank_functions(FunctionQuery { phase, ..Default::default() });
                assert_eq!(ranking.rows[0].in_phase, Some(row.times.total));
            }
        }
    }
}
