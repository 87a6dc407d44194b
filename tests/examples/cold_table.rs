//! A large table that is built once and hardly read, a list that is read now and then, and a small
//! busy cache: one context of each class.
//!
//! ```sh
//! cargo build --release --example cold_table
//! phasetop report --memory --memprof-ave-lifetime-cold-threshold 1 --memprof-use-hot-hints \
//!     -- target/release/examples/cold_table
//! ```

use std::alloc::System;
use std::time::{Duration, Instant};

use phasetop_probe::{self as probe, Counted, TrackingAllocator};

#[global_allocator]
static ALLOC: TrackingAllocator<System> = TrackingAllocator::new(System);

const SIEVED: usize = 16 << 20;

fn main() {
    let probe = probe::init();

    let mut phase = probe::phase!("BuildSieve");
    let is_composite = Counted::new(sieve());
    probe::next_phase!(phase, "ListPrimes");
    let small_primes: Vec<usize> = (2..4096).filter(|&number| !is_composite[number]).collect();
    let small_primes = Counted::new(small_primes);
    probe::next_phase!(phase, "MakeCache");
    let mut last_digits = Counted::new(vec![0_u32; 10]);

    probe::next_phase!(phase, "Count");
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(1500) {
        // One call stands for the whole scan.
        let sum: usize = small_primes.bulk(small_primes.len() as u64).iter().sum();
        (0..10_000).for_each(|step| last_digits[(sum + step * step) % 10] += 1);
    }
    println!("last digits: {last_digits:?}");

    // Ending the run here shows the tables as still live.
    drop(phase);
    drop(probe);
}

fn sieve() -> Vec<bool> {
    let mut is_composite = vec![false; SIEVED];
    for number in 2..SIEVED.isqrt() {
        if !is_composite[number] {
            (number * number..SIEVED)
                .step_by(number)
                .for_each(|multiple| is_composite[multiple] = true);
        }
    }
    is_composite
}
