//! Programs that pass the probe's caps.

use std::time::{Duration, Instant};

use phasetop_ledger::limits::{COUNTERS, FUNCTION_PATHS, NAME_BYTES, STACK_ENDS};
use phasetop_probe as probe;

use crate::wait_for_test;

/// After a line: `count` functions with a span each, and last of all `slow_and_last`.
///
/// Every fourth function is followed by a call of `often`, which is as light as any of them.
pub fn flood(count: usize) {
    wait_for_test();
    let mut longest = Duration::ZERO;
    for number in 0..count {
        let start = Instant::now();
        let function = probe::function!("{number:0100}");
        drop(probe::phase!("Tiny"));
        drop(function);
        drop((number >= count / 2 && number % 4 == 0).then(|| probe::function("often")));
        longest = longest.max(start.elapsed());
    }
    // On a busy machine any function may have been kept waiting, so this one outlasts that.
    let slow = probe::function("slow_and_last");
    std::thread::sleep(Duration::from_millis(300) + 2 * longest);
    drop(slow);
    wait_for_test();
}

/// Two spans of each.
pub fn phase_names(count: usize) {
    let _function = probe::function("all");
    for number in (0..count).chain(0..count) {
        let _phase = probe::phase_named(&format!("P{number}"));
    }
}

/// Every one of `side` phases inside every one of as many others.
pub fn paths(side: usize) {
    let inner: Vec<String> = (0..side).map(|number| format!("Inner{number}")).collect();
    for number in 0..side {
        let _outer = probe::phase_named(&format!("Outer{number}"));
        inner.iter().for_each(|name| drop(probe::phase_named(name)));
    }
}

pub fn counter_names(count: usize) {
    (0..count).for_each(|number| probe::counter(&format!("C{number}")).add(2));
}

/// The longest stack of the longest names, the widest breakdown and the most counters, left open.
pub fn largest_frames() {
    for level in 0..4 * STACK_ENDS {
        std::mem::forget(probe::function!("{level:0NAME_BYTES$}"));
    }
    for number in 0..2 * FUNCTION_PATHS {
        let _phase = probe::phase_named(&format!("{number:0NAME_BYTES$}"));
    }
    (0..COUNTERS).for_each(|number| probe::counter(&format!("C{number}")).add(u64::MAX));
    wait_for_test();
}

/// Each of `side` counters in each of as many phases.
pub fn counter_cells(side: usize) {
    let counters: Vec<_> = (0..side).map(|number| probe::counter(&format!("C{number}"))).collect();
    for number in 0..side {
        let _phase = probe::phase_named(&format!("P{number}"));
        counters.iter().for_each(|counter| counter.add(1));
    }
}

/// So many functions with long names, all open at once.
pub fn open_names(count: usize) {
    (0..count).for_each(|number| std::mem::forget(probe::function!("{number:01000}")));
}
