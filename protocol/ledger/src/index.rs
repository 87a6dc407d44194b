//! Finds the items of a list by the hashes of their keys.
//!
//! The standard hash map adds about 3 KiB to a probed program for each pair of key and value types.
//! An index holds only positions, so one copy of its code serves lists of every type.

use std::hash::{BuildHasher, Hash};

use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;
use hashbrown::HashTable;

/// A key's hash. Its seed is random, and is the same throughout a process, so a name that passes
/// through several tables is hashed only once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyHash(pub(crate) u64);

impl KeyHash {
    #[inline]
    pub fn of(key: &(impl Hash + ?Sized)) -> Self {
        Self(SeedableRandomState::with_seed(0, SharedSeed::global_random()).hash_one(key))
    }
}

/// An item's position, and enough of its hash to place it in the table. Few items that are not the
/// one looked for match that much, so a search seldom visits the list in vain.
#[derive(Clone, Copy, Debug)]
struct Entry {
    position: u32,
    short_hash: u32,
}

/// The table takes the low bits of a hash for the place, and the high ones for a first comparison.
#[inline]
fn table_hash(short_hash: u32) -> u64 {
    u64::from(short_hash) << 32 | u64::from(short_hash)
}

#[derive(Clone, Debug, Default)]
pub struct Index(HashTable<Entry>);

impl Index {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The position that was inserted with this hash, and that `has_key` accepts.
    #[inline]
    pub fn find(&self, hash: KeyHash, has_key: impl Fn(usize) -> bool) -> Option<usize> {
        let short_hash = hash.0 as u32;
        let is_match =
            |entry: &Entry| entry.short_hash == short_hash && has_key(entry.position as usize);
        self.0.find(table_hash(short_hash), is_match).map(|entry| entry.position as usize)
    }

    /// False only if nothing was inserted with this hash.
    #[inline]
    pub fn may_hold(&self, hash: KeyHash) -> bool {
        self.find(hash, |_| true).is_some()
    }

    /// The item's key must not be in the index yet.
    #[inline(never)]
    pub fn insert(&mut self, hash: KeyHash, position: usize) {
        let entry = Entry { position: position as u32, short_hash: hash.0 as u32 };
        let hash_of = |entry: &Entry| table_hash(entry.short_hash);
        self.0.insert_unique(hash_of(&entry), entry, hash_of);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
