//! A span that is pushed and popped many times, on any threads, and counts once.

use std::borrow::Cow;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use arrayvec::ArrayString;
use phasetop_ledger::tally::Tag;

use super::clock::Ticks;
use super::event::{self, kind};
use super::known_phases::{self, KnownPhase};
use super::local::Local;
use super::spans::{self, Token};
use super::state::{accepts_events, is_running};
use super::writer::{self, StackEffect};
use super::{local, progress};
use crate::stack::Stack;

#[derive(Debug)]
enum KeptName {
    /// A phase that has had a span before, whose later spans need only its id.
    Known(&'static KnownPhase),
    /// A copy that needs no allocation.
    Short(ArrayString<56>),
    Other(Cow<'static, str>),
}

impl KeptName {
    #[inline(always)]
    fn known(stack: Stack, name: &str) -> Option<Self> {
        match stack {
            Stack::Phases => Some(Self::Known(known_phases::find(name)?)),
            Stack::Functions => None,
        }
    }

    fn copied(name: &str) -> Self {
        ArrayString::from(name).map_or_else(|_| Self::Other(name.to_owned().into()), Self::Short)
    }

    fn text(&self) -> &str {
        match self {
            Self::Known(phase) => &phase.name,
            Self::Short(name) => name,
            Self::Other(name) => name,
        }
    }
}

#[derive(Debug)]
pub struct Resumable {
    stack: Stack,
    /// `None` if it was made while probing was off.
    name: Option<KeptName>,
    is_wait: bool,
    is_counted: AtomicBool,
    /// It is one of the functions that `expect` has announced.
    is_expected: AtomicBool,
    /// When the first activation began, in nanoseconds. It is set when that ends.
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
    start: Option<Ticks>,
}

/// A run's time can be set against its size only once it is known to be over.
impl Drop for Resumable {
    #[inline(always)]
    fn drop(&mut self) {
        if self.stack == Stack::Functions {
            self.end_function();
        }
    }
}

impl Resumable {
    fn end_function(&mut self) {
        if *self.is_expected.get_mut() {
            progress::note_finished();
        }
        let (began, stretches) = (*self.began.get_mut(), *self.stretches.get_mut());
        if stretches > 0 && spans::HAS_SIZES.load(Relaxed) && is_running() {
            local::with(|local| {
                writer::write(local, StackEffect::Untimed, 3, move |event, offset| {
                    event.put(event::word(kind::END_RESUMED_FUNCTION, Tag(0), offset));
                    event.put(began);
                    event.put(stretches);
                })
            });
        }
    }

    #[inline]
    pub fn new(stack: Stack, name: impl FnOnce() -> Cow<'static, str>) -> Self {
        let kept = |name: Cow<'static, str>| {
            KeptName::known(stack, &name).unwrap_or(KeptName::Other(name))
        };
        Self::keeping(stack, accepts_events().then(name).map(kept))
    }

    /// As [`Self::new`], for a name that has to be copied. It is inlined whole, so that the compiler
    /// hashes a literal name.
    #[inline(always)]
    pub fn named(stack: Stack, name: &str) -> Self {
        if !accepts_events() {
            return Self::keeping(stack, None);
        }
        let kept = KeptName::known(stack, name).unwrap_or_else(|| KeptName::copied(name));
        Self::keeping(stack, Some(kept))
    }

    #[inline(always)]
    fn keeping(stack: Stack, name: Option<KeptName>) -> Self {
        Self {
            stack,
            name,
            is_wait: false,
            is_counted: AtomicBool::new(false),
            is_expected: AtomicBool::new(false),
            began: AtomicU64::new(0),
            ran: AtomicU64::new(0),
            stretches: AtomicU64::new(0),
        }
    }

    /// Makes a phase a wait.
    pub fn into_wait(mut self) -> Self {
        self.is_wait = true;
        self
    }

    /// For a span that only one thread at a time enters.
    #[inline(always)]
    pub fn enter(&self) -> Activation {
        let is_counted = self.is_counted.load(Relaxed);
        self.is_counted.store(true, Relaxed);
        self.enter_as(is_counted)
    }

    /// For a span that several threads may enter at once. If this thread `is_inside` an activation
    /// of it already, that one covers this one's time.
    #[cfg(feature = "tracing")]
    pub fn enter_shared(&self, is_inside: bool) -> Activation {
        let is_counted = self.is_counted.load(Relaxed) || self.is_counted.swap(true, Relaxed);
        let Activation { token, start } = self.enter_as(is_counted);
        Activation { token, start: start.filter(|_| !is_inside) }
    }

    #[inline(always)]
    fn enter_as(&self, is_counted: bool) -> Activation {
        let (token, start) = self.push(is_counted).unzip();
        Activation { token: token.unwrap_or(Token::NONE), start }
    }

    #[inline(always)]
    fn push(&self, is_counted: bool) -> Option<(Token, Ticks)> {
        match self.name.as_ref().filter(|_| is_running())? {
            KeptName::Known(phase) if phase.is_registered(self.is_wait) => {
                let kind = if is_counted { kind::RESUME_LITERAL } else { kind::PUSH_LITERAL };
                spans::write_numbered(kind, event::literal_tag(phase.id))
            }
            name => self.push_by_name(name.text(), is_counted),
        }
    }

    fn push_by_name(&self, name: &str, is_counted: bool) -> Option<(Token, Ticks)> {
        let kind = match (self.stack, is_counted) {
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
        spans::write_named_timed(kind, None, name)
    }

    /// Ends the last activation. If it was also the first, this has been an ordinary span.
    #[inline]
    pub fn finish(&self, &Activation { token, start }: &Activation) {
        if self.stretches.load(Relaxed) == 0 {
            // The tally counts the end of an ordinary span as progress by itself.
            self.is_expected.store(false, Relaxed);
            return self.pop(token);
        }
        let Some(start) = start else { return self.pop(token) };
        local::with(|local| self.end_stretch(local, token, start));
    }

    #[inline]
    fn pop(&self, token: Token) {
        match self.stack {
            Stack::Phases => spans::pop_phase(token),
            Stack::Functions => spans::pop_function(token),
        }
    }

    #[inline]
    pub fn exit(&self, &Activation { token, start }: &Activation) {
        let Some(start) = start else { return self.pop(token) };
        local::with(|local| {
            let end = self.end_stretch(local, token, start).unwrap_or(start);
            let length = local.own_clock.time_between(start, end, local.cpu.usual_period());
            self.ran.store(self.ran.load(Relaxed) + length.0, Relaxed);
        });
    }

    /// Pops an activation that began at `start`, and gives the moment of that.
    ///
    /// Activations that end on two threads at the same moment may miss each other's stores. That only
    /// lists them apart, or shortens the span's length. It changes no sum.
    #[inline(always)]
    fn end_stretch(&self, local: &Local, token: Token, start: Ticks) -> Option<Ticks> {
        self.forget_verbose();
        let kind = match self.stack {
            Stack::Phases => kind::POP_RESUMED_PHASE,
            Stack::Functions => kind::POP_RESUMED_FUNCTION,
        };
        let stretches = self.stretches.load(Acquire);
        if stretches == 0 {
            self.began.store(local.own_clock.time_at(start, local.cpu.usual_period()).0, Relaxed);
        }
        // Release and Acquire: whoever finds a stretch also finds when the span began.
        self.stretches.store(stretches + 1, Release);
        let (began, earlier) = (self.began.load(Relaxed), self.ran.load(Relaxed));
        writer::write_timed(local, StackEffect::Pop, 3, move |event, offset| {
            event.put(event::word(kind, token.0, offset));
            event.put(began);
            event.put(earlier);
        })
    }

    /// Whether the thread is in verbose focus depends on its open functions.
    #[inline]
    fn forget_verbose(&self) {
        if self.stack == Stack::Functions {
            local::with(|local| local.verbose_generation.take());
        }
    }
}
