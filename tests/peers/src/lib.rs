//! The measurement that every profiler's program in `examples/` goes through.
//!
//! Each has an executable of its own, because Tracy starts its threads as soon as it is loaded.

#[path = "../../benches/meter/mod.rs"]
pub mod meter;

pub const SPANS: usize = 10_000_000;
/// Profilers that hand spans over by frame, or by trace, get one for so many spans.
pub const SPANS_A_FRAME: usize = 10_000;

const FUNCTIONS: usize = 1_000_000;
const NAME_BYTES: usize = 40;
/// With this argument, a program measures functions instead of empty spans.
pub const FUNCTIONS_FLAG: &str = "--functions";

/// Times `spans`, which makes [`SPANS`] empty ones, and the work that they leave to other threads.
pub fn measure(spans: impl FnOnce()) {
    measure_each(SPANS, spans);
}

pub fn wants_functions() -> bool {
    std::env::args().any(|argument| argument == FUNCTIONS_FLAG)
}

/// Times `function` for a million distinct names. It opens a span of that name, with four phases in
/// it, one after the other.
pub fn measure_functions(mut function: impl FnMut(&str)) {
    let name = |number| format!("compiler::backend::lowering::f{number:010}");
    let names: String = (0..FUNCTIONS).map(name).collect();
    measure_each(FUNCTIONS, || {
        (0..FUNCTIONS).for_each(|at| function(&names[at * NAME_BYTES..][..NAME_BYTES]));
    });
}

fn measure_each(count: usize, work: impl FnOnce()) {
    meter::wait_until_quiet();
    let mut wall = f64::NAN;
    let cpu = meter::Cpu::per_span(count, || {
        let start = std::time::Instant::now();
        work();
        wall = start.elapsed().as_nanos() as f64 / count as f64;
        meter::wait_until_quiet();
    });
    meter::child::answer(&[cpu.thread, cpu.process, wall, meter::peak_rss_mib()]);
}
