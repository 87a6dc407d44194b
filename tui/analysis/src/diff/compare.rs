//! Compares two runs, table by table, and applies the check.

use phasetop_ledger::{Bytes, Nanos, PathId, Unit};
use serde::Serialize;

use super::row::{Row, Values, rows};
use crate::columns::{self, Column, Listing, SELF, TOTAL};
use crate::model::{FunctionQuery, Model, Ranking, Status, Summary, Timer};
use crate::value::Value;

/// Peak RSS that grew by less than this never fails the check.
pub(super) const RSS_NOISE_FLOOR: Bytes = Bytes(4 << 20);

/// `--fail-over`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Check {
    pub percent: f64,
    #[serde(with = "crate::json_number")]
    pub noise_floor_ns: Nanos,
}

/// The phases or the functions, compared by one of the ledger's measures.
#[derive(Debug, Serialize)]
pub struct MeasureTable {
    /// `phases` or `functions`.
    pub of: &'static str,
    /// The measure's key in the JSON report.
    pub key: &'static str,
    #[serde(skip)]
    pub name: &'static str,
    pub rows: Vec<Row>,
}

/// Its keys are a promise, as those of the report are.
#[derive(Debug, Serialize)]
pub struct Diff {
    schema: u32,
    pub wall: Row,
    pub rss_peak: Row,
    /// By total time. This and the next two have the largest change first.
    pub phases: Vec<Row>,
    /// By self time.
    pub functions: Vec<Row>,
    pub counters: Vec<Row>,
    pub measures: Vec<MeasureTable>,
    /// Rows of those tables that `--top` left out.
    pub rows_left_out: usize,
    pub check: Option<Check>,
    /// `None` without a check.
    pub passed: Option<bool>,
    /// Why the new run can pass no check, whatever its figures.
    pub unfit: Option<&'static str>,
    pub failures: Vec<Row>,
    pub warnings: Vec<String>,
}

impl Row {
    /// What grows from nothing has grown by more than any percentage.
    fn fails(&self, check: Check) -> bool {
        let floor =
            if self.unit == Unit::Bytes { RSS_NOISE_FLOOR.0 } else { check.noise_floor_ns.0 };
        let is_above_noise = self.change.is_some_and(|change| change >= i128::from(floor.max(1)));
        is_above_noise && self.percent.is_none_or(|percent| percent > check.percent)
    }
}

/// The rows of one run that are compared.
struct Side<'a> {
    model: &'a Model,
    phases: Vec<Timer>,
    functions: Ranking,
}

impl<'a> Side<'a> {
    fn of(model: &'a Model) -> Self {
        let mut phases = model.timers(Summary::Name);
        phases.retain(|timer| timer.path != PathId::ROOT);
        Self { model, phases, functions: model.rank_functions(FunctionQuery::default()) }
    }

    fn values(&self, listing: Listing, column: &Column) -> Values {
        let (rows, are_all): (Vec<_>, _) = if listing == Listing::Functions {
            let rows =
                self.functions.rows.iter().map(|row| (&*row.name, column.value(&row.totals())));
            (rows.collect(), self.functions.other.is_none())
        } else {
            let name = |timer: &Timer| self.model.names.leaf_name(timer.path);
            (self.phases.iter().map(|row| (name(row), column.value(&row.totals()))).collect(), true)
        };
        Values {
            is_complete: are_all && rows.iter().all(|(_, value)| value.is_some()),
            by_name: rows
                .into_iter()
                .filter_map(|(name, value)| Some((name.into(), value?)))
                .collect(),
        }
    }

    fn counters(&self) -> Values {
        let values = self.model.counters(Summary::Name, false).into_iter().map(|row| {
            let name = self.model.names.counter_name(row.counter);
            (name.into(), Value { amount: row.value, quality: row.quality })
        });
        Values { by_name: values.collect(), is_complete: true }
    }
}

/// A table for each further column that is compared, and that either run has something in.
fn measure_tables(compare: impl Fn(Listing, &Column) -> Vec<Row>) -> Vec<MeasureTable> {
    let mut tables = Vec::new();
    for (of, listing, main) in
        [("phases", Listing::Phases, &TOTAL), ("functions", Listing::Functions, &SELF)]
    {
        for column in columns::in_diff(listing).into_iter().filter(|column| !column.is(main)) {
            let mut rows = compare(listing, column);
            rows.retain(|row| row.old.max(row.new) > Some(0));
            if !rows.is_empty() {
                tables.push(MeasureTable { of, key: column.key, name: column.name, rows });
            }
        }
    }
    tables
}

/// A run that was killed, or has lost its probe, would seem to have got faster.
fn unfit(old: &Model, new: &Model) -> Option<&'static str> {
    if new.status() != Status::Finished {
        Some("the new run did not finish")
    } else if old.has_phases() && !new.has_phases() {
        Some("the new run has no phases")
    } else {
        None
    }
}

impl Diff {
    /// The check sees every row, whatever `top` is.
    pub fn between(old: &Model, new: &Model, check: Option<Check>, top: Option<usize>) -> Self {
        let both = [old, new];
        let wall = Row::of_run(
            "wall time",
            Unit::Nanos,
            both.map(|model| model.wall().map(|wall| wall.0)),
        );
        let rss_peak = Row::of_run(
            "peak RSS",
            Unit::Bytes,
            both.map(|model| model.rss().peak.map(|peak| peak.0)),
        );
        let sides = both.map(Side::of);
        let compare = |listing, column: &Column| {
            rows(column.unit, sides.each_ref().map(|side| side.values(listing, column)))
        };
        let mut tables = [
            compare(Listing::Phases, &TOTAL),
            compare(Listing::Functions, &SELF),
            rows(Unit::Count, sides.each_ref().map(Side::counters)),
        ];
        let mut measures = measure_tables(compare);
        let checked = [&wall, &rss_peak].into_iter().chain(&tables[0]);
        let failures: Vec<Row> =
            checked.filter(|row| check.is_some_and(|check| row.fails(check))).cloned().collect();
        let unfit = check.and(unfit(old, new));
        let passed = check.map(|_| failures.is_empty() && unfit.is_none());
        let cut = |table: &mut Vec<Row>| {
            table.drain(top.unwrap_or(usize::MAX).min(table.len())..).count()
        };
        let rows_left_out = tables
            .iter_mut()
            .chain(measures.iter_mut().map(|table| &mut table.rows))
            .map(cut)
            .sum();
        let [phases, functions, counters] = tables;
        let warnings = [("old", old), ("new", new)].into_iter().flat_map(|(side, model)| {
            let unfinished = (model.status() != Status::Finished).then(|| {
                format!("its status is {}, so it holds only part of a run", model.status().word())
            });
            unfinished
                .into_iter()
                .chain(model.warnings())
                .map(move |warning| format!("{side}: {warning}"))
        });
        let warnings = warnings.collect();
        Self {
            schema: 1,
            wall,
            rss_peak,
            phases,
            functions,
            counters,
            measures,
            rows_left_out,
            check,
            passed,
            unfit,
            failures,
            warnings,
        }
    }
}
