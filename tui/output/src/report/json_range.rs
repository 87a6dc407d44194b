//! The key `range` of `report --json`: what the numbers cover, and how exactly.

use phasetop_ledger::{Nanos, Quality};
use phasetop_model::model::Model;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Range {
    from_ns: Nanos,
    until_ns: Nanos,
    /// That of the times.
    quality: &'static str,
    /// That of the run's `cpu_ns`.
    cpu_quality: &'static str,
    /// How closely anything that is not exact is placed at the edges.
    edge_ns: Nanos,
    note: String,
}

pub(super) fn of(model: &Model) -> Option<Range> {
    let (from_ns, edges) = (model.range()?.from(), model.edges());
    let of_edges = if edges.are_times_estimated { Quality::Estimated } else { Quality::Exact };
    Some(Range {
        from_ns,
        until_ns: from_ns + model.wall()?,
        quality: model.completeness().combine(of_edges).word(),
        cpu_quality: model.cpu_quality().word(),
        edge_ns: edges.interval,
        note: edges.explanation(),
    })
}
