//! How a build folder and a large trace load, against Python's `json` and at ten times the size.
//!
//! `cargo bench -p phasetop --bench load [-- folder | trace]` needs `python3`, 2 GB of disk, and
//! 8 GB of memory for Python to load the trace.

mod inputs;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const FILES: u32 = 2000;
const TRACE_BYTES: u64 = 1_000_000_000;

/// Runs a command, and prints its wall time, CPU time and peak RSS after the command's own output.
const MEASURE: &str = "import os, subprocess, sys, time
start = time.perf_counter(); child = subprocess.Popen(sys.argv[1:]); use = os.wait4(child.pid, 0)[2]
scale = 1 if sys.platform == 'darwin' else 1024
print(time.perf_counter() - start, use.ru_utime + use.ru_stime, use.ru_maxrss * scale)";
/// Reads and parses each file, and exits without freeing the last.
const PYTHON_LOAD: &str = "import json, os, pathlib, sys
path = pathlib.Path(sys.argv[1])
for file in path.iterdir() if path.is_dir() else [path]: trace = json.loads(file.read_bytes())
os._exit(0)";

/// Seconds and bytes.
#[derive(Clone, Copy)]
struct Usage {
    wall: f64,
    cpu: f64,
    rss: f64,
}

impl Usage {
    /// Returns the command's output too.
    fn of(command: &[&str], path: &Path) -> Result<(Self, String)> {
        let output =
            Command::new("python3").args(["-c", MEASURE]).args(command).arg(path).output()?;
        let text = String::from_utf8(output.stdout)?;
        let (own, figures) = text.trim_end().rsplit_once('\n').unwrap_or(("", &text));
        let figures: Vec<f64> = figures.split_whitespace().flat_map(str::parse).collect();
        let [wall, cpu, rss] = figures.try_into().ok().context("the command was not measured")?;
        Ok((Self { wall, cpu, rss }, own.into()))
    }

    fn best(self, other: Self) -> Self {
        Self {
            wall: self.wall.min(other.wall),
            cpu: self.cpu.min(other.cpu),
            rss: self.rss.min(other.rss),
        }
    }
}

/// Loads with phasetop, and checks the count of one phase.
fn load(path: &Path, phase: &str, count: u64) -> Result<Usage> {
    let (usage, report) = Usage::of(&[env!("CARGO_BIN_EXE_phasetop"), "report", "--json"], path)?;
    let report: Value = report.parse()?;
    let phases = report["phases"].as_array().context("the report has no phases")?;
    ensure!(
        phases.iter().any(|row| row["name"] == phase && row["count"] == count),
        "the report is wrong"
    );
    Ok(usage)
}

fn load_with_python(path: &Path) -> Result<Usage> {
    Ok(Usage::of(&["python3", "-c", PYTHON_LOAD], path)?.0)
}

fn best_of(runs: u32, measure: impl Fn() -> Result<Usage>) -> Result<Usage> {
    (1..runs).try_fold(measure()?, |best, _| Ok(best.best(measure()?)))
}

/// Prints a figure beside its target, and says whether it meets it.
fn check(what: &str, figure: f64, most: f64) -> bool {
    println!("  {what:32}{figure:6.2} (at most {most})");
    figure <= most
}

fn compare(title: &str, ours: Usage, python: Usage) -> bool {
    println!(
        "{title}: {:.2} s, {:.2} s of CPU, {:.0} MB of RSS; Python: {:.2} s, {:.2} s of CPU",
        ours.wall,
        ours.cpu,
        ours.rss / 1e6,
        python.wall,
        python.cpu
    );
    println!("  {:32}{:6.2}", "CPU time against Python's", ours.cpu / python.cpu);
    check("time against Python's", ours.wall / python.wall, 0.5)
}

fn folders(scratch: &Path) -> Result<bool> {
    let mut is_met = true;
    for (is_overlapping, title) in [(false, "8 at a time"), (true, "all at once")] {
        let folder = tempfile::tempdir_in(scratch)?;
        let load_folder = |files: u32| load(folder.path(), "ExecuteCompiler", files.into());
        let megabytes = inputs::write_folder(folder.path(), FILES, is_overlapping)? / 1_000_000;
        // In turns, so that both meet the same load on the machine.
        let (mut ours, mut python) = (load_folder(FILES)?, load_with_python(folder.path())?);
        for _ in 1..7 {
            (ours, python) =
                (ours.best(load_folder(FILES)?), python.best(load_with_python(folder.path())?));
        }
        is_met &= compare(&format!("{FILES} files, {megabytes} MB, {title}"), ours, python);
        inputs::write_folder(folder.path(), 10 * FILES, is_overlapping)?;
        let large = best_of(2, || load_folder(10 * FILES))?;
        is_met &= check("CPU time for ten times the files", large.cpu / ours.cpu, 12.0);
        is_met &= check("RSS for ten times the files", large.rss / ours.rss, 12.0);
    }
    Ok(is_met)
}

fn one_trace(scratch: &Path) -> Result<bool> {
    let path = scratch.join("trace.json");
    let load_trace = |bytes| {
        let runs = inputs::write_trace(&path, bytes)?;
        best_of(3, || load(&path, "GVNPass", runs))
    };
    let (tenth, whole) = (load_trace(TRACE_BYTES / 10)?, load_trace(TRACE_BYTES)?);
    Ok(compare("one trace of 1 GB", whole, load_with_python(&path)?)
        & check("CPU time against a tenth's", whole.cpu / tenth.cpu, 12.0)
        & check("RSS against its size", whole.rss / TRACE_BYTES as f64, 0.5))
}

fn main() -> Result<ExitCode> {
    let scratch = tempfile::tempdir()?;
    let is_chosen = |part: &str| std::env::args().any(|word| word == part);
    let are_folders_met = is_chosen("trace") || folders(scratch.path())?;
    let is_trace_met = is_chosen("folder") || one_trace(scratch.path())?;
    Ok(ExitCode::from(u8::from(!(are_folders_met && is_trace_met))))
}
