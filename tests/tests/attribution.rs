//! Memory and time go to the spans that they belong to, and every table agrees on them.

use phasetop_tests::{Sandbox, named, number, rows};
use serde_json::{Value, json};

fn report(scenario: &str) -> Value {
    Sandbox::default().report_json(&["attribution", scenario])
}

/// The rows of the slowest spans that are in a phase.
fn slowest<'a>(report: &'a Value, phase: &str) -> Vec<&'a Value> {
    rows(&report["slowest_spans"]).iter().filter(|span| span["path"] == json!([phase])).collect()
}

#[cfg(target_os = "linux")]
mod memory {
    use super::*;

    /// The finding on a rise of RSS. It is empty if there is none.
    fn finding(report: &Value) -> &str {
        let mut findings = rows(&report["findings"]).iter().filter_map(Value::as_str);
        findings.find(|text| text.starts_with("RSS rose")).unwrap_or_default()
    }

    fn growth_mib(report: &Value, table: &str, name: &str) -> u64 {
        number(&named(&report[table], name)["rss_growth_bytes"]) >> 20
    }

    #[track_caller]
    fn assert_hog_took_it(report: &Value) {
        assert!(finding(report).ends_with("was taken in `big` › `Hog`."), "{report}");
        let rise = &report["rss_rises"][0];
        assert_eq!(
            [&rise["taken_by"][0]["path"], &rise["running"][0]["path"]],
            [&json!(["Hog"]); 2]
        );
        assert!(growth_mib(report, "phases", "Hog") >= 170, "{report}");
        assert!(growth_mib(report, "functions", "big") >= 170, "{report}");
        assert!(growth_mib(report, "phases", "Innocent") <= 35, "{report}");
    }

    #[test]
    fn a_rise_goes_to_the_phase_that_took_it_and_not_to_one_that_ran_longer() {
        for scenario in ["hog-first", "hog-last", "hog-among-threads"] {
            assert_hog_took_it(&report(scenario));
        }
    }

    #[test]
    fn a_viewer_that_attaches_afterwards_knows_who_took_it() {
        let sandbox = Sandbox::default();
        let host = sandbox.start(&["attribution", "hog-and-wait"]);
        assert_hog_took_it(&sandbox.report_when(&host, |_| true));
    }

    #[test]
    fn short_spans_that_take_memory_are_told_from_the_long_ones_between_them() {
        for scenario in ["brief-hogs", "dense-hogs"] {
            let report = report(scenario);
            let [hog, innocent] =
                ["Hog", "Innocent"].map(|name| growth_mib(&report, "phases", name));
            assert!(hog >= 100 && innocent <= 20, "{scenario}: {hog} and {innocent} MiB");
        }
    }

    #[track_caller]
    fn assert_within_a_tenth(found: u64, wanted: u64, report: &Value) {
        assert!(found.abs_diff(wanted) <= wanted / 10, "{found} MiB for {wanted}: {report}");
    }

    #[test]
    fn the_peak_leaves_out_the_phase_whose_memory_was_given_back() {
        let report = Sandbox::default().report_json(&["takers", "given-back"]);
        for (phase, taken, held) in
            [("Temporary", 120, 0), ("Small", 60, 60), ("Growing", 180, 180)]
        {
            assert_within_a_tenth(growth_mib(&report, "phases", phase), taken, &report);
            let own =
                rows(&report["held_at_peak"]).iter().filter(|row| row["path"] == json!([phase]));
            let found: u64 = own.map(|row| number(&row["bytes"]) >> 20).sum();
            assert!(found.abs_diff(held) <= taken / 10, "{phase}: {}", report["held_at_peak"]);
        }
    }

    #[test]
    fn small_pages_huge_pages_and_a_mapped_file_side_by_side_each_go_to_their_phase() {
        let report = Sandbox::default().report_json(&["takers", "side-by-side"]);
        for (phase, taken) in [("Small", 150), ("Huge", 200), ("File", 100)] {
            assert_within_a_tenth(growth_mib(&report, "phases", phase), taken, &report);
        }
    }

    #[test]
    fn no_bystander_is_named_where_the_taker_cannot_be_known() {
        let outside = report("hog-in-no-span");
        assert!(finding(&outside).starts_with("RSS rose") && !finding(&outside).contains('`'));
        assert!(growth_mib(&outside, "phases", "Innocent") <= 20, "{outside}");
        let churn = report("hog-beside-churn");
        assert!(!finding(&churn).contains("Innocent"), "{churn}");
    }
}

