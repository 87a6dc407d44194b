//! Measures a loop's CPU time in a process of its own, against two raw reads of the clock.
//!
//! CPU time leaves out what other programs take, so the ratios hold on a busy machine.
#![allow(unsafe_code, dead_code, reason = "each benchmark uses a part of this")]

pub mod child;

use std::hint::black_box;
use std::time::Duration;

/// Nanoseconds of CPU time.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub thread: f64,
    pub process: f64,
}

fn read_clock(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

impl Cpu {
    pub fn now() -> Self {
        Self {
            thread: read_clock(libc::CLOCK_THREAD_CPUTIME_ID),
            process: read_clock(libc::CLOCK_PROCESS_CPUTIME_ID),
        }
    }

    /// What `work` takes for each of its `spans`.
    pub fn per_span(spans: usize, work: impl FnOnce()) -> Self {
        let before = Self::now();
        work();
        let after = Self::now();
        Self {
            thread: (after.thread - before.thread) / spans as f64,
            process: (after.process - before.process) / spans as f64,
        }
    }

    /// The least disturbed of several rounds. Both of its figures come from that one round.
    pub fn best(rounds: impl IntoIterator<Item = Self>) -> Self {
        let sum = |cpu: &Self| cpu.thread + cpu.process;
        rounds.into_iter().min_by(|a, b| sum(a).total_cmp(&sum(b))).expect("there is a round")
    }
}

/// Waits until the process's other threads have worked off what was queued for them.
pub fn wait_until_quiet() {
    const PAUSE: Duration = Duration::from_millis(30);
    let is_busy = |cpu: Cpu| cpu.process > 0.05 * PAUSE.as_nanos() as f64;
    while is_busy(Cpu::per_span(1, || std::thread::sleep(PAUSE))) {}
}

#[cfg(target_arch = "x86_64")]
fn raw_clock() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
fn raw_clock() -> u64 {
    let count: u64;
    // SAFETY: Unix systems let programs read the virtual counter, and it touches no memory.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack)) };
    count
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn raw_clock() -> std::time::Instant {
    std::time::Instant::now()
}

/// The nanoseconds that two raw reads of the clock take, which no timed span can do without.
pub fn floor() -> f64 {
    const PAIRS: usize = 1_000_000;
    let read_pairs = || (0..PAIRS).for_each(|_| _ = black_box((raw_clock(), raw_clock())));
    Cpu::best((0..9).map(|_| Cpu::per_span(PAIRS, read_pairs))).thread
}

/// The most memory that this process has held, in MiB, or NaN where the system does not say.
pub fn peak_rss_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<f64>().ok());
    kib.unwrap_or(f64::NAN) / 1024.0
}

/// A figure beside its target, if it has one.
pub fn against(figure: f64, most: Option<f64>) -> String {
    match most {
        Some(most) if figure <= most => format!("{figure:5.2} (≤ {most})"),
        Some(most) => format!("{figure:5.2} (OVER {most})"),
        None => format!("{figure:5.2}"),
    }
}
