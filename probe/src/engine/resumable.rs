//! A span that is pushed and popped many times, on any threads, and counts once.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use phasetop_ledger::Nanos;
use phasetop_ledger::tally::Tag;

use super::event::{self, kind};
use super::spans::{self, Token};
use super::state::{accepts_events, is_running};
use super::writer::{self, StackEffect};
use super::{clock, local, progress};
use crate::stack::Stack;

#[derive(Debug)]
pub struct Resumable {
    stack: Stack,
    /// `None` if it was made while probing was off.
    name: Option<Cow<'static, str>>,
    is_wait: bool,
    is_counted: AtomicBool,
    /// It is one of the functions that `expect` has announced.
    is_expected: AtomicBool,
    /// When the first activation began, in nanoseconds. It is `u64::MAX` until that has ended.
    began: AtomicU64,
    /// Nanoseconds in the activations that have ended.
    ran: AtomicU64,
    /// How many activations have ended.
    stretches: AtomicU64,
}

/// One push of a [`Resumable`], to be handed back on the same thread.
#[derive(Debug)]
pub struct Activation {
    token: Token,
    /// `None` if its time is not to be added to the span's length.
    start: Option<Nanos>,
}

/// A run's time can be set against its size only once it is known to be over.
impl Drop for Resumable {
    fn drop(&mut self) {
        if *self.is_expected.get_mut() {
            progress::note_finished();
        }
        let (began, stretches) = (*self.began.get_mut(), *self.stretches.get_mut());
        let may_have_size = self.stack == Stack::Functions && spans::HAS_SIZES.load(Relaxed);
        if may_have_size && stretches > 0 && is_running() {
            local::with(|local| {
                writer::write(local, StackEffect::Untimed, 3, move |event, offset| {
                    event.put(event::word(kind::END_RESUMED_FUNCTION, Tag(0), offset));
                    event.put(began);
                    event.put(stretches);
                })
            });
        }
    }
}

impl Resumable {
    #[inline]
    pub fn new(stack: Stack, name: impl FnOnce() -> Cow<'static, str>) -> Self {
        let name = accepts_events().then(name);
        Self {
            stack,
            name,
            is_wait: false,
            is_counted: AtomicBool::new(false),
            is_expected: AtomicBool::new(false),
            began: AtomicU64::new(u64::MAX),
            ran: AtomicU64::new(0),
            stretches: AtomicU64::new(0),
        }
    }

    /// Makes a phase a wait.
    pub fn into_wait(mut self) -> Self {
        self.is_wait = true;
        self
    }

    pub fn enter(&self) -> Activation {
        let token = self.push();
        Activation { token, start: (token != Token::NONE).then(clock::now) }
    }

    /// For a thread that is in an activation of this span already, which covers this one's time.
    #[cfg(feature = "tracing")]
    pub fn enter_within_itself(&self) -> Activation {
        Activation { token: self.push(), start: None }
    }

    fn push(&self) -> Token {
        let Some(name) = self.name.as_ref().filter(|_| is_running()) else { return Token::NONE };
        let kind = match (self.stack, self.is_counted.swap(true, Relaxed)) {
            (Stack::Phases, false) if self.is_wait => kind::PUSH_WAIT,
            (Stack::Phases, false) => kind::PUSH_NAMED,
            (Stack::Phases, true) => kind::RESUME_NAMED,
            (Stack::Functions, false) => kind::PUSH_FUNCTION,
            (Stack::Functions, true) => kind::RESUME_FUNCTION,
        };
        if kind == kind::PUSH_FUNCTION && progress::is_next_expected() {
            self.is_expected.store(true, Relaxed);
        }
        self.forget_verbose();
        spans::write_named(kind, None, name)
    }

    pub fn exit(&self, &Activation { token, start }: &Activation) {
        if token == Token::NONE {
            return;
        }
        self.forget_verbose();
        let (pop, suspend) = match self.stack {
            Stack::Phases => (kind::POP_PHASE, kind::POP_RESUMED_PHASE),
            Stack::Functions => (kind::POP_FUNCTION, kind::POP_RESUMED_FUNCTION),
        };
        let Some(start) = start else {
            spans::write_word(StackEffect::Pop, pop, token.0);
            return;
        };
        let earlier = self.ran.fetch_add((clock::now() - start).0, Relaxed);
        // Activations that overlap on two threads may both get here first. That only lists them apart.
        let began = Some(self.began.load(Relaxed)).filter(|&began| began != u64::MAX);
        let began = began.unwrap_or(start.0);
        self.began.store(began, Relaxed);
        self.stretches.store(self.stretches.load(Relaxed) + 1, Relaxed);
        local::with(|local| {
            writer::write(local, StackEffect::Pop, 3, move |event, offset| {
                event.put(event::word(suspend, token.0, offset));
                event.put(began);
                event.put(earlier);
            })
        });
    }

    /// Whether the thread is in verbose focus depends on its open functions.
    fn forget_verbose(&self) {
        if self.stack == Stack::Functions {
            local::with(|local| local.verbose_generation.take());
        }
    }
}
