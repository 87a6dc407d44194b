//! One cell of a table: a name, or a figure with its quality.

use phasetop_ledger::{Bytes, Nanos, Quality, Unit};
use phasetop_model::columns::{Column, Totals};
use phasetop_model::value::{Value, marked, share_quality};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use phasetop_text::units::{UNKNOWN, percent, short_count};

/// Any text in a cell must be clean, that is free of control characters.
#[derive(Clone, Debug, Default)]
pub enum Cell {
    #[default]
    Blank,
    /// Text that comes from the user's program, such as a name.
    Text(String),
    /// Our own words, such as `running`.
    Words(String),
    Amount(Unit, Value),
    /// Any other figure, with the number by which it is sorted.
    Figure(String, f64, Quality),
}

impl Cell {
    /// Cleans the name.
    pub fn name(name: &str) -> Self {
        Self::Text(text::name(name).into())
    }

    pub fn figure(text: String, number: f64) -> Self {
        Self::Figure(text, number, Quality::Exact)
    }

    /// `part` as a percentage of `whole`. `quality` is that of the part.
    pub fn share(part: Nanos, whole: Nanos, quality: Quality) -> Self {
        let share = part.share_of(whole);
        Self::Figure(percent(share), share, share_quality(quality))
    }

    /// A cell in one of the columns of phases and functions.
    pub fn of(column: &Column, row: &Totals<'_>) -> Self {
        match (column.cell(row), column.signed_amount(row)) {
            (text, Some(amount)) => Self::figure(text, amount as f64),
            (text, None) => Self::Words(text),
        }
    }

    pub fn or_unknown(cell: Option<impl Into<Self>>) -> Self {
        cell.map_or_else(|| Self::Words(UNKNOWN.into()), Into::into)
    }

    /// Sets the quality of a figure. Other cells have none.
    pub fn marked(mut self, quality: Quality) -> Self {
        if let Self::Amount(_, Value { quality: own, .. }) | Self::Figure(.., own) = &mut self {
            *own = quality;
        }
        self
    }

    pub fn text(&self) -> String {
        match self {
            Self::Blank => String::new(),
            Self::Text(text) | Self::Words(text) => text.clone(),
            Self::Amount(unit, value) => value.text(*unit),
            Self::Figure(text, _, quality) => marked(*quality, text),
        }
    }

    /// The text in at most so many columns. A count is rounded for that, and a name is shortened.
    pub fn fitted(&self, columns: usize) -> String {
        let whole = self.text();
        match self {
            _ if text::width(&whole) <= columns => whole,
            Self::Amount(Unit::Count, value) => marked(value.quality, short_count(value.amount)),
            Self::Text(name) => fit_name(name, columns),
            _ => text::fit(&whole, columns),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Blank | Self::Text(_) | Self::Words(_) => None,
            Self::Amount(_, value) => Some(value.amount as f64),
            Self::Figure(_, number, _) => Some(*number),
        }
    }

    fn exact(unit: Unit, amount: u64) -> Self {
        Self::Amount(unit, Value { amount, quality: Quality::Exact })
    }
}

impl From<Nanos> for Cell {
    fn from(time: Nanos) -> Self {
        Self::exact(Unit::Nanos, time.0)
    }
}

impl From<Bytes> for Cell {
    fn from(size: Bytes) -> Self {
        Self::exact(Unit::Bytes, size.0)
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::exact(Unit::Count, count)
    }
}

/// `None` is a blank cell.
impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(cell: Option<T>) -> Self {
        cell.map_or(Self::Blank, Into::into)
    }
}
