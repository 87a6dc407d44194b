//! How much sampling takes from the thread that is sampled.
//!
//! The workload's time is its wall time less its wait for a CPU, so other programs hardly count,
//! while every interrupt and every stop does.

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use phasetop_probe as probe;

const RUN_TIME: Duration = Duration::from_millis(700);
const ROUNDS: usize = 11;
/// A step of the workload takes under a microsecond, so a longer one has been held up.
const LONGEST_STEP: Duration = Duration::from_micros(3);

fn wait_for_cpu() -> Duration {
    let counts = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    Duration::from_nanos(counts.split(' ').nth(1).unwrap().parse().unwrap())
}

/// Prints its steps a second, the share of its time in which it was held up, and its spans a second.
pub fn workload(steps_in_span: u32) {
    let _probe = probe::init();
    let (start, waited) = (Instant::now(), wait_for_cpu());
    let (mut last, mut held_up, mut steps, mut state) = (start, Duration::ZERO, 0_u32, 1_u64);
    while last - start < RUN_TIME {
        let _phase = probe::phase!("Work");
        for _ in 0..steps_in_span {
            for _ in 0..200 {
                state = black_box(state.wrapping_mul(6_364_136_223_846_793_005).rotate_left(7));
            }
            let step = std::mem::replace(&mut last, Instant::now());
            held_up += Some(last - step).filter(|&step| step > LONGEST_STEP).unwrap_or_default();
        }
        steps += steps_in_span;
    }
    let waited = wait_for_cpu() - waited;
    let time = (last - start - waited).as_secs_f64();
    let (speed, held_up) =
        (f64::from(steps) / time, held_up.saturating_sub(waited).as_secs_f64() / time);
    println!("{speed} {held_up} {}", speed / f64::from(steps_in_span));
}

fn run(flags: &[&str], steps_in_span: u32) -> [f64; 3] {
    let output = Command::new(env!("CARGO_BIN_EXE_phasetop"))
        .arg("run")
        .args(flags)
        .arg("--")
        .arg(std::env::current_exe().unwrap())
        .args(["workload", &steps_in_span.to_string()])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).contains("Hottest code"), !flags.is_empty());
    let figures = String::from_utf8(output.stdout).unwrap();
    figures
        .split_whitespace()
        .map(|figure| figure.parse().unwrap())
        .collect::<Vec<_>>()
        .try_into()
        .unwrap()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn measure() {
    println!(
        "Sampling at the default rate against watching alone, median of {ROUNDS} pairs (target: 1%)"
    );
    for (method, steps_in_span) in [("perf", 2000), ("ptrace", 2000), ("perf", 2)] {
        let flags = ["--stacks", "--stack-method", method];
        let pairs: Vec<_> =
            (0..ROUNDS).map(|_| (run(&[], steps_in_span), run(&flags, steps_in_span))).collect();
        let slower = median(pairs.iter().map(|(plain, sampled)| plain[0] / sampled[0] - 1.0));
        let held_up = median(pairs.iter().map(|(plain, sampled)| sampled[1] - plain[1]));
        println!(
            "  {method:6} {:8.0} spans a second: held up {:+.2}% of its time, and {:+.2}% slower",
            pairs[0].0[2],
            100.0 * held_up,
            100.0 * slower
        );
    }
}
