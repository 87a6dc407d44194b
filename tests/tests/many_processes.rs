//! One report for every probed process under a build tool.

use std::collections::BTreeSet;

use phasetop_tests::{
    Host, Sandbox, example, named, number, phasetop_binary, rows, signal, wait_for,
};
use serde_json::json;

#[test]
fn a_thousand_short_processes_under_make_lose_nothing() {
    const FILES: usize = 1000;
    let sandbox = Sandbox::default();
    let files: String = (0..FILES).map(|file| format!(" {file}.unit")).collect();
    let makefile = format!("all:{files}\n%.unit:\n\t@{} $@\n", example("one_file"));
    std::fs::write(sandbox.path().join("Makefile"), makefile).unwrap();

    let ran = sandbox.phasetop(&["report", "--json", "--top", "0", "--", "make", "-j8"]);
    let report = ran.expect_status(0).json();
    assert_eq!((&report["status"], &report["warnings"]), (&json!("finished"), &json!([])));
    let parse = named(&report["phases"], "Parse");
    assert_eq!((&parse["count"], &parse["exact"]), (&json!(2 * FILES), &json!(true)));
    assert_eq!(rows(&report["functions"]).len(), FILES + 1);
    assert_eq!(named(&report["functions"], "prelude.h")["count"], FILES);
    let lines: u64 = rows(&report["counters"]).iter().map(|row| number(&row["value"])).sum();
    assert_eq!(lines, 10 * FILES as u64);
    let ids: BTreeSet<u64> =
        rows(&report["workers"]).iter().map(|row| number(&row["id"])).collect();
    assert_eq!(ids.len(), FILES);
    assert_eq!(std::fs::read_dir(sandbox.sockets()).unwrap().count(), 0);
}

#[test]
fn a_script_s_wall_time_goes_on_after_its_last_probe() {
    let sandbox = Sandbox::default();
    let script = format!("{} a; sleep 0.5; exit 7", example("one_file"));
    sandbox.phasetop(&["record", "-o", "run", "--", "sh", "-c", &script]).expect_status(7);
    let report = sandbox.phasetop(&["report", "--json", "./run"]).json();
    assert!(number(&report["wall_ns"]) > 500_000_000, "{report}");
    let text = sandbox.phasetop(&["report", "./run"]).stdout;
    assert!(text.starts_with("sh "), "{text}");
}

#[test]
fn a_run_that_outlives_a_killed_process_is_not_said_to_be_cut_off_at_its_end() {
    let sandbox = Sandbox::default();
    let script = format!("echo $$; exec {} stuck", example("workload"));
    let mut viewer = sandbox.command(phasetop_binary());
    viewer.args(["report", "--", "sh", "-c", r#"sh -c "$0" >pid; true"#, &script]);
    let viewer = Host::spawn(&mut viewer);
    let pid = wait_for(|| {
        let text = std::fs::read_to_string(sandbox.path().join("pid")).unwrap_or_default();
        let pid = text.lines().next().unwrap_or("0");
        let report = sandbox.phasetop(&["report", "--pid", pid]).stdout;
        if report.contains("Running now") { Ok(pid.parse().unwrap()) } else { Err(report) }
    });
    signal(pid, "KILL");
    let (status, text) = viewer.finish();
    assert!(status.success() && text.contains("ended after"), "{text}");
    assert!(text.contains("1 process was cut off at") && text.contains("Open when"), "{text}");
}
