//! How much each column of a table says about this run, so that a narrow table keeps the right ones.

use super::cell::Cell;

/// A column that is worth less than this says nothing that a reader would miss.
pub const NEGLIGIBLE: f64 = 0.04;
/// Figures that differ by this share from those in every more important column are news in full.
const DISTINCT: f64 = 0.2;
/// Only so many rows at the top of a table are looked at.
pub const JUDGED_ROWS: usize = 100;

/// What is known of a column's worth apart from its cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    /// Its turn to be left out. Higher numbers go first, and 0 never does.
    DropOrder(u8),
    /// It accounts for this share of the time. With half, it ranks with the drop order 1.
    Share(f64),
}

/// The worth of each column, which is infinite if the column must stay. A column comes with its
/// cells, or with none if it is a picture.
pub fn worths(columns: &[(Priority, Vec<Cell>)]) -> Vec<f64> {
    let worth = |(at, (priority, cells)): (usize, &(Priority, Vec<Cell>))| match *priority {
        Priority::DropOrder(0) => f64::INFINITY,
        Priority::Share(share) => 2.0 * share,
        Priority::DropOrder(_) if says_nothing(cells) => 0.0,
        Priority::DropOrder(order) => {
            let is_above = |other: usize, priority| matches!(priority, Priority::DropOrder(own) if (own, other) < (order, at));
            let above = columns.iter().enumerate().filter(|(other, it)| is_above(*other, it.0));
            let differences = above.filter_map(|(_, (_, other))| difference(other, cells));
            (differences.fold(DISTINCT, f64::min) / DISTINCT).powi(2) / f64::from(order)
        }
    };
    columns.iter().enumerate().map(worth).collect()
}

/// The position of the column to leave out next, unless all must stay. Of equals it is the last.
pub fn least_worth(worths: impl Iterator<Item = f64>) -> Option<(usize, f64)> {
    let optional = worths.enumerate().filter(|(_, worth)| worth.is_finite());
    optional.min_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))
}

/// Whether the cells are all blank, all 0 or 1, or the same words in several rows.
fn says_nothing(cells: &[Cell]) -> bool {
    let Some(first) = cells.first().map(Cell::text) else { return false };
    let mut numbers = cells.iter().filter_map(Cell::number);
    match numbers.next() {
        Some(first) => (first == 0.0 || first == 1.0) && numbers.all(|number| number == first),
        None => (cells.len() > 1 || first.is_empty()) && cells.iter().all(|it| it.text() == first),
    }
}

/// The largest difference between two columns' figures in one row, as a share of those figures. It
/// counts for less in a row whose figures are small. `None` unless `left` has a figure wherever
/// `right` does.
fn difference(left: &[Cell], right: &[Cell]) -> Option<f64> {
    let (mut difference, mut largest) = (0.0_f64, 0.0_f64);
    for (left, right) in left.iter().zip(right) {
        let Some(right) = right.number() else { continue };
        let left = left.number()?;
        let size = left.abs().max(right.abs());
        // Two zeros give NaN, which `max` passes over.
        difference = difference.max((left - right).abs() / size.sqrt());
        largest = largest.max(size);
    }
    (largest > 0.0).then(|| difference / largest.sqrt())
}

#[test]
fn a_column_that_is_constant_or_repeats_another_is_worth_nothing() {
    let column =
        |order, counts: [u64; 2]| (Priority::DropOrder(order), counts.map(Cell::from).into());
    let columns = [
        column(0, [900, 40]),
        column(1, [901, 40]),
        column(1, [1, 1]),
        (Priority::DropOrder(1), vec![Cell::name("main"); 2]),
        column(4, [500, 40]),
    ];
    let is_negligible = worths(&columns).into_iter().map(|worth| worth < NEGLIGIBLE);
    assert_eq!(Vec::from_iter(is_negligible), [false, true, true, true, false]);
}
