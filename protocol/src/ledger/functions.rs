//! The table of functions. It is capped, keeps the heaviest, and knows which sums may be short.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::rss::{Credit, Interval};
use crate::limits::{FUNCTION_WORKERS, Retention};
use crate::totals::{Cost, FunctionChange, FunctionTotal, RssSeen};
use crate::{CounterId, Nanos, PathId};

/// How often changes have gone missing, plus one.
type Generation = u64;

#[derive(Clone, Debug, Default)]
pub struct FunctionRow {
    pub total: FunctionTotal,
    hash: u64,
    /// The sums are whole as long as this is the table's generation.
    exact_in: Generation,
    credit: Credit,
}

impl FunctionRow {
    fn self_time(&self) -> Nanos {
        self.total.times.cost.self_time
    }

    fn bytes(&self) -> usize {
        let times = &self.total.times;
        self.total.name.len()
            + times.paths.len() * size_of::<(PathId, Cost)>()
            + times.counters.len() * size_of::<(CounterId, u64)>()
    }
}

#[derive(Clone, Debug)]
pub struct FunctionTable {
    /// Those past `len` are spare, so that a flood of names need not allocate.
    rows: Vec<FunctionRow>,
    len: usize,
    by_name: HashTable<u32>,
    hasher: RandomState,
    bytes: usize,
    cost: Cost,
    most_rows: usize,
    most_bytes: usize,
    generation: Generation,
    evicted: NameFilter,
    pinned: Vec<String>,
}

impl FunctionTable {
    pub(super) fn new(retention: &Retention) -> Self {
        Self {
            rows: Vec::new(),
            len: 0,
            by_name: HashTable::new(),
            hasher: RandomState::default(),
            bytes: 0,
            cost: Cost::default(),
            most_rows: retention.functions,
            most_bytes: retention.function_bytes,
            generation: 1,
            evicted: NameFilter::default(),
            pinned: Vec::new(),
        }
    }

    /// In no order.
    pub fn rows(&self) -> &[FunctionRow] {
        &self.rows[..self.len]
    }

    pub fn get(&self, name: &str) -> Option<&FunctionRow> {
        self.find(self.hasher.hash_one(name), name).map(|index| &self.rows[index])
    }

    /// Whether a row of this table holds all of its function's spans.
    pub fn is_exact(&self, row: &FunctionRow) -> bool {
        row.exact_in == self.generation
    }

    /// Whether some function's spans are missing from the rows.
    pub fn is_lossy(&self) -> bool {
        self.generation > 1 || !self.evicted.is_empty()
    }

    /// Names the functions that are never evicted.
    pub fn pin(&mut self, names: Vec<String>) {
        self.pinned = names;
    }

    pub fn is_pinned(&self, name: &str) -> bool {
        self.pinned.iter().any(|pinned| pinned == name)
    }

    /// The sum over the rows.
    pub(super) fn cost(&self) -> Cost {
        self.cost
    }

    pub(super) fn mark_thinned(&mut self) {
        self.generation += 1;
    }

    /// Says whether this was surely the function's first change.
    pub(super) fn add(&mut self, change: &FunctionChange, interval: Interval) -> bool {
        let hash = self.hasher.hash_one(&*change.name);
        let found = self.find(hash, &change.name);
        let is_first = found.is_none()
            && (change.first || (self.generation == 1 && !self.evicted.may_hold(hash)));
        let index = found.unwrap_or_else(|| self.insert(hash, &change.name, is_first));
        self.edit(index, |row| {
            let total = &mut row.total;
            total.times.merge(&change.times);
            row.credit.add(&mut total.rss, interval, change.times.total);
            if total.workers.len() < FUNCTION_WORKERS && !total.workers.contains(&change.worker) {
                total.workers.push(change.worker);
            }
        });
        is_first
    }

