//! An ordered map that takes little machine code.
//!
//! The ledger is linked into every probed program, and the standard B-tree adds about 8 KiB to that
//! program for each pair of key and value types. This map is a list of short sorted lists, so a
//! lookup is two binary searches and an insertion moves only a few entries.

use std::borrow::Borrow;
use std::iter::Flatten;
use std::{fmt, slice};

/// The most entries in one chunk.
const CHUNK_ENTRIES: usize = 64;

#[derive(Clone)]
pub struct SortedMap<K, V> {
    /// No chunk is empty, and the keys ascend through all of them.
    chunks: Vec<Vec<(K, V)>>,
    len: usize,
}

/// Where an entry is, or would be inserted.
#[derive(Clone, Copy)]
struct Position {
    chunk: usize,
    entry: usize,
}

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        Self { chunks: Vec::new(), len: 0 }
    }
}

impl<K, V> SortedMap<K, V> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// In order of key, as are the other iterators.
    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter { entries: self.chunks.iter().flatten(), left: self.len }
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> + ExactSizeIterator + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> + ExactSizeIterator + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.chunks.iter_mut().flatten().map(|(_, value)| value)
    }
}

impl<K: Ord, V> SortedMap<K, V> {
    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.search(key).is_ok()
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.search(key).ok().map(|at| &self.chunks[at.chunk][at.entry].1)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.search(key).ok().map(|at| &mut self.chunks[at.chunk][at.entry].1)
    }

    pub fn get_or_insert_with(&mut self, key: K, new: impl FnOnce() -> V) -> &mut V {
        let at = self.search(&key).unwrap_or_else(|at| self.insert_at(at, key, new()));
        &mut self.chunks[at.chunk][at.entry].1
    }

    pub fn get_or_default(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert_with(key, V::default)
    }

    /// Replaces the value that the key has, if any.
    pub fn insert(&mut self, key: K, value: V) {
        match self.search(&key) {
            Ok(at) => self.chunks[at.chunk][at.entry].1 = value,
            Err(at) => _ = self.insert_at(at, key, value),
        }
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let at = self.search(key).ok()?;
        let chunk = &mut self.chunks[at.chunk];
        let (_, value) = chunk.remove(at.entry);
        self.len -= 1;
        if chunk.is_empty() {
            self.chunks.remove(at.chunk);
        } else if chunk.len() <= chunk.capacity() / 4 {
            // Chunks are never joined, so one lasting entry must not hold on to a whole chunk's memory.
            chunk.shrink_to_fit();
        }
        Some(value)
    }

    #[inline(never)]
    fn search<Q: Ord + ?Sized>(&self, key: &Q) -> Result<Position, Position>
    where
        K: Borrow<Q>,
    {
        let Some((_, later)) = self.chunks.split_first() else {
            return Err(Position { chunk: 0, entry: 0 });
        };
        let chunk = later.partition_point(|chunk| chunk[0].0.borrow() <= key);
        let found = self.chunks[chunk].binary_search_by(|(own, _)| own.borrow().cmp(key));
        found.map(|entry| Position { chunk, entry }).map_err(|entry| Position { chunk, entry })
    }

    /// Gives the new entry's position, which differs from `at` if a chunk had to be split.
    #[inline(never)]
    fn insert_at(&mut self, mut at: Position, key: K, value: V) -> Position {
        if self.chunks.get(at.chunk).is_none_or(|chunk| chunk.len() == CHUNK_ENTRIES) {
            // Keys often come in ascending order, and then they leave full chunks behind.
            let is_highest = at.chunk + 1 == self.chunks.len() && at.entry == CHUNK_ENTRIES;
            let kept = if is_highest { CHUNK_ENTRIES } else { CHUNK_ENTRIES / 2 };
            let (new, rest) = match self.chunks.get_mut(at.chunk) {
                Some(full) => (at.chunk + 1, full.split_off(kept)),
                None => (0, Vec::new()),
            };
            self.chunks.insert(new, rest);
            if at.entry >= kept {
                at = Position { chunk: new, entry: at.entry - kept };
            }
        }
        self.chunks[at.chunk].insert(at.entry, (key, value));
        self.len += 1;
        at
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for SortedMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<K: PartialEq, V: PartialEq> PartialEq for SortedMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

/// Of entries with the same key, the last one counts.
impl<K: Ord, V> FromIterator<(K, V)> for SortedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        for (key, value) in entries {
            map.insert(key, value);
        }
        map
    }
}

impl<'a, K, V> IntoIterator for &'a SortedMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

pub struct Iter<'a, K, V> {
    entries: Flatten<slice::Iter<'a, Vec<(K, V)>>>,
    left: usize,
}

impl<'a, K, V> Iterator for Iter<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.entries.next()?;
        self.left -= 1;
        Some((key, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<K, V> DoubleEndedIterator for Iter<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let (key, value) = self.entries.next_back()?;
        self.left -= 1;
        Some((key, value))
    }
}

impl<K, V> ExactSizeIterator for Iter<'_, K, V> {}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone(), left: self.left }
    }
}
