//! Threads that come and go lose no span, and leave no memory behind.

use phasetop_tests::{Sandbox, named, number, rows};
use serde_json::json;

use crate::*;

#[test]
fn spans_in_thread_local_destructors_are_counted() {
    let report = report_of(&["destructors"]);
    assert_eq!(["Body", "Clean", "Last"].map(|phase| count_of(&report, phase)), [20, 30, 8]);
    assert_eq!(named(&report["functions"], "clean")["count"], 30);
    assert_eq!(named(&report["counters"], "Cleaned")["value"], 30);
    assert_eq!((rows(&report["workers"]).len(), &report["warnings"]), (38, &json!([])));
}

#[test]
fn a_first_span_in_a_c_librarys_destructor_is_counted_and_leaks_nothing() {
    let sandbox = Sandbox::default();
    let errors = std::fs::File::create(sandbox.path().join("errors")).unwrap();
    let host = start(hazard(&sandbox, &["key-destructors", "1000"]).stderr(errors));
    let report = sandbox.report_when(&host, |report| count_of(report, "Clean") == 1000);
    assert_eq!(count_of(&report, "Body"), 500);
    assert!(rows(&report["workers"]).len() < 300);
    assert!(number(&report["rss_peak_bytes"]) < 32 << 20, "{}", report["rss_peak_bytes"]);
    assert!(host.finish().0.success());
    assert_eq!(std::fs::read_to_string(sandbox.path().join("errors")).unwrap(), "");
}

#[test]
fn twenty_thousand_short_threads_are_counted_exactly() {
    let report = report_of_large(&["short-threads", "20000"]);
    assert_eq!(count_of(&report, "Job"), 20_000);
    assert_eq!(named(&report["functions"], "job")["count"], 20_000);
    assert_eq!(named(&report["counters"], "Jobs")["value"], 20_000);
    let busy = sum_of(&report["workers"], "busy_ns");
    assert_eq!(number(&named(&report["functions"], "job")["total_ns"]), busy);
    assert!(rows(&report["workers"]).len() < 300);
    assert_warns(&report, "merged into the worker (other)");
    // A ring for each would be 5 GiB.
    assert!(number(&report["rss_peak_bytes"]) < 64 << 20, "{}", report["rss_peak_bytes"]);
}

#[test]
fn a_thread_that_opens_few_spans_costs_at_most_32_kib() {
    let sandbox = Sandbox::default();
    let [without, with] = ["off", "on"].map(|switch| {
        let host = start(hazard(&sandbox, &["sleeping-threads", "2000"]).env("PHASETOP", switch));
        if switch == "on" {
            let report = sandbox.report_when(&host, |report| count_of(report, "Sleep") == 2000);
            assert_eq!(report["workers"][0]["name"], "a-sleeper-with-a-long-name");
        }
        host.anonymous_kib()
    });
    assert!(with - without <= 32 * 2000, "{} KiB for each", (with - without) / 2000);
}
