//! An open span as a plain number, for C, where nothing keeps a span on the thread that began it.

use phasetop_ledger::tally::Tag;

use super::event::{self, SERIAL_BITS, kind};
use super::spans::{self, Token};
use super::{hub, lane, local, state, sys};
use crate::stack::Stack;

/// From the top: one bit that is set for a function, 12 bits that stand for the worker, and the
/// serial number in the span's tag. Zero is no span.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct SpanHandle(u32);

const FUNCTION_BIT: u32 = 1 << 31;
const MOVED: &str = "a span was ended on another thread than the one that began it, which was \
                     charged for all of it: end a span before its task moves, and begin it again";

#[inline(always)]
fn own_mark() -> u32 {
    local::with(|local| local.mark.get())
}

impl SpanHandle {
    /// Begins the phase of a site that has this tag.
    #[inline(always)]
    pub fn begin_literal(literal: Tag) -> Self {
        if !state::accepts_events() {
            return Self(0);
        }
        let pushed = spans::write_numbered(kind::PUSH_LITERAL, literal);
        Self::new(pushed.map_or(Token::NONE, |(token, _)| token), 0)
    }

    #[inline]
    pub fn begin_phase(name: &str) -> Self {
        Self::new(spans::push_named(name), 0)
    }

    #[inline]
    pub fn begin_wait(name: &str) -> Self {
        Self::new(spans::push_wait(name), 0)
    }

    #[inline]
    pub fn begin_function(name: &str) -> Self {
        Self::new(spans::push_function(name), FUNCTION_BIT)
    }

    #[inline(always)]
    fn new(token: Token, function_bit: u32) -> Self {
        if token == Token::NONE {
            return Self(0);
        }
        Self(function_bit | own_mark() << SERIAL_BITS | token.0.0 & ((1 << SERIAL_BITS) - 1))
    }

    #[inline(always)]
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
            .any(|lane| event::worker_mark(lane.worker) == mark && lane.end_span(stack, tag));
        hub::lock().warn(MOVED, 1);
    });
}
