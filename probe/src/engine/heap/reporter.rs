//! Turns the sampled and the counted blocks into messages.

use phasetop_ledger::ledger::Describe;
use phasetop_ledger::limits::MESSAGE_ROWS;
use phasetop_ledger::message::{HeapContext, MessageRef};
use phasetop_ledger::{Nanos, PathId, SortedMap};

use super::counted;
use crate::engine::allocations::{samples, thread};
use crate::engine::hub::{self, Topic};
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
    next: Nanos,
}

impl Reporter {
    /// Every tick would double the size of a recording.
    const PERIOD: Nanos = Nanos::from_millis(250);

    pub fn publish_changes(&mut self, now: Nanos, is_urgent: bool) {
        if now < self.next && !is_urgent {
            return;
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
        hub::lock().with_topic(|Sent(sent), hub| {
            let is_new = |context: &&HeapContext| sent.get(&context.path) != Some(context);
            let changed: Vec<HeapContext> = contexts.values().filter(is_new).copied().collect();
            changed.iter().for_each(|&context| sent.insert(context.path, context));
            send_contexts(changed, &mut |message| hub.publish(message));
        });
    }
}

/// The latest state of each context, as viewers have been told it.
#[derive(Default)]
#[allow(dead_code, reason = "the oldest Rust that we support does not see that the hub makes one")]
struct Sent(SortedMap<PathId, HeapContext>);

impl Topic for Sent {
    fn describe(&self, send: Describe<'_>) {
        send_contexts(self.0.values().copied().collect(), send);
    }
}

fn send_contexts(contexts: Vec<HeapContext>, send: Describe<'_>) {
    contexts.chunks(MESSAGE_ROWS).for_each(|piece| send(MessageRef::Heap(&piece.to_vec())));
}

/// The run has ended, so the tables can be freed.
impl Drop for Reporter {
    fn drop(&mut self) {
        *samples::lock() = samples::Samples::default();
        counted::release();
    }
}
