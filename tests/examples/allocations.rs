//! Probed programs with the tracking allocator, for the tests. The first argument names one.

use std::alloc::System;
use std::cell::RefCell;
use std::hint::black_box;

use phasetop_probe::{self as probe, TrackingAllocator};

#[global_allocator]
static ALLOC: TrackingAllocator<System> = TrackingAllocator::new(System);

fn main() {
    let early = black_box(vec![1_u8; 1 << 20]);
    let scenario = std::env::args().nth(1).unwrap_or_default();
    let run = probe::init();
    drop(early);
    match &*scenario {
        "exact" => exact(),
        "handover" => {
            handover(std::env::args().nth(2).map_or(500_000, |count| count.parse().unwrap()))
        }
        "stuck" => stuck(),
        "teardown" => teardown(),
        other => panic!("no scenario is named {other}"),
    }
    drop(run);
    black_box(vec![1_u8; 1 << 20]);
}

fn block(size: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(size))
}

/// On each of 4 threads, for each of 3,000 functions: 100 bytes in Outer and 2 × 700 in Inner.
fn exact() {
    let run = || {
        for item in 0..3000 {
            let _function = probe::function!("{:300}", item % 1000);
            let _outer = probe::phase!("Outer");
            let _held = block(100);
            let _inner = probe::phase_named("Inner");
            drop([block(700), block(700)]);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(run)));
}

/// Three contexts, each of `count` blocks of 100 bytes. Another thread frees one, and reallocates
/// another to twice the size.
fn handover(count: usize) {
    let (mut kept, mut freed, mut grown) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    for _ in 0..count {
        let mut phase = probe::phase!("Kept");
        kept.push(block(100));
        probe::next_phase!(phase, "Freed");
        freed.push(block(100));
        probe::next_phase!(phase, "Grown");
        grown.push(block(100));
    }
    let other = std::thread::spawn(move || {
        let _phase = probe::phase!("Grow");
        drop(freed);
        grown.iter_mut().for_each(|block| block.reserve_exact(200));
        grown
    });
    let _refused = probe::phase!("Refused");
    let mut large = block(1 << 20);
    assert!(large.try_reserve_exact(isize::MAX as usize).is_err());
    std::mem::forget((kept, other.join(), large));
}

fn stuck() {
    let (input, mut line) = (std::io::stdin(), String::new());
    println!("starting");
    let _function = probe::function("parse_expr");
    let _phase = probe::phase!("RegAlloc");
    let _held = [block(10), block(20), block(3 << 20)];
    println!("ready");
    let _ = input.read_line(&mut line);
}

/// Allocates and frees in thread-locals' destructors, before and after the probe's own.
fn teardown() {
    struct Late(Vec<u8>);
    impl Drop for Late {
        fn drop(&mut self) {
            let _phase = probe::phase!("Late");
            self.0 = block(1 << 20);
        }
    }
    thread_local! {
        static BEFORE: RefCell<Late> = RefCell::new(Late(block(1 << 20)));
        static AFTER: RefCell<Late> = RefCell::new(Late(block(1 << 20)));
    }
    for _ in 0..50 {
        let thread = std::thread::spawn(|| {
            BEFORE.with(|_| ());
            drop(probe::phase!("Early"));
            AFTER.with(|_| ());
        });
        thread.join().unwrap();
    }
}
