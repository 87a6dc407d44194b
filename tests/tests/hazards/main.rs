//! What can go wrong in a probed program, with real processes and signals, and the right outcome.

mod c_hosts;
mod endings;
mod forks;
mod limits;
mod misuse;
mod sockets;
mod threads;
mod users;
mod viewers;

use std::path::PathBuf;
use std::process::Command;

use phasetop_tests::{Host, Sandbox, example, named, number, phasetop_binary, rows};
use serde_json::Value;

const MS: u64 = 1_000_000;

fn hazard(sandbox: &Sandbox, scenario: &[&str]) -> Command {
    let mut command = sandbox.command(example("hazard"));
    command.args(scenario);
    command
}

/// Starts a command, and waits until it prints `ready`.
fn start(command: &mut Command) -> Host {
    let mut host = Host::spawn(command);
    host.wait_for_line("ready");
    host
}

/// The report of a scenario that runs to its end, during which the probe prints nothing.
#[track_caller]
fn report_of(scenario: &[&str]) -> Value {
    let program = [&["hazard"], scenario].concat();
    let ran = Sandbox::default().report(&["--json", "--top", "0"], &program).expect_status(0);
    assert_eq!(ran.stderr, "");
    ran.json()
}

/// The report of a scenario that stays alive at its end. One with megabytes to flush might not
/// manage that, in a debug build on a busy machine, within the time that an exit allows.
#[track_caller]
fn report_of_large(scenario: &[&str]) -> Value {
    let sandbox = Sandbox::default();
    let host = start(hazard(&sandbox, scenario).env("HAZARD_STAY", "1"));
    let report = sandbox.report_when(&host, |_| true);
    assert!(host.finish().0.success());
    report
}

#[track_caller]
fn report_of_file(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.phasetop(&["report", "--json", "--top", "0", file]).expect_status(0).json()
}

/// A viewer that stays attached and records to `file`. This returns once it has heard from the probe.
fn attach_recorder(sandbox: &Sandbox, host: &Host, file: &str) -> Host {
    let mut command = sandbox.command(phasetop_binary());
    let viewer =
        Host::spawn(command.args(["record", "-o", file, "--pid", &host.pid().to_string()]));
    wait_for_file(sandbox, file, |report| report["rss_bytes"].is_u64());
    viewer
}

#[track_caller]
fn wait_for_file(sandbox: &Sandbox, file: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
    phasetop_tests::wait_for(|| {
        let ran = sandbox.phasetop(&["report", "--json", file]);
        serde_json::from_str(&ran.stdout).ok().filter(&is_wanted).ok_or_else(|| format!("{ran:#?}"))
    })
}

/// The socket of the sandbox's one probe.
fn socket_of(sandbox: &Sandbox) -> PathBuf {
    sandbox.sockets().read_dir().unwrap().next().unwrap().unwrap().path()
}

/// 0 for a phase that the report lacks.
fn count_of(report: &Value, phase: &str) -> u64 {
    let row = rows(&report["phases"]).iter().find(|row| row["name"] == phase);
    row.map_or(0, |row| number(&row["count"]))
}

fn sum_of(list: &Value, key: &str) -> u64 {
    rows(list).iter().map(|row| number(&row[key])).sum()
}

#[track_caller]
fn assert_warns(report: &Value, text: &str) {
    assert!(report["warnings"].to_string().contains(text), "{}", report["warnings"]);
}

/// For a program with one worker: no time is longer than the run, and the bystander's are right.
#[track_caller]
fn assert_bystander_is_unharmed(report: &Value) {
    for (list, name) in [("phases", "Bystander"), ("functions", "bystander")] {
        let row = named(&report[list], name);
        assert!(row["count"] == 1 && number(&row["total_ns"]) >= 19 * MS, "{row}");
        assert_eq!(row["self_ns"], row["total_ns"]);
    }
    let wall = number(&report["wall_ns"]);
    for list in ["phases", "paths", "functions"] {
        assert!(sum_of(&report[list], "self_ns") <= wall);
        for row in rows(&report[list]) {
            assert!(row["total_ns"].as_u64().is_none_or(|total| total <= wall), "{row}");
        }
    }
}
