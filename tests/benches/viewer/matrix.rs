//! Times each way of reading each kind of source, at a usual size and at ten times that.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use phasetop_tests::Sandbox;

use crate::recording::Run;
use crate::screen::{self, viewer};
use crate::{logs, traces};

/// Runs a command, and prints its wall time, CPU time and peak RSS.
const MEASURE: &str = "import os, subprocess, sys, time
start = time.perf_counter(); child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, use = os.wait4(child.pid, 0); assert status == 0
scale = 1 if sys.platform == 'darwin' else 1024
print(time.perf_counter() - start, use.ru_utime + use.ru_stime, use.ru_maxrss * scale)";
/// Reads and parses each file, and exits without freeing the last.
const PYTHON_LOAD: &str = "import json, os, pathlib, sys
path = pathlib.Path(sys.argv[1])
for file in path.iterdir() if path.is_dir() else [path]: trace = json.loads(file.read_bytes())
os._exit(0)";

struct SourceKind {
    /// It also names the file.
    name: &'static str,
    /// What its size counts, and how many of those are usual.
    unit: &'static str,
    usual: u32,
    write: fn(&Path, u32) -> io::Result<()>,
    /// Whether it says when things happened, as a range, a Chrome trace and a seek need.
    has_moments: bool,
}

const fn kind(
    (name, usual, unit): (&'static str, u32, &'static str),
    write: fn(&Path, u32) -> io::Result<()>,
    has_moments: bool,
) -> SourceKind {
    SourceKind { name, unit, usual, write, has_moments }
}

const KINDS: [SourceKind; 8] = [
    kind(("recording", 50_000, "functions"), write_recording, true),
    kind(("trace", 2000, "functions"), |path, size| traces::write_trace(path, size, 8), true),
    kind(("trace", 300, "threads"), write_trace_of_threads, true),
    kind(("clang", 200, "files"), traces::write_folder, true),
    kind(("ninja", 10_000, "jobs"), logs::write_ninja_log, true),
    kind(("time-passes", 500, "crates"), logs::write_time_passes, false),
    kind(("time-report", 500, "files"), logs::write_time_report, false),
    kind(("memprof", 1000, "contexts"), logs::write_memory_profile, false),
];

/// Each function runs once, on one of four workers.
fn write_recording(path: &Path, functions: u32) -> io::Result<()> {
    let (names, functions_a_tick) = (u64::from(functions), 250);
    let ticks = names / 4 / functions_a_tick;
    let run = Run { workers: 4, ticks, functions_a_tick, names, kept_spans: 256 };
    run.write(File::create(path)?, |_| ());
    Ok(())
}

fn write_trace_of_threads(path: &Path, threads: u32) -> io::Result<()> {
    traces::write_trace(path, 2 * threads, threads as usize)
}

/// Seconds and bytes.
#[derive(Clone, Copy)]
struct Usage {
    wall: f64,
    cpu: f64,
    rss: f64,
}

impl Usage {
    /// The best of a few runs, or of fewer if they are long.
    fn of(sandbox: &Sandbox, command: &[&str], most_seconds: f64) -> Self {
        let once = || {
            let mut python = sandbox.command("python3");
            let output = python.args(["-S", "-c", MEASURE]).args(command).stderr(Stdio::piped());
            let output = output.output().unwrap();
            let text = String::from_utf8_lossy(&output.stdout);
            let figures: Vec<f64> = text.split_whitespace().flat_map(str::parse).collect();
            let [wall, cpu, rss] = figures[..] else { panic!("{command:?} failed: {output:?}") };
            Self { wall, cpu, rss }
        };
        let first = once();
        let runs = ((most_seconds / first.wall) as u32).min(3);
        (1..runs).map(|_| once()).fold(first, |best, next| Self {
            wall: best.wall.min(next.wall),
            cpu: best.cpu.min(next.cpu),
            rss: best.rss.min(next.rss),
        })
    }
}

pub fn measure(sandbox: &Sandbox) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("viewer");
    fs::create_dir_all(&folder).unwrap();
    println!(
        "| source | report | of Python | JSON | range | chrome | folded | html | prometheus \
         | record | diff: CPU, wall, RSS | replay | seek back |\n{}|",
        "|---".repeat(13)
    );
    for kind in &KINDS {
        for size in [kind.usual, 10 * kind.usual] {
            let path = folder.join(format!("{}-{size}", kind.name));
            (kind.write)(&path, size).unwrap();
            let cells = measure_source(sandbox, kind, path.to_str().unwrap());
            println!("| {}, {size} {} | {} |", kind.name, kind.unit, cells.join(" | "));
        }
    }
}

/// The cells of one row. Those that have no meaning for this kind of source are empty.
fn measure_source(sandbox: &Sandbox, kind: &SourceKind, path: &str) -> Vec<String> {
    let viewer = viewer();
    let usage = |args: &[&str], most_seconds| {
        Usage::of(sandbox, &[&[&*viewer], args, &[path]].concat(), most_seconds)
    };
    let report = usage(&["report"], 5.0);
    let in_reports = |usage: Usage| format!("{:.1}", usage.cpu / report.cpu);
    let cell = |is_meant: bool, args: &[&str]| match is_meant {
        true => in_reports(usage(args, 0.3)),
        false => String::new(),
    };
    let export = |is_meant, format| cell(is_meant, &["export", "--format", format]);
    let of_python = ["trace", "clang"].contains(&kind.name).then(|| {
        let python = Usage::of(sandbox, &["python3", "-c", PYTHON_LOAD, path], 5.0);
        format!("{:.2}", report.wall / python.wall)
    });
    let (has_times, diff) = (kind.name != "memprof", usage(&["diff", path], 3.0));
    let mut cells = vec![
        format!("{:.2} s, {:.0} MB", report.cpu, report.rss / 1e6),
        of_python.unwrap_or_default(),
        cell(true, &["report", "--json"]),
        cell(kind.has_moments, &["report", "--from", "0.05s"]),
        export(kind.has_moments, "chrome"),
        export(has_times, "folded"),
        export(true, "html"),
        export(has_times, "prometheus"),
        cell(true, &["record", "-o", "run"]),
        format!(
            "{}, {:.1}, {:.1}",
            in_reports(diff),
            diff.wall / report.wall,
            diff.rss / report.rss
        ),
    ];

    let start = Instant::now();
    let mut terminal = screen::open(sandbox, &["./run"]);
    terminal.wait_for(&["finished", "paused"]);
    cells.push(format!("{:.2} s", start.elapsed().as_secs_f64()));
    let clicks = [110, 85, 60].into_iter().map(screen::click_on_seek_bar);
    let seek = kind.has_moments.then(|| screen::answer_times(&mut terminal, clicks).1);
    cells.push(seek.map(|longest| format!("{longest} ms")).unwrap_or_default());
    cells
}
