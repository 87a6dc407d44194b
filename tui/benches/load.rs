//! How a large trace loads, against Python's `json.load` and against a tenth of its size.
//!
//! `cargo bench -p phasetop --bench load [-- MEGABYTES]` needs `python3`, which takes about eight
//! times the trace's size in memory.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Result, ensure};

const PASSES: [&str; 6] =
    ["SROAPass", "EarlyCSEPass", "InstCombinePass", "GVNPass", "SimplifyCFGPass", "DSEPass"];
const FUNCTIONS: u32 = 50_000;
const THREADS: usize = 8;
/// Prints the seconds that `json.load` alone takes, without the freeing of its result.
const PYTHON: &str = "import json, os, sys, time
start = time.perf_counter(); trace = json.load(open(sys.argv[1]))
print(time.perf_counter() - start, flush=True); os._exit(0)";

/// As LLVM writes them: in end order, with mangled names. Gives how many functions were optimised.
fn write_trace(path: &Path, bytes: u64) -> Result<u64> {
    let (mut out, mut random) = (BufWriter::new(File::create(path)?), fastrand::Rng::with_seed(1));
    let (mut clocks, mut runs) = ([0_u64; THREADS], 0);
    write!(out, r#"{{"traceEvents":["#)?;
    while runs % 1024 != 0 || out.stream_position()? < bytes {
        let (thread, function) = (random.usize(..THREADS), random.u32(..FUNCTIONS));
        let mut event = |name: &str, start: u64, end: u64| {
            let (length, detail) = (end - start, format!("_ZN5crate10item{function:06}Ev"));
            write!(
                out,
                r#"{{"pid":1,"tid":{thread},"ph":"X","ts":{start},"dur":{length},"name":"{name}","args":{{"detail":"{detail}"}}}},"#
            )
        };
        let (start, clock) = (clocks[thread], &mut clocks[thread]);
        for pass in PASSES {
            let length = random.u64(1..200);
            event(pass, *clock + 1, *clock + 1 + length)?;
            *clock += length + 2;
        }
        event("PassManager<Function>", start, *clock)?;
        runs += 1;
    }
    write!(out, r#"{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"clang"}}}}]}}"#)?;
    out.into_inner()?.sync_all()?;
    Ok(runs)
}

/// The best of three, in seconds.
fn load(path: &Path, runs: u64) -> Result<f64> {
    let mut best = f64::MAX;
    for _ in 0..3 {
        let start = Instant::now();
        let output = Command::new(env!("CARGO_BIN_EXE_phasetop"))
            .args(["report", "--json"])
            .arg(path)
            .output()?;
        best = best.min(start.elapsed().as_secs_f64());
        let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        ensure!(report["phases"][0]["count"] == runs, "the report is wrong");
    }
    Ok(best)
}

/// The largest RSS of any child so far, in bytes.
fn children_peak() -> Option<f64> {
    #[cfg(target_os = "linux")]
    {
        use nix::sys::resource::{UsageWho, getrusage};
        Some(getrusage(UsageWho::RUSAGE_CHILDREN).ok()?.max_rss() as f64 * 1024.0)
    }
    #[cfg(not(target_os = "linux"))]
    None
}

fn main() -> Result<ExitCode> {
    let megabytes: u64 = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1000);
    let (folder, bytes) = (tempfile::tempdir()?, megabytes * 1_000_000);
    let path = folder.path().join("trace.json");
    let tenth = load(&path, write_trace(&path, bytes / 10)?)?;
    let whole = load(&path, write_trace(&path, bytes)?)?;
    let memory = children_peak().map(|peak| peak / bytes as f64);
    let python = Command::new("python3").args(["-c", PYTHON]).arg(&path).output()?;
    let python: f64 = String::from_utf8(python.stdout)?.trim().parse()?;

    println!("{megabytes} MB: {whole:.2} s; a tenth: {tenth:.2} s; json.load: {python:.2} s");
    println!("speed against json.load  {:.2} (at least 2)", python / whole);
    println!("time against a tenth's   {:.2} (about 10: at most 12)", whole / tenth);
    memory.inspect(|share| println!("peak RSS against size    {share:.2} (under 0.5)"));
    let is_met =
        python / whole >= 2.0 && whole / tenth <= 12.0 && memory.is_none_or(|share| share < 0.5);
    Ok(ExitCode::from(u8::from(!is_met)))
}
