//! Writes and reads the words of single events, which lie next to each other in a ring's buffer.
#![allow(unsafe_code)]

#[cfg(not(all(test, phasetop_loom)))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[cfg(all(test, phasetop_loom))]
use loom::sync::atomic::AtomicU64;
use phasetop_ledger::limits::{NAME_BYTES, PATH_DEPTH};

/// The length of the longest event, which is a detour with the deepest path.
pub const LONGEST_EVENT_WORDS: usize = PATH_DEPTH + 3;
const _: () = assert!(NAME_BYTES / 8 < LONGEST_EVENT_WORDS);

/// One event that is being written.
pub struct EventSlot<'a> {
    words: &'a [AtomicU64; LONGEST_EVENT_WORDS],
    len: usize,
}

impl<'a> EventSlot<'a> {
    /// It also takes the words that the writer will soon come to back from the cache of the reader's
    /// core. Where the two cores share no cache, waiting for them makes a span half as dear again.
    #[inline(always)]
    pub(super) fn new(words: &'a [AtomicU64; LONGEST_EVENT_WORDS]) -> Self {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch accesses no memory, and cannot fault at any address. Processors that
        // lack this one ignore it.
        unsafe {
            std::arch::asm!(
                "prefetchw [{words} + 1024]",
                words = in(reg) words.as_ptr(),
                options(nostack, readonly, preserves_flags),
            );
        }
        Self { words, len: 0 }
    }

    /// How many words have been written.
    #[inline(always)]
    pub fn word_count(&self) -> u64 {
        self.len as u64
    }

    #[inline(always)]
    pub fn put(&mut self, word: u64) {
        self.words[self.len].store(word, Relaxed);
        self.len += 1;
    }

    /// Writes an event's first word, and a name of at most [`NAME_BYTES`], at 8 bytes to a word.
    ///
    /// # Safety
    /// The caller is the ring's writer, and has room for those words.
    #[inline(always)]
    pub unsafe fn put_with_name(&mut self, word: u64, name: &str) {
        self.words[0].store(word, Relaxed);
        let bytes = self.words[1..].as_ptr().cast::<u8>().cast_mut();
        let len = name.len().min(NAME_BYTES);
        // SAFETY: the words hold the longest name, and atomics may be written through a shared
        // reference. No reader looks at words that are not published.
        unsafe { bytes.copy_from_nonoverlapping(name.as_ptr(), len) };
        self.len = 1 + len.div_ceil(8);
    }
}

/// Reads events in order.
pub struct EventReader<'a> {
    start: *const AtomicU64,
    /// No event starts here or later, but the last one may run on past it.
    end: *const AtomicU64,
    rest: std::slice::Iter<'a, AtomicU64>,
}

impl<'a> EventReader<'a> {
    /// For the events that start in the first `count` words.
    #[inline(always)]
    pub(super) fn new(words: &'a [AtomicU64], count: usize) -> Self {
        Self { start: words.as_ptr(), end: words[count..].as_ptr(), rest: words.iter() }
    }

    /// How many words have been read.
    #[inline(always)]
    pub fn word_count(&self) -> u64 {
        ((self.rest.as_slice().as_ptr().addr() - self.start.addr()) / size_of::<AtomicU64>()) as u64
    }

    /// The first word of the next event, if there is one.
    #[inline(always)]
    pub fn next_event(&mut self) -> Option<u64> {
        let has_next = self.rest.as_slice().as_ptr() < self.end;
        // SAFETY: `end` is within the words.
        has_next.then(|| unsafe { self.rest.next().unwrap_unchecked() }.load(Relaxed))
    }

    /// The next word of the event that is being read.
    #[inline(always)]
    pub fn word(&mut self) -> u64 {
        self.rest.next().map_or(0, |word| word.load(Relaxed))
    }

    /// # Safety
    /// The rest of the event that is being read is a name of this length. It is published, and is not
    /// freed for as long as the result is used.
    #[inline(always)]
    pub unsafe fn name(&mut self, len: usize) -> &'a str {
        let (name, rest) = self.rest.as_slice().split_at(len.div_ceil(8));
        self.rest = rest.iter();
        // SAFETY: these are the bytes of a `str`, and the writer leaves them alone until they are freed.
        unsafe {
            std::str::from_utf8_unchecked(std::slice::from_raw_parts(name.as_ptr().cast(), len))
        }
    }
}
