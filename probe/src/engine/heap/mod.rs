//! What the tracking allocator does with each call.
//!
//! Bytes and counts are summed by the thread, and go through its ring before its next push or pop,
//! so they are exact. What stays live is estimated from a sample of the blocks.

mod counted;
mod samples;
mod thread;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetop_protocol::limits::MESSAGE_ROWS;
use phasetop_protocol::message::{HeapContext, Message};
use phasetop_protocol::{Bytes, Nanos, PathId};

use super::{clock, local, run};
pub use counted::Block;
use samples::Address;
pub use thread::{Allocated, Seen, ThreadHeap};

/// Whether the program has the tracking allocator. The feature alone does not say so.
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn allocated(address: usize, size: usize) {
    local::with(|local| {
        if !run::is_running() || local.is_inside() {
            // The probe's own start allocates, so this is set before the first sample is taken.
            if !IS_INSTALLED.load(Relaxed) {
                IS_INSTALLED.store(true, Relaxed);
            }
        } else if local.heap.count(size) {
            sample(Address(address), size);
        }
    });
}

#[cold]
fn sample(address: Address, size: usize) {
    local::inside(|| {
        local::with(|local| {
            local.heap.report_if_no_worker();
            if let Some(weight) = local.heap.draw(size) {
                samples::lock().insert(address, size, weight, current_path(), clock::now());
            }
        });
    });
}

/// Call it from [`local::inside`].
fn current_path() -> PathId {
    local::with(|local| {
        local.heap.path(local.position(), || local.ask(|tally| tally.current_path()))
    })
}

#[inline(always)]
pub fn freed(address: usize) {
    if samples::may_hold(Address(address)) {
        free_sampled(Address(address));
    }
}

#[cold]
fn free_sampled(address: Address) {
    with_samples(|samples| {
        samples.take(address).map(|sample| samples.retire(sample, clock::now()))
    });
}

/// Frees a block with `resize`, which leaves it as it was if it gives null.
#[inline(always)]
pub fn freed_unless_null(address: usize, resize: impl FnOnce() -> *mut u8) -> *mut u8 {
    let address = Address(address);
    // Taken out first, because another thread may be given the address at once.
    let sample =
        samples::may_hold(address).then(|| with_samples(|samples| samples.take(address))).flatten();
    let block = resize();
    if let Some(sample) = sample {
        with_samples(|samples| {
            if block.is_null() {
                samples.put(address, sample)
            } else {
                samples.retire(sample, clock::now())
            };
            Some(())
        });
    }
    block
}

fn with_samples<T>(work: impl FnOnce(&mut samples::Samples) -> Option<T>) -> Option<T> {
    run::is_running().then(|| local::inside(|| work(&mut samples::lock())))??
}

/// The estimate of all live bytes, if there is one.
pub fn live() -> Option<Bytes> {
    IS_INSTALLED.load(Relaxed).then(|| samples::lock().live())
}

/// Tells viewers of the contexts that have changed.
#[derive(Default)]
pub struct Reporter {
    sent: BTreeMap<PathId, HeapContext>,
    next: Nanos,
}

impl Reporter {
    /// Every tick would double the size of a recording.
    const PERIOD: Nanos = Nanos::from_millis(250);

    pub fn changes(&mut self, now: Nanos, is_urgent: bool) -> Vec<Message> {
        if now < self.next && !is_urgent {
            return Vec::new();
        }
        self.next = now + Self::PERIOD;
        let mut contexts: BTreeMap<PathId, HeapContext> = samples::lock().contexts(now).collect();
        fn context(contexts: &mut BTreeMap<PathId, HeapContext>, path: PathId) -> &mut HeapContext {
            contexts.entry(path).or_insert(HeapContext { path, ..HeapContext::default() })
        }
        for (path, counted) in counted::sums(now) {
            context(&mut contexts, path).counted = counted;
        }
        if let Some(cost) = thread::outside_workers() {
            context(&mut contexts, PathId::ROOT).outside_workers = cost;
        }
        let changed: Vec<HeapContext> = contexts
            .values()
            .filter(|context| self.sent.get(&context.path) != Some(context))
            .copied()
            .collect();
        self.sent = contexts;
        changed.chunks(MESSAGE_ROWS).map(|contexts| Message::Heap(contexts.into())).collect()
    }
}
