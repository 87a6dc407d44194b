//! What the tracking allocator reports, against what the program allocated.

use phasetop_tests::{Sandbox, named, number, rows};
use serde_json::{Value, json};

fn context<'a>(report: &'a Value, path: &[&str]) -> &'a Value {
    let found = rows(&report["allocations"]).iter().find(|context| context["path"] == json!(path));
    found.unwrap_or_else(|| panic!("no {path:?} in {}", report["allocations"]))
}

#[track_caller]
fn assert_near(value: &Value, wanted: u64) {
    assert!(number(value).abs_diff(wanted) <= wanted / 20, "{value} is not within 5% of {wanted}");
}

#[test]
fn bytes_and_counts_are_exact_and_leave_out_the_probes_own() {
    let report = Sandbox::default().report_json(&["allocations", "exact"]);
    let (outer, inner) = (context(&report, &["Outer"]), context(&report, &["Outer", "Inner"]));
    assert_eq!((&outer["bytes"], &outer["count"]), (&json!(12_000 * 100), &json!(12_000)));
    assert_eq!((&inner["bytes"], &inner["count"]), (&json!(12_000 * 1400), &json!(24_000)));
    assert_eq!(named(&report["phases"], "Outer")["alloc_bytes"], 12_000 * 100);
    assert_eq!(rows(&report["functions"]).len(), 1000);
    assert!(rows(&report["functions"]).iter().all(|function| function["alloc_bytes"] == 12 * 1500));
    assert_eq!((&inner["live_bytes"], &inner["class"]), (&json!(0), &Value::Null));
}

#[test]
fn live_bytes_follow_frees_and_reallocations_on_other_threads() {
    // With so many blocks, the estimates' standard error is 1%.
    let report = Sandbox::default().report_json(&["allocations", "handover", "1000000"]);
    assert_near(&context(&report, &["Kept"])["live_bytes"], 100_000_000);
    assert_near(&context(&report, &["Grow"])["live_bytes"], 200_000_000);
    for emptied in ["Freed", "Grown"].map(|phase| context(&report, &[phase])) {
        assert_eq!(emptied["live_bytes"], 0);
        assert_near(&emptied["peak_bytes"], 100_000_000);
        assert!(
            number(&emptied["mean_lifetime_ns"])
                < number(&context(&report, &["Kept"])["mean_lifetime_ns"])
        );
    }
    assert_eq!(context(&report, &["Refused"])["live_bytes"], 1 << 20);
}

#[test]
fn a_stuck_phases_allocations_are_seen_while_it_is_stuck() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["allocations", "stuck"]);
    let report = sandbox.report_when(&host, |report| report["functions"][0]["alloc_count"] == 3);
    assert_eq!(context(&report, &["RegAlloc"])["bytes"], (3 << 20) + 30);
    assert_near(&context(&report, &["RegAlloc"])["live_bytes"], 3 << 20);
}

#[test]
fn destructors_of_thread_locals_may_allocate() {
    let report = Sandbox::default().report_json(&["allocations", "teardown"]);
    let late = context(&report, &["Late"]);
    assert_eq!(
        (&late["count"], &late["bytes"], &late["live_bytes"]),
        (&json!(100), &json!(100 << 20), &json!(0))
    );
}

#[test]
fn the_example_has_a_context_of_each_class_and_the_same_ids_each_run() {
    let sandbox = Sandbox::default();
    let flags = ["--json", "--memprof-ave-lifetime-cold-threshold=1", "--memprof-use-hot-hints"];
    let (lowered, plain) =
        (sandbox.report(&flags, &["cold_table"]).json(), sandbox.report_json(&["cold_table"]));
    let of = |report, key| {
        ["BuildSieve", "ListPrimes", "MakeCache"]
            .map(|phase| context(report, &[phase])[key].clone())
    };
    assert_eq!(of(&lowered, "class"), ["cold", "notcold", "hot"]);
    assert_eq!(of(&plain, "class"), ["notcold"; 3]);
    assert_eq!(lowered["cold_bytes"], 16 << 20);
    assert_eq!(of(&lowered, "id"), of(&plain, "id"));
    assert!(of(&plain, "id").is_sorted_by(|a, b| a != b));
}

#[test]
fn without_the_allocator_its_figures_are_unknown() {
    let sandbox = Sandbox::default();
    let report = sandbox.report_json(&["workload", "recursion"]);
    assert_eq!(
        (&report["phases"][0]["alloc_bytes"], &report["allocations"]),
        (&Value::Null, &json!([]))
    );
    let text = sandbox.report(&["--memory"], &["workload", "climb"]).expect_status(0).stdout;
    assert!(
        ["not tracked", "huge_switch › Inline", "sum of RSS rises"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
}
