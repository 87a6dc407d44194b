//! The CPU time of a report with `--stacks`, against `perf record` and `perf report` at the same rate.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Two threads compile and match regular expressions for ten seconds, deep in inlined templates.
const PROGRAM: &str = r#"#include <chrono>
#include <regex>
#include <thread>
void work() {
    auto end = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    for (int n = 0; std::chrono::steady_clock::now() < end; n++)
        std::regex_search(std::string(40, 'a'), std::regex("(a|b)+[c-z]*" + std::to_string(n)));
}
int main() { std::thread other(work); work(); other.join(); }"#;

/// Runs a tool, and gives its own CPU time and that of its children, in seconds.
fn cpu_of(folder: &Path, words: &[&str]) -> (f64, f64) {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    let mut tool = command.spawn().unwrap();
    // Its times can be read from its end until it is waited for.
    let ticks: Vec<f64> = loop {
        std::thread::sleep(Duration::from_millis(100));
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", tool.id())).unwrap();
        if let Some((_, fields)) = stat.rsplit_once(") Z ") {
            break fields.split(' ').skip(10).take(4).map(|field| field.parse().unwrap()).collect();
        }
    };
    assert!(tool.wait().unwrap().success(), "{words:?}");
    ((ticks[0] + ticks[1]) / 100.0, (ticks[2] + ticks[3]) / 100.0)
}

pub fn measure() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("main.cpp"), PROGRAM).unwrap();
    cpu_of(folder, &["c++", "-g", "-O2", "-pthread", "-o", "program", "main.cpp"]);

    let viewer = env!("CARGO_BIN_EXE_phasetop");
    let (ours, _) = cpu_of(folder, &[viewer, "report", "--stacks", "--", "./program"]);
    let sampling = ["-e", "task-clock", "-F", "99", "--call-graph", "dwarf"];
    let (record, _) =
        cpu_of(folder, &[&["perf", "record"], &sampling[..], &["./program"]].concat());
    println!(
        "A report on 10 s of two threads takes {ours:.2} s of CPU time (target: half of perf's)"
    );
    for flag in ["--inline", "--no-inline"] {
        // Its children are `addr2line`.
        let (own, children) = cpu_of(folder, &["perf", "report", "--stdio", flag]);
        let theirs = record + own + children;
        println!("  perf record and perf report {flag:11} {theirs:5.2} s: {:.2}", ours / theirs);
    }
}
