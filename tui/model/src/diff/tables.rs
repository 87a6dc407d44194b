//! Judges every row of the runs, and sorts them into tables.

use std::cmp::Ordering;

use phasetop_ledger::{Bytes, Nanos, Unit};

use super::choice::{Choice, Role};
use super::judge::Judge;
use super::kind::TableHead;
use super::kinds::RUN;
use super::quantity::Quantity;
use super::row::DiffRow;
use super::runs::{NameId, Runs};

/// RSS that grew by less than this never fails the check.
pub const RSS_NOISE_FLOOR: Bytes = Bytes(4 << 20);

/// The rows of one kind and one measure: sure changes first, and then the largest first.
#[derive(Debug)]
pub struct ChangeTable {
    pub head: TableHead,
    pub rows: Vec<DiffRow>,
    /// How many rows it has had, with those that were left out.
    pub all_rows: usize,
}

impl ChangeTable {
    /// Of the rows after the first `top`, only those that are checked are sure to be kept.
    fn add(&mut self, row: DiffRow, top: usize) {
        self.all_rows += 1;
        self.rows.push(row);
        // Trimming takes the place of growing, and leaves room for as many rows again.
        if self.rows.len() == self.rows.capacity() && self.rows.len() / 2 > top {
            self.rows.select_nth_unstable_by(top, order);
            self.rows.extract_if(top.., |row| !row.checked).for_each(drop);
            self.rows.reserve(self.rows.len());
        }
    }
}

fn order(one: &DiffRow, other: &DiffRow) -> Ordering {
    let weight = |row: &DiffRow| (row.has_changed(), row.size());
    weight(other).cmp(&weight(one)).then_with(|| one.name.cmp(&other.name))
}

pub struct Judged {
    pub tables: Vec<ChangeTable>,
    /// How many rows the check is corrected for.
    pub family: usize,
    /// The rows of the whole run, hidden ones included.
    run_rows: Vec<DiffRow>,
}

/// A row before it is judged.
struct UnjudgedRow {
    table: usize,
    name: NameId,
    role: Role,
    /// It is checked, and large enough to fail.
    can_fail: bool,
}

impl Judged {
    /// The rows that can fail are one family, and all others another. So a thousand functions that
    /// are only listed do not blunt the check, and yet get no verdicts by chance.
    /// Each table keeps at least its first `top` rows, and all that are checked.
    pub fn new(
        runs: &Runs,
        choice: &Choice,
        fail_over: Option<f64>,
        time_floor: Nanos,
        top: usize,
    ) -> Self {
        let candidates = candidates(runs, choice, time_floor);
        let family = candidates.iter().filter(|one| one.can_fail).count();
        let [strict, other] =
            [family, candidates.len()].map(|rows| Judge::new(runs.design(), rows, fail_over));
        let empty =
            |head: &TableHead| ChangeTable { head: head.clone(), rows: Vec::new(), all_rows: 0 };
        let mut judged =
            Self { tables: runs.heads().iter().map(empty).collect(), family, run_rows: Vec::new() };
        for UnjudgedRow { table, name, role, can_fail } in candidates {
            let (series, head) = (runs.series(table, name), &runs.heads()[table]);
            let judge = if can_fail { &strict } else { &other };
            let judgement = judge.judge(&series, floor(head, time_floor), head.bias);
            let row =
                DiffRow::new(head, runs.name(name), &series, judgement, role == Role::Checked);
            if head.kind == &RUN {
                judged.run_rows.push(row.clone());
            }
            if role != Role::Hidden && !series.is_wholly_unknown() {
                judged.tables[table].add(row, if head.kind == &RUN { usize::MAX } else { top });
            }
        }
        for table in &mut judged.tables {
            table.rows.sort_unstable_by(order);
        }
        judged
    }

    pub fn run_row(&self, quantity: Quantity) -> Option<DiffRow> {
        self.run_rows.iter().find(|row| row.measure == quantity).cloned()
    }
}

fn candidates(runs: &Runs, choice: &Choice, time_floor: Nanos) -> Vec<UnjudgedRow> {
    let mut candidates = Vec::new();
    for (table, head) in runs.heads().iter().enumerate() {
        for name in runs.names_in(table) {
            let role = choice.role(head, runs.name(name));
            let can_fail = role == Role::Checked
                && !runs.series(table, name).is_below(floor(head, time_floor));
            if role != Role::Hidden || head.kind == &RUN {
                candidates.push(UnjudgedRow { table, name, role, can_fail });
            }
        }
    }
    candidates
}

/// The least change that matters. Counts and bytes allocated are exact, so any change does.
fn floor(head: &TableHead, time_floor: Nanos) -> u64 {
    match head.unit {
        Unit::Nanos => time_floor.0.max(1),
        Unit::Bytes if head.quantity.is_rss() => RSS_NOISE_FLOOR.0,
        Unit::Bytes | Unit::Count => 1,
    }
}
