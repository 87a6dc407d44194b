//! A queue of words, from one thread to whoever holds its lane's lock.
//!
//! Positions count up for ever, and a word's slot is its position modulo the buffer's size. The
//! positions are kept apart from the buffer, so that an empty ring can be given a larger one.
//!
//! A name never wraps round. If it begins near the buffer's end, it runs on into spare words after
//! that, and the first slots go unused for one lap. So it is copied at once, and read where it lies.
#![allow(unsafe_code)]

#[cfg(all(test, phasetop_loom))]
mod model;

#[cfg(not(all(test, phasetop_loom)))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[cfg(all(test, phasetop_loom))]
use loom::sync::atomic::AtomicU64;
use phasetop_ledger::limits::NAME_BYTES;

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

/// The words after a buffer's last slot, which hold the end of a name.
const SPARE_WORDS: usize = NAME_BYTES / 8;

#[cfg(target_arch = "x86_64")]
const PREFETCH_BYTES: usize = 1024;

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

    #[inline(always)]
    fn slot(self, position: u64) -> &'a AtomicU64 {
        // SAFETY: there is always a first word.
        unsafe { self.words_from(position).get_unchecked(0) }
    }

    /// Writes a name of at most [`NAME_BYTES`], which takes a position for each 8 bytes.
    ///
    /// # Safety
    /// The caller is the ring's writer, and has room for those positions.
    #[inline(always)]
    pub unsafe fn set_name(self, position: u64, name: &str) {
        let bytes = self.words_from(position).as_ptr().cast::<u8>().cast_mut();
        // SAFETY: the spare words hold the longest name, and atomics may be written through a shared
        // reference. No reader looks at positions that are not published.
        unsafe { bytes.copy_from_nonoverlapping(name.as_ptr(), name.len().min(NAME_BYTES)) };
    }

    /// # Safety
    /// A name of this length was set at this position. It is published, and is not freed for as
    /// long as the result is used.
    #[inline(always)]
    pub unsafe fn name(self, position: u64, len: usize) -> &'a str {
        let bytes = self.words_from(position).as_ptr().cast::<u8>();
        // SAFETY: these are the bytes of a `str`, and the writer leaves them alone until they are freed.
        unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(bytes, len)) }
    }

    /// Takes the slots that the writer will soon come to back from the cache of the reader's core.
    /// Where the two cores share no cache, waiting for them makes a span half as dear again.
    #[inline(always)]
    pub fn prefetch_ahead_of(self, position: u64) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch accesses no memory, and cannot fault at any address. Processors that
        // lack this one ignore it.
        unsafe {
            std::arch::asm!(
                "prefetchw [{slot} + {distance}]",
                slot = in(reg) self.slot(position),
                distance = const PREFETCH_BYTES,
                options(nostack, readonly, preserves_flags),
            );
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = position;
    }

    #[inline(always)]
    pub fn set(self, position: u64, word: u64) {
        self.slot(position).store(word, Relaxed);
    }

    #[inline(always)]
    pub fn get(self, position: u64) -> u64 {
        self.slot(position).load(Relaxed)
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
    pub fn unread(&self) -> std::ops::Range<u64> {
        // Relaxed: the lane's lock orders the readers. Acquire: see `publish_until`.
        self.read.0.load(Relaxed)..self.written.0.load(Acquire)
    }

    pub fn free_until(&self, position: u64) {
        // Release: see `room_until`.
        self.read.0.store(position, Release);
    }
}
