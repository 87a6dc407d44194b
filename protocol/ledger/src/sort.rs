//! Sorting and selection that take little machine code.
//!
//! The standard sort adds about 10 KiB to a probed program for each place that calls it. This one is
//! compiled once, for positions in a list, at the price of an indirect call in each comparison.

use std::cmp::Ordering;

use crate::random::Random;
use crate::units::Nanos;

/// A stable sort.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let mut sources = sorted_positions(items.len(), &|a, b| key(&items[a]).cmp(&key(&items[b])));
    // Each item is moved along its cycle of the permutation. A finished position is its own source.
    for start in 0..items.len() {
        let mut at = start;
        while sources[at] != start {
            let source = std::mem::replace(&mut sources[at], at);
            items.swap(at, source);
            at = source;
        }
        sources[at] = at;
    }
}

/// The positions below `len` in the order that `compare` gives them. Equal ones keep their order.
#[inline(never)]
pub fn sorted_positions(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions = Vec::new();
    (0..len).for_each(|at| positions.push(at));
    let mut merged = positions.clone();
    // Each pass merges pairs of sorted runs into runs of twice the length.
    let mut run = 1;
    while run < len {
        let mut start = 0;
        while start < len {
            let (middle, end) = ((start + run).min(len), (start + 2 * run).min(len));
            let (mut left, mut right) = (start, middle);
            for place in &mut merged[start..end] {
                let is_left = right == end
                    || (left < middle && compare(positions[left], positions[right]).is_le());
                let next = if is_left { &mut left } else { &mut right };
                *place = positions[*next];
                *next += 1;
            }
            start = end;
        }
        std::mem::swap(&mut positions, &mut merged);
        run *= 2;
    }
    positions
}

/// The time that would be at position `rank` if they were sorted. They are left in no order.
#[inline(never)]
pub fn select(mut times: &mut [Nanos], mut rank: usize) -> Nanos {
    let mut random = Random::default();
    loop {
        let pivot = times[random.below(times.len() as u64) as usize];
        let below = move_to_front(times, pivot);
        if rank < below {
            times = &mut times[..below];
            continue;
        }
        let rest = &mut times[below..];
        let equal =
            if pivot == Nanos::MAX { rest.len() } else { move_to_front(rest, pivot + Nanos(1)) };
        if rank < below + equal {
            return pivot;
        }
        (times, rank) = (&mut rest[equal..], rank - below - equal);
    }
}

/// Moves the times that are below `limit` to the front, and gives their number.
#[inline(never)]
fn move_to_front(times: &mut [Nanos], limit: Nanos) -> usize {
    let mut moved = 0;
    for at in 0..times.len() {
        // Swapping in any case spares a branch that could not be predicted.
        let is_below = times[at] < limit;
        times.swap(moved, at);
        moved += usize::from(is_below);
    }
    moved
}

#[test]
fn selection_agrees_with_sorting() {
    let mut random = Random(7);
    for (len, kinds) in [(1, 1), (2, 2), (50, 1), (50, 3), (200, u64::MAX)] {
        let times: Vec<Nanos> = (0..len).map(|_| Nanos(u64::MAX - random.below(kinds))).collect();
        let mut sorted = times.clone();
        sorted.sort();
        let selected: Vec<Nanos> = (0..len).map(|rank| select(&mut times.clone(), rank)).collect();
        assert_eq!(selected, sorted);
    }
}

#[test]
fn it_agrees_with_the_standard_stable_sort() {
    for len in [0, 1, 2, 3, 10, 500] {
        let mut items: Vec<(u32, u32)> = (0..len).map(|at| ((at * at * 7 + 3) % 23, at)).collect();
        let mut expected = items.clone();
        expected.sort_by_key(|&(key, _)| std::cmp::Reverse(key));
        sort_by_key(&mut items, |&(key, _)| std::cmp::Reverse(key));
        assert_eq!(items, expected);
    }
}
