//! Picks the first rows of a ranking without holding all of them, of which there may be millions.

use std::borrow::Cow;
use std::cmp::Reverse;

/// What a function ranks by, and its name. The smallest ranks first.
pub(super) type RankKey<'a> = (Reverse<u64>, Cow<'a, str>);

/// At least so many rows are kept, so that they seldom have to be trimmed.
const FEWEST_KEPT: usize = 1024;

/// Gives the first `top` rows, and all up to `lowest_wanted`, in no order and perhaps with others. It
/// also says how many rows there are in all.
pub(super) fn leaders<'a>(
    rows: impl Iterator<Item = RankKey<'a>>,
    top: Option<usize>,
    lowest_wanted: Option<RankKey<'a>>,
) -> (Vec<RankKey<'a>>, usize) {
    let mut most = top.unwrap_or(usize::MAX).max(FEWEST_KEPT);
    let (mut kept, mut count) = (Vec::new(), 0);
    // Rows after this one are left out.
    let mut last: Option<RankKey<'a>> = None;
    // The rows come from nested iterators, which `for_each` goes through much faster than a loop.
    rows.for_each(|row| {
        count += 1;
        if last.as_ref().is_some_and(|last| row > *last) {
            return;
        }
        kept.push(row);
        if kept.len() / 2 >= most {
            last = Some(kept.select_nth_unstable(most - 1).1.clone());
            if lowest_wanted > last {
                (last, most) = (lowest_wanted.clone(), usize::MAX);
            }
            kept.retain(|row| Some(row) <= last.as_ref());
        }
    });
    (kept, count)
}

#[test]
fn the_leaders_are_the_start_of_the_whole_ranking() {
    let row = |number: u64| (Reverse(number * 7919 % 500), Cow::from(format!("f{number}")));
    let mut all: Vec<_> = (0..10_000).map(row).collect();
    all.sort();
    for (top, named_rank) in [(Some(0), 3), (Some(20), 5000), (Some(3000), 9999), (None, 0)] {
        let (mut found, count) = leaders((0..10_000).map(row), top, Some(all[named_rank].clone()));
        found.sort();
        assert_eq!((&found[..], count), (&all[..found.len()], all.len()));
        assert!(found.len() > named_rank && found.len() >= top.unwrap_or(count));
    }
}
