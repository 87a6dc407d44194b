//! Hosts that close descriptors, lose their main thread, unload plugins, take signals, call `exec` or
//! run out of memory.

use phasetop_tests::{Linking, Ran, Sandbox, named, number, phasetop_binary, rows};
use serde_json::json;

use crate::*;

fn with_hosts() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.compile("hosts.c", Linking::Shared, "hosts");
    sandbox
}

fn host(sandbox: &Sandbox, scenario: &str) -> Command {
    let mut command = sandbox.command(sandbox.path().join("hosts"));
    command.arg(scenario);
    command
}

/// Runs a scenario that records itself, and gives what it printed and the recording's report.
#[track_caller]
fn recorded(sandbox: &Sandbox, scenario: &str) -> (String, Value) {
    let ran = Ran::of(host(sandbox, scenario).env("PHASETOP_RECORD", "run")).expect_status(0);
    assert_eq!(ran.stderr, "");
    (ran.stdout, report_of_file(sandbox, "./run"))
}

#[track_caller]
fn watched(sandbox: &Sandbox, scenario: &str, variables: &[(&str, &str)]) -> Value {
    let mut command = sandbox.command(phasetop_binary());
    command.args(["report", "--json", "--", "./hosts", scenario]).envs(variables.iter().copied());
    Ran::of(&mut command).expect_status(0).json()
}

#[test]
fn a_daemon_that_closes_every_descriptor_keeps_its_files() {
    let sandbox = with_hosts();
    Ran::of(&mut host(&sandbox, "daemon")).expect_status(0);
    let live = watched(&sandbox, "daemon", &[("PHASETOP_RECORD", "run")]);
    for report in [live, report_of_file(&sandbox, "./run")] {
        assert_eq!((count_of(&report, "Serve"), &report["status"]), (6, &json!("finished")));
    }
}

#[test]
fn a_daemon_keeps_its_files_also_where_the_probe_shares_its_descriptors() {
    let sandbox = with_hosts();
    let variables = [("PHASETOP_RECORD", "run"), ("PHASETOP_DESCRIPTORS", "shared")];
    assert_warns(&watched(&sandbox, "daemon", &variables), "short");
    assert_eq!(report_of_file(&sandbox, "./run")["status"], "cut-off");
}

#[test]
fn prints_to_closed_standard_streams_stay_out_of_the_recording() {
    let sandbox = with_hosts();
    for mode in ["own", "shared"] {
        let mut shell = sandbox.command("sh");
        shell.args(["-c", "./hosts print <&- >&- 2>&-"]).env("PHASETOP_DESCRIPTORS", mode);
        Ran::of(shell.env("PHASETOP_RECORD", "run")).expect_status(0);
        let report = report_of_file(&sandbox, "./run");
        assert_eq!((count_of(&report, "Print"), &report["status"]), (2, &json!("finished")));
    }
}

#[test]
fn a_process_whose_main_thread_has_exited_ends_with_its_last_thread() {
    let sandbox = with_hosts();
    for scenario in ["main-exits", "main-exits-after-starter"] {
        let (output, report) = recorded(&sandbox, scenario);
        assert_eq!(output, "the worker ended and exit handlers ran");
        assert!(number(&named(&report["phases"], "Late")["total_ns"]) >= 199 * MS);
        assert!(report["status"] == "finished" && report["rss_bytes"].is_u64(), "{report}");
    }
}

#[test]
fn a_plugin_is_unloaded_whole_and_each_of_its_runs_is_kept() {
    let sandbox = Sandbox::default();
    sandbox.compile("plugin.c", Linking::Static, "plugin.so");
    sandbox.compile("plugin_host.c", Linking::None, "host");
    let host = || sandbox.command(sandbox.path().join("host"));
    Ran::of(host().arg("120")).expect_status(0);
    Ran::of(host().arg("30").env("PHASETOP_RECORD", "run")).expect_status(0);
    let report = report_of_file(&sandbox, "./run");
    assert_eq!((count_of(&report, "Work"), &report["status"]), (30, &json!("finished")));
}

#[test]
fn a_span_that_is_ended_on_another_thread_touches_no_other() {
    let report = watched(&with_hosts(), "moved-span", &[]);
    let total = |phase| number(&named(&report["phases"], phase)["total_ns"]);
    assert!(total("Own") >= 199 * MS);
    assert!(total("Moved") + 199 * MS <= number(&report["wall_ns"]), "{report}");
    assert_warns(&report, "ended on another thread");
    assert_eq!(rows(&report["warnings"]).len(), 1);
}

#[test]
fn workers_go_by_their_threads_names() {
    let report = watched(&with_hosts(), "names", &[]);
    let mut names: Vec<_> =
        rows(&report["workers"]).iter().map(|row| row["name"].as_str()).collect();
    names.sort();
    assert_eq!(names, ["early", "late", "main", "thread-3"].map(Some));
}

#[test]
fn spans_in_a_signal_handler_are_counted_or_the_totals_are_marked() {
    let (output, report) = recorded(&with_hosts(), "signals");
    let counts: Vec<u64> = output.split_whitespace().map(|count| count.parse().unwrap()).collect();
    assert_eq!((count_of(&report, "Main"), count_of(&report, "Outer")), (counts[0], 1));
    assert_eq!(report["workers"][0]["open"], json!([]));
    let handler = named(&report["phases"], "Handler");
    assert!((1..=counts[1]).contains(&number(&handler["count"])));
    assert_eq!(handler["exact"] == true, handler["count"] == counts[1]);
    let is_warned = report["warnings"].to_string().contains("in a signal handler");
    assert_eq!(rows(&report["warnings"]).len(), usize::from(is_warned));
    assert_eq!(is_warned, handler["exact"] == false);
}

#[test]
fn both_programs_of_an_exec_are_kept_in_one_recording() {
    let sandbox = with_hosts();
    for scenario in ["exec", "finish-and-exec"] {
        let report = recorded(&sandbox, scenario).1;
        assert_eq!((count_of(&report, "First"), count_of(&report, "Second")), (1, 1));
        assert_eq!(report["status"], "finished");
        sandbox.phasetop(&["diff", "--fail-over", "1", "./run", "./run"]).expect_status(0);
    }
    // Another process still replaces the recording.
    assert_eq!(count_of(&recorded(&sandbox, "second").1, "First"), 0);
}

#[test]
fn a_probe_with_no_memory_left_stops_and_says_so() {
    let sandbox = with_hosts();
    let live = watched(&sandbox, "no-memory", &[("PHASETOP_RECORD", "run")]);
    for report in [live, report_of_file(&sandbox, "./run")] {
        assert_warns(&report, "close to its limit on memory");
        assert_eq!(named(&report["phases"], "Before")["exact"], false);
    }
}
