//! What a column is, and how its cells are written.

use phasetop_ledger::{Measure, Quality, Unit};
use phasetop_text::units::UNKNOWN;

use super::totals::Totals;
use crate::value::{self, Value};

/// A kind of table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Functions,
    /// The phases or the paths of the whole run.
    Phases,
    /// The paths within one function.
    Breakdown,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ColumnSource {
    Computed(fn(&Totals<'_>) -> Option<u64>),
    /// A value that may be negative.
    Signed(fn(&Totals<'_>) -> Option<i64>),
    Measure(Measure),
}

/// How `--sort` and the viewer's key offer a column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sorting {
    /// The value of `--sort`.
    pub flag_value: &'static str,
    /// What follows "Functions by" in a title.
    pub title: &'static str,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Its key in JSON.
    pub key: &'static str,
    pub name: &'static str,
    pub unit: Unit,
    pub(super) source: ColumnSource,
    /// The best quality that its values can have. The heading shows this, so that each cell need not.
    pub(super) best: Quality,
    /// The share by which an estimate can be wrong in the same way in every run, or infinity if
    /// there is no such limit. A comparison allows for it. The error of sampling is not part of it,
    /// since that differs from run to run.
    pub bias: f64,
    /// What a row's own quality does to the value.
    pub(super) row_quality: fn(&Totals<'_>) -> Quality,
    /// It describes single spans, so it is blank in a row that has none.
    pub(super) is_of_spans: bool,
    /// The value of several processes is the largest of theirs, and not their sum.
    pub(super) is_maximum: bool,
    pub(super) sorting: Option<Sorting>,
    /// The screen's tables that have it, each with its turn to be left out when the table is too
    /// wide. Higher numbers go first, and 0 never does.
    pub(super) on_screen: &'static [(Listing, u8)],
    pub(super) in_text: &'static [Listing],
    pub(super) in_json: &'static [Listing],
}

impl Column {
    /// A column that is in no table yet.
    pub(super) const fn new(
        key: &'static str,
        name: &'static str,
        unit: Unit,
        source: ColumnSource,
    ) -> Self {
        Self {
            key,
            name,
            unit,
            source,
            best: Quality::Exact,
            bias: 0.0,
            row_quality: match unit {
                Unit::Nanos => |row| row.quality,
                Unit::Bytes | Unit::Count => |row| row.count_quality,
            },
            is_of_spans: false,
            is_maximum: false,
            sorting: None,
            on_screen: &[],
            in_text: &[],
            in_json: &[],
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.key == other.key
    }

    /// Its turn to be left out of a table that is too wide. Higher numbers go first, and 0 never does.
    /// `None` if the screen does not show it in this kind of table.
    pub fn drop_order(&self, listing: Listing) -> Option<u8> {
        self.on_screen.iter().find(|(own, _)| *own == listing).map(|&(_, order)| order)
    }

    /// For a column of time that was lost to waiting: its largest value, as a share of the largest
    /// self time. For CPU time it is a quarter of the share that was off the CPU, since the other
    /// columns say where that went.
    pub fn lost_share<'a>(&self, rows: impl Iterator<Item = Totals<'a>>) -> Option<f64> {
        use Measure::*;
        let ColumnSource::Measure(measure @ (Cpu | Runnable | Blocked | Wait | Blame | Gil)) =
            self.source
        else {
            return None;
        };
        let (mut lost, mut whole) = (0, 1);
        for row in rows {
            let own = row.cost.self_time.0;
            let of_row =
                self.amount(&row).map(|it| if measure == Cpu { own.abs_diff(it) / 4 } else { it });
            (lost, whole) = (lost.max(of_row.unwrap_or(0)), whole.max(own));
        }
        Some(lost as f64 / whole as f64)
    }

    pub fn heading(&self) -> String {
        value::marked(self.best, self.name)
    }

    /// A negative value counts as 0.
    pub fn amount(&self, row: &Totals<'_>) -> Option<u64> {
        match self.source {
            ColumnSource::Signed(amount) => amount(row).map(|amount| amount.max(0) as u64),
            ColumnSource::Computed(amount) => amount(row),
            ColumnSource::Measure(measure) => row.measures?.get(measure),
        }
    }

    pub fn signed_amount(&self, row: &Totals<'_>) -> Option<i128> {
        match self.source {
            ColumnSource::Signed(amount) => amount(row).map(i128::from),
            _ => self.amount(row).map(i128::from),
        }
    }

    pub fn best_quality(&self) -> Quality {
        self.best
    }

    /// The quality that a value has from its row alone, whatever the column's own is.
    pub fn row_quality(&self, row: &Totals<'_>) -> Quality {
        (self.row_quality)(row)
    }

    pub fn quality(&self, row: &Totals<'_>) -> Quality {
        self.best.combine(self.row_quality(row))
    }

    /// `None` if it is not known for this row.
    pub fn value(&self, row: &Totals<'_>) -> Option<Value> {
        self.amount(row).map(|amount| Value { amount, quality: self.quality(row) })
    }

    /// The mark of a cell, unless the heading has it already.
    pub fn mark(&self, row: &Totals<'_>) -> &'static str {
        let quality = self.quality(row);
        if quality == self.best { "" } else { value::mark(quality) }
    }

    /// A cell, with its amount written by `write`.
    pub fn cell_with(&self, row: &Totals<'_>, write: impl FnOnce(u64) -> String) -> String {
        match self.signed_amount(row) {
            _ if self.is_of_spans && !row.has_spans() => String::new(),
            Some(amount) => {
                let sign = if amount < 0 { "-" } else { "" };
                format!("{}{sign}{}", self.mark(row), write(amount.unsigned_abs() as u64))
            }
            None => UNKNOWN.into(),
        }
    }

    pub fn cell(&self, row: &Totals<'_>) -> String {
        self.cell_with(row, |amount| value::amount_text(self.unit, amount))
    }

    pub fn is_measure(&self) -> bool {
        matches!(self.source, ColumnSource::Measure(_))
    }

    /// Whether this row gives the column a reason to take room. A measure must not only be known but
    /// have occurred, since most programs never wait for a named lock, for example. The parts of self
    /// time are news only where a fair share of it was off the CPU.
    pub fn has_something_in(&self, row: &Totals<'_>) -> bool {
        const LEAST_OFF_CPU: u64 = 10_000_000;
        let self_time = row.cost.self_time.0;
        let is_notable = |off_cpu: u64| off_cpu >= LEAST_OFF_CPU.max(self_time / 10);
        self.amount(row).is_some_and(|amount| match self.source {
            ColumnSource::Computed(_) | ColumnSource::Signed(_) => true,
            ColumnSource::Measure(Measure::Cpu) => is_notable(self_time.abs_diff(amount)),
            ColumnSource::Measure(Measure::Runnable | Measure::Blocked | Measure::Gil) => {
                is_notable(amount)
            }
            ColumnSource::Measure(_) => amount > 0,
        })
    }
}
