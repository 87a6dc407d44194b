//! Sends a dependency of the calling thread's innermost function.

use phasetop_ledger::build::Need;
use phasetop_ledger::ledger::{Describe, Needs};
use phasetop_ledger::limits::Retention;
use phasetop_ledger::tally::Tally;
use phasetop_ledger::{MessageRef, Nanos, name};

use super::hub::{self, Hub, Topic};
use super::{local, state, sys};

#[inline]
pub fn needs(needed: &str) {
    if !state::is_running() {
        return;
    }
    if sys::is_in_signal_handler() {
        return state::note_lost_event();
    }
    local::allocating(|| local::with(|local| local.ask(|tally| send(tally, needed))));
}

fn send(tally: &Tally, needed: &str) {
    if let Some(function) = tally.open_functions().next() {
        let need = Need { function: function.into(), needed: name::bounded_copy(needed) };
        hub::lock().with_topic(|declared: &mut Declared, hub| declared.add(need, hub));
    }
}

/// The dependencies that the program has declared.
struct Declared {
    needs: Needs,
    /// One has been left out since the latest tick.
    has_dropped: bool,
}

impl Default for Declared {
    fn default() -> Self {
        Self { needs: Needs::new(Retention::PROBE.need_bytes), has_dropped: false }
    }
}

impl Declared {
    /// Viewers get even those that there is no room for here, unless they come in a flood.
    fn add(&mut self, need: Need, hub: &mut Hub) {
        if self.needs.contains(&need) {
            return;
        }
        if !self.needs.is_incomplete() || !hub.has_backlog() {
            hub.publish(MessageRef::Need(&Some(need.clone())));
            self.needs.add(need);
        } else if !std::mem::replace(&mut self.has_dropped, true) {
            hub.publish(MessageRef::Need(&None));
        }
    }
}

impl Topic for Declared {
    fn tick(&mut self, _: &mut Hub, _: Nanos) {
        self.has_dropped = false;
    }

    fn describe(&self, send: Describe<'_>) {
        self.needs.describe(send);
    }

    fn snapshot_bytes(&self) -> usize {
        self.needs.iter().map(|need| need.function.len() + need.needed.len() + 8).sum()
    }
}
