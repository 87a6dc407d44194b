//! One sort for lists of every type.
//!
//! The standard sort adds about 10 KiB to a probed program for each place that calls it. Here it is
//! compiled once, for positions in a list, at the price of an indirect call in each comparison.

use std::cmp::Ordering;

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
    let mut positions: Vec<usize> = (0..len).collect();
    positions.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    positions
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