#[test]
fn a_phase_that_a_context_sets_aside_has_one_length_everywhere() {
    let report = report("set-aside");
    let (phase, spans) = (named(&report["phases"], "Around"), slowest(&report, "Around"));
    assert_eq!(spans.len(), 1, "{report}");
    assert_eq!([&spans[0]["duration_ns"], &phase["max_ns"]], [&phase["total_ns"]; 2]);
    assert_eq!((&spans[0]["suspended"], &spans[0]["quality"]), (&json!(true), &json!("exact")));

    let sandbox = Sandbox::default();
    let program = phasetop_tests::example("attribution");
    sandbox.phasetop(&["record", "-o", "run", "--", &program, "set-aside"]).expect_status(0);
    let trace = sandbox.phasetop(&["export", "--format", "chrome", "./run"]).json();
    let drawn = rows(&trace["traceEvents"]).iter().filter(|event| event["name"] == "Around");
    let drawn_ns: f64 = drawn.map(|event| event["dur"].as_f64().unwrap() * 1e3).sum();
    let whole = sandbox.phasetop(&["report", "--json", "./run"]).json();
    assert!((drawn_ns - number(&named(&whole["phases"], "Around")["max_ns"]) as f64).abs() < 10.0);

    // The range begins in the middle of the first stretch.
    let from = format!("{}ns", number(&slowest(&whole, "Around")[0]["start_ns"]) + 10_000_000);
    let part = sandbox.phasetop(&["report", "--json", "--from", &from, "./run"]).json();
    let expected = number(&named(&whole["phases"], "Around")["max_ns"]) - 10_000_000;
    assert_eq!(named(&part["phases"], "Around")["max_ns"], expected);
    assert_eq!(slowest(&part, "Around")[0]["duration_ns"], expected);
}

#[test]
fn a_future_is_listed_once_with_the_sum_of_its_polls() {
    let report = report("future");
    let spans = slowest(&report, "Fetch");
    assert_eq!(spans.len(), 1, "{report}");
    assert_eq!(spans[0]["duration_ns"], named(&report["phases"], "Fetch")["max_ns"]);
    assert!(number(&spans[0]["duration_ns"]) >= 60_000_000);
}

#[test]
fn a_future_counts_once_whether_or_not_its_name_was_known() {
    let report = report("many-futures");
    let phases = report["phases"].as_array().unwrap();
    assert_eq!(phases.len(), 3000);
    assert_eq!(phases.iter().find(|phase| phase["count"] != 3), None);
}

#[test]
fn what_a_program_leaves_open_is_unfinished_and_is_among_the_slowest_spans() {
    let report = report("left-open");
    let function = named(&report["functions"], "stuck");
    assert_eq!((&function["running"], &function["unfinished"]), (&json!(false), &json!(true)));
    let span = slowest(&report, "Outer")[0];
    assert_eq!((&span["open"], &span["quality"]), (&json!(true), &json!("at-least")));
    assert!(number(&span["duration_ns"]) >= 20_000_000);
}

fn report_on_trace(events: Value) -> Value {
    let sandbox = Sandbox::default();
    std::fs::write(sandbox.path().join("trace.json"), events.to_string()).unwrap();
    sandbox.phasetop(&["report", "--json", "./trace.json"]).expect_status(0).json()
}

#[test]
fn a_span_that_a_trace_never_ends_is_listed_as_open() {
    let report = report_on_trace(json!([
        {"ph": "B", "name": "Outer", "ts": 0, "pid": 1, "tid": 1},
        {"ph": "X", "name": "Inner", "ts": 100, "dur": 400, "pid": 1, "tid": 1},
    ]));
    let spans = rows(&report["slowest_spans"]).iter();
    let found: Value = spans.map(|span| json!([span["duration_ns"], span["quality"]])).collect();
    assert_eq!(found, json!([[500_000, "at-least"], [400_000, "exact"]]));
}

#[test]
fn a_rise_between_two_readings_of_a_trace_belongs_to_all_of_the_time_between_them() {
    let rss = |ts, mib: u64| json!({"ph": "C", "name": "RSS", "ts": ts, "pid": 1, "args": {"bytes": mib << 20}});
    let report = report_on_trace(json!([
        {"ph": "X", "name": "First", "ts": 0, "dur": 750_000, "pid": 1, "tid": 1},
        {"ph": "X", "name": "Second", "ts": 750_000, "dur": 250_000, "pid": 1, "tid": 1},
        rss(0, 10),
        rss(1_000_000, 410),
    ]));
    let growth = |name| number(&named(&report["phases"], name)["rss_growth_bytes"]) >> 20;
    assert!(growth("First") >= 295 && growth("Second") <= 105, "{report}");
    let findings = report["findings"].to_string();
    assert!(findings.contains("RSS rose") && !findings.contains("mostly while"), "{findings}");
}
