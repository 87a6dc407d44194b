//! With nothing declared, time is told apart. The measure is the thread's own CPU clock, so a busy
//! machine changes nothing here.

use phasetop_tests::{Sandbox, named, number};
use serde_json::Value;

use crate::{MILLI, assert_near};

fn assert_parts_make_the_self_time(row: &Value) {
    let parts: u64 =
        ["cpu_ns", "runnable_ns", "blocked_ns"].map(|key| number(&row[key])).iter().sum();
    assert_eq!(parts, number(&row["self_ns"]), "{row}");
}

fn assert_work_is_told_from_sleep(turn_millis: &str, tolerance: f64) {
    let ran = Sandbox::default().report(&["--json"], &["waits", "alternate", turn_millis]);
    let (report, used) = (ran.json(), ran.stderr.trim().parse().unwrap());
    for (list, work, sleep) in [("phases", "Work", "Sleep"), ("functions", "worker", "sleeper")] {
        let (work, sleep) = (named(&report[list], work), named(&report[list], sleep));
        assert_near(&work["cpu_ns"], used, tolerance);
        assert!(number(&sleep["cpu_ns"]) as f64 <= used as f64 * tolerance, "{sleep}");
        assert!(
            number(&sleep["blocked_ns"]) as f64 >= (600 * MILLI) as f64 * (1.0 - tolerance),
            "{sleep}"
        );
        [work, sleep].into_iter().for_each(assert_parts_make_the_self_time);
    }
}

#[test]
fn work_and_sleep_that_alternate_every_10_ms_are_told_apart() {
    assert_work_is_told_from_sleep("10", 0.2);
}

#[test]
fn a_long_span_agrees_with_its_threads_cpu_clock() {
    assert_work_is_told_from_sleep("600", 0.03);
}

#[test]
fn more_runnable_workers_than_cores_are_said_to_be() {
    let report = Sandbox::default().report_json(&["waits", "crowd"]);
    let work = named(&report["phases"], "Work");
    assert_near(&work["cpu_ns"], 800 * MILLI, 0.1);
    assert!(number(&work["runnable_ns"]) > number(&work["cpu_ns"]), "{work}");
    assert!(report["findings"].to_string().contains("Workers waited for a CPU"), "{report}");
}

#[test]
fn the_wait_for_a_core_goes_to_the_passes_that_work_and_not_to_their_parent() {
    let report = Sandbox::default().report_json(&["waits", "crowd", "passes"]);
    let [parent, pass] = ["Work", "Pass"].map(|name| named(&report["phases"], name));
    assert!(number(&parent["self_ns"]) * 5 < number(&pass["self_ns"]), "{parent} {pass}");
}
