//! The jobs of make and of scripts, as they are found by looking.

use phasetop_tests::{Host, Terminal, example, named, number, phasetop_binary, rows};
use serde_json::json;

use crate::{names, report, sandbox_with, sorted_names};

/// Two chains, of which the longer does not hold the slowest job.
const CHAINS: &str = "all: b slow\n\tsleep 0.3; touch all\n\
                      b: a\n\tsleep 0.5; touch b\n\
                      a:\n\tsleep 0.5; touch a\n\
                      slow:\n\tsleep 0.7; touch slow\n";

#[test]
fn slots_are_workers_jobs_are_functions_and_the_path_is_an_estimate() {
    let sandbox = sandbox_with(&[("Makefile", CHAINS)]);
    sandbox.phasetop(&["record", "-o", "run.ptop", "--", "make", "-j2"]).expect_status(0);
    let built = report(&sandbox, &["run.ptop"], 0);
    assert_eq!(names(&built["workers"]), ["job-1", "job-2"]);
    assert_eq!(sorted_names(&built["functions"]), ["a", "all", "b", "slow"]);
    assert_eq!(names(&built["phases"])[0], "sleep");
    assert_eq!(built["warnings"], json!([]));

    let (job, make) = (named(&built["jobs"], "slow"), named(&built["jobs"], "make"));
    assert_eq!(job["command"], "/bin/sh -c 'sleep …; touch slow'");
    assert_eq!((&job["parent"], &make["exit"]), (&make["pid"], &json!(0)));
    assert!(number(&job["end_ns"]) - number(&job["start_ns"]) > 650_000_000);
    assert!(number(&job["rss_peak_bytes"]) > 100_000 && number(&job["cpu_ns"]) > 0);

    assert!(number(&built["rss_peak_bytes"]) >= number(&job["rss_peak_bytes"]));

    assert_eq!(names(&built["critical_path"]), ["a", "b", "all"]);
    assert_eq!(built["critical_path"][0]["quality"], "estimated");
    let last = named(&built["functions"], "all");
    assert!(number(&last["weighted_ns"]).abs_diff(number(&last["total_ns"])) < 30_000_000);
    assert_eq!(rows(&built["idle_stretches"]).last().unwrap()["waited_for"], "all");

    let refused = sandbox.phasetop(&["report", "--forecast", "4", "run.ptop"]).expect_status(2);
    assert!(refused.stderr.contains("only guessed from timing"), "{refused:?}");
}

#[test]
fn a_running_build_is_attached_to_by_its_id() {
    let sandbox = sandbox_with(&[("Makefile", "stamp:\n\t@echo ready; head -n 1 > stamp\n")]);
    let mut make = Host::spawn(&mut sandbox.command("make"));
    make.wait_for_line("ready");
    let now =
        sandbox.report_when(&make, |report| report["workers"][0]["open"][0]["name"] == "head");
    assert_eq!(now["workers"][0]["function"], "stamp");
    assert_eq!(
        (&named(&now["jobs"], "stamp")["end_ns"], &now["warnings"]),
        (&json!(null), &json!([]))
    );
    make.finish();
}

#[test]
fn a_kill_names_the_jobs_that_ran_together_and_their_rss() {
    let makefile = "all: big small\n\
                    big:\n\t@x=$$(head -c 30000000 /dev/zero | tr '\\0' x); sleep 0.5; touch go; kill -9 $$$$; touch big\n\
                    small:\n\t@until test -e go; do sleep 0.1; done; sleep 0.5; touch small\n";
    let sandbox = sandbox_with(&[("Makefile", makefile)]);
    let words = ["record", "--every-process", "-o", "run.ptop", "--", "make", "-j2"];
    sandbox.phasetop(&words).expect_status(2);
    let built = report(&sandbox, &["run.ptop"], 0);
    let kill = &built["kills"][0];
    assert_eq!((&kill["name"], names(&kill["running"])), (&json!("big"), vec!["big", "small"]));
    assert!(number(&kill["running"][0]["rss_bytes"]) > 30_000_000);
    assert_eq!(named(&built["jobs"], "big")["signal"], 9);
    let text = sandbox.phasetop(&["report", "run.ptop"]).stdout;
    assert!(text.contains("big was killed by SIGKILL") && text.contains("MiB  small"), "{text}");
    assert!(kill["out_of_memory"] == false && !text.contains("of memory"), "{text}");
}

#[test]
fn a_build_that_is_killed_names_what_it_was_running() {
    let makefile = "stamp:\n\t@sleep 0.4; kill -TERM $$PPID; sleep 0.4; touch stamp\n";
    let built = report(&sandbox_with(&[("Makefile", makefile)]), &["--", "make"], 143);
    assert_eq!((&built["status"], names(&built["functions"])[0]), (&json!("cut-off"), "stamp"));
}

