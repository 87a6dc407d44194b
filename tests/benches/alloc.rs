//! An allocate-and-free pair through the tracking allocator, against the allocator that it wraps.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::time::Instant;

use phasetop_probe::{self as probe, TrackingAllocator};

const PAIRS: usize = 200_000;
const ROUNDS: usize = 40;

/// Nanoseconds a pair, with 64 blocks live at a time.
fn time(allocator: &impl GlobalAlloc, layouts: &[Layout; 64]) -> f64 {
    let (start, mut blocks) = (Instant::now(), [std::ptr::null_mut(); 64]);
    for _ in 0..PAIRS / layouts.len() {
        for (block, &layout) in blocks.iter_mut().zip(layouts) {
            // SAFETY: no size is zero.
            *block = black_box(unsafe { allocator.alloc(layout) });
        }
        for (&block, &layout) in blocks.iter().zip(layouts) {
            // SAFETY: it was just allocated, with this layout.
            unsafe { allocator.dealloc(block, layout) };
        }
    }
    start.elapsed().as_nanos() as f64 / PAIRS as f64
}

fn main() {
    let _probe = probe::init();
    let _phase = probe::phase!("Allocate");
    let tracking = TrackingAllocator::new(System);
    type Size = fn(usize) -> usize;
    let cases: [(&str, Size); 5] = [
        ("16 B", |_| 16),
        ("64 B", |_| 64),
        ("8 to 512 B", |at| 8 + at * 8),
        ("1 KiB", |_| 1024),
        ("one 32 KiB in 64", |at| if at == 0 { 32 << 10 } else { 64 }),
    ];
    println!("{:>18} {:>9} {:>9} {:>6}", "blocks", "system ns", "probe ns", "ratio");
    for (name, size) in cases {
        let layouts = std::array::from_fn(|at| Layout::from_size_align(size(at), 8).unwrap());
        let rounds = (0..ROUNDS).map(|_| (time(&System, &layouts), time(&tracking, &layouts)));
        let (plain, tracked) = rounds
            .fold((f64::MAX, f64::MAX), |best, round| (best.0.min(round.0), best.1.min(round.1)));
        println!("{name:>18} {plain:9.1} {tracked:9.1} {:6.2}", tracked / plain);
    }
}
