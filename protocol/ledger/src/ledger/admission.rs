//! Decides which new functions get a row in a full table, and remembers the names that have none.

use crate::admission_filter::is_admitted;
use crate::{KeyHash, Nanos, Random};

/// Keeps a flood of tiny functions from churning the table.
///
/// A new function with less self time than the threshold would be in the lighter half of the rows, and
/// would soon be evicted. It gets a row with a chance in proportion to its time, so a function that
/// is heavy only in sum is still taken in, having lost some microseconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Admission {
    /// Zero until the table has been full.
    threshold: Nanos,
    random: Random,
}

impl Admission {
    pub fn set_threshold(&mut self, median: Nanos) {
        self.threshold = median + Nanos(1);
    }

    pub fn threshold(&self) -> Nanos {
        self.threshold
    }

    #[inline]
    pub fn admits(&mut self, self_time: Nanos) -> bool {
        is_admitted(self_time, self.threshold, &mut self.random)
    }
}

/// A Bloom filter of names' hashes. It may claim to hold a name that it does not, but never misses
/// one.
#[derive(Clone, Debug, Default)]
pub(super) struct NameFilter {
    words: Vec<u64>,
    /// Hashes that are not in `words` yet. They are set in a batch, so that their cache misses
    /// overlap.
    pending: Vec<KeyHash>,
}

impl NameFilter {
    const WORDS: usize = 1 << 15;
    const MOST_PENDING: usize = 256;

    fn place(KeyHash(hash): KeyHash) -> (usize, u64) {
        let bit = |shift: u32| 1 << ((hash >> shift) % 64);
        ((hash >> 20) as usize % Self::WORDS, bit(36) | bit(42) | bit(48))
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.pending.is_empty()
    }

    #[inline]
    pub fn insert(&mut self, hash: KeyHash) {
        self.pending.push(hash);
        if self.pending.len() >= Self::MOST_PENDING {
            self.set_pending();
        }
    }

    fn set_pending(&mut self) {
        self.words.resize(Self::WORDS, 0);
        for (word, bits) in self.pending.drain(..).map(Self::place) {
            self.words[word] |= bits;
        }
    }

    pub fn may_hold(&mut self, hash: KeyHash) -> bool {
        if !self.pending.is_empty() {
            self.set_pending();
        }
        let (word, bits) = Self::place(hash);
        self.words.get(word).is_some_and(|word| word & bits == bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_holds_a_name_from_the_moment_that_it_is_inserted() {
        let mut filter = NameFilter::default();
        for hash in (1..1000_u64).map(|name| KeyHash(name.wrapping_mul(0x9e37_79b9_7f4a_7c15))) {
            assert!(!filter.may_hold(hash));
            filter.insert(hash);
            assert!(!filter.is_empty() && filter.may_hold(hash));
        }
    }

    #[test]
    fn light_changes_are_admitted_in_proportion_to_their_time() {
        let mut admission = Admission::default();
        assert!(admission.admits(Nanos::ZERO));
        admission.set_threshold(Nanos::from_secs(1));
        let mut admitted = |time| (0..160_000).filter(|_| admission.admits(Nanos(time))).count();
        assert_eq!((admitted(0), admitted(16_000)), (0, 160_000));
        assert!((900..1100).contains(&admitted(100)) && (4700..5300).contains(&admitted(500)));
    }
}
