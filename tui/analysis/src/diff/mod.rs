//! What changed between two runs, and whether it is too much.

mod render;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use phasetop_protocol::{Bytes, Nanos, PathId};
use serde::Serialize;

use crate::model::{FunctionQuery, Model, Status, Summary};
pub use render::{markdown, plain};

/// Peak RSS that grew by less than this never fails the check.
const RSS_NOISE_FLOOR: Bytes = Bytes(4 << 20);

/// `--fail-over`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Check {
    pub percent: f64,
    #[serde(with = "crate::json_number")]
    pub noise_floor_ns: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Ns,
    Bytes,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Both,
    New,
    Vanished,
    /// One run does not tell.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub unit: Unit,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub change: Option<i128>,
    pub percent: Option<f64>,
    pub state: State,
    pub exact: bool,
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
    /// Rows of those three that `--top` left out.
    pub rows_left_out: usize,
    pub check: Option<Check>,
    /// `None` without a check.
    pub passed: Option<bool>,
    /// Why the new run can pass no check, whatever its figures.
    pub unfit: Option<&'static str>,
    pub failures: Vec<Row>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy)]
struct Value {
    amount: u64,
    is_exact: bool,
}

/// One run's values of one kind.
struct Values {
    by_name: BTreeMap<String, Value>,
    /// A name that is missing really has nothing.
    is_complete: bool,
}

impl Row {
    /// `None` is a value that is not known. `Some(None)` is a row that the run does not have.
    fn new(
        name: String,
        unit: Unit,
        old: Option<Option<Value>>,
        new: Option<Option<Value>>,
    ) -> Self {
        let amount = |side: Option<Value>| side.map_or(0, |value| i128::from(value.amount));
        let change = old.zip(new).map(|(old, new)| amount(new) - amount(old));
        let state = match (old, new) {
            (Some(Some(_)), Some(Some(_))) => State::Both,
            (Some(None), Some(_)) => State::New,
            (Some(_), Some(None)) => State::Vanished,
            _ => State::Unknown,
        };
        let (old, new) = (old.flatten(), new.flatten());
        let base = old.filter(|old| old.amount > 0);
        Self {
            name,
            unit,
            old: old.map(|old| old.amount),
            new: new.map(|new| new.amount),
            change,
            percent: change
                .zip(base)
                .map(|(change, base)| 100.0 * change as f64 / base.amount as f64),
            state,
            exact: change.is_some() && old.into_iter().chain(new).all(|value| value.is_exact),
        }
    }

    fn of_run(name: &str, unit: Unit, [old, new]: [Option<u64>; 2]) -> Self {
        let known = |amount| Some(Value { amount, is_exact: true });
        Self::new(name.into(), unit, old.map(known), new.map(known))
    }

    /// What grows from nothing has grown by more than any percentage.
    fn fails(&self, check: Check) -> bool {
        let floor =
            if self.unit == Unit::Bytes { RSS_NOISE_FLOOR.0 } else { check.noise_floor_ns.0 };
        let is_above_noise = self.change.is_some_and(|change| change >= i128::from(floor.max(1)));
        is_above_noise && self.percent.is_none_or(|percent| percent > check.percent)
    }
}

fn rows(unit: Unit, [old, mut new]: [Values; 2]) -> Vec<Row> {
    let side =
        |value: Option<Value>, is_complete: bool| (value.is_some() || is_complete).then_some(value);
    let mut rows: Vec<Row> = (old.by_name.into_iter())
        .map(|(name, value)| {
            let newer = side(new.by_name.remove(&name), new.is_complete);
            Row::new(name, unit, Some(Some(value)), newer)
        })
        .collect();
    let added = new.by_name.into_iter();
    rows.extend(
        added.map(|(name, value)| {
            Row::new(name, unit, side(None, old.is_complete), Some(Some(value)))
        }),
    );
    // Where one side is unknown, the other is the most that can have changed.
    rows.sort_by_key(|row| {
        Reverse(row.change.map_or(row.old.max(row.new).unwrap_or(0).into(), i128::unsigned_abs))
    });
    rows
}

fn phases(model: &Model) -> Values {
    let timers = model.timers(Summary::Name).into_iter().filter(|timer| timer.path != PathId::ROOT);
    let values = timers.map(|timer| {
        (
            model.names.leaf_name(timer.path).into(),
            Value { amount: timer.times.total.0, is_exact: timer.is_exact() },
        )
    });
    Values { by_name: values.collect(), is_complete: true }
}

fn functions(model: &Model) -> Values {
    let ranking = model.rank_functions(FunctionQuery::default());
    let values = (ranking.rows.into_iter()).map(|function| {
        (
            function.name,
            Value { amount: function.times.cost.self_time.0, is_exact: function.is_exact },
        )
    });
    Values { by_name: values.collect(), is_complete: ranking.other.is_none() }
}

fn counters(model: &Model) -> Values {
    let is_exact = !model.is_short();
    let values = (model.counters(Summary::Name, false).into_iter()).map(|row| {
        (model.names.counter_name(row.counter).into(), Value { amount: row.value, is_exact })
    });
    Values { by_name: values.collect(), is_complete: true }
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
        let wall =
            Row::of_run("wall time", Unit::Ns, both.map(|model| model.wall().map(|wall| wall.0)));
        let rss_peak = Row::of_run(
            "peak RSS",
            Unit::Bytes,
            both.map(|model| model.rss().peak.map(|peak| peak.0)),
        );
        let mut tables = [
            rows(Unit::Ns, both.map(phases)),
            rows(Unit::Ns, both.map(functions)),
            rows(Unit::Count, both.map(counters)),
        ];
        let checked = [&wall, &rss_peak].into_iter().chain(&tables[0]);
        let failures: Vec<Row> =
            checked.filter(|row| check.is_some_and(|check| row.fails(check))).cloned().collect();
        let unfit = check.and(unfit(old, new));
        let passed = check.map(|_| failures.is_empty() && unfit.is_none());
        let cut = |table: &mut Vec<Row>| {
            table.drain(top.unwrap_or(usize::MAX).min(table.len())..).count()
        };
        let rows_left_out = tables.iter_mut().map(cut).sum();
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
            rows_left_out,
            check,
            passed,
            unfit,
            failures,
            warnings,
        }
    }
}
