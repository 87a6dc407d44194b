//! The functions for a table that its reader can sort by any column.

use std::cmp::Reverse;

use foldhash::HashSet;
use phasetop_model::columns::{Column, Sort};
use phasetop_model::model::{FunctionQuery, Model, Ranking};

use crate::document::RowLimit;

/// The rows that `query` asks for, and then the highest in each of `columns`, as far as `limit` keeps
/// them.
pub(super) fn rank(
    model: &Model,
    query: FunctionQuery<'_>,
    columns: &[&'static Column],
    limit: RowLimit,
) -> Ranking {
    let per_column = limit.per_column;
    // Any ranking of groups adds up most of the functions, and in a phase the model knows only one
    // order. So there, all rows are made once.
    if per_column > 0 && (query.group.is_some() || query.phase.is_some()) {
        let mut ranking = model.rank_parts(FunctionQuery { top: None, ..query });
        limit.apply(&mut ranking.rows, columns.len() + 1, |row, at| match columns.get(at) {
            Some(column) => column.signed_amount(&row.totals()).map(|amount| amount as f64),
            None => Some(row.in_phase?.share_of(row.whole_time?)),
        });
        return ranking;
    }
    let mut ranking = model.rank_parts(query);
    let first = ranking.rows.len();
    if per_column == 0 || first == ranking.matching {
        return ranking;
    }
    let mut listed: HashSet<String> = ranking.rows.iter().map(|row| row.name.clone()).collect();
    let sorts = columns.iter().map(|column| Sort::by_any(column));
    for sort in sorts.filter(|&sort| sort != query.sort && model.can_sort_by(sort)) {
        let rows =
            model.rank_functions(FunctionQuery { sort, top: Some(per_column), ..query }).rows;
        let rows = rows.into_iter().filter(|row| sort.column().amount(&row.totals()) > Some(0));
        ranking.rows.extend(rows.filter(|row| listed.insert(row.name.clone())));
    }
    ranking.rows[first..].sort_by_key(|row| Reverse(query.sort.key(&row.totals())));
    ranking
}
