//! One value in two runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use phasetop_ledger::{Quality, Unit};
use serde::{Serialize, Serializer};

use crate::value::Value;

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
    #[serde(serialize_with = "unit_word")]
    pub unit: Unit,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub change: Option<i128>,
    pub percent: Option<f64>,
    pub state: State,
    pub exact: bool,
    /// The quality of the change, and then of the two values.
    #[serde(serialize_with = "quality_word")]
    pub quality: Option<Quality>,
    #[serde(serialize_with = "quality_word")]
    pub old_quality: Option<Quality>,
    #[serde(serialize_with = "quality_word")]
    pub new_quality: Option<Quality>,
}

fn unit_word<S: Serializer>(unit: &Unit, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(match unit {
        Unit::Nanos => "ns",
        Unit::Bytes => "bytes",
        Unit::Count => "count",
    })
}

fn quality_word<S: Serializer>(
    quality: &Option<Quality>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    quality.map(Quality::word).serialize(serializer)
}

/// One run's values of one kind.
pub struct Values {
    pub by_name: BTreeMap<String, Value>,
    /// A name that is missing really has nothing.
    pub is_complete: bool,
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
        let [old_quality, new_quality] = [old, new].map(|side| side.map(|value| value.quality));
        let subtracted = old_quality.unwrap_or_default().negated();
        let quality = change.map(|_| new_quality.unwrap_or_default().combine(subtracted));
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
            exact: quality == Some(Quality::Exact),
            quality,
            old_quality,
            new_quality,
        }
    }

    pub fn of_run(name: &str, unit: Unit, [old, new]: [Option<u64>; 2]) -> Self {
        let known = |amount| Some(Value { amount, quality: Quality::Exact });
        Self::new(name.into(), unit, old.map(known), new.map(known))
    }
}

/// Pairs the values of two runs by name. The largest change comes first.
pub fn rows(unit: Unit, [old, mut new]: [Values; 2]) -> Vec<Row> {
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
