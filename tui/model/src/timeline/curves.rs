//! Levels that are drawn on the same axis as the workers: RSS, and the program's gauges.

use phasetop_ledger::{Bytes, Nanos};
use phasetop_text::text;
use phasetop_text::units::{self, bytes};

use super::grid::TimeGrid;
use crate::model::{Model, ProcessGauge};

/// Only so many gauges are drawn beside the workers. The table of gauges has them all.
const MOST_GAUGES: usize = 8;
/// RSS that varies by less than this is flat, however small the process is.
const RSS_NOISE: f64 = (4 << 20) as f64;

#[derive(Clone, Debug)]
pub struct Curve {
    /// Clean text.
    pub name: String,
    pub is_bytes: bool,
    /// In order.
    pub points: Vec<CurvePoint>,
    pub latest: f64,
    pub peak: f64,
}

/// The highest level between two moments of the run.
#[derive(Clone, Copy, Debug)]
pub struct CurvePoint {
    pub from: Nanos,
    pub until: Nanos,
    pub high: f64,
}

impl Curve {
    /// RSS comes first, if it is known.
    pub fn all(model: &Model) -> Vec<Self> {
        let gauges = model.gauges();
        Self::of_rss(model)
            .into_iter()
            .chain(gauges.iter().take(MOST_GAUGES).map(Self::of_gauge))
            .collect()
    }

    pub fn of_gauge(gauge: &ProcessGauge<'_>) -> Self {
        let points = gauge.readings().map(|one| CurvePoint {
            from: one.from,
            until: one.until,
            high: one.max,
        });
        Self {
            name: text::name(&gauge.label()).into(),
            is_bytes: false,
            points: points.collect(),
            latest: gauge.summary.value,
            peak: gauge.summary.max,
        }
    }

    fn of_rss(model: &Model) -> Option<Self> {
        let (series, mut since) = (model.rss(), model.extent().start);
        let points = series.points.iter().map(|point| CurvePoint {
            from: std::mem::replace(&mut since, point.time),
            until: point.time,
            high: point.high.0 as f64,
        });
        Some(Self {
            name: if series.peak_of_children.is_some() { "probed RSS" } else { "RSS" }.into(),
            is_bytes: true,
            points: points.collect(),
            latest: series.latest?.0 as f64,
            peak: series.peak_of_streams?.0 as f64,
        })
    }

    /// The highest level in each column, so that no peak is lost.
    pub fn columns(&self, grid: TimeGrid) -> Vec<Option<f64>> {
        let mut columns = vec![None::<f64>; grid.cells];
        for point in &self.points {
            for column in &mut columns[grid.columns_touched(point.from..point.until)] {
                *column = Some(column.map_or(point.high, |high| high.max(point.high)));
            }
        }
        columns
    }

    /// Whether it varies so little that a tall graph would show no more than a low one. The first
    /// point is passed over, since a process has hardly started by then.
    pub fn is_flat(&self) -> bool {
        let levels = || self.points.iter().skip(1).map(|point| point.high);
        let spread = levels().fold(f64::MIN, f64::max) - levels().fold(f64::MAX, f64::min);
        spread <= (self.peak.abs() / 10.0).max(if self.is_bytes { RSS_NOISE } else { 0.0 })
    }

    /// Drops the points that end before `moment`.
    pub fn since(mut self, moment: Nanos) -> Self {
        self.points.retain(|point| point.until >= moment);
        self
    }

    /// One of its levels, as people read it.
    pub fn text(&self, level: f64) -> String {
        if self.is_bytes { bytes(Bytes(level as u64)) } else { units::level(level) }
    }
}
