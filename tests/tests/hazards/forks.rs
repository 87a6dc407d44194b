//! A forked child is counted if it asks to be, and is warned of if it does not.

use phasetop_tests::{Ran, Sandbox, named, rows};
use serde_json::json;

use crate::*;

#[test]
fn children_that_ask_are_counted_exactly_whatever_locks_were_held_at_the_fork() {
    let report = report_of(&["probed-children", "10"]);
    let jobs = 1 + 10 * 1002;
    assert_eq!(["Job", "Fork"].map(|phase| count_of(&report, phase)), [jobs, 10]);
    assert_eq!(named(&report["functions"], "job")["count"], jobs);
    assert_eq!(named(&report["counters"], "Jobs")["value"], jobs);
    assert_eq!((&report["status"], &report["warnings"]), (&json!("finished"), &json!([])));
    assert_eq!(rows(&report["processes"]).len(), 21);
}

#[test]
fn each_child_records_to_a_file_of_its_own() {
    let sandbox = Sandbox::default();
    let mut command = hazard(&sandbox, &["probed-children", "1"]);
    Ran::of(command.env("PHASETOP_RECORD", "run")).expect_status(0);
    let files = sandbox.path().read_dir().unwrap().map(|file| file.unwrap().path());
    let reports = files
        .filter(|file| file.is_file())
        .map(|file| report_of_file(&sandbox, file.to_str().unwrap()));
    let mut jobs: Vec<u64> = reports.map(|report| count_of(&report, "Job")).collect();
    jobs.sort_unstable();
    assert_eq!(jobs, [1, 1, 1001]);
}

#[test]
fn children_that_open_spans_unseen_are_warned_of() {
    let report = report_of(&["unseen-children"]);
    assert_eq!(count_of(&report, "Unseen"), 0);
    assert_warns(&report, "a forked child went unseen");
    assert_warns(&report, "(2 times)");
}
