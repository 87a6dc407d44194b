//! A row's columns and quality, as keys of a JSON object.

use phasetop_ledger::Quality;
use phasetop_model::columns::{self, Column, Listing, Totals};
use serde::ser::{Serialize, SerializeMap, Serializer};

/// To be flattened into the row's object.
#[derive(Default)]
pub struct Cells {
    amounts: Vec<(&'static str, Option<i128>)>,
    /// The quality of the row's times.
    quality: Quality,
}

impl Cells {
    pub fn new(listing: Listing, row: &Totals<'_>) -> Self {
        Self::of(columns::in_json(listing), row)
    }

    pub fn of<'a>(columns: impl IntoIterator<Item = &'a Column>, row: &Totals<'_>) -> Self {
        let amounts = columns.into_iter().map(|column| (column.key, column.signed_amount(row)));
        Self { amounts: amounts.collect(), quality: row.quality }
    }
}

impl Serialize for Cells {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (key, amount) in &self.amounts {
            map.serialize_entry(key, amount)?;
        }
        map.serialize_entry("exact", &self.quality.is_exact())?;
        map.serialize_entry("quality", self.quality.word())?;
        map.end()
    }
}
