//! Decides whether a thread is in a function with verbose focus, and sends its lines.
//!
//! A thread keeps no stack of its own. While there is a focus, it asks its tally after each change
//! of function, which is how a focus set now reaches a function that is already running.

use std::fmt;

use phasetop_ledger::ledger::{Describe, VerboseLog};
use phasetop_ledger::limits::{LINE_BYTES, Retention};
use phasetop_ledger::message::VerboseLine;
use phasetop_ledger::tally::Tally;
use phasetop_ledger::{MessageRef, Nanos, name};

use super::hub::{self, Hub, Ration, Topic};
use super::{clock, local, state, text};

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
    hub::lock().with_topic(|lines: &mut Lines, hub| lines.add(line, hub));
}

/// The latest lines, and the ration of new ones.
struct Lines {
    log: VerboseLog,
    bytes: Ration,
    /// Since the latest tick.
    dropped: u64,
    last_tick: Nanos,
}

impl Default for Lines {
    fn default() -> Self {
        Self {
            log: VerboseLog::new(Retention::PROBE.verbose_bytes),
            bytes: Ration::new(2 << 20, 512 << 10),
            dropped: 0,
            last_tick: clock::now(),
        }
    }
}

impl Lines {
    fn add(&mut self, line: VerboseLine, hub: &mut Hub) {
        if self.bytes.left == 0 {
            self.dropped += 1;
        } else {
            self.bytes.spend(line.function.len() + line.text.len() + 20);
            hub.publish(MessageRef::Verbose(&line));
            self.log.push(line);
        }
    }
}

impl Topic for Lines {
    fn tick(&mut self, hub: &mut Hub, time: Nanos) {
        if let dropped @ 1.. = std::mem::take(&mut self.dropped) {
            hub.publish(MessageRef::VerboseDropped(&dropped));
            self.log.note_dropped(dropped);
        }
        self.bytes.refill(time - std::mem::replace(&mut self.last_tick, time));
    }

    fn describe(&self, send: Describe<'_>) {
        self.log.describe(send);
    }
}