#[test]
fn probes_keep_their_own_rows_and_enter_leads_from_a_job_to_them() {
    let makefile = format!("all:\n\tsleep 0.4\n\t{} main.c\n", example("one_file"));
    let sandbox = sandbox_with(&[("Makefile", &makefile), ("main.c", "")]);
    let words = ["record", "--every-process", "-o", "run.ptop", "--", "make"];
    sandbox.phasetop(&words).expect_status(0);
    let built = report(&sandbox, &["run.ptop"], 0);
    assert_eq!(sorted_names(&built["functions"]), ["main.c", "prelude.h"]);
    assert_eq!(
        (names(&built["phases"]), names(&built["processes"])),
        (vec!["Parse"], vec!["one_file"])
    );
    assert_eq!((rows(&built["workers"]).len(), &built["workers"][0]["id"]), (1, &json!(1)));
    assert_eq!(names(&built["critical_path"]), ["sleep", "one_file main.c"]);

    let mut terminal = Terminal::open(sandbox.command(phasetop_binary()).arg("run.ptop"), 120, 30);
    let tabs = terminal.wait_for(&["jobs"]);
    let before = tabs.split(" jobs").next().unwrap();
    terminal.press(&format!("]{}", &before[before.len() - 1..]));
    terminal.wait_for(&["Critical path", "one_file main.c", "weighted"]);
    terminal.press("C");
    terminal.wait_for(&["Idle slots"]);
    terminal.press("j");
    terminal.wait_for(&["▶ one_file main.c"]);
    terminal.press("\r");
    terminal.wait_until(|screen| screen.contains("Parse") && !screen.contains("Idle slots"));
}

#[test]
fn no_environment_is_recorded_and_arguments_can_be_kept_out() {
    let script = "sh -c 'sleep 0.3; true --token=hunter2'; true";
    let sandbox = sandbox_with(&[]);
    let record = |flags: &[&str]| {
        let mut command = sandbox.command(phasetop_binary());
        command.arg("record").args(flags).env("API_KEY", "swordfish");
        assert!(command.status().unwrap().success());
        report(&sandbox, &[flags[1]], 0).to_string()
    };
    let whole = record(&["-o", "whole.ptop", "--keep-arguments", "--", "sh", "-c", script]);
    assert!(whole.contains("hunter2") && !whole.contains("swordfish"));
    for flags in [
        &["-o", "live.ptop", "--hide-arguments", "--", "sh", "-c", script][..],
        &["-o", "copy.ptop", "--hide-arguments", "whole.ptop"],
    ] {
        let hidden = record(flags);
        assert!(hidden.contains(r#""command":"sleep""#) && !hidden.contains("hunter2"), "{hidden}");
    }
}

#[test]
fn a_diff_says_which_jobs_are_new_gone_or_slower() {
    let sandbox = sandbox_with(&[]);
    for (file, script) in [
        ("old.ptop", "sh -c 'sleep 0.1; touch kept'; sh -c 'sleep 0.1; touch gone'; true"),
        ("new.ptop", "sh -c 'sleep 0.8; touch kept'; sh -c 'sleep 0.1; touch new'; true"),
    ] {
        let words = ["record", "--every-process", "-o", file, "--", "sh", "-c", script];
        sandbox.phasetop(&words).expect_status(0);
    }
    let diff =
        sandbox.phasetop(&["diff", "--json", "old.ptop", "new.ptop"]).expect_status(0).json();
    let states = ["kept", "gone", "new"].map(|name| &named(&diff["jobs"], name)["state"]);
    assert_eq!(states, ["both", "vanished", "new"], "{diff}");
    assert_eq!(
        (&diff["phases"], &named(&diff["tools"], "sleep")["checked"]),
        (&json!([]), &json!(false))
    );
    let kept = named(&diff["jobs"], "kept");
    assert!(number(&kept["new"]) > number(&kept["old"]), "{diff}");
}

#[test]
fn a_brief_tool_that_scans_may_have_missed_has_not_vanished() {
    let sandbox = sandbox_with(&[]);
    let record = |file, last| {
        let script = format!("sleep 0.2; env true; env true; {last}; true");
        std::fs::write(sandbox.path().join("all.sh"), script).unwrap();
        sandbox.phasetop(&["record", "-o", file, "--", "sh", "all.sh"]).expect_status(0);
    };
    record("new.ptop", ":");
    // On a busy machine the tool may be missed, or take too long to count as brief.
    let brief_tool = (0..30).find_map(|_| {
        record("old.ptop", "timeout 0.06 sleep 9");
        let diff = sandbox.phasetop(&["diff", "--json", "old.ptop", "new.ptop"]).json();
        let row = rows(&diff["tools"]).iter().find(|row| row["name"] == "timeout")?;
        (number(&row["old"]) < 100_000_000 && row["old_quality"] != "exact").then(|| row.clone())
    });
    assert_eq!(brief_tool.unwrap()["state"], "unknown");
}

#[test]
fn two_programs_that_are_compared_through_a_shell_are_one_row() {
    let sandbox = sandbox_with(&[("old.sh", "sleep 0.2"), ("new.sh", "sleep 0.2")]);
    for program in ["before", "after"] {
        std::fs::copy("/bin/sh", sandbox.path().join(program)).unwrap();
    }
    for (old, new, row) in [
        ("./before old.sh | cat", "./after old.sh | cat", "before → after old.sh"),
        ("sh old.sh; true", "sh new.sh; true", "old.sh → new.sh"),
    ] {
        let words = ["diff", "--json", "--runs=2", "--warmup=0", "--old", old, "--new", new];
        let diff = sandbox.phasetop(&words).expect_status(0).json();
        for table in ["jobs", "functions", "tools"] {
            assert!(rows(&diff[table]).iter().all(|row| row["state"] == "both"), "{diff}");
        }
        assert!(number(&named(&diff["jobs"], row)["new"]) > 150_000_000, "{diff}");
    }
}
