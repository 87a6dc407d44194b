//! What `phasetop cargo build` adds to a clean build of this workspace.
//!
//! `cargo bench -p phasetop --bench build [-- PAIRS]`

use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Result, ensure};

/// In seconds, of this process's children and all under them.
fn cpu_so_far() -> Option<f64> {
    #[cfg(unix)]
    {
        use nix::sys::resource::{UsageWho, getrusage};
        use nix::sys::time::TimeValLike;
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
        Some((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
    }
    #[cfg(not(unix))]
    None
}

/// Its wall time and CPU time, in seconds.
fn clean_build(is_watched: bool) -> Result<[f64; 2]> {
    let target = tempfile::tempdir()?;
    let mut build = Command::new(if is_watched { env!("CARGO_BIN_EXE_phasetop") } else { "cargo" });
    build.args(is_watched.then_some("cargo")).args(["build", "--offline", "--workspace"]);
    build.current_dir(env!("CARGO_MANIFEST_DIR")).env("CARGO_TARGET_DIR", target.path());
    let (start, cpu) = (Instant::now(), cpu_so_far());
    let output = build.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok([
        start.elapsed().as_secs_f64(),
        cpu_so_far().zip(cpu).map_or(f64::NAN, |(now, then)| now - then),
    ])
}

fn main() -> Result<ExitCode> {
    let pairs: usize = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(3);
    // Other work on the machine only ever adds time, so the best of each is compared.
    let mut best = [[f64::NAN; 2]; 2];
    for pair in 0..pairs {
        for is_watched in [pair % 2 == 0, pair % 2 != 0] {
            let [wall, cpu] = clean_build(is_watched)?;
            println!(
                "{:8} {wall:6.1} s, CPU {cpu:6.1} s",
                if is_watched { "phasetop" } else { "cargo" }
            );
            let best = &mut best[usize::from(is_watched)];
            *best = [best[0].min(wall), best[1].min(cpu)];
        }
    }
    let [wall, cpu] = [0, 1].map(|kind| (best[1][kind] / best[0][kind] - 1.0) * 100.0);
    println!("added to wall time {wall:+.1}% (at most 3%), to CPU time {cpu:+.1}%");
    Ok(ExitCode::from(u8::from(wall > 3.0)))
}
