//! The table of functions. It is capped, keeps the heaviest, and knows which sums may be short.

use std::sync::Arc;

use super::admission::{Admission, NameFilter};
use super::rss::{Credit, RssInterval};
use super::shared_rows::SharedRows;
use crate::admission_filter::AdmissionFilter;
use crate::index::{HashIndex, KeyHash};
use crate::limits::{FUNCTION_PATHS, FUNCTION_WORKERS, Retention};
use crate::totals::{Changed, Cost, FunctionChange, FunctionTotal, RssSeen};
use crate::{Bytes, Nanos, PathId};

/// Starts at 1, and goes up each time that changes to unknown functions have been left out. Any row
/// from an earlier generation may then be short.
type Generation = u64;

#[derive(Clone, Debug, Default)]
pub struct FunctionRow {
    pub total: FunctionTotal,
    hash: KeyHash,
    /// The sums are whole as long as this is the table's generation.
    exact_in: Generation,
    credit: Credit,
}

impl FunctionRow {
    fn self_time(&self) -> Nanos {
        self.total.times.cost.self_time
    }

    fn bytes(&self) -> usize {
        self.total.name.len() + self.total.times.breakdown_bytes()
    }
}

/// A table's admission filter, from the moment that it has been asked for. It always holds the
/// names of all rows.
#[derive(Debug, Default)]
struct OwnFilter(Option<Arc<AdmissionFilter>>);

/// A copy of a table starts without one, since the two tables' rows will differ.
impl Clone for OwnFilter {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone, Debug)]
pub struct FunctionTable {
    rows: SharedRows<FunctionRow>,
    by_name: HashIndex,
    bytes: usize,
    cost: Cost,
    most_rows: usize,
    most_bytes: usize,
    generation: Generation,
    evicted: NameFilter,
    admission: Admission,
    filter: OwnFilter,
    pinned: Vec<String>,
    /// The rows that are owed a share of the rise in RSS, which the next sample will tell.
    waiting: Vec<u32>,
    /// A row's breakdown has passed its cap.
    pub(super) merged_paths: bool,
}

impl FunctionTable {
    pub(super) fn new(retention: &Retention) -> Self {
        Self {
            rows: SharedRows::default(),
            by_name: HashIndex::default(),
            bytes: 0,
            cost: Cost::default(),
            most_rows: retention.functions,
            most_bytes: retention.function_bytes,
            generation: 1,
            evicted: NameFilter::default(),
            admission: Admission::default(),
            filter: OwnFilter::default(),
            pinned: Vec::new(),
            waiting: Vec::new(),
            merged_paths: false,
        }
    }

    /// In no order.
    pub fn rows(&self) -> &SharedRows<FunctionRow> {
        &self.rows
    }

    pub fn get(&self, name: &str) -> Option<&FunctionRow> {
        self.find(KeyHash::of(name), name).map(|index| &self.rows[index])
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
        self.renew_filter();
    }

    /// What this table would turn away, which it keeps up to date from here on.
    pub fn filter(&mut self) -> Arc<AdmissionFilter> {
        let is_new = self.filter.0.is_none();
        let filter =
            Arc::clone(self.filter.0.get_or_insert_with(|| Arc::new(AdmissionFilter::new())));
        if is_new {
            self.renew_filter();
        }
        filter
    }

    fn renew_filter(&self) {
        let Some(filter) = &self.filter.0 else { return };
        let new = AdmissionFilter::new();
        self.rows().iter().for_each(|row| new.keep(row.hash));
        self.pinned.iter().for_each(|name| new.keep(KeyHash::of(name.as_str())));
        filter.copy_names(&new);
        filter.set_threshold(self.admission.threshold());
    }

    /// A worker has left out a span of each of these functions, because the admission filter
    /// refused it.
    pub fn note_refused(&mut self, names: &[KeyHash]) {
        for &hash in names {
            self.evicted.insert(hash);
            // The function may have got a row since.
            if let Some(index) = self.find_by_hash(hash, |row| row.hash == hash) {
                self.rows[index].exact_in = 0;
            }
        }
    }

    #[inline]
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

    /// True only if no change to this function has been seen, not even one that was later evicted.
    pub fn is_new(&mut self, name: &str, hash: KeyHash) -> bool {
        self.find(hash, name).is_none() && self.was_never_lost(hash)
    }

    fn was_never_lost(&mut self, hash: KeyHash) -> bool {
        self.generation == 1 && !self.evicted.may_hold(hash)
    }

    /// Says whether the function has a row, or got one.
    #[inline]
    pub(super) fn add(&mut self, changed: &Changed<'_>, interval: &RssInterval) -> bool {
        let (change, hash) = (&*changed.change, changed.name_hash);
        let (name, self_time) = (&*change.name, change.times.cost.self_time);
        let index = match self.find(hash, name) {
            Some(index) => index,
            None if changed.is_admitted
                || self.admission.admits(self_time)
                || self.is_pinned(name) =>
            {
                let is_exact = change.first || self.was_never_lost(hash);
                self.insert(hash, name, is_exact)
            }
            None => {
                self.evicted.insert(hash);
                return false;
            }
        };
        self.merge(index, change, *interval);
        true
    }

