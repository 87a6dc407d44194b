//! Large inputs take short cuts, which must change no figure.

use std::fmt::Write;

use phasetop_tests::{Sandbox, rows};
use serde_json::json;

/// Writes 54,000 spans of 300 functions on 20 threads, of which the first goes on the longest.
fn write_trace(sandbox: &Sandbox, name: &str, seed: u64) {
    let (mut random, mut text) = (fastrand::Rng::with_seed(seed), String::from("["));
    for thread in 0..20 {
        let mut clock = 0;
        for span in 0..2700 {
            let is_last = (thread, span) == (0, 2699);
            let length = if is_last { 900_000 } else { random.u64(10..100) };
            let (phase, function) = (["Parse", "Emit"][span % 2], random.u32(..300));
            let event = json!({"ph": "X", "pid": 1, "tid": thread, "ts": clock, "dur": length,
                "name": phase, "args": {"detail": format!("f{function}")}});
            write!(text, "{event},").unwrap();
            clock += length;
        }
    }
    std::fs::write(sandbox.path().join(name), text + "]").unwrap();
}

#[test]
fn a_report_on_a_large_trace_has_the_figures_of_its_recording() {
    let sandbox = Sandbox::default();
    write_trace(&sandbox, "trace", 1);
    sandbox.phasetop(&["record", "-o", "run", "./trace"]).expect_status(0);
    let [direct, recorded] = ["./trace", "./run"]
        .map(|source| sandbox.phasetop(&["report", "--json", "--top", "0", source]).json());
    assert_eq!(rows(&direct["functions"]).len(), 300);
    assert!(direct["findings"].to_string().contains("mostly in"), "{}", direct["findings"]);
    for key in ["functions", "phases", "findings"] {
        assert_eq!(direct[key], recorded[key], "{key}");
    }
}

#[test]
fn a_diff_lists_the_first_of_all_its_rows_and_checks_every_one() {
    let sandbox = Sandbox::default();
    write_trace(&sandbox, "old", 1);
    write_trace(&sandbox, "new", 2);
    for check in [&[][..], &["--only", "f1*", "--fail-over", "1", "--noise-floor", "0"]] {
        let [all, first] = ["0", "5"].map(|top| {
            sandbox.phasetop(&[&["diff", "--json", "--top", top, "./old", "./new"], check].concat())
        });
        let (all, first) = (all.json(), first.json());
        assert_eq!(rows(&first["functions"]), &rows(&all["functions"])[..5]);
        assert_eq!(first["rows_left_out"], rows(&all["functions"]).len() - 5);
        assert_eq!(first["failures"], all["failures"]);
        assert_eq!(rows(&first["failures"]).len() > 5, !check.is_empty());
    }
}
