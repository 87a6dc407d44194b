//! Writes the logs of builds, and a memory profile.

use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::path::Path;

use fastrand::Rng;

/// Writes `heading`, and then what `item` gives for each number below `items`.
fn write(
    path: &Path,
    heading: &str,
    items: u32,
    mut item: impl FnMut(u32, &mut Rng) -> String,
) -> Result<()> {
    let (mut out, mut random) = (BufWriter::new(File::create(path)?), Rng::with_seed(1));
    out.write_all(heading.as_bytes())?;
    for number in 0..items {
        out.write_all(item(number, &mut random).as_bytes())?;
    }
    out.flush()
}

/// A build on 16 slots. As in ninja's own log, the jobs are in the order of their ends.
pub fn write_ninja_log(path: &Path, jobs: u32) -> Result<()> {
    let mut running: Vec<(u32, u32)> = (1..=16).map(|slot| (100 * slot, 0)).collect();
    write(path, "# ninja log v5\n", jobs, |job, random| {
        let slot = running.iter_mut().min().expect("there are slots");
        let (end, start) = *slot;
        *slot = (end + random.u32(50..3000), end);
        format!("{start}\t{end}\t0\tobj/part{:03}/source{job:06}.o\t{job:x}\n", job % 300)
    })
}

/// What rustc prints with `-Ztime-passes` under cargo.
pub fn write_time_passes(path: &Path, crates: u32) -> Result<()> {
    write(path, "", crates, |number, _| {
        let line = |seconds, pass: &str| {
            format!("time:   {seconds}; rss:   37MB ->   38MB (   +1MB)\t{pass}\n")
        };
        let passes: String = (0..40).map(|pass| line("0.006", &format!("pass_{pass}"))).collect();
        format!("   Compiling crate{number} v0.1.0\n{passes}{}", line("0.250", "total"))
    })
}

/// What GCC prints with `-ftime-report` under make.
pub fn write_time_report(path: &Path, files: u32) -> Result<()> {
    write(path, "", files, |number, _| {
        let row = |pass| {
            format!(" pass {pass:<30}:   0.01 (  2%)   0.00 (  0%)   0.01 (  2%)  1576k (  2%)\n")
        };
        format!(
            "g++ -ftime-report -c source{number}.cpp\n\n\
             Time variable                 usr           sys          wall           GGC\n{} \
             TOTAL                      :   0.40          0.00          0.40           63M\n",
            (0..40).map(row).collect::<String>()
        )
    })
}

/// What `llvm-profdata show --memory` prints of an indexed profile.
pub fn write_memory_profile(path: &Path, contexts: u32) -> Result<()> {
    write(path, "---\nHeapProfileRecords:\n", contexts, |number, random| {
        let frame = |depth: u32| {
            let function = depth * 100 + random.u32(..3);
            format!(
                "          - {{ Function: {function:#x}, LineOffset: 1, Column: 2, IsInlineFrame: false }}\n"
            )
        };
        format!(
            "  - GUID: {number:#x}\n    AllocSites:\n      - Callstack:\n{}        \
             MemInfoBlock:\n          AllocCount: 5\n          TotalSize: 320\n          \
             TotalLifetime: 2\n          TotalLifetimeAccessDensity: 0\n",
            (1..10).map(frame).collect::<String>()
        )
    })
}
