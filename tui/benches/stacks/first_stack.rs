//! How long the first sample of a program with 200 MB of debug information takes to be named.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use phasetop_ledger::Message;
use phasetop_protocol::frame::Decoder;

const DEBUG_BYTES: u64 = 200_000_000;
/// Its templates make megabytes of debug information. It is linked in many times over.
const BALLAST: &str = "#include <map>\n#include <regex>\n\
    bool ballast(std::map<std::string, std::wregex>& all) { return std::regex_match(L\"a\", all[\"b\"]); }";
const PROGRAM: &str = "#include <unistd.h>\nint main() { alarm(30); for (volatile int turns = 0;; turns = turns + 1) {} }";

fn run(folder: &Path, words: &[&str]) {
    assert!(
        Command::new(words[0]).args(&words[1..]).current_dir(folder).status().unwrap().success()
    );
}

fn size(folder: &Path, name: &str) -> u64 {
    folder.join(name).metadata().unwrap().len()
}

pub fn measure() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("ballast.cpp"), BALLAST).unwrap();
    std::fs::write(folder.join("main.cpp"), PROGRAM).unwrap();
    run(folder, &["c++", "-g", "-O1", "-c", "ballast.cpp", "main.cpp"]);
    let link = |copies: u64| {
        let start = ["c++", "-Wl,--allow-multiple-definition", "-o", "plain"];
        run(folder, &[&start[..], &vec!["ballast.o"; copies as usize], &["main.o"]].concat());
        size(folder, "plain")
    };
    let (one, two) = (link(1), link(2));
    link(DEBUG_BYTES / (two - one) + 2);
    run(folder, &["objcopy", "--compress-debug-sections=zlib", "plain", "compressed"]);
    println!("From the viewer's start to its first named sample (target: 2 s)");
    for name in ["plain", "compressed"] {
        let time = time_to_first_line(&folder.join(name));
        println!("  {name:10} {:4} MB: {time:.2?}", size(folder, name) / 1_000_000);
    }
}

fn time_to_first_line(program: &Path) -> Duration {
    let mut program = Command::new(program).spawn().unwrap();
    let start = Instant::now();
    let mut viewer = Command::new(env!("CARGO_BIN_EXE_phasetop"))
        .args(["record", "--stacks", "-o", "-", "--pid", &program.id().to_string()])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut decoder, mut bytes, mut has_line) = (Decoder::default(), [0; 4096], false);
    let time = loop {
        match decoder.next_message().unwrap() {
            Some(Message::Profile(changes)) => {
                has_line |=
                    changes.frames.iter().any(|frame| frame.name == "main" && frame.line.is_some());
                if has_line && !changes.counts.is_empty() {
                    break start.elapsed();
                }
            }
            Some(_) => {}
            None => {
                let len = viewer.stdout.as_mut().unwrap().read(&mut bytes).unwrap();
                assert!(len > 0, "no sample was named");
                decoder.feed(&bytes[..len]);
            }
        }
    };
    for child in [&mut viewer, &mut program] {
        child.kill().unwrap();
        child.wait().unwrap();
    }
    time
}
