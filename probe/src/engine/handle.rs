//! An open span as a plain number, for C, where nothing keeps a span on the thread that began it.

use phasetop_ledger::WorkerId;
use phasetop_ledger::tally::Tag;

use super::event::{self, SERIAL_BITS};
use super::spans::{self, Token};
use super::{hub, lane, local, state, sys};
use crate::stack::Stack;

/// From the top: one bit that is set for a function, 12 bits that stand for the worker, and the
/// serial number in the span's tag. Zero is no span.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct SpanHandle(u32);

const FUNCTION_BIT: u32 = 1 << 31;
const WORKER_MARKS: u32 = (1 << (31 - SERIAL_BITS)) - 1;
const MOVED: &str = "a span was ended on another thread than the one that began it, which was \
                     charged for all of it: end a span before its task moves, and begin it again";

/// Never 0. Workers whose ids are 4,095 apart share a mark, and their serial numbers tell them apart.
fn mark_of(worker: WorkerId) -> u32 {
    worker.0 % WORKER_MARKS + 1
}

fn own_mark() -> u32 {
    local::with(|local| local.worker.get().map_or(0, mark_of))
}

impl SpanHandle {
    pub fn begin_phase(name: &str) -> Self {
        Self::new(spans::push_named(name), 0)
    }

    pub fn begin_wait(name: &str) -> Self {
        Self::new(spans::push_wait(name), 0)
    }

    pub fn begin_function(name: &str) -> Self {
        Self::new(spans::push_function(name), FUNCTION_BIT)
    }

    fn new(token: Token, function_bit: u32) -> Self {
        if token == Token::NONE {
            return Self(0);
        }
        Self(function_bit | own_mark() << SERIAL_BITS | token.0.0 & ((1 << SERIAL_BITS) - 1))
    }

    pub fn end(self) {
        let stack = if self.0 & FUNCTION_BIT == 0 { Stack::Phases } else { Stack::Functions };
        let (mark, tag) = ((self.0 & !FUNCTION_BIT) >> SERIAL_BITS, event::serial_tag(self.0));
        match stack {
            _ if mark == 0 => {}
            _ if mark != own_mark() => end_on_its_own_worker(stack, mark, tag),
            Stack::Phases => spans::pop_phase(Token(tag)),
            Stack::Functions => spans::pop_function(Token(tag)),
        }
    }
}

#[cold]
fn end_on_its_own_worker(stack: Stack, mark: u32, tag: Tag) {
    if !state::is_running() {
        return;
    }
    if sys::is_in_signal_handler() {
        return state::note_lost_event();
    }
    local::allocating(|| {
        // If its thread has exited, the span was counted up to then.
        let _ = lane::all()
            .iter()
            .any(|lane| mark_of(lane.worker) == mark && lane.end_span(stack, tag));
        hub::lock().warn(MOVED, 1);
    });
}
