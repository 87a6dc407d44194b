//! How each phase grows with the sizes of functions, as a section and as JSON.

use phasetop_ledger::{Nanos, Quality};
use phasetop_model::growth::{PhaseGrowth, rounded};
use phasetop_model::model::Model;
use phasetop_text::units::count;
use serde::Serialize;

use crate::document::{Block, Cell, Format, Section, Table};

/// A section of text names so many phases at most. The JSON has all.
const MOST_ROWS: usize = 12;

/// The exponent with its interval, or why there is none.
pub fn verdict(row: &PhaseGrowth) -> String {
    match row.fit {
        Ok(fit) => {
            let end = |words, size: f64| format!(" {words} size {}", count(size.round() as u64));
            let largest = row.largest_fitted();
            let from = (fit.from_size > 0.0).then(|| end("from", fit.from_size));
            let to = (largest < row.size_max as f64).then(|| end("up to", largest));
            format!("{fit}{}{}", from.unwrap_or_default(), to.unwrap_or_default())
        }
        Err(why) => format!("no exponent: {why}"),
    }
}

pub fn section(model: &Model, format: Format) -> Section {
    let (rows, limit) = (model.growth().phases(), format.limit(MOST_ROWS));
    let has_same_verdict = |first| rows.iter().all(|row| verdict(row) == verdict(first));
    if let [first @ PhaseGrowth { fit: Err(why), .. }, _, ..] = rows
        && has_same_verdict(first)
    {
        let line = Block::Line(format!("No phase has an exponent: {why}."));
        return Section::new("growth", "Growth with size", [line]);
    }
    let mut table =
        Table::new(&["phase", "?runs", "?sizes", "?at largest", ">at 10×", "=grows as"]);
    for row in rows.iter().take(limit.candidates()) {
        let forecast = |times| Cell::from(row.time_at_largest(times)).marked(Quality::Estimated);
        let sizes = format!("{}–{}", count(row.size_min), count(row.size_max));
        table.row([
            Cell::name(row.name(&model.names)),
            row.runs.into(),
            Cell::figure(sizes, row.size_max as f64),
            forecast(1.0),
            forecast(10.0),
            Cell::figure(verdict(row), row.fit.map_or(0.0, |fit| fit.exponent)),
        ]);
    }
    let note = model.is_short_of_cpus().then_some("These times leave out the waits for a CPU.");
    Section::limited("growth", "Growth with size", table, (limit, rows.len())).with_notes(note)
}

#[derive(Serialize)]
pub struct GrowthJson<'a> {
    name: &'a str,
    exponent: f64,
    interval: [f64; 2],
    runs: u64,
    size_min: u64,
    size_max: u64,
    fitted_from: u64,
    fitted_to: u64,
    at_ten_times_ns: Option<Nanos>,
}

#[derive(Serialize)]
pub struct NoGrowthJson<'a> {
    name: &'a str,
    reason: String,
}

/// The phases that have a fit, and those that have none.
pub fn json(model: &Model) -> (Vec<GrowthJson<'_>>, Vec<NoGrowthJson<'_>>) {
    let (mut fitted, mut others) = (Vec::new(), Vec::new());
    for row @ &PhaseGrowth { runs, size_min, size_max, .. } in model.growth().phases() {
        let name = row.name(&model.names);
        match row.fit {
            Ok(fit) => fitted.push(GrowthJson {
                name,
                exponent: rounded(fit.exponent),
                interval: fit.interval.map(rounded),
                runs,
                size_min,
                size_max,
                fitted_from: size_min.max(fit.from_size as u64),
                fitted_to: size_max.min(row.largest_fitted() as u64),
                at_ten_times_ns: row.time_at_largest(10.0),
            }),
            Err(why) => others.push(NoGrowthJson { name, reason: why.to_string() }),
        }
    }
    (fitted, others)
}
