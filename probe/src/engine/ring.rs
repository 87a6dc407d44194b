//! A queue of words, from one thread to whoever holds its lane's lock.
//!
//! Positions count up for ever; a word's slot is its position modulo the size.

#[cfg(all(test, phasetop_loom))]
mod model;

#[cfg(not(all(test, phasetop_loom)))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[cfg(all(test, phasetop_loom))]
use loom::sync::atomic::AtomicU64;

/// The model's ring is small enough to wrap round within a few records.
pub const WORDS: u64 = if cfg!(all(test, phasetop_loom)) { 3 } else { 1 << 15 };

/// Keeps the writer's and the reader's position on cache lines of their own.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Position(AtomicU64);

#[derive(Debug)]
pub struct Ring {
    written: Position,
    read: Position,
    slots: Box<[AtomicU64; WORDS as usize]>,
}

/// A ring's words. Reached through the ring, their address would be loaded again after each store.
#[derive(Clone, Copy)]
pub struct Slots<'a>(&'a [AtomicU64; WORDS as usize]);

impl Slots<'_> {
    #[inline(always)]
    pub fn set(self, position: u64, word: u64) {
        self.0[(position % WORDS) as usize].store(word, Relaxed);
    }

    #[inline(always)]
    pub fn get(self, position: u64) -> u64 {
        self.0[(position % WORDS) as usize].load(Relaxed)
    }
}

impl Ring {
    /// `None` if there is no memory for it.
    pub fn new() -> Option<Self> {
        let mut slots = Vec::new();
        slots.try_reserve_exact(WORDS as usize).ok()?;
        slots.resize_with(WORDS as usize, AtomicU64::default);
        let slots = slots.into_boxed_slice().try_into().ok()?;
        Some(Self { written: Position::default(), read: Position::default(), slots })
    }

    /// The writer may fill every position below this.
    pub fn room_until(&self) -> u64 {
        // Acquire: the reader is done with the slots that it has freed.
        self.read.0.load(Acquire) + WORDS
    }

    #[inline(always)]
    pub fn slots(&self) -> Slots<'_> {
        Slots(&self.slots)
    }

    #[inline(always)]
    pub fn publish_until(&self, position: u64) {
        // Release: a reader that sees this position sees the words before it.
        self.written.0.store(position, Release);
    }

    /// The positions that are published and not yet freed. They hold whole records.
    pub fn unread(&self) -> std::ops::Range<u64> {
        // Relaxed: the lane's lock orders the readers. Acquire: see `publish_until`.
        self.read.0.load(Relaxed)..self.written.0.load(Acquire)
    }

    pub fn free_until(&self, position: u64) {
        // Release: see `room_until`.
        self.read.0.store(position, Release);
    }
}
