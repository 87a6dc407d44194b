//! The measurement that every profiler's program in `examples/` goes through.
//!
//! Each has an executable of its own, because Tracy starts its threads as soon as it is loaded.

#[path = "../../benches/meter/mod.rs"]
pub mod meter;

pub const SPANS: usize = 10_000_000;
/// Profilers that hand spans over by frame, or by trace, get one for so many spans.
pub const SPANS_A_FRAME: usize = 10_000;

/// Times `spans`, which makes [`SPANS`] empty ones, and the work that they leave to other threads.
pub fn measure(spans: impl FnOnce()) {
    meter::wait_until_quiet();
    let cpu = meter::Cpu::per_span(SPANS, || {
        spans();
        meter::wait_until_quiet();
    });
    meter::child::answer(&[cpu.thread, cpu.process, meter::peak_rss_mib()]);
}
