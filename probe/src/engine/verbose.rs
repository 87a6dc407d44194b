//! Decides whether a thread is in a function with verbose focus, and sends its lines.
//!
//! A thread keeps no stack of its own. While there is a focus, it asks its tally after each change
//! of function, which is how a focus set now reaches a function that is already running.

use std::fmt;

use phasetop_ledger::limits::LINE_BYTES;
use phasetop_ledger::message::VerboseLine;
use phasetop_ledger::name;
use phasetop_ledger::tally::Tally;

use super::{clock, hub, local, state, text};

#[inline]
pub fn is_verbose() -> bool {
    let generation = hub::focus_generation();
    generation != 0 && state::is_running() && is_in_focus(generation)
}

fn is_in_focus(generation: u32) -> bool {
    local::with(|local| {
        if local.verbose_generation.get() != generation {
            let answer = local::inside(|| local.ask(|tally| focused(tally).is_some()));
            local.verbose_generation.set(generation);
            local.is_verbose.set(answer == Some(Some(true)));
        }
        local.is_verbose.get()
    })
}

/// The innermost open function that has the focus.
fn focused(tally: &Tally) -> Option<&str> {
    let hub = hub::lock();
    tally.open_functions().find(|function| hub.focus().is_verbose_in(function))
}

#[doc(hidden)]
pub fn verbose(line: fmt::Arguments<'_>) {
    // Room for one character more tells a line that was cut from one that just fits.
    text::with_formatted(line, LINE_BYTES + 4, |text| {
        local::allocating(|| local::with(|local| local.ask(|tally| send(tally, text))));
    });
}

fn send(tally: &Tally, text: &str) {
    let Some(function) = focused(tally) else { return };
    let is_cut = text.len() > LINE_BYTES;
    let text =
        if is_cut { format!("{}…", name::head(text, LINE_BYTES - 3)) } else { text.into() };
    let (worker, path) = (tally.worker(), tally.current_path());
    let line = VerboseLine { worker, time: clock::now(), path, function: function.into(), text };
    hub::lock().verbose(line);
}
