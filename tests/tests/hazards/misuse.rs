//! Misused stacks get a warning, and the other totals stay right.

use phasetop_ledger::limits::NAME_BYTES;
use phasetop_tests::{named, number, rows};
use serde_json::{Value, json};

use crate::*;

fn total(report: &Value, list: &str, name: &str) -> u64 {
    number(&named(&report[list], name)["total_ns"])
}

#[test]
fn guards_dropped_out_of_order_end_their_own_spans() {
    let report = report_of(&["out-of-order"]);
    assert_bystander_is_unharmed(&report);
    assert_warns(&report, "out of order");
    for (list, outer, inner) in [("phases", "Outer", "Inner"), ("functions", "outer", "inner")] {
        assert!(total(&report, list, inner) >= 19 * MS);
        assert!(total(&report, list, outer) + 39 * MS <= number(&report["wall_ns"]));
    }
    assert_eq!(report["workers"][0]["open"], json!([]));
}

#[test]
fn a_span_ends_however_many_guards_were_forgotten_inside_it() {
    for (count, unfinished) in [("1", "2 unfinished"), ("6000", "12,000 unfinished")] {
        let report = report_of(&["forgotten", count]);
        assert_bystander_is_unharmed(&report);
        assert_warns(&report, "the inner one is never ended");
        assert_warns(&report, unfinished);
        let worker = &report["workers"][0];
        assert_eq!(worker["open"][0]["name"], "Leaked");
        assert_eq!(worker["open_functions"][0]["name"], "leaked");
        assert_eq!(named(&report["phases"], "Outer")["exact"], true);
    }
}

#[test]
fn a_long_queue_of_guards_ends_or_is_marked_as_not_exact() {
    let report = report_of(&["first-in-first-out", "200"]);
    assert_bystander_is_unharmed(&report);
    assert_eq!(report["workers"][0]["open"], json!([]));
    assert_eq!(named(&report["phases"], "Queued")["exact"], true);

    // Ending each of these properly would take the host billions of steps.
    let report = report_of_large(&["first-in-first-out", "50000"]);
    assert_bystander_is_unharmed(&report);
    assert_eq!(count_of(&report, "Queued"), 50_000);
    assert_eq!(named(&report["phases"], "Queued")["exact"], false);
    assert_eq!(named(&report["functions"], "queued")["exact"], false);
    assert_warns(&report, "were left open");
}

#[test]
fn a_stray_pop_closes_nothing() {
    let report = report_of(&["stray-pops"]);
    assert_bystander_is_unharmed(&report);
    assert!(total(&report, "phases", "Guarded") >= total(&report, "phases", "Bystander"));
    assert_eq!(
        report["warnings"],
        json!(["a pop found nothing to close, and was ignored (3 times)"])
    );
}

#[test]
fn recursion_100000_deep_counts_once() {
    let report = report_of_large(&["recursion", "100000"]);
    assert_bystander_is_unharmed(&report);
    assert_warns(&report, "paths deeper than");
    for row in [named(&report["phases"], "Descend"), named(&report["functions"], "descend")] {
        assert_eq!((&row["count"], &row["exact"]), (&json!(100_000), &json!(true)));
        assert_eq!((&row["self_ns"], &row["max_ns"]), (&row["total_ns"], &row["total_ns"]));
    }
}

#[test]
fn empty_and_huge_names_stay_distinct() {
    let report = report_of(&["odd-names"]);
    assert_warns(&report, "are cut");
    for (list, key, each) in
        [("phases", "count", 2), ("functions", "count", 2), ("counters", "value", 1)]
    {
        let odd = rows(&report[list]).iter().map(|row| (row["name"].as_str().unwrap(), &row[key]));
        let odd: Vec<_> = odd.filter(|(name, _)| !name.starts_with('x')).collect();
        assert_eq!(odd.len(), 3, "{odd:?}");
        for (name, figure) in odd {
            assert!(name.is_empty() || (name.starts_with("語語") && name.len() <= NAME_BYTES));
            assert_eq!(figure, each);
        }
    }
    for len in 1..=24 {
        assert_eq!(named(&report["functions"], &format!("{}é", "x".repeat(len)))["count"], 1);
    }
    assert!(report["workers"][0]["name"].as_str().unwrap().len() <= NAME_BYTES);
}

#[test]
fn a_context_on_its_own_thread_leaves_no_span_too_long_or_open() {
    let report = report_of(&["own-context"]);
    assert_bystander_is_unharmed(&report);
    assert_eq!((&report["workers"][0]["open"], &report["warnings"]), (&json!([]), &json!([])));
    for name in ["Waits", "Dropped"] {
        let row = named(&report["phases"], name);
        assert!(row["count"] == 1 && row["max_ns"] == row["total_ns"], "{row}");
        assert!(number(&row["total_ns"]) + 19 * MS < number(&report["wall_ns"]));
    }
}
