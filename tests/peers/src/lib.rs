//! The measurement that every profiler's program in `examples/` goes through.
//!
//! Each has an executable of its own, because Tracy starts its threads as soon as it is loaded.

#[path = "../../benches/meter/mod.rs"]
pub mod meter;
pub mod script;
pub mod tracy_reader;

use std::path::PathBuf;
use std::process::Command;

pub const SPANS: usize = 10_000_000;
/// Profilers that hand spans over by frame, or by trace, get one for so many spans.
pub const SPANS_A_FRAME: usize = 10_000;

/// Times `spans`, which makes [`SPANS`] empty ones, and the work that they leave to other threads.
pub fn measure(spans: impl FnOnce()) {
    measure_each(SPANS, spans);
}

fn measure_each(count: usize, work: impl FnOnce()) {
    meter::wait_until_quiet();
    let cpu = meter::Cpu::per_span(count, || {
        work();
        meter::wait_until_quiet();
    });
    meter::child::answer(&[cpu.thread, cpu.process, meter::peak_rss_mib()]);
}

/// Runs a command in this package's folder, and insists that it succeeds.
pub fn run(command: &mut Command) {
    let status = command.current_dir(env!("CARGO_MANIFEST_DIR")).status();
    assert!(status.is_ok_and(|status| status.success()), "{command:?} failed");
}

/// Builds the Rust programs, and gives their folder. They are examples, since `cargo install --git`
/// refuses a repository in which two packages have binaries. And `cargo bench` builds no examples.
pub fn build_examples() -> PathBuf {
    run(Command::new(env!("CARGO")).args(["build", "--release", "--examples"]));
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples")
}
