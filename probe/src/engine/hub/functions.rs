//! Changes to functions: into the ledger's table, and to viewers as far as their rate limit allows.

use std::sync::Arc;

use phasetop_ledger::totals::{Changed, FunctionChange};
use phasetop_ledger::{AdmissionFilter, KeyHash, Measure, Message, Nanos, WorkerId, locks};
use phasetop_protocol::frame;

use super::core::{BACKLOG_BYTES, Hub};

/// A change to a function that is at least this heavy is always sent. A worker can make only so many.
const HEAVY: Nanos = Nanos::from_millis(1);
/// A worker is in a flood of tiny functions if so many of those in one batch get no row.
const FLOOD: usize = 64;

impl Hub {
    /// Publishes one worker's changes. Gives an admission filter if the worker had better use one.
    pub fn publish_functions(
        &mut self,
        worker: WorkerId,
        changes: &mut dyn Iterator<Item = Changed<'_>>,
    ) -> Option<Arc<AdmissionFilter>> {
        let (mut batch, mut without_row) = (self.ledger.function_batch(worker), 0);
        let mut is_thinned = false;
        let mut changes: Vec<_> = changes.collect();
        if self.is_watched {
            // In a loop of their own, these lookups wait for memory side by side.
            for Changed { change, name_hash, .. } in &mut changes {
                change.first = batch.table.is_new(&change.name, *name_hash);
            }
        }
        for changed in changes {
            let change = &mut *changed.change;
            if let Nanos(wait @ 1..) = locks::waits_in_function(&change.times, batch.names) {
                change.times.measures.add(Measure::Wait, wait);
            }
            let has_room = self.function_bytes.left > 0 && self.frames.len() < BACKLOG_BYTES;
            let is_sent = self.is_watched
                && (has_room || is_heavy(change) || batch.table.is_pinned(&change.name));
            change.first &= is_sent;
            without_row += usize::from(!batch.add(&changed));
            if is_sent {
                let before = self.frames.len();
                frame::encode_function(changed.change, &mut self.frames);
                self.function_bytes.spend(self.frames.len() - before);
                // A first change gives the viewer a row that it takes as exact, so the viewer must
                // be warned again when a change is next left out.
                self.has_said_thinned &= !changed.change.first;
            }
            is_thinned |= !is_sent;
        }
        if is_thinned {
            self.say_thinned();
        }
        // The table itself is quicker with an admission filter, also while workers may not use it.
        let filter = (without_row >= FLOOD).then(|| self.ledger.functions.filter());
        filter.filter(|_| self.allows_filter())
    }

    /// Takes the names of the spans that an admission filter has refused, and says whether it may
    /// still be used.
    pub fn note_refused(&mut self, names: &[KeyHash]) -> bool {
        self.ledger.functions.note_refused(names);
        self.say_thinned();
        self.allows_filter()
    }

    /// Not while viewers get every change.
    fn allows_filter(&self) -> bool {
        !self.is_watched || self.function_bytes.left == 0 || self.has_backlog()
    }

    fn say_thinned(&mut self) {
        if self.is_watched && !std::mem::replace(&mut self.has_said_thinned, true) {
            frame::encode(&Message::FunctionsThinned(()), &mut self.frames);
            self.owes_functions = true;
        }
    }
}

#[inline]
fn is_heavy(change: &FunctionChange) -> bool {
    change.times.cost.self_time >= HEAVY
        || change.times.measures.get(Measure::Blame) >= Some(HEAVY.0)
}
