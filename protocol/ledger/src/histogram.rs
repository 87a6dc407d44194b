//! Counts durations in buckets a sixteenth of an octave wide, for percentiles within about 3%.

use crate::units::Nanos;

const STEP_BITS: u32 = 4;
const STEPS: usize = 1 << STEP_BITS;
const BUCKETS: usize = (65 - STEP_BITS as usize) * STEPS;

/// Holds only the range of buckets that has been used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    first: usize,
    counts: Vec<u64>,
    /// Some durations are missing, so it has no percentiles.
    is_partial: bool,
}

#[inline]
fn bucket_of(duration: Nanos) -> usize {
    let shift = (duration.0 | STEPS as u64).ilog2() - STEP_BITS;
    shift as usize * STEPS + (duration.0 >> shift) as usize
}

fn middle_of(bucket: usize) -> Nanos {
    let shift = (bucket / STEPS).saturating_sub(1);
    let low = ((bucket - shift * STEPS) as u64) << shift;
    Nanos(low + ((1 << shift) >> 1))
}

impl Histogram {
    /// For a histogram that has been given only single durations, so that no count is near its limit.
    #[inline(always)]
    pub fn record(&mut self, duration: Nanos) {
        match self.counts.get_mut(bucket_of(duration).wrapping_sub(self.first)) {
            Some(count) => *count += 1,
            None => self.widen_and_add(bucket_of(duration), 1),
        }
    }

    fn add(&mut self, bucket: usize, count: u64) {
        match self.counts.get_mut(bucket.wrapping_sub(self.first)) {
            Some(slot) => *slot = slot.saturating_add(count),
            None => self.widen_and_add(bucket, count),
        }
    }

    #[cold]
    fn widen_and_add(&mut self, bucket: usize, count: u64) {
        if self.counts.is_empty() {
            self.first = bucket;
        }
        if bucket < self.first {
            let mut wider = vec![0; self.first - bucket + self.counts.len()];
            wider[self.first - bucket..].copy_from_slice(&self.counts);
            self.counts = wider;
            self.first = bucket;
        } else {
            self.counts.resize(bucket - self.first + 1, 0);
        }
        self.counts[bucket - self.first] = count;
    }

    /// A histogram whose durations were given up to save memory.
    pub fn partial() -> Self {
        Self { is_partial: true, ..Self::default() }
    }

    pub fn merge(&mut self, other: &Self) {
        if self.is_partial || other.is_partial {
            *self = Self::partial();
            return;
        }
        for (bucket, count) in other.buckets() {
            self.add(bucket, count);
        }
    }

    /// The memory that its buckets take.
    pub fn bytes(&self) -> usize {
        self.counts.capacity() * size_of::<u64>()
    }

    /// How many durations it holds.
    pub fn count(&self) -> u64 {
        self.counts.iter().fold(0, |all, &count| all.saturating_add(count))
    }

    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// Adds to a bucket by its number. One past the last bucket counts as the last.
    pub fn add_to_bucket(&mut self, bucket: usize, count: u64) {
        self.add(bucket.min(BUCKETS - 1), count);
    }

    /// The number and the count of each bucket that is not empty.
    pub fn buckets(&self) -> impl Iterator<Item = (usize, u64)> + Clone {
        (self.first..).zip(self.counts.iter().copied()).filter(|&(_, count)| count > 0)
    }

    /// The mean of the durations, if there are any.
    pub fn mean(&self) -> Option<Nanos> {
        let sums = self.buckets().map(|(bucket, count)| middle_of(bucket).0 as f64 * count as f64);
        (self.count() > 0).then(|| Nanos((sums.sum::<f64>() / self.count() as f64).round() as u64))
    }

    /// The duration that `percent` of the spans did not exceed (nearest rank), if there are any.
    pub fn percentile(&self, percent: u8) -> Option<Nanos> {
        let all: u128 = self.counts.iter().copied().map(u128::from).sum();
        let rank = (all * u128::from(percent)).div_ceil(100);
        let mut seen = 0;
        self.buckets().find_map(|(bucket, count)| {
            seen += u128::from(count);
            (seen >= rank).then(|| middle_of(bucket))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_within_a_thirty_second_of_its_durations() {
        let powers = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        for ns in (0..5000).chain(powers).chain([u64::MAX]) {
            let bucket = bucket_of(Nanos(ns));
            assert!(bucket < BUCKETS);
            assert!(middle_of(bucket).0.abs_diff(ns) <= ns / 32, "{ns}");
        }
    }

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.percentile(50), None);
        [20, 3, 10, 3].into_iter().for_each(|ns| histogram.record(Nanos(ns)));
        let found = [50, 75, 99].map(|percent| histogram.percentile(percent).unwrap().0);
        assert_eq!(found, [3, 10, 20]);
    }
}
