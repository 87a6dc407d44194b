//! The slowest single spans, ranges of time and pages, with the real binaries.

use phasetop_tests::{Sandbox, Terminal, example, named, phasetop_binary};
use serde_json::{Value, json};

/// One second on two threads. In each tenth of it, the first runs `Lex` for 30 ms and `Emit` for 70.
fn sandbox_with_trace() -> Sandbox {
    let span = |name: &str, thread: u32, start_ms: u32, length_ms: u32| json!({"ph": "X", "pid": 1, "tid": thread, "name": name, "ts": start_ms * 1000, "dur": length_ms * 1000});
    let tenths =
        (0..10).flat_map(|at| [span("Lex", 1, at * 100, 30), span("Emit", 1, at * 100 + 30, 70)]);
    let events: Vec<Value> = tenths.chain([span("Link", 2, 400, 600)]).collect();
    let sandbox = Sandbox::default();
    std::fs::write(sandbox.path().join("trace.json"), json!(events).to_string()).unwrap();
    sandbox
}

#[test]
fn a_late_viewer_gets_the_one_slow_span_among_300_000() {
    let sandbox = Sandbox::default();
    let host = sandbox.start(&["workload", "needle"]);
    let report = sandbox.report_when(&host, |report| report["phases"][0]["count"] == 300_000);
    let spans = report["slowest_spans"].as_array().unwrap();
    let needle = spans.iter().find(|span| span["function"] == "needle").unwrap();
    assert_eq!(
        (&needle["path"], &needle["worker"]),
        (&json!(["Lex"]), &report["workers"][0]["id"])
    );
    assert!(needle["duration_ns"].as_u64() >= Some(300_000_000), "{needle}");
    assert!(spans.is_sorted_by(|a, b| a["duration_ns"].as_u64() >= b["duration_ns"].as_u64()));

    let mut terminal = Terminal::open(&sandbox.command(phasetop_binary()), 100, 30);
    terminal.wait_for(&["needle"]);
    terminal.press("T");
    terminal.wait_for(&["Timeline", "short spans were thinned"]);
    terminal.press("1/needle\r\rl\r");
    terminal.wait_for(&["▶ needle › Lex", " wide"]);
}

#[test]
fn a_range_narrows_reports_exports_and_diffs() {
    let sandbox = sandbox_with_trace();
    let run = |args: &[&str]| {
        sandbox
            .phasetop(&[args, &["--from", "0.315s", "--until", "451ms", "./trace.json"]].concat())
            .expect_status(0)
    };
    let report = run(&["report", "--json"]).json();
    let total = |name| named(&report["phases"], name)["total_ns"].as_u64().unwrap() / 1000;
    assert_eq!(["Lex", "Emit", "Link"].map(total), [45_000, 91_000, 51_000]);
    assert_eq!(
        (&report["wall_ns"], &report["range"]["quality"]),
        (&json!(136_000_000), &json!("exact"))
    );
    assert_eq!(report["slowest_spans"][0]["start_ns"], 330_000_000);
    assert!(run(&["report"]).stdout.contains("only from 315 ms to 451 ms"));
    assert!(run(&["export", "--format", "folded"]).stdout.contains("Link 51000000"));
    let trace = run(&["export", "--format", "chrome"]).json();
    let spans = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert_eq!(spans.count(), 5);
    let sources =
        "Old: ./trace.json, from 315 ms to 451 ms\nNew: ./trace.json, from 315 ms to 451 ms";
    assert!(run(&["diff", "./trace.json"]).stdout.contains(sources));
    assert_eq!(run(&["diff", "--json", "./trace.json"]).json()["wall"]["new"], 136_000_000);
}

#[test]
fn a_range_of_a_command_is_counted_from_its_probe_s_start() {
    let sandbox = Sandbox::default();
    sandbox
        .phasetop(&["record", "-o", "run.ptop", "--", &example("workload"), "pipeline"])
        .expect_status(0);
    let report = |flags: &[&str]| {
        sandbox.phasetop(&[&["report", "--json", "./run.ptop"], flags].concat()).json()
    };
    let busy = |report: Value| -> u64 {
        report["workers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|worker| worker["busy_ns"].as_u64().unwrap())
            .sum()
    };
    let whole = report(&[]);
    let middle = format!("{}ns", whole["wall_ns"].as_u64().unwrap() / 2);
    let halves = [busy(report(&["--until", &middle])), busy(report(&["--from", &middle]))];
    assert!(
        halves.iter().sum::<u64>().abs_diff(busy(whole)) < 100 && !halves.contains(&0),
        "{halves:?}"
    );
}

#[test]
fn a_bad_range_is_refused_with_its_reason() {
    let sandbox = sandbox_with_trace();
    for (flags, reason) in [
        (&["--from", "2s", "--until", "1s"][..], "is reversed"),
        (&["--from", "5s"], "outside the run, which ends at 1.00 s"),
        (&["--until", "soon"], "such as 0.3s"),
    ] {
        for command in [&["report"][..], &["export", "--format", "html"], &["diff", "./trace.json"]]
        {
            let ran =
                sandbox.phasetop(&[command, flags, &["./trace.json"]].concat()).expect_status(2);
            assert!(ran.stderr.contains(reason) && ran.stdout.is_empty(), "{}", ran.stderr);
        }
    }
}

#[test]
fn a_range_marked_on_screen_narrows_the_other_views_until_it_is_left() {
    let sandbox = sandbox_with_trace();
    let mut terminal =
        Terminal::open(sandbox.command(phasetop_binary()).arg("./trace.json"), 100, 30);
    terminal.wait_for(&["finished", "paused"]);
    terminal.press("lR2");
    terminal.wait_for(&["Only from 400 ms to 1 s", "420 ms"]);
    terminal.press("x");
    terminal.wait_for(&["finished 1.00 s", "700 ms"]);
}

#[test]
fn what_is_chosen_while_a_trace_loads_stays_in_its_replay() {
    let sandbox = Sandbox::default();
    let spans = (0..30_000).map(|at| {
        let name = ["Lex", "Emit"][at % 2];
        json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": at * 10, "dur": 5})
    });
    std::fs::write(sandbox.path().join("trace.json"), Value::from_iter(spans).to_string()).unwrap();
    let mut terminal =
        Terminal::open(sandbox.command(phasetop_binary()).arg("./trace.json"), 100, 30);
    terminal.wait_for(&["phasetop"]);
    terminal.press("2/Emit\r");
    terminal.wait_for(&["finished", "paused"]);
    terminal.wait_until(|screen| screen.contains("╭ Phases") && screen.contains("/Emit"));
}
