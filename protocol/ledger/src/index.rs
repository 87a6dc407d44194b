//! Finds the items of a list by the hashes of their keys.
//!
//! A span that is named at run time looks its name up here. That takes some 22 instructions fewer than
//! with hashbrown's `HashTable`, which is 4% of the whole span. Off that path, use a standard map.

use std::hash::{BuildHasher, Hash};

use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;

/// A key's hash. Its seed is random, and is the same throughout a process, so a name that passes
/// through several tables is hashed only once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyHash(pub(crate) u64);

impl KeyHash {
    #[inline]
    pub fn of(key: &(impl Hash + ?Sized)) -> Self {
        Self(SeedableRandomState::with_seed(0, SharedSeed::global_random()).hash_one(key))
    }

    /// A hash that a [`HashIndex`] never confuses with that of another number, since both steps can
    /// be undone. So a search need not compare the keys.
    #[inline(always)]
    pub(crate) fn unique(number: u32) -> Self {
        Self(number.wrapping_mul(0x9e37_79b9).swap_bytes().into())
    }
}

/// An item's position, and enough of its hash to place it in the table. Few items that are not the
/// one looked for match that much, so a search seldom visits the list in vain.
#[derive(Clone, Copy, Debug, Default)]
struct IndexEntry {
    /// One more than the position, or 0 in a free entry.
    number: u32,
    short_hash: u32,
}

/// An entry lies in the first free place from the one that its hash gives. Since none is ever removed,
/// a search ends at the first free place.
#[derive(Clone, Debug, Default)]
pub struct HashIndex {
    /// Their number is 0 or a power of two, and at most half of them are in use.
    entries: Vec<IndexEntry>,
    len: usize,
}

impl HashIndex {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn count(&self) -> usize {
        self.len
    }

    /// The position that was inserted with this hash, and that `has_key` accepts.
    #[inline(always)]
    pub fn find(&self, hash: KeyHash, has_key: impl Fn(usize) -> bool) -> Option<usize> {
        let (short_hash, mask) = (hash.0 as u32, self.entries.len().wrapping_sub(1));
        let mut place = short_hash as usize;
        loop {
            let entry = self.entries.get(place & mask)?;
            let position = entry.number.checked_sub(1)? as usize;
            if entry.short_hash == short_hash && has_key(position) {
                return Some(position);
            }
            place = place.wrapping_add(1);
        }
    }

    /// The item's key must not be in the index yet.
    #[inline(never)]
    pub fn insert(&mut self, hash: KeyHash, position: usize) {
        self.len += 1;
        if 2 * self.len > self.entries.len() {
            self.grow();
        }
        self.place(IndexEntry { number: position as u32 + 1, short_hash: hash.0 as u32 });
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![IndexEntry::default(); (2 * self.entries.len()).max(8)];
        let old = std::mem::replace(&mut self.entries, larger);
        for entry in old.into_iter().filter(|entry| entry.number > 0) {
            self.place(entry);
        }
    }

    #[inline]
    fn place(&mut self, entry: IndexEntry) {
        let mask = self.entries.len() - 1;
        let mut place = entry.short_hash as usize & mask;
        while self.entries[place].number > 0 {
            place = (place + 1) & mask;
        }
        self.entries[place] = entry;
    }

    pub fn clear(&mut self) {
        self.entries.fill(IndexEntry::default());
        self.len = 0;
    }
}

#[test]
fn items_are_found_among_colliding_hashes_and_after_growing() {
    // Many have the same hash, and these hashes all begin at the table's last place.
    let hash = |item: usize| KeyHash((item as u64 % 7) << 20 | 0xf_ffff);
    let mut index = HashIndex::default();
    assert_eq!(index.find(hash(0), |_| true), None);
    (0..100).for_each(|item| index.insert(hash(item), item));
    for item in 0..110 {
        assert_eq!(index.find(hash(item), |at| at == item), Some(item).filter(|&item| item < 100));
    }
    index.clear();
    assert!(index.is_empty() && index.find(hash(0), |_| true).is_none());
}
