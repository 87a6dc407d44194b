//! Done, total and the time left, from `expect` and from `--baseline`.
#![cfg(target_os = "linux")]

use phasetop_tests::{Host, Sandbox, Terminal, example, number, phasetop_binary, rows};
use serde_json::{Value, json};

fn counts(report: &Value) -> [&Value; 2] {
    [&report["progress"]["done"], &report["progress"]["total"]]
}

#[test]
fn only_the_announced_functions_count_wherever_they_run() {
    let sandbox = Sandbox::default();
    for way in ["inline", "thread", "context", "future", "process"] {
        let report = sandbox.report_json(&["expecting", way]);
        assert_eq!(
            report["progress"],
            json!({"done": 12, "total": 12, "remaining_ns": 0}),
            "{way}"
        );
    }
    assert_eq!(sandbox.report_json(&["workload", "recursion"])["progress"], Value::Null);
}

#[test]
fn a_late_viewer_shows_the_bar() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["expecting", "inline"]);
    let report = sandbox.report_when(&host, |report| counts(report) == [4, 10]);
    assert!(number(&report["progress"]["remaining_ns"]) > 0);
    let pid = host.pid().to_string();
    assert!(sandbox.phasetop(&["report", &pid]).stdout.contains("4 of 10 done · ≈"));
    let terminal = Terminal::open(sandbox.command(phasetop_binary()).arg(pid), 80, 24);
    terminal.wait_for(&["━─", "4 of 10 done · ≈", "left"]);
}

#[test]
fn a_log_has_the_time_left_and_a_range_of_its_recording_too() {
    let sandbox = Sandbox::default();
    let script = r#""$0" run --record run -- "$1" thread 2>&1"#;
    let words = ["-c", script, &phasetop_binary(), &example("expecting")];
    let mut run = Host::spawn(sandbox.command("sh").args(words));
    let line = run.wait_for_line("4 of 10 done · ≈");
    let moment =
        line.split(" · ").next().unwrap().trim_start_matches("phasetop: ").replace(' ', "");
    run.wait_for_line("4 of 10 done");
    assert!(run.finish().0.success());

    let report =
        |flags: &[&str]| sandbox.phasetop(&[&["report", "--json", "./run"], flags].concat());
    for flags in [&[][..], &["--from", "1ms"], &["--baseline", "run"]] {
        let report = report(&[flags, &["--until", &moment]].concat()).json();
        assert_eq!(counts(&report), [4, 10], "{flags:?}");
        assert!(number(&report["progress"]["remaining_ns"]) > 0, "{flags:?}");
    }
    assert_eq!(counts(&report(&["./run"]).json()), [24, 24]);
}

#[test]
fn a_baseline_gives_any_build_its_total() {
    let sandbox = Sandbox::default();
    let makefile = "all: a b\n\tsleep 1\na:\n\tsleep 0.3\nb:\n\tsleep 0.3\n";
    std::fs::write(sandbox.path().join("Makefile"), makefile).unwrap();
    sandbox.phasetop(&["record", "-o", "run", "--every-process", "--", "make"]).expect_status(0);
    let report = sandbox.phasetop(&["report", "--json", "./run"]).json();
    let starts = rows(&report["jobs"]).iter().map(|job| number(&job["start_ns"]));
    let last_start = starts.max().unwrap() + 100_000_000;
    let until = format!("--until={last_start}ns");
    let report = sandbox.phasetop(&["report", "--json", "--baseline=run", &until, "./run"]).json();
    assert_eq!(counts(&report), [2, 3]);
    assert!(number(&report["progress"]["remaining_ns"]) > 500_000_000);
}
