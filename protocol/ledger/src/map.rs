//! A hash map that takes little machine code, and keeps its entries in the order of their insertion.

use std::hash::Hash;

use crate::index::{Index, KeyHash};

#[derive(Clone, Debug)]
pub struct Map<K, V> {
    entries: Vec<(K, V)>,
    index: Index,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), index: Index::default() }
    }
}

impl<K: Hash + Eq, V> Map<K, V> {
    pub fn into_entries(self) -> Vec<(K, V)> {
        self.entries
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.position(key).ok().map(|at| &self.entries[at].1)
    }

    pub fn get_or_insert_with(&mut self, key: K, new: impl FnOnce() -> V) -> &mut V {
        let at = self.position(&key).unwrap_or_else(|hash| {
            self.index.insert(hash, self.entries.len());
            self.entries.push((key, new()));
            self.entries.len() - 1
        });
        &mut self.entries[at].1
    }

    pub fn get_or_default(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert_with(key, V::default)
    }

    /// Where the key's entry is, or else the key's hash.
    #[inline(never)]
    fn position(&self, key: &K) -> Result<usize, KeyHash> {
        let hash = KeyHash::of(key);
        self.index.find(hash, |at| self.entries[at].0 == *key).ok_or(hash)
    }
}

/// A map of numbers. It is not generic, so all crates share one copy of its code.
#[derive(Clone, Debug, Default)]
pub struct NumberMap(Map<u64, u32>);

impl NumberMap {
    pub fn entry_count(&self) -> usize {
        self.0.entries.len()
    }

    #[inline(never)]
    pub fn get(&self, key: u64) -> Option<u32> {
        self.0.get(&key).copied()
    }

    #[inline(never)]
    pub fn get_or_zero(&mut self, key: u64) -> &mut u32 {
        self.0.get_or_default(key)
    }
}
