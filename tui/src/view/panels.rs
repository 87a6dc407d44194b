//! Shares a view's rows among its panels, by what each has to show.

use ratatui::layout::Rect;

use super::canvas::below;

/// The frame and the headings of a panel that holds a table.
pub const TABLE_EXTRA_ROWS: u16 = 3;

/// What a panel asks for. Its heights include its frame.
#[derive(Clone, Copy)]
pub struct Demand {
    /// With fewer rows than this, the panel is left out.
    least: u16,
    /// With this many, it shows all that it has.
    pub wanted: u16,
    /// Where rows are short, they are shared in proportion to this.
    weight: u16,
}

impl Demand {
    /// For a panel that is of use with two lines in it. One that wants no rows gets none.
    pub fn new(wanted: u16, weight: u16) -> Self {
        Self { least: wanted.min(TABLE_EXTRA_ROWS + 2), wanted, weight }
    }

    /// Asks for so many rows, if it has as much to show, before any lighter panel gets one.
    pub fn at_least(self, rows: u16) -> Self {
        Self { least: self.wanted.min(rows), ..self }
    }

    /// For a table that has a panel even while it is empty.
    pub fn table(rows: usize, weight: u16) -> Self {
        Self::new(rows.clamp(1, 1000) as u16 + TABLE_EXTRA_ROWS, weight)
    }

    /// For a table that takes no room while it is empty.
    pub fn table_if_any(rows: usize, weight: u16) -> Self {
        if rows == 0 { Self::new(0, weight) } else { Self::table(rows, weight) }
    }
}

/// The area of each panel, from the top down. The panel at `main` is never left out, and gets the
/// rows that none wants. Of the others, the lightest are left out first.
pub fn share_rows<const N: usize>(mut area: Rect, demands: [Demand; N], main: usize) -> [Rect; N] {
    let (mut heights, mut left) = ([0; N], area.height);
    let mut shown = Vec::from_iter(0..N);
    shown.sort_by_key(|&at| (at != main, std::cmp::Reverse(demands[at].weight)));
    shown.retain(|&at| {
        let is_shown = at == main || demands[at].least <= left;
        heights[at] = if is_shown { demands[at].least.min(left) } else { 0 };
        left -= heights[at];
        is_shown
    });
    for _ in 0..left {
        let wanting = shown.iter().copied().filter(|&at| heights[at] < demands[at].wanted);
        let next =
            wanting.min_by_key(|&at| 100 * u32::from(heights[at]) / u32::from(demands[at].weight));
        heights[next.unwrap_or(main)] += 1;
    }
    heights.map(|height| {
        let own = Rect { height, ..area };
        area = below(area, height);
        own
    })
}

#[test]
fn rows_go_to_the_panels_that_have_something_to_show() {
    let heights =
        |rows, demands| share_rows(Rect::new(0, 0, 80, rows), demands, 1).map(|it| it.height);
    let (short, long) = (Demand::table(1, 1), Demand::table(100, 1));
    assert_eq!(heights(20, [long, short, Demand::new(0, 1)]), [16, 4, 0]);
    assert_eq!(heights(20, [short, short, short]), [4, 12, 4]);
    assert_eq!(heights(24, [long, Demand::table(100, 2), long]), [6, 12, 6]);
    assert_eq!(heights(12, [long, long, Demand::table(100, 2)]), [0, 5, 7]);
}
