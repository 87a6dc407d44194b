//! Which new functions a full table gives a row, and its memory of those that have none.

use crate::Nanos;

/// A change of this much self time always gets a row, whose cost is small beside it.
const HIGHEST_BAR: Nanos = Nanos(1000);
/// Below the bar, one change gets a row for about so many bars' worth of self time.
const ODDS: u64 = 16;

/// Keeps a flood of tiny functions from churning the table.
///
/// A change below the bar would be lighter than half of the rows, and soon be evicted. It gets a
/// row with a chance in proportion to its time, so a function that is heavy only in sum is still
/// taken in, having lost some microseconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Admission {
    /// Zero until the table has been full.
    bar: Nanos,
    random: u64,
}

impl Admission {
    pub fn set_bar(&mut self, median: Nanos) {
        self.bar = median.min(HIGHEST_BAR);
    }

    #[inline]
    pub fn admits(&mut self, self_time: Nanos) -> bool {
        // A linear congruential generator, whose high bits are the good ones.
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let draw = Nanos(((self.random >> 32) * ODDS * self.bar.0) >> 32);
        self_time >= self.bar || self_time > draw
    }
}

/// A Bloom filter of names' hashes. It errs only toward "may hold".
#[derive(Clone, Debug, Default)]
pub(super) struct NameFilter {
    words: Vec<u64>,
    /// Not in `words` yet. Set together, their misses of the cache overlap.
    pending: Vec<u64>,
}

impl NameFilter {
    const WORDS: usize = 1 << 15;
    const MOST_PENDING: usize = 256;

    fn place(hash: u64) -> (usize, u64) {
        let bit = |shift: u32| 1 << ((hash >> shift) % 64);
        ((hash >> 20) as usize % Self::WORDS, bit(36) | bit(42) | bit(48))
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.pending.is_empty()
    }

    #[inline]
    pub fn insert(&mut self, hash: u64) {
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

    pub fn may_hold(&mut self, hash: u64) -> bool {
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
        for hash in (1..1000_u64).map(|name| name.wrapping_mul(0x9e37_79b9_7f4a_7c15)) {
            assert!(!filter.may_hold(hash));
            filter.insert(hash);
            assert!(!filter.is_empty() && filter.may_hold(hash));
        }
    }

    #[test]
    fn light_changes_are_admitted_in_proportion_to_their_time() {
        let mut admission = Admission::default();
        assert!(admission.admits(Nanos::ZERO));
        admission.set_bar(Nanos::from_secs(1));
        let mut admitted = |time| (0..160_000).filter(|_| admission.admits(Nanos(time))).count();
        assert_eq!((admitted(0), admitted(1000)), (0, 160_000));
        assert!((900..1100).contains(&admitted(100)) && (4700..5300).contains(&admitted(500)));
    }
}
