//! Viewers that stall, quit or send junk never hold up the host or change its totals.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use phasetop_ledger::Message;
use phasetop_protocol::frame;
use phasetop_tests::{Host, Ran, Sandbox, named, number, phasetop_binary, signal, wait_for};
use serde_json::Value;

use crate::*;

const NAMES: u64 = 120_000;

fn start_flood(sandbox: &Sandbox) -> Host {
    start(&mut hazard(sandbox, &["flood", &NAMES.to_string()]))
}

fn run_flood(host: &mut Host) {
    host.proceed();
    host.wait_for_line("ready");
}

#[track_caller]
fn assert_flood_adds_up(report: &Value) {
    assert_eq!(count_of(report, "Tiny"), NAMES);
    assert_eq!(named(&report["phases"], "Tiny")["exact"], true);
    assert_eq!(sum_of(&report["functions"], "count"), NAMES + NAMES / 8 + 1);
    assert_eq!(sum_of(&report["functions"], "self_ns"), sum_of(&report["workers"], "busy_ns"));
    assert_eq!(report["functions"][0]["name"], "slow_and_last");
    assert_warns(report, "are merged into (other)");
    // It is heavy only in sum, and first comes when the table is full.
    let often = named(&report["functions"], "often");
    assert!(number(&often["count"]) > NAMES / 10, "{often}");
    assert!(often["count"] == NAMES / 8 || often["exact"] == false, "{often}");
    assert!(number(&report["rss_peak_bytes"]) < 32 << 20, "{}", report["rss_peak_bytes"]);
}

#[test]
fn with_no_viewer_a_slow_function_that_comes_last_ranks_first() {
    let sandbox = Sandbox::default();
    let mut host = start_flood(&sandbox);
    run_flood(&mut host);
    assert_flood_adds_up(&sandbox.report_when(&host, |_| true));
}

#[test]
fn a_stopped_viewer_holds_up_no_worker_and_catches_up() {
    let sandbox = Sandbox::default();
    let mut host = start_flood(&sandbox);
    let viewer = attach_recorder(&sandbox, &host, "./seen");
    signal(viewer.pid(), "STOP");
    run_flood(&mut host);
    signal(viewer.pid(), "CONT");
    wait_for_file(&sandbox, "./seen", |report| report["functions"][0]["name"] == "slow_and_last");
    assert!(host.finish().0.success() && viewer.finish().0.success());
    assert_flood_adds_up(&report_of_file(&sandbox, "./seen"));
}

#[test]
fn a_viewer_that_is_stopped_at_the_end_sees_a_cut_off() {
    let sandbox = Sandbox::default();
    let mut host = start_flood(&sandbox);
    let viewer = attach_recorder(&sandbox, &host, "./seen");
    signal(viewer.pid(), "STOP");
    run_flood(&mut host);
    assert!(host.finish().0.success());
    signal(viewer.pid(), "CONT");
    viewer.finish();
    assert_eq!(report_of_file(&sandbox, "./seen")["status"], "cut-off");
}

/// Ends a host that runs `steady`, and checks its own recording against its own count.
#[track_caller]
fn assert_steady_is_unharmed(sandbox: &Sandbox, host: Host) {
    let (status, steps) = host.finish();
    assert!(status.success(), "{status}");
    let report = report_of_file(sandbox, "./run");
    assert_eq!(count_of(&report, "Step").to_string(), steps.trim());
    assert_eq!(report["status"], "finished");
}

fn start_steady(sandbox: &Sandbox) -> Host {
    start(hazard(sandbox, &["steady"]).env("PHASETOP_RECORD", "run"))
}

#[test]
fn a_viewer_that_quits_raises_no_sigpipe() {
    let sandbox = Sandbox::default();
    let host = start_steady(&sandbox);
    drop(attach_recorder(&sandbox, &host, "./seen"));
    // With only its reading end shut, the probe's next write is what finds out.
    let mut client = UnixStream::connect(socket_of(&sandbox)).unwrap();
    client.read_exact(&mut [0; 20]).unwrap();
    client.shutdown(std::net::Shutdown::Read).unwrap();
    sandbox.report_when(&host, |_| true);
    assert_steady_is_unharmed(&sandbox, host);
}

