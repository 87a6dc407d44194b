//! Samples of page faults name the code that took the memory, and that held it at the peak.

use phasetop_tests::{Sandbox, example, number, rows};
use serde_json::{Value, json};

use crate::filter::has_perf_events;

#[track_caller]
fn assert_within_a_tenth(table: &Value, key: (&str, &str), bytes_key: &str, mib: u64) {
    let matching = rows(table).iter().filter(|row| row[key.0] == key.1);
    // Where perf events are refused, no code may be named at all.
    let wanted = if has_perf_events() { mib << 20 } else { 0 };
    let found: u64 = matching.filter_map(|row| row[bytes_key].as_u64()).sum();
    // A fall of RSS may leave a few samples behind.
    let tolerance = (wanted / 10).max(2 << 20);
    assert!(found.abs_diff(wanted) <= tolerance, "{key:?} has {} MiB: {table}", found >> 20);
}

#[test]
fn small_pages_huge_pages_and_a_mapped_file_side_by_side_each_go_to_their_symbol_and_line() {
    let report =
        Sandbox::default().report(&["--json", "--stacks"], &["takers", "side-by-side"]).json();
    for (name, phase, mib) in
        [("small_pages", "Small", 150), ("huge_pages", "Huge", 200), ("mapped_file", "File", 100)]
    {
        let name = format!("takers::scenes::{name}");
        assert_within_a_tenth(&report["symbols"], ("name", &name), "rss_growth_bytes", mib);
        let is_taker =
            |row: &&Value| row["name"] == name && row["rss_growth_bytes"].as_u64() > Some(1 << 25);
        for row in rows(&report["symbols"]).iter().filter(is_taker) {
            let lines = rows(&row["lines"]).iter();
            let line = lines.max_by_key(|line| number(&line["rss_growth_bytes"])).unwrap();
            let source = include_str!("../../examples/takers.rs");
            let text = source.lines().nth(number(&line["line"]) as usize - 1).unwrap();
            assert!(text.contains("black_box(block") && row["path"] == json!([phase]), "{row}");
        }
    }
}

#[test]
fn the_peak_of_a_program_with_no_probe_leaves_out_what_was_given_back_and_keeps_what_was_moved() {
    let sandbox = Sandbox::default();
    let command = ["--", &example("takers"), "given-back", "no-probe"];
    sandbox
        .phasetop(&[&["record", "--stacks", "-o", "run"][..], &command].concat())
        .expect_status(0);
    let report = sandbox.phasetop(&["report", "--json", "./run"]).json();
    let taken = ("name", "takers::scenes::temporary");
    assert_within_a_tenth(&report["symbols"], taken, "rss_growth_bytes", 120);
    let text = sandbox.phasetop(&["report", "--memory", "./run"]).stdout;
    assert!(!text.contains("TrackingAllocator") && !text.contains("temporary"), "{text}");
    assert_eq!(text.contains("first touches"), has_perf_events(), "{text}");
    let held = json!(report["held_at_peak"].as_array().cloned().unwrap_or_default());
    for (name, mib) in [("growing", 180), ("small_pages", 60), ("temporary", 0)] {
        assert_within_a_tenth(&held, ("symbol", &format!("takers::scenes::{name}")), "bytes", mib);
    }
}
