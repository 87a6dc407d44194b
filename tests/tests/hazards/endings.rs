//! However a program ends, its spans are counted and what was open is named.

use std::os::unix::process::ExitStatusExt;

use phasetop_tests::{Ran, Sandbox, named, number, rows, signal};
use serde_json::Value;

use crate::*;

#[track_caller]
fn assert_all_is_there(report: &Value) {
    let counts = ["Done", "Waiting", "Outer", "Inner"].map(|phase| count_of(report, phase));
    assert_eq!(counts, [1000, 1, 1, 1]);
    assert!(number(&named(&report["functions"], "last")["self_ns"]) >= 4 * MS);
    let main = named(&report["workers"], "main");
    let open: Vec<&Value> = rows(&main["open"]).iter().map(|span| &span["name"]).collect();
    assert_eq!(open, ["Outer", "Inner"]);
    assert_eq!(main["function"], "last");
}

#[test]
fn a_return_an_exit_or_a_panic_loses_nothing() {
    for (how, status) in [("return", 0), ("exit", 7), ("exit-on-a-thread", 7), ("panic", 101)] {
        let ran = Sandbox::default().report(&["--json"], &["hazard", "end", how]);
        let report = ran.expect_status(status).json();
        assert_eq!(report["status"], "finished", "{how}");
        assert_all_is_there(&report);
        assert_warns(&report, "4 unfinished spans");
    }
}

#[test]
fn an_abort_or_a_fatal_signal_is_a_cut_off_with_what_was_open() {
    for (name, code) in [("ABRT", libc::SIGABRT), ("TERM", libc::SIGTERM), ("KILL", libc::SIGKILL)]
    {
        let sandbox = Sandbox::default();
        let mut host = start(hazard(&sandbox, &["end", "abort"]).env("PHASETOP_RECORD", "own"));
        let viewer = attach_recorder(&sandbox, &host, "./seen");
        // The program makes no further call, so what arrives needed no flush of its own.
        for file in ["./own", "./seen"] {
            wait_for_file(&sandbox, file, |report| {
                report["functions"][0]["self_ns"].as_u64() > Some(5 * MS)
            });
        }
        if name == "ABRT" {
            host.proceed()
        } else {
            signal(host.pid(), name)
        }
        assert_eq!(host.finish().0.signal(), Some(code));
        viewer.finish();
        for report in ["./own", "./seen"].map(|file| report_of_file(&sandbox, file)) {
            assert_eq!(report["status"], "cut-off");
            assert_all_is_there(&report);
        }
    }
}

#[test]
fn an_exit_waits_for_the_end_that_another_thread_has_begun() {
    let report = report_of(&["exit-while-ending"]);
    assert_eq!(report["status"], "finished");
    assert_eq!(sum_of(&report["phases"], "count"), 200);
}

#[test]
fn calls_after_the_end_do_nothing() {
    let ran = Sandbox::default().report(&["--json"], &["hazard", "after-the-end"]).expect_status(0);
    assert_eq!(ran.stderr, "enabled: false\n");
    let report = ran.json();
    assert_eq!((count_of(&report, "InTime"), count_of(&report, "TooLate")), (1, 0));
    assert_eq!((rows(&report["workers"]).len(), rows(&report["counters"]).len()), (1, 0));
}

#[test]
fn a_forked_child_counts_nothing_and_leaves_the_parents_socket() {
    let sandbox = Sandbox::default();
    let mut host = Host::spawn(hazard(&sandbox, &["fork", "40"]).env("PHASETOP_RECORD", "run"));
    let loads: u64 = host.wait_for_line("loads ")["loads ".len()..].parse().unwrap();
    sandbox.report_when(&host, |report| count_of(report, "Load") == loads);
    assert!(host.finish().0.success());

    let report = report_of_file(&sandbox, "./run");
    assert_eq!(["Fork", "Load", "InChild"].map(|phase| count_of(&report, phase)), [40, loads, 0]);
    assert_eq!(named(&report["counters"], "Loads")["value"], loads);
    assert_eq!((&report["status"], rows(&report["workers"]).len()), (&"finished".into(), 3));
}

#[test]
fn the_probes_threads_take_none_of_the_hosts_signals() {
    let sandbox = Sandbox::default();
    Ran::of(hazard(&sandbox, &["signals"]).env("PHASETOP_RECORD", "run")).expect_status(0);
    assert_eq!(count_of(&report_of_file(&sandbox, "./run"), "Signals"), 1);
}

#[test]
fn both_clocks_give_true_times_across_a_stop() {
    for clock in ["", "system"] {
        let sandbox = Sandbox::default();
        let mut command = hazard(&sandbox, &["steady"]);
        let host = start(command.env("PHASETOP_CLOCK", clock).env("PHASETOP_RECORD", "run"));
        sandbox.report_when(&host, |report| count_of(report, "Step") > 0);
        signal(host.pid(), "STOP");
        std::thread::sleep(std::time::Duration::from_millis(100));
        signal(host.pid(), "CONT");
        let steps: u64 = host.finish().1.trim().parse().unwrap();

        let report = report_of_file(&sandbox, "./run");
        let total = number(&named(&report["phases"], "Step")["total_ns"]);
        assert_eq!(count_of(&report, "Step"), steps);
        assert!((steps * MS * 99 / 100..=number(&report["wall_ns"])).contains(&total), "{report}");
    }
}
