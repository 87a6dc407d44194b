//! Programs with no probe: their tree's RSS and CPU time, and how to get more.
#![cfg(target_os = "linux")]

use phasetop_tests::{Host, Linking, Ran, Sandbox, example, number, phasetop_binary, rows};
use serde_json::{Value, json};

/// A shell that holds 30 MB, says so, and waits for a line.
const HOLDER: &str = "x=$(head -c 30000000 /dev/zero | tr '\\0' x); echo ready; read line";

#[test]
fn a_process_is_shown_with_all_under_it() {
    let sandbox = Sandbox::default();
    let mut host = Host::spawn(sandbox.command("sh").args(["-c", "sh -c \"$0\"; true", HOLDER]));
    host.wait_for_line("ready");
    let report =
        sandbox.phasetop(&["report", "--json", &host.pid().to_string()]).expect_status(0).json();
    assert!(number(&report["rss_bytes"]) > 30_000_000);
    assert_eq!((&report["status"], &report["phases"]), (&json!("running"), &json!([])));
    assert!(!report["warnings"].to_string().contains("init"), "a shell has no probe to start");

    let pid = host.pid().to_string();
    host.finish();
    assert!(sandbox.phasetop(&["report", &pid]).expect_status(2).stderr.contains(&pid));
}

#[test]
fn a_command_s_peak_counts_however_short_it_is() {
    let ran = Sandbox::default().phasetop(&[
        "report",
        "--json",
        "--",
        "sh",
        "-c",
        &format!("{HOLDER}; exit 3"),
    ]);
    let report = ran.expect_status(3).json();
    assert!((30_000_000..200_000_000).contains(&number(&report["rss_peak_bytes"])));
    assert_eq!(report["status"], "finished");
    assert!(number(&report["cpu_ns"]) > 0);
}

#[test]
fn a_probe_that_starts_late_is_not_counted_twice() {
    let words = [
        "report",
        "--json",
        "--",
        "sh",
        "-c",
        "sleep 1.2; \"$0\" spike; true",
        &example("workload"),
    ];
    let report = Sandbox::default().phasetop(&words).expect_status(0).json();
    assert!((200 << 20..260 << 20).contains(&number(&report["rss_peak_bytes"])));
    assert_eq!(report["warnings"], json!([]));
    assert!(number(&report["cpu_ns"]) > 0 && number(&report["wall_ns"]) > 1_200_000_000);
}

#[test]
fn the_command_keeps_its_limit_on_open_files() {
    let script = "ulimit -S -n 200; exec \"$0\" run -- sh -c 'ulimit -S -n'";
    let ran = Ran::of(Sandbox::default().command("sh").args(["-c", script, &phasetop_binary()]));
    assert_eq!(ran.expect_status(0).stdout, "200\n");
}

#[test]
fn a_process_whose_main_thread_has_exited_is_found_with_its_memory_and_children() {
    let sandbox = Sandbox::default();
    sandbox.compile("main_exits.c", Linking::None, "bare");
    let mut host = Host::spawn(&mut sandbox.command(sandbox.path().join("bare")));
    host.wait_for_line("ready");
    let has_child = |report: &Value| rows(&report["jobs"]).iter().any(|row| row["tool"] == "cat");
    let report = sandbox.report_when(&host, has_child);
    assert_eq!(report["processes"][0]["name"], "bare");
    assert!(number(&report["rss_bytes"]) > 40_000_000 && number(&report["cpu_ns"]) > 0);
    host.finish();

    for flags in [&[][..], &["--every-process"]] {
        let words = [&["report", "--json"], flags, &["--", "./bare"]].concat();
        let report = sandbox.phasetop(&words).expect_status(0).json();
        let own = rows(&report["jobs"]).iter().find(|row| row["tool"] == "bare").unwrap();
        assert!(number(&own["rss_peak_bytes"]) > 40_000_000, "{own}");
    }
}

#[test]
fn a_probe_goes_on_measuring_memory_after_the_main_thread_has_exited() {
    let sandbox = Sandbox::default();
    sandbox.compile("main_exits.c", Linking::Static, "probed");
    let mut host = Host::spawn(&mut sandbox.command(sandbox.path().join("probed")));
    host.wait_for_line("ready");
    sandbox.report_when(&host, |report| report["rss_bytes"].as_u64() > Some(40_000_000));
    let listed = sandbox.phasetop(&["list"]).stdout;
    assert!(listed.contains(" MiB ") && listed.contains("/probed"), "{listed}");
    sandbox.phasetop(&["report", "probed"]).expect_status(0);
}
