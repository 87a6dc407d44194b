//! Recordings of each format version, which every later release must open whole.
//!
//! Never make one again. Beside each is what the release that made it reported.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use phasetop_protocol::frame::{Decoder, HEADER_BYTES, KINDS};
use phasetop_tests::Sandbox;
use serde_json::Value;

fn recordings() -> Vec<PathBuf> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("frozen").read_dir().unwrap();
    files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "ptop"))
        .collect()
}

/// Later releases may add keys.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        // Which crate and pass a rise of RSS is put down to is the viewer's guess, and not a fact of
        // the recording. Its release took what ran the longest, and not what ran as RSS rose.
        _ if place.ends_with("v1-cargo.ptop.rss_rises.running") => {}
        // Earlier releases gave the CPU time of a job only under `jobs`.
        (_, Value::Null) if place.ends_with(".functions.cpu_ns") => {}
        (Value::Object(now), Value::Object(then)) => {
            then.iter()
                .for_each(|(key, then)| assert_holds(&now[key], then, &format!("{place}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len(), "{place}");
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn every_frozen_recording_reports_what_it_did() {
    for recording in recordings() {
        let path = recording.to_str().unwrap();
        let now = Sandbox::default()
            .phasetop(&["report", "--json", "--top", "0", path])
            .expect_status(0)
            .json();
        let then =
            serde_json::from_slice(&std::fs::read(recording.with_extension("json")).unwrap())
                .unwrap();
        assert_holds(&now, &then, path);
    }
}

/// JSON shows neither the checksums of source files nor what each thread had open.
#[test]
#[cfg(target_os = "linux")]
fn a_frozen_recording_still_knows_its_source_and_the_spans_of_its_threads() {
    const SOURCE: &str = "void fill(volatile char *block, long size) {\n    \
        for (long at = 0; at < size; at += 8) block[at] = 1;\n}\n";
    let (sandbox, path) =
        (Sandbox::default(), concat!(env!("CARGO_MANIFEST_DIR"), "/frozen/v1-lines.ptop"));
    let folder = sandbox.path().join("env/site-packages/helper");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("fill.c"), SOURCE).unwrap();
    let text = sandbox.phasetop(&["report", path]).expect_status(0).stdout;
    assert!(text.contains("for (long at = 0;"), "{text}");

    let mut command = sandbox.command(phasetop_tests::phasetop_binary());
    let mut terminal = phasetop_tests::Terminal::open(command.arg(path), 100, 24);
    terminal.wait_for(&["finished"]);
    terminal.press("t");
    terminal.wait_for(&["open then", "second · Fill"]);
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
}

#[test]
fn the_frozen_recordings_have_every_kind_of_frame() {
    let mut kinds = BTreeSet::new();
    for bytes in recordings().into_iter().map(|recording| std::fs::read(recording).unwrap()) {
        let mut rest = &bytes[HEADER_BYTES..];
        while let Some((length, frame)) = rest.split_first_chunk() {
            kinds.insert(frame[0]);
            rest = &frame[u32::from_le_bytes(*length) as usize..];
        }
        // The decoder gives the frames in a pack, and not the pack.
        let mut decoder = Decoder::default();
        decoder.feed(&bytes);
        while let Some(frame) = decoder.next_frame().unwrap() {
            kinds.insert(frame.bytes[size_of::<u32>()]);
        }
    }
    // 20 takes a flood and has no payload, and 26 and 75 go only to a probe.
    kinds.extend([20, 26, 75]);
    // The question and the answer about a sample's spans go into no recording.
    kinds.extend([40, 41]);
    assert_eq!(kinds, KINDS.iter().copied().collect());
}
