//! The API's spans and counts, as events in the calling thread's ring.

use std::fmt::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrayvec::ArrayString;
use phasetop_ledger::limits::NAME_BYTES;
use phasetop_ledger::tally::Tag;
use phasetop_ledger::{CounterId, name};

use super::clock::Ticks;
use super::event::{self, kind};
use super::sites::{PhaseSite, TimedSite};
use super::state::{accepts_events, is_running};
use super::writer::{self, StackEffect};
use super::{hub, local, naming, text};

/// What a guard needs to end its span: the span's tag, or 0 if none was opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token(pub(super) Tag);

impl Token {
    pub const NONE: Self = Self(Tag(0));

    #[inline(always)]
    fn new(tag: Tag, is_written: bool) -> Self {
        if is_written { Self(tag) } else { Self::NONE }
    }
}

#[inline(always)]
pub(super) fn write_word(effect: StackEffect, kind: u32, tag: Tag) -> bool {
    local::with(|local| {
        writer::write(local, effect, 1, move |event, offset| {
            event.put(event::word(kind, tag, offset))
        })
    })
}

/// Pushes a span under `tag`, or else under the thread's next serial number.
#[inline]
pub(super) fn write_named(kind: u32, tag: Option<Tag>, name: &str) -> Token {
    write_named_timed(kind, tag, name).map_or(Token::NONE, |(token, _)| token)
}

/// As [`write_named`], and also gives the moment of the push.
#[inline(always)]
pub(super) fn write_named_timed(kind: u32, tag: Option<Tag>, name: &str) -> Option<(Token, Ticks)> {
    if name.len() > NAME_BYTES {
        return write_long_named(kind, tag, name);
    }
    local::with(
        #[inline(always)]
        |local| {
            let tag = tag.unwrap_or_else(|| local.next_tag());
            Some((Token(tag), writer::write_named(local, kind, tag, name)?))
        },
    )
}

#[cold]
#[inline(never)]
fn write_long_named(kind: u32, tag: Option<Tag>, name: &str) -> Option<(Token, Ticks)> {
    let mut short = ArrayString::<NAME_BYTES>::new();
    write!(short, "{}", name::Shortened(name)).ok()?;
    write_named_timed(kind, tag, &short)
}

#[inline(always)]
pub fn push_literal(site: &PhaseSite) -> Token {
    if !accepts_events() {
        return Token::NONE;
    }
    let Some(tag) = site.tag.get() else { return push_unregistered(Token::NONE, site) };
    Token::new(tag, write_literal(StackEffect::Push, kind::PUSH_LITERAL, tag, tag).is_some())
}

#[inline(always)]
pub fn next_literal(open: Token, site: &PhaseSite) -> Token {
    if open == Token::NONE || !is_running() {
        return push_literal(site);
    }
    let Some(tag) = site.tag.get() else { return push_unregistered(open, site) };
    Token::new(tag, write_literal(StackEffect::Swap, kind::NEXT_LITERAL, open.0, tag).is_some())
}

#[inline(always)]
fn write_literal(effect: StackEffect, kind: u32, tag: Tag, literal: Tag) -> Option<Ticks> {
    local::with(|local| {
        writer::write_timed(local, effect, 1, move |event, offset| {
            event.put(event::detailed_word(kind, tag, literal.0, offset))
        })
    })
}

/// Pushes a phase whose id is known under the thread's next serial number, so that ending the span
/// can touch no other span of that phase. Also gives the moment of the push.
#[inline(always)]
pub(super) fn write_numbered(kind: u32, literal: Tag) -> Option<(Token, Ticks)> {
    let tag = local::with(local::Local::next_tag);
    Some((Token(tag), write_literal(StackEffect::Push, kind, tag, literal)?))
}

/// Ends `open`, and begins a phase whose site has no id yet.
#[cold]
fn push_unregistered(open: Token, site: &PhaseSite) -> Token {
    if site.register().is_some() {
        return next_literal(open, site);
    }
    pop_phase(open);
    if site.is_wait { push_wait(site.name) } else { push_named(site.name) }
}

#[inline(always)]
#[cfg_attr(not(feature = "macros"), expect(dead_code))]
pub fn push_timed(site: &TimedSite, name: &str) -> Token {
    if !accepts_events() {
        return Token::NONE;
    }
    let Some(tag) = site.tag(name) else { return push_named(name) };
    Token::new(tag, write_literal(StackEffect::Push, kind::PUSH_LITERAL, tag, tag).is_some())
}

#[inline]
pub fn push_named(name: &str) -> Token {
    if accepts_events() { write_named(kind::PUSH_NAMED, None, name) } else { Token::NONE }
}

#[inline]
pub fn push_wait(name: &str) -> Token {
    if accepts_events() { write_named(kind::PUSH_WAIT, None, name) } else { Token::NONE }
}

#[inline(always)]
pub fn pop_phase(token: Token) {
    if token != Token::NONE {
        write_word(StackEffect::Pop, kind::POP_PHASE, token.0);
    }
}

#[inline]
pub fn push_manual(name: &str) {
    if accepts_events() && write_named(kind::PUSH_NAMED, Some(event::MANUAL), name) == Token::NONE {
        local::with(|local| local.skipped_pushes.set(local.skipped_pushes.get() + 1));
    }
}

#[inline]
pub fn pop_manual() {
    if is_running() {
        local::with(|local| match local.skipped_pushes.get() {
            0 => pop_phase(Token(event::MANUAL)),
            skipped => local.skipped_pushes.set(skipped - 1),
        });
    }
}

#[inline]
pub fn push_function(name: &str) -> Token {
    if !accepts_events() {
        return Token::NONE;
    }
    local::with(|local| local.verbose_generation.take());
    write_named(kind::PUSH_FUNCTION, None, name)
}

pub fn push_formatted_function(name: fmt::Arguments<'_>) -> Token {
    text::with_formatted(name, usize::MAX, push_function)
}

#[inline]
pub fn pop_function(token: Token) {
    if token != Token::NONE {
        local::with(|local| local.verbose_generation.take());
        write_word(StackEffect::Pop, kind::POP_FUNCTION, token.0);
    }
}

/// Whether the program has given any size.
pub(super) static HAS_SIZES: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn size(size: u64) {
    if accepts_events() {
        if !HAS_SIZES.load(Relaxed) {
            HAS_SIZES.store(true, Relaxed);
        }
        local::with(|local| {
            writer::write(local, StackEffect::Untimed, 2, move |event, offset| {
                event.put(event::word(kind::SIZE, Tag(0), offset));
                event.put(size);
            })
        });
    }
}

pub fn counter(name: &str) -> CounterId {
    naming::id_of(name, hub::Hub::find_counter, hub::Hub::counter)
}

#[inline]
pub fn count(counter: CounterId, value: u64) {
    if accepts_events() {
        local::with(|local| {
            writer::write(local, StackEffect::Untimed, 2, move |event, offset| {
                event.put(event::word(kind::COUNT, Tag(counter.0), offset));
                event.put(value);
            })
        });
    }
}
