//! What a later version adds to a stream passes through a recording whole.

use std::fs;
use std::io::Write;
use std::path::Path;

use phasetop_ledger::message::{Hello, Origin};
use phasetop_ledger::{Message, Nanos, Pid};
use phasetop_protocol::{frame, socket};
use phasetop_tests::{Sandbox, Terminal, wait_for};

/// Frames as a later version might send them, in a stream that this version can otherwise read.
fn frames_of_a_later_version() -> Vec<Vec<u8>> {
    let framed = |body: &[u8]| [&(body.len() as u32).to_le_bytes(), body].concat();
    let known = |message| {
        let mut bytes = Vec::new();
        frame::encode(&message, &mut bytes);
        bytes
    };
    vec![
        // A Hello with the label "x", no process id, no start, and an origin numbered 99.
        framed(&[2, 1, b'x', 0, 0, 99]),
        framed(b"\xc8a kind that does not exist yet"),
        // Measures: none of the worker's own or of any path, and 7 of measure 200 for all functions.
        framed(&[32, 0, 0, 1, 200, 7, 0]),
        // A Tick at 5 ns, with a field added at its end.
        framed(&[15, 5, 42]),
        known(Message::Tick(Nanos(9))),
        known(Message::End(())),
    ]
}

fn frames_in(recording: &Path) -> Vec<Vec<u8>> {
    let (mut decoder, mut frames) = (frame::Decoder::default(), Vec::new());
    decoder.feed(&fs::read(recording).unwrap());
    while let Some(frame) = decoder.next_frame().unwrap() {
        frames.push(frame.bytes.to_vec());
    }
    frames
}

#[test]
fn frames_measures_and_variants_of_a_later_version_are_recorded_whole() {
    let (sandbox, sent) = (Sandbox::default(), frames_of_a_later_version());
    fs::write(sandbox.path().join("later.ptop"), [frame::header(), sent.concat()].concat())
        .unwrap();
    sandbox.phasetop(&["record", "-o", "copy.ptop", "./later.ptop"]).expect_status(0);
    assert_eq!(frames_in(&sandbox.path().join("copy.ptop"))[..sent.len()], sent);
}

#[test]
fn run_and_the_viewer_s_save_keep_a_later_probe_s_frames_too() {
    let (sandbox, sent) = (Sandbox::default(), frames_of_a_later_version());
    // The command tells the viewer's address and waits, and this test connects as its probe.
    let script = format!(
        "echo ${} >address.new; mv address.new address; until [ -e sent ]; do sleep 0.05; done",
        socket::env::VIEWER
    );
    let mut run = sandbox.command(phasetop_tests::phasetop_binary());
    run.args(["run", "--record", "run.ptop", "--", "sh", "-c", &script]);
    let mut terminal = Terminal::open(&run, 80, 24);
    let address = wait_for(|| {
        fs::read_to_string(sandbox.path().join("address")).map_err(|error| error.to_string())
    });
    // The viewer corrects a probe's process id, so this Hello has the true one.
    let mut hello = Vec::new();
    let pid = Some(Pid(std::process::id()));
    frame::encode(
        &Message::Hello(Hello { label: "x".into(), pid, started: None, origin: Origin::Probe }),
        &mut hello,
    );
    *hello.last_mut().unwrap() = 99;
    let mut probe = socket::connect(Path::new(address.trim())).unwrap();
    probe.write_all(&[frame::header(), hello.clone(), sent[1..].concat()].concat()).unwrap();
    drop(probe);
    fs::write(sandbox.path().join("sent"), "").unwrap();
    terminal.wait_for(&["The program has finished"]);
    terminal.press("S");
    terminal.wait_for(&["Saved"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
    for file in ["run.ptop", "phasetop-1.ptop"] {
        let recorded = frames_in(&sandbox.path().join(file));
        let missing = [&hello].into_iter().chain(&sent[1..]).find(|sent| !recorded.contains(sent));
        assert_eq!(missing, None, "{file}");
    }
}
