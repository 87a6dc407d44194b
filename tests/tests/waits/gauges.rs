//! Gauges keep their extremes, through a recording, an export and an import.

use phasetop_tests::{Sandbox, example, named};
use serde_json::{Value, json};

fn levels(report: &Value, name: &str) -> Value {
    ["value", "min", "max"].map(|key| named(&report["gauges"], name)[key].clone()).into()
}

#[test]
fn the_briefest_extremes_are_kept_exported_and_imported() {
    let sandbox = Sandbox::default();
    sandbox
        .phasetop(&["record", "-o", "run.ptop", "--", &example("waits"), "gauges"])
        .expect_status(0);
    sandbox
        .phasetop(&["export", "--format", "chrome", "-o", "run.json", "run.ptop"])
        .expect_status(0);
    for file in ["run.ptop", "run.json"] {
        let report = sandbox.phasetop(&["report", "--json", file]).expect_status(0).json();
        assert_eq!(levels(&report, "Depth"), json!([10, -2.5, 9000]), "{file}");
        assert_eq!(named(&report["gauges"], "Open")["max"], 200_000, "{file}");
        assert_eq!(named(&report["gauges"], "Open")["value"], 0, "{file}");
    }
}

#[test]
fn a_counter_of_a_trace_is_a_gauge_with_its_peak_and_its_mean_over_time() {
    let reading = |ts, level| json!({"ph": "C", "name": "Queue", "pid": 1, "tid": 1, "ts": ts, "args": {"depth": level}});
    let span = json!({"ph": "X", "name": "Run", "pid": 1, "tid": 1, "ts": 0, "dur": 1_000_000});
    let trace = json!([
        span,
        reading(0, 0),
        reading(250_000, 1000),
        reading(250_001, 4),
        reading(1_000_000, 2)
    ]);
    let sandbox = Sandbox::default();
    std::fs::write(sandbox.path().join("trace.json"), trace.to_string()).unwrap();
    let report = sandbox.phasetop(&["report", "--json", "trace.json"]).expect_status(0).json();
    let gauge = &report["gauges"][0];
    assert_eq!(levels(&report, gauge["name"].as_str().unwrap()), json!([2, 0, 1000]));
    assert!((gauge["mean"].as_f64().unwrap() - 3.001).abs() < 0.001, "{gauge}");
}
