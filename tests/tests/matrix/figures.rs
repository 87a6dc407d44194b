//! The table of topics, and their figures as a JSON report gives them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// One list of the JSON report. `a.b` is the list `b` in each row of `a`.
pub struct Topic {
    list: &'static str,
    /// The keys that tell its rows apart.
    identity: &'static [&'static str],
    /// Amounts that two ranges share out between them.
    amounts: &'static [&'static str],
    /// Counts of things that can cross the edge between two ranges, and then count in both.
    counts: &'static [&'static str],
}

/// Stands for the number of rows that have one identity.
const ROWS: &str = "rows";
/// Stands for `end_ns` less `start_ns`.
const LENGTH: &str = "length";

const fn topic(
    list: &'static str,
    identity: &'static [&'static str],
    amounts: &'static [&'static str],
    counts: &'static [&'static str],
) -> Topic {
    Topic { list, identity, amounts, counts }
}

pub const TOPICS: &[Topic] = &[
    topic("phases", &["name"], &["total_ns", "self_ns", "wait_ns", "blame_ns"], &["count"]),
    topic("paths", &["path"], &["total_ns", "self_ns"], &["count"]),
    topic("functions", &["name"], &["total_ns", "self_ns", "alloc_bytes"], &["count"]),
    topic("counters", &["name"], &["value"], &[]),
    topic("resources", &["name"], &["wait_ns", "hold_ns", "acquired"], &[]),
    topic("conflicts", &["resource", "holder", "waiter"], &["wait_ns"], &[]),
    topic("gauges", &["name"], &[], &[ROWS]),
    topic("allocations", &["path"], &["bytes", "count"], &[]),
    topic("symbols", &["name", "path"], &["self_samples", "rss_growth_bytes"], &[]),
    topic("symbols.lines", &["file", "line"], &["self_samples", "rss_growth_bytes"], &[]),
    // What is held across the edge is part of both ranges' peaks.
    topic("held_at_peak", &["symbol", "line"], &[], &["bytes"]),
    topic("jobs", &["name", "is_job"], &[LENGTH], &[ROWS]),
    topic("kills", &["name"], &[ROWS], &[]),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Figure {
    list: &'static str,
    row: String,
    key: &'static str,
    pub can_cross_an_edge: bool,
}

/// Rows of one identity are added up, and a figure that is 0 or unknown is left out.
fn figures(report: &Value) -> BTreeMap<Figure, u64> {
    let mut figures = BTreeMap::new();
    for &Topic { list, identity, amounts, counts } in TOPICS {
        let mut rows = vec![report];
        for key in list.split('.') {
            rows = rows.into_iter().filter_map(|row| row[key].as_array()).flatten().collect();
        }
        // A peak with no samples of page faults names no symbol, and is only a guess.
        rows.retain(|row| row.get("symbol") != Some(&Value::Null));
        for row in rows {
            let name: Vec<String> = identity.iter().map(|&key| row[key].to_string()).collect();
            for &key in amounts.iter().chain(counts) {
                let value = match key {
                    ROWS => Some(1),
                    LENGTH => row["end_ns"]
                        .as_u64()
                        .zip(row["start_ns"].as_u64())
                        .map(|(end, start)| end - start),
                    _ => row.get(key).unwrap_or_else(|| panic!("no {key} in {row}")).as_u64(),
                };
                let can_cross_an_edge = counts.contains(&key);
                let figure = Figure { list, row: name.join(" "), key, can_cross_an_edge };
                *figures.entry(figure).or_default() += value.unwrap_or(0);
            }
        }
    }
    figures.retain(|_, value| *value > 0);
    figures
}

/// Asserts that `holds` is true of every figure that any of the reports has, given its value in each.
#[track_caller]
pub fn assert_each<const N: usize>(
    reports: [&Value; N],
    holds: impl Fn(&Figure, [u64; N]) -> bool,
) {
    let each = reports.map(figures);
    let all: BTreeSet<&Figure> = each.iter().flat_map(BTreeMap::keys).collect();
    let mut wrong = Vec::new();
    for figure @ Figure { list, row, key, .. } in all {
        let values = each.each_ref().map(|one| one.get(figure).copied().unwrap_or(0));
        if !holds(figure, values) {
            wrong.push(format!("{list} {row} {key}: {values:?}"));
        }
    }
    assert!(wrong.is_empty(), "{} are wrong: {:#?}", wrong.len(), &wrong[..wrong.len().min(12)]);
}

/// Whether a list of the report has any row, or an object is there.
pub fn has(report: &Value, list: &str) -> bool {
    report[list].is_object() || report[list].as_array().is_some_and(|rows| !rows.is_empty())
}
