//! Commands that end oddly, or run on an odd system, under `report --`.
#![cfg(target_os = "linux")]

use std::process::Command;

use phasetop_tests::{
    Host, Ran, Sandbox, example, named, number, phasetop_binary, rows, signal, wait_for,
};
use serde_json::Value;

fn report_of_script(sandbox: &Sandbox, script: &str, program: &str) -> Value {
    let words = ["report", "--json", "--", "sh", "-c", script, &example(program)];
    sandbox.phasetop(&words).expect_status(0).json()
}

#[test]
fn a_stream_that_stops_before_a_normal_exit_is_short_and_not_cut_off() {
    let sandbox = Sandbox::default();
    for how in ["_exit", "exec"] {
        let record = ["record", "-o", "run", "--", &example("abrupt"), how];
        let mut viewer = Host::spawn(sandbox.command(phasetop_binary()).args(record));
        let report = || sandbox.phasetop(&["report", "--json", "./run"]);
        wait_for(|| {
            Some(report().stdout)
                .filter(|text| text.contains(&format!(r#""name":"{how}""#)))
                .ok_or("nothing".into())
        });
        viewer.proceed();
        assert!(viewer.finish().0.success());

        let report = report().expect_status(0).json();
        assert_eq!(report["status"], "finished", "{report}");
        assert_eq!(named(&report["phases"], how)["exact"], false);
        let cause = if how == "exec" { "called exec" } else { "ended normally" };
        assert!(report["warnings"].to_string().contains(cause), "{report}");
        sandbox.phasetop(&["diff", "--fail-over", "0", "./run", "./run"]).expect_status(0);
        std::fs::remove_file(sandbox.path().join("run")).unwrap();
    }
}

#[test]
fn a_viewer_that_is_stopped_while_its_command_ends_gives_whole_totals_or_marks_them() {
    const NAMES: u64 = 120_000;
    let sandbox = Sandbox::default();
    let script = format!("echo $$ >pid; exec \"$0\" flood {NAMES} >said");
    let words = ["report", "--json", "--", "sh", "-c", &script, &example("hazard")];
    let mut viewer = Host::spawn(sandbox.command(phasetop_binary()).args(words));
    let read = |file: &str| std::fs::read_to_string(sandbox.path().join(file)).unwrap_or_default();
    wait_for(|| read("said").contains("ready").then_some(()).ok_or("not ready".into()));
    signal(viewer.pid(), "STOP");
    viewer.proceed();
    viewer.proceed();
    let state = format!("/proc/{}/stat", read("pid").trim());
    wait_for(|| read(&state).contains(") Z").then_some(()).ok_or_else(|| read(&state)));
    signal(viewer.pid(), "CONT");

    let report: Value = serde_json::from_str(&viewer.finish().1).unwrap();
    assert_eq!(report["status"], "finished");
    let tiny = rows(&report["phases"]).iter().find(|row| row["name"] == "Tiny");
    if tiny.is_none_or(|tiny| tiny["count"] != NAMES) {
        assert!(tiny.is_none_or(|tiny| tiny["exact"] == false), "{tiny:?}");
        assert!(report["warnings"].to_string().contains("may be short"), "{}", report["warnings"]);
    }
}

#[test]
fn a_command_is_not_charged_with_the_children_of_the_shell_that_became_phasetop() {
    let script =
        "(x=$(head -c 60000000 /dev/zero | tr '\\0' x)); exec \"$0\" report --json -- true";
    let ran = Ran::of(Sandbox::default().command("sh").args(["-c", script, &phasetop_binary()]));
    let report = ran.expect_status(0).json();
    assert!(report["rss_peak_bytes"].as_u64() < Some(30_000_000), "{report}");
    assert!(number(&report["cpu_ns"]) < 50_000_000, "{report}");
}

#[test]
fn a_command_that_becomes_a_probed_program_is_shown_by_its_probe_however_late() {
    let report = report_of_script(&Sandbox::default(), "sleep 1.2; exec \"$0\" a", "one_file");
    assert_eq!(rows(&report["processes"]).len(), 1);
    assert!(report["cpu_ns"].is_u64() && rows(&report["warnings"]).is_empty(), "{report}");
}

#[test]
fn a_connection_that_inherits_the_listener_s_mode_is_read_whole() {
    let sandbox = Sandbox::default();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/c/bsd_accept.c");
    let shim = sandbox.path().join("bsd_accept.so");
    Ran::of(Command::new("cc").args(["-shared", "-fPIC", source, "-ldl", "-o"]).arg(&shim))
        .expect_status(0);
    let words = ["report", "--json", "--", &example("workload"), "recursion"];
    let ran = Ran::of(sandbox.command(phasetop_binary()).args(words).env("LD_PRELOAD", shim));
    let report = ran.expect_status(0).json();
    assert_eq!(report["status"], "finished");
    assert_eq!(named(&report["phases"], "A")["count"], 2);
}

#[test]
fn a_connection_that_sends_nothing_is_mentioned() {
    let report = Sandbox::default().report(&["--json"], &["abrupt", "hang-up"]).json();
    assert!(report["warnings"].to_string().contains("1 probe connected but sent nothing"));
}

#[test]
fn a_deleted_socket_is_named_as_the_reason_why_no_probe_is_seen() {
    let sandbox = Sandbox::default();
    let report = report_of_script(&sandbox, "rm \"$PHASETOP_VIEWER\"; \"$0\" a", "one_file");
    let warnings = report["warnings"].to_string();
    assert!(warnings.contains("was deleted") && !warnings.contains("init()"), "{warnings}");

    let host = sandbox.start(&["workload", "stuck"]);
    sandbox.report_when(&host, |report| !rows(&report["phases"]).is_empty());
    std::fs::remove_dir_all(sandbox.sockets()).unwrap();
    for words in [&["report"][..], &["report", "workload"], &["report", &host.pid().to_string()]] {
        let ran = sandbox.phasetop(words);
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains("has been deleted") && !said.contains("init()"), "{said}");
    }
}

#[test]
#[ignore = "needs the right to make a pid namespace"]
fn a_probe_in_a_pid_namespace_is_listed_by_the_id_that_the_viewer_knows_it_by() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command("unshare");
    let mut host =
        Host::spawn(command.args(["-pf", "--kill-child", &example("workload"), "stuck"]));
    host.wait_for_line("ready");
    let children = format!("/proc/{0}/task/{0}/children", host.pid());
    let pid = std::fs::read_to_string(children).unwrap();
    let listed = wait_for(|| {
        let listed = sandbox.phasetop(&["list"]).stdout;
        if listed.contains("workload") { Ok(listed) } else { Err(listed) }
    });
    assert_eq!(listed.lines().nth(1).unwrap().split_whitespace().next(), Some(pid.trim()));
}