    fn merge(&mut self, index: usize, change: &FunctionChange, interval: RssInterval) {
        self.edit(index, |FunctionRow { total, credit, .. }, waiting| {
            if credit.add(&mut total.rss, interval, change.times.total) {
                waiting.push(index as u32);
            }
            total.times.merge(&change.times);
            if total.workers.len() < FUNCTION_WORKERS && !total.workers.contains(&change.worker) {
                total.workers.push(change.worker);
            }
        });
    }

    /// Does nothing if the function has no row.
    pub(super) fn add_rss_growth(&mut self, name: &str, bytes: Bytes) {
        if let Some(index) = self.find(KeyHash::of(name), name) {
            self.rows[index].total.rss.growth += bytes;
        }
    }

    /// See [`Credit::add_waiting`].
    pub(super) fn credit_waiting(&mut self, interval: RssInterval) {
        for index in self.waiting.drain(..) {
            let row = &mut self.rows[index as usize];
            row.credit.add_waiting(&mut row.total.rss, interval);
        }
    }

    /// What the rows' names and breakdowns take.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Replaces a function's sums with those from another ledger, such as the probe's, unless the
    /// sums here are known to be more complete.
    pub(super) fn replace(&mut self, total: FunctionTotal, is_exact: bool) {
        let hash = KeyHash::of(&*total.name);
        let index =
            self.find(hash, &total.name).unwrap_or_else(|| self.insert(hash, &total.name, false));
        let row = &self.rows[index];
        if is_exact || (!self.is_exact(row) && total.times.cost.self_time >= row.self_time()) {
            let exact_in = if is_exact { self.generation } else { 0 };
            self.edit(index, |row, _| (row.total, row.exact_in) = (total, exact_in));
        }
    }

    /// Keeps what an earlier table of the same stream knew of functions that this one has lost.
    pub(super) fn inherit(&mut self, earlier: Self) {
        self.pinned = earlier.pinned;
        if self.is_lossy() {
            for row in earlier.rows.iter() {
                self.replace(row.total.clone(), false);
            }
        }
    }

    #[inline]
    fn find(&self, hash: KeyHash, name: &str) -> Option<usize> {
        self.find_by_hash(hash, |row| row.total.name == name)
    }

    /// In a flood most names have no row. The admission filter tells that sooner than the index,
    /// since it is small enough to stay in the processor's cache.
    #[inline]
    fn find_by_hash(&self, hash: KeyHash, is_it: impl Fn(&FunctionRow) -> bool) -> Option<usize> {
        let may_have_row = self.filter.0.as_ref().is_none_or(|filter| filter.may_keep(hash));
        may_have_row.then(|| self.by_name.find(hash, |index| is_it(&self.rows[index])))?
    }

    fn insert(&mut self, hash: KeyHash, name: &str, is_exact: bool) -> usize {
        let index = self.rows.extend_by_one();
        let row = &mut self.rows[index];
        name.clone_into(&mut row.total.name);
        row.total.times.clear();
        row.total.workers.clear();
        (row.total.rss, row.credit) = (RssSeen::default(), Credit::default());
        (row.hash, row.exact_in) = (hash, if is_exact { self.generation } else { 0 });
        self.admit(index);
        self.filter.0.as_ref().inspect(|filter| filter.keep(hash));
        index
    }

    /// Counts the row that has just been added at `index`, and indexes it.
    fn admit(&mut self, index: usize) {
        let row = &self.rows[index];
        self.bytes += row.bytes();
        self.cost += row.total.times.cost;
        if row.credit.is_waiting() {
            self.waiting.push(index as u32);
        }
        self.by_name.insert(row.hash, index);
    }

    /// `change` also gets the list of the rows that are waiting.
    #[inline]
    fn edit(&mut self, index: usize, change: impl FnOnce(&mut FunctionRow, &mut Vec<u32>)) {
        let row = &mut self.rows[index];
        let (bytes, cost) = (row.bytes(), row.total.times.cost);
        change(row, &mut self.waiting);
        let paths = &row.total.times.paths;
        self.merged_paths |= paths.len() >= FUNCTION_PATHS
            && paths.binary_search_by_key(&PathId::OTHER, |&(path, _)| path).is_ok();
        self.bytes = self.bytes + row.bytes() - bytes;
        self.cost = self.cost - cost;
        self.cost += row.total.times.cost;
        if self.rows.len() > self.most_rows || self.bytes > self.most_bytes {
            self.evict_lighter_half();
        }
    }

    #[cold]
    fn evict_lighter_half(&mut self) {
        let mut weights: Vec<Nanos> = self.rows().iter().map(FunctionRow::self_time).collect();
        let median = *weights.select_nth_unstable(self.rows.len() / 2).1;
        self.admission.set_threshold(median);
        self.by_name.clear();
        self.waiting.clear();
        self.rows.clear();
        (self.bytes, self.cost) = Default::default();
        for index in 0..weights.len() {
            let row = &self.rows[index];
            if row.self_time() > median || self.is_pinned(&row.total.name) {
                let kept = self.rows.extend_by_one();
                self.rows.swap(kept, index);
                self.admit(kept);
            } else {
                self.evicted.insert(row.hash);
                if row.bytes() > SPARE_BYTES {
                    self.rows[index] = FunctionRow::default();
                }
            }
        }
        self.renew_filter();
    }
}

/// An evicted row with more than this gives its buffers back.
const SPARE_BYTES: usize = 384;
