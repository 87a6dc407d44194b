//! A made-up compiler with a dozen noisy phases in three stages, on which to try `phasetop diff`.
//!
//! ```sh
//! dozen_phases MILLISECONDS [PHASE PERCENT]
//! ```
//!
//! Each phase works for about that much CPU time, which differs by up to 15% from run to run. The
//! phase that is named works longer by that percentage, all of it in the function `big.c`.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use phasetop_probe as probe;

const STAGES: [(&str, [&str; 4]); 3] = [
    ("Frontend", ["Lex", "Parse", "Resolve", "Check"]),
    ("Optimise", ["Lower", "Inline", "Fold", "Prune"]),
    ("Backend", ["Select", "Schedule", "RegAlloc", "Emit"]),
];
const FILES: [&str; 2] = ["big.c", "other.c"];
const NOISE: f64 = 0.15;

fn main() {
    let _probe = probe::init();
    let argument = |index| std::env::args().nth(index);
    let number = |index| argument(index).map(|text| text.parse::<f64>().expect("a number"));
    let usual = Duration::from_secs_f64(number(1).expect("the milliseconds of a phase") / 1e3);
    let (planted_phase, planted_share) = (argument(2), number(3).unwrap_or(0.0) / 100.0);
    let random = RandomState::new();
    for file in FILES {
        let _function = probe::function(file);
        for (stage, phases) in STAGES {
            let _stage = probe::phase_named(stage);
            for phase in phases {
                let _phase = probe::phase_named(phase);
                let luck = random.hash_one(phase) as f64 / u64::MAX as f64;
                let length = usual.mul_f64(1.0 + NOISE * (2.0 * luck - 1.0));
                work(length / FILES.len() as u32);
                if file == FILES[0] && planted_phase.as_deref() == Some(phase) {
                    work(length.mul_f64(planted_share));
                    probe::counter("Retries").add(1);
                    probe::gauge("Backlog").set(3.0);
                    drop(probe::sync::Mutex::new("RetryQueue", ()).lock());
                }
            }
        }
    }
}

/// Uses this much CPU time, so that it takes longer on a busy machine, as real work does.
fn work(length: Duration) {
    let end = cpu_time() + length;
    while cpu_time() < end {}
}

#[allow(unsafe_code)]
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