#[test]
fn a_client_that_sends_junk_is_dropped() {
    let sandbox = Sandbox::default();
    let host = start_steady(&sandbox);
    let framed = |bytes: &[u8]| [&frame::header(), bytes].concat();
    let noise: Vec<u8> =
        (0..50_000_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    for junk in [
        b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        framed(&noise),
        framed(&u32::MAX.to_le_bytes()),
        // A focus that claims 2^64 - 1 names, and a frame that is legal but far too long.
        framed(&[&[10, 0, 0, 0, 26, 253][..], &[255; 8]].concat()),
        framed(&[&(4_u32 << 20).to_le_bytes()[..], &[26; 300 << 10]].concat()),
    ] {
        let mut client = UnixStream::connect(socket_of(&sandbox)).unwrap();
        // Either may fail, if the probe hangs up first. Were it never to, the read would not end.
        let _ = client.write_all(&junk);
        let _ = client.read_to_end(&mut Vec::new());
    }
    assert_steady_is_unharmed(&sandbox, host);
}

#[test]
fn a_hundred_idle_clients_lock_out_no_viewer() {
    let sandbox = Sandbox::default();
    let host = start_steady(&sandbox);
    let viewer = attach_recorder(&sandbox, &host, "./seen");
    let connect = |_| UnixStream::connect(socket_of(&sandbox)).unwrap();
    let _clients: Vec<UnixStream> = (0..100).map(connect).collect();
    sandbox.report_when(&host, |report| count_of(report, "Step") > 0);
    #[cfg(target_os = "linux")]
    assert!(std::fs::read_dir(format!("/proc/{}/fd", host.pid())).unwrap().count() < 40);
    assert_steady_is_unharmed(&sandbox, host);
    viewer.finish();
    assert_eq!(report_of_file(&sandbox, "./seen")["status"], "finished");
}

#[test]
fn one_viewer_too_many_is_told_why() {
    let sandbox = Sandbox::default();
    let host = start_steady(&sandbox);
    let attach = |_| {
        let mut viewer = UnixStream::connect(socket_of(&sandbox)).unwrap();
        viewer.write_all(&frame::header()).unwrap();
        viewer
    };
    let viewers: Vec<UnixStream> = (0..16).map(attach).collect();
    // The probe reads requests at each tick, so by the second it has read every header.
    let (mut last, mut decoder, mut ticks) = (&viewers[15], frame::Decoder::default(), 0);
    while ticks < 2 {
        let mut byte = [0];
        last.read_exact(&mut byte).unwrap();
        decoder.feed(&byte);
        ticks += u32::from(matches!(decoder.next_message(), Ok(Some(Message::Tick(_)))));
    }
    let mut refusal = Vec::new();
    UnixStream::connect(socket_of(&sandbox)).unwrap().read_to_end(&mut refusal).unwrap();
    assert!(String::from_utf8_lossy(&refusal).contains("has 16 viewers already"));
    sandbox.phasetop(&["report", "--pid", &host.pid().to_string()]).expect_status(2);
    assert_steady_is_unharmed(&sandbox, host);
}

#[test]
fn a_viewer_that_is_stopped_while_its_command_ends_gets_the_whole_totals() {
    let sandbox = Sandbox::default();
    let script = format!(
        "touch started; read go; {} flood {NAMES} >/dev/null </dev/null; touch ended",
        example("hazard")
    );
    let mut command = sandbox.command(phasetop_binary());
    let mut viewer =
        Host::spawn(command.args(["record", "-o", "./seen", "--", "sh", "-c", &script]));
    let wait_for_file = |name: &str| {
        wait_for(|| sandbox.path().join(name).metadata().map_err(|_| format!("no {name}")))
    };
    wait_for_file("started");
    signal(viewer.pid(), "STOP");
    viewer.proceed();
    wait_for_file("ended");
    signal(viewer.pid(), "CONT");
    assert!(viewer.finish().0.success());
    let report = report_of_file(&sandbox, "./seen");
    assert_eq!(report["status"], "finished");
    assert_flood_adds_up(&report);
}

#[test]
fn a_probe_waits_for_room_in_its_viewers_queue_or_leaves_its_totals() {
    let sandbox = Sandbox::default();
    let socket = sandbox.path().join("viewer.sock");
    let mut viewer = start(&mut hazard(&sandbox, &["full-queue", socket.to_str().unwrap()]));
    Ran::of(hazard(&sandbox, &["out-of-order"]).env("PHASETOP_VIEWER", &socket)).expect_status(0);
    let mut files = sandbox.path().read_dir().unwrap().map(|file| file.unwrap().path());
    let totals = files.find(|path| phasetop_protocol::socket::pid_of_final_totals(path).is_some());
    assert_bystander_is_unharmed(&report_of_file(&sandbox, totals.unwrap().to_str().unwrap()));

    let _host = start(hazard(&sandbox, &["steady"]).env("PHASETOP_VIEWER", &socket));
    viewer.proceed();
    viewer.wait_for_line("a probe has connected");
}

#[test]
fn the_next_viewer_removes_the_folder_of_a_killed_one_and_no_other() {
    let sandbox = Sandbox::default();
    let start = || {
        // The command ends when its input is closed.
        let words = ["run", "--", "sh", "-c", "echo $PHASETOP_VIEWER; read line"];
        let mut viewer = Host::spawn(sandbox.command(phasetop_binary()).args(words));
        let socket = std::path::PathBuf::from(viewer.wait_for_line("phasetop-run-"));
        (viewer, socket)
    };
    let [(killed, abandoned), (killed_too, in_use), (_running, live)] = [(); 3].map(|()| start());
    std::fs::write(in_use.with_file_name("wrapper"), "").unwrap();
    drop((killed, killed_too));
    assert!(abandoned.exists());
    sandbox.phasetop(&["report", "--", "true"]).expect_status(0);
    assert!(in_use.exists() && live.exists());
    assert_eq!(sandbox.temporary().read_dir().unwrap().count(), 2);
}
