//! Turns the sampled and the counted blocks into messages.

use phasetop_ledger::limits::MESSAGE_ROWS;
use phasetop_ledger::message::{HeapContext, Message};
use phasetop_ledger::{Nanos, PathId, SortedMap};

use super::counted;
use crate::engine::allocations::{samples, thread};
use crate::engine::per_process::Restart;

/// A forked child reports only the blocks that it allocates itself.
pub fn start_afresh(restart: &Restart) {
    samples::start_afresh(restart);
    thread::start_afresh();
    counted::start_afresh(restart);
}

/// Tells viewers of the contexts that have changed.
#[derive(Default)]
pub struct Reporter {
    sent: SortedMap<PathId, HeapContext>,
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
        let mut contexts: SortedMap<PathId, HeapContext> = samples::lock().contexts(now).collect();
        fn context(
            contexts: &mut SortedMap<PathId, HeapContext>,
            path: PathId,
        ) -> &mut HeapContext {
            contexts.get_or_insert_with(path, || HeapContext { path, ..HeapContext::default() })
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

/// The run has ended, so the tables can be freed.
impl Drop for Reporter {
    fn drop(&mut self) {
        *samples::lock() = samples::Samples::default();
        counted::release();
    }
}
