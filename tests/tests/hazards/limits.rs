//! Passing a limit gives a warning, and never a crash or a number that is silently wrong.

use phasetop_ledger::limits::{COUNTERS, FUNCTION_PATHS, PATHS, PHASES, Retention, STACK_DEPTH};
use phasetop_tests::{Sandbox, Terminal, example, named, number, phasetop_binary, rows};
use serde_json::json;

use crate::*;

#[test]
fn spans_past_the_deepest_stack_are_counted_and_marked() {
    let depth = STACK_DEPTH + 1000;
    let report = report_of_large(&["recursion", &depth.to_string()]);
    assert_bystander_is_unharmed(&report);
    assert_warns(&report, "deeper ones were not timed");
    assert_eq!(count_of(&report, "Descend"), depth as u64);
    assert_eq!(sum_of(&report["functions"], "count"), depth as u64 + 1);
    assert_eq!(named(&report["phases"], "Descend")["exact"], false);
    assert_eq!(named(&report["functions"], "descend")["exact"], false);
    assert_eq!(report["workers"][0]["open"], json!([]));
}

#[test]
fn phase_names_past_the_cap_are_other() {
    let report = report_of_large(&["phase-names", &(PHASES + 500).to_string()]);
    assert_eq!(rows(&report["phases"]).len(), PHASES + 1);
    let other = named(&report["phases"], "(other)");
    assert_eq!((&other["count"], &other["exact"]), (&json!(1000), &json!(false)));
    assert_eq!(sum_of(&report["phases"], "count"), 2 * (PHASES as u64 + 500));
    // Said once: a frame for each span would flood the stream.
    let warning = format!("more than {PHASES} phase names: the rest are (other)");
    assert!(rows(&report["warnings"]).contains(&json!(warning)), "{}", report["warnings"]);

    let all = named(&report["functions"], "all");
    assert!((FUNCTION_PATHS..=FUNCTION_PATHS + 1).contains(&rows(&all["paths"]).len()));
    assert_eq!(sum_of(&all["paths"], "self_ns"), number(&all["self_ns"]));
    assert_warns(&report, "a function ran in more than");
}

#[test]
fn paths_past_the_cap_leave_the_totals_by_phase_exact() {
    let side = PATHS.isqrt() + 4;
    let report = report_of_large(&["paths", &side.to_string()]);
    assert_warns(&report, "are merged under (other)");
    for row in rows(&report["phases"]) {
        let count = if row["name"].as_str().unwrap().starts_with("Inner") { side } else { 1 };
        assert_eq!((&row["count"], &row["exact"]), (&json!(count), &json!(true)));
    }
    assert_eq!(sum_of(&report["paths"], "count"), (side * side + side) as u64);
    assert_eq!(sum_of(&report["phases"], "self_ns"), sum_of(&report["workers"], "busy_ns"));
}

#[test]
fn counter_names_past_the_cap_are_other() {
    let report = report_of_large(&["counter-names", &(COUNTERS + 10).to_string()]);
    assert_warns(&report, "counter names: the rest are (other)");
    assert_eq!(named(&report["counters"], "(other)")["value"], 20);
    assert_eq!(sum_of(&report["counters"], "value"), 2 * (COUNTERS as u64 + 10));
}

#[test]
fn totals_past_the_cap_on_those_kept_by_worker_stay_in_the_sums() {
    let workers = Retention::PROBE.worker_cells / 200 + 20;
    let sandbox = Sandbox::default();
    let host = start(&mut hazard(&sandbox, &["live-threads", &workers.to_string()]));
    let report = sandbox.report_when(&host, |report| count_of(report, "Waiting") == workers as u64);
    assert_eq!(sum_of(&report["phases"], "count"), 200 * workers as u64);
    let waiting = rows(&report["workers"]).iter().filter(|row| row["open"][0]["name"] == "Waiting");
    assert_eq!(waiting.count(), workers);
    assert_warns(&report, "kept by worker");
}

#[test]
fn the_largest_messages_fit_in_frames() {
    let sandbox = Sandbox::default();
    let host = start(hazard(&sandbox, &["largest-frames"]).env("PHASETOP_RECORD", "run"));
    let is_whole = |report: &serde_json::Value| {
        let has_all = |row: &serde_json::Value| rows(&row["counters"]).len() == COUNTERS;
        rows(&report["functions"]).iter().any(has_all)
    };
    let from_snapshot = sandbox.report_when(&host, is_whole);
    assert_eq!(rows(&from_snapshot["functions"]).len(), 256);
    assert!(host.finish().0.success());
    assert!(is_whole(&report_of_file(&sandbox, "./run")));
}

#[test]
fn a_limits_warning_is_on_the_screen() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(phasetop_binary());
    command.args(["run", "--", &example("hazard"), "counter-names", &(COUNTERS + 1).to_string()]);
    let mut terminal = Terminal::open(&command, 120, 24);
    terminal.wait_for(&["finished", "1 warning"]);
    terminal.press("!");
    terminal.wait_for(&["counter names: the rest are (other)"]);
}

/// The report of a scenario, which must have stayed under so many MiB.
#[track_caller]
fn report_within(scenario: &[&str], mib: u64) -> Value {
    let report = report_of_large(scenario);
    assert!(number(&report["rss_peak_bytes"]) < mib << 20, "{}", report["rss_peak_bytes"]);
    report
}

#[test]
fn counters_in_very_many_paths_keep_their_totals_in_bounded_memory() {
    let report = report_within(&["counter-cells", "700"], 24);
    assert_eq!(sum_of(&report["counters"], "value"), 700 * 700);
    assert_warns(&report, "counters were added to in too many paths");
}

#[test]
fn the_names_of_open_functions_take_bounded_memory() {
    let report = report_within(&["open-names", "60000"], 40);
    assert_eq!(sum_of(&report["functions"], "count"), 60_000);
    assert_warns(&report, "the functions open on one worker took more than");
    assert_eq!(report["functions"][0]["exact"], false);
}
