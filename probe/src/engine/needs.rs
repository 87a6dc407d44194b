//! Sends a dependency of the calling thread's innermost function.

use phasetop_ledger::build::Need;
use phasetop_ledger::name;
use phasetop_ledger::tally::Tally;

use super::{hub, local, state, sys};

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
        let need = Need { function: function.into(), needed: name::bounded(needed).into_owned() };
        hub::lock().need(need);
    }
}
