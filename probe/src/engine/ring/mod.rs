//! A queue of words, from one thread to whoever holds its lane's lock.
//!
//! Positions count up for ever, and a word's slot is its position modulo the buffer's size. The
//! positions are kept apart from the buffer, so that an empty ring can be given a larger one.
//!
//! An event never wraps round. If it begins near the buffer's end, it runs on into spare words after
//! that, and the first slots go unused for one lap. So its words are always next to each other, and a
//! name is copied at once and read where it lies.
#![allow(unsafe_code)]

mod event_words;
#[cfg(all(test, phasetop_loom))]
mod model;

use std::ops::Range;
#[cfg(not(all(test, phasetop_loom)))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[cfg(all(test, phasetop_loom))]
use loom::sync::atomic::AtomicU64;

use self::event_words::LONGEST_EVENT_WORDS;
pub use self::event_words::{EventReader, EventSlot};

/// A thread's first buffer, of 4 KiB. It holds the longest event several times.
pub const FEWEST_WORDS: usize = 1 << 9;
/// A buffer doubles each time that its thread fills it, up to 256 KiB.
pub const USUAL_WORDS: usize = 1 << 15;
/// No buffer grows once all of them together take 32 MiB. Its thread then drains it more often.
const MOST_WORDS_IN_ALL: usize = 4 << 20;
/// The busiest thread fills the usual buffer in 0.3 ms, which is less than a tick takes the
/// collector, or a wait for a CPU. So a buffer goes on doubling while all together take under 1 MiB.
const LARGE_WORDS_IN_ALL: usize = 1 << 17;
/// The numbers below this are free for a writer to give other meanings to.
pub const FIRST_POSITION: u64 = 8;

/// The words after a buffer's last slot, which hold the end of an event.
const SPARE_WORDS: usize = LONGEST_EVENT_WORDS - 1;

static WORDS_IN_ALL: AtomicUsize = AtomicUsize::new(0);

/// A forked child uses none of its parent's buffers.
pub fn start_afresh() {
    WORDS_IN_ALL.store(0, Relaxed);
}

/// Keeps the writer's and the reader's position on cache lines of their own.
#[derive(Debug)]
#[repr(align(128))]
struct RingPosition(AtomicU64);

#[derive(Debug)]
pub struct Ring {
    written: RingPosition,
    read: RingPosition,
}

/// A ring's slots, whose number is a power of two, and then the spare words.
#[derive(Debug)]
pub struct Buffer(Box<[AtomicU64]>);

/// A buffer's address and size, to be kept in registers.
#[derive(Clone, Copy)]
pub struct Slots<'a>(&'a [AtomicU64]);

impl<'a> Slots<'a> {
    #[inline(always)]
    fn count(self) -> usize {
        self.0.len() - SPARE_WORDS
    }

    /// A position's slot, and at least [`SPARE_WORDS`] words after it.
    #[inline(always)]
    fn words_from(self, position: u64) -> &'a [AtomicU64] {
        // SAFETY: a buffer has at least one slot, and the mask gives the index of a slot.
        unsafe { self.0.get_unchecked(position as usize & (self.count() - 1)..) }
    }

    /// The room for an event at this position.
    #[inline(always)]
    pub fn event_at(self, position: u64) -> EventSlot<'a> {
        // SAFETY: a slot and the spare words are as long as the longest event.
        EventSlot::new(unsafe { self.words_from(position).first_chunk().unwrap_unchecked() })
    }

    /// The events that start in this range of positions, up to the end of the lap.
    #[inline(always)]
    pub fn events(self, positions: Range<u64>) -> EventReader<'a> {
        let words = self.words_from(positions.start);
        let in_lap = (words.len() - SPARE_WORDS) as u64;
        EventReader::new(words, in_lap.min(positions.end - positions.start) as usize)
    }
}

impl Buffer {
    /// A buffer of at least so many words. `None` if there is no memory for it.
    pub fn new(words: usize) -> Option<Self> {
        let (mut slots, words) = (Vec::new(), words.next_power_of_two());
        slots.try_reserve_exact(words + SPARE_WORDS).ok()?;
        slots.resize_with(words + SPARE_WORDS, AtomicU64::default);
        WORDS_IN_ALL.fetch_add(words, Relaxed);
        Some(Self(slots.into_boxed_slice()))
    }

    pub fn words(&self) -> u64 {
        self.slots().count() as u64
    }

    pub fn may_grow(&self) -> bool {
        let is_large = self.slots().count() >= USUAL_WORDS;
        WORDS_IN_ALL.load(Relaxed) < if is_large { LARGE_WORDS_IN_ALL } else { MOST_WORDS_IN_ALL }
    }

    /// An empty buffer of twice the size, if the caps allow one.
    pub fn doubled(&self) -> Option<Self> {
        self.may_grow().then(|| Self::new(2 * self.slots().count()))?
    }

    #[inline(always)]
    pub fn slots(&self) -> Slots<'_> {
        Slots(&self.0)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        WORDS_IN_ALL.fetch_sub(self.slots().count(), Relaxed);
    }
}

impl Ring {
    pub fn new() -> Self {
        let start = || RingPosition(AtomicU64::new(FIRST_POSITION));
        Self { written: start(), read: start() }
    }

    /// The writer may fill every position below this.
    pub fn room_until(&self, slots: Slots<'_>) -> u64 {
        // Acquire: the reader is done with the slots that it has freed.
        self.read.0.load(Acquire) + slots.count() as u64
    }

    #[inline(always)]
    pub fn publish_until(&self, position: u64) {
        // Release: a reader that sees this position sees the words before it.
        self.written.0.store(position, Release);
    }

    /// The positions that are published and not yet freed. They hold whole events.
    pub fn unread(&self) -> Range<u64> {
        // Relaxed: the lane's lock orders the readers. Acquire: see `publish_until`.
        self.read.0.load(Relaxed)..self.written.0.load(Acquire)
    }

    pub fn free_until(&self, position: u64) {
        // Release: see `room_until`.
        self.read.0.store(position, Release);
    }
}