    /// Takes someone else's sums for a function, unless those here are known to be more complete.
    pub(super) fn replace(&mut self, total: FunctionTotal, is_exact: bool) {
        let hash = self.hasher.hash_one(&*total.name);
        let index =
            self.find(hash, &total.name).unwrap_or_else(|| self.insert(hash, &total.name, false));
        let row = &self.rows[index];
        if is_exact || (!self.is_exact(row) && total.times.cost.self_time >= row.self_time()) {
            let exact_in = if is_exact { self.generation } else { 0 };
            self.edit(index, |row| (row.total, row.exact_in) = (total, exact_in));
        }
    }

    /// Keeps what an earlier table of the same stream knew of functions that this one has lost.
    pub(super) fn inherit(&mut self, earlier: Self) {
        self.pinned = earlier.pinned;
        if self.is_lossy() {
            for row in earlier.rows.into_iter().take(earlier.len) {
                self.replace(row.total, false);
            }
        }
    }

    #[inline]
    fn find(&self, hash: u64, name: &str) -> Option<usize> {
        let is_named = |&index: &u32| self.rows[index as usize].total.name == name;
        self.by_name.find(hash, is_named).map(|&index| index as usize)
    }

    fn insert(&mut self, hash: u64, name: &str, is_exact: bool) -> usize {
        let index = self.len;
        if index == self.rows.len() {
            self.rows.push(FunctionRow::default());
        }
        let row = &mut self.rows[index];
        name.clone_into(&mut row.total.name);
        row.total.times.clear();
        row.total.workers.clear();
        (row.total.rss, row.credit) = (RssSeen::default(), Credit::default());
        (row.hash, row.exact_in) = (hash, if is_exact { self.generation } else { 0 });
        self.admit(index);
        index
    }

    /// Makes the first spare row, at `index`, part of the table.
    fn admit(&mut self, index: usize) {
        let row = &self.rows[index];
        self.len += 1;
        self.bytes += row.bytes();
        self.cost += row.total.times.cost;
        self.by_name.insert_unique(row.hash, index as u32, |&index| self.rows[index as usize].hash);
    }

    #[inline]
    fn edit(&mut self, index: usize, change: impl FnOnce(&mut FunctionRow)) {
        let row = &mut self.rows[index];
        let (bytes, cost) = (row.bytes(), row.total.times.cost);
        change(row);
        self.bytes = self.bytes + row.bytes() - bytes;
        self.cost = self.cost - cost;
        self.cost += row.total.times.cost;
        if self.len > self.most_rows || self.bytes > self.most_bytes {
            self.evict_lighter_half();
        }
    }

    #[cold]
    fn evict_lighter_half(&mut self) {
        let mut weights: Vec<Nanos> = self.rows().iter().map(FunctionRow::self_time).collect();
        let median = *weights.select_nth_unstable(self.len / 2).1;
        self.by_name.clear();
        (self.len, self.bytes, self.cost) = Default::default();
        for index in 0..weights.len() {
            let row = &self.rows[index];
            if row.self_time() > median || self.is_pinned(&row.total.name) {
                self.rows.swap(self.len, index);
                self.admit(self.len);
            } else {
                self.evicted.insert(row.hash);
                if row.bytes() > SPARE_BYTES {
                    self.rows[index] = FunctionRow::default();
                }
            }
        }
    }
}

/// An evicted row with more than this gives its buffers back.
const SPARE_BYTES: usize = 256;

/// A Bloom filter of names' hashes. It errs only toward "may hold".
#[derive(Clone, Debug, Default)]
struct NameFilter(Vec<u64>);

impl NameFilter {
    const WORDS: usize = 1 << 15;

    fn place(hash: u64) -> (usize, u64) {
        let bit = |shift: u32| 1 << ((hash >> shift) % 64);
        ((hash >> 20) as usize % Self::WORDS, bit(36) | bit(42) | bit(48))
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn insert(&mut self, hash: u64) {
        self.0.resize(Self::WORDS, 0);
        let (word, bits) = Self::place(hash);
        self.0[word] |= bits;
    }

    fn may_hold(&self, hash: u64) -> bool {
        let (word, bits) = Self::place(hash);
        self.0.get(word).is_some_and(|word| word & bits == bits)
    }
}
