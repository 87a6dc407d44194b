//! The table of columns.
//!
//! Each of the ledger's measures has a column without a row here. A row is needed only for a value
//! that is worked out from others.

use std::sync::LazyLock;

use phasetop_ledger::Unit::{Bytes, Count, Nanos};
use phasetop_ledger::{Measure, Quality};

use super::column::ColumnSource::{self, Computed};
use super::column::Listing::{self, Breakdown, Functions, Phases};
use super::column::{Column, Sorting};

const BOTH: &[Listing] = &[Functions, Phases];

const fn sorting(
    flag_value: &'static str,
    title: &'static str,
    help: &'static str,
) -> Option<Sorting> {
    Some(Sorting { flag_value, title, help })
}

pub const TOTAL: Column = Column {
    sorting: sorting("total", "total", "Time with the function open"),
    row_quality: |row| row.quality.combine(row.total_quality),
    on_screen: &[(Functions, 4), (Phases, 0), (Breakdown, 0)],
    in_text: BOTH,
    in_json: BOTH,
    ..Column::new("total_ns", "total", Nanos, Computed(|row| Some(row.total?.0)))
};

pub const SELF: Column = Column {
    sorting: sorting("self", "self", "Time as the innermost function"),
    on_screen: &[(Functions, 2), (Phases, 0), (Breakdown, 1)],
    in_text: BOTH,
    in_json: &[Functions, Phases, Breakdown],
    ..Column::new(
        "self_ns",
        "self",
        Nanos,
        Computed(|row| (!row.is_self_unknown).then_some(row.cost.self_time.0)),
    )
};

pub const LONGEST: Column = Column {
    is_maximum: true,
    sorting: sorting("longest", "longest", "The longest single run"),
    on_screen: &[(Functions, 5)],
    in_text: &[Functions],
    in_json: &[Functions],
    ..Column::new("max_ns", "longest", Nanos, Computed(|row| Some(row.longest?.0)))
};

pub const COUNT: Column = Column {
    sorting: sorting("count", "count", "How often it began"),
    on_screen: &[(Functions, 3), (Phases, 1), (Breakdown, 3)],
    in_text: BOTH,
    in_json: &[Functions, Phases, Breakdown],
    ..Column::new("count", "count", Count, Computed(|row| Some(row.cost.count)))
};

const SIZE: Column = Column {
    is_maximum: true,
    on_screen: &[(Functions, 4)],
    in_text: &[Functions],
    in_json: &[Functions],
    ..Column::new("size", "size", Count, Computed(|row| row.size))
};

pub const EXCESS: Column = Column {
    best: Quality::Estimated,
    sorting: sorting(
        "excess",
        "excess",
        "Its time less what its size predicts, where it has a size",
    ),
    on_screen: &[(Functions, 3)],
    in_text: &[Functions],
    in_json: &[Functions],
    ..Column::new("excess_ns", "excess", Nanos, ColumnSource::Signed(|row| row.excess))
};

const MEAN: Column = Column {
    row_quality: |row| row.mean().map_or(row.quality, |mean| mean.quality),
    is_of_spans: true,
    on_screen: &[(Phases, 3)],
    in_text: &[Phases],
    ..Column::new("mean_ns", "mean", Nanos, Computed(|row| Some(row.mean()?.amount)))
};

const fn percentile(key: &'static str, name: &'static str, source: ColumnSource) -> Column {
    Column {
        best: Quality::Estimated,
        bias: 0.035,
        is_of_spans: true,
        on_screen: &[(Phases, 4)],
        in_json: &[Phases],
        ..Column::new(key, name, Nanos, source)
    }
}

const P50: Column = percentile("p50_ns", "p50", Computed(|row| row.percentile(50)));
const P95: Column = Column {
    in_text: &[Phases],
    ..percentile("p95_ns", "p95", Computed(|row| row.percentile(95)))
};
const P99: Column = percentile("p99_ns", "p99", Computed(|row| row.percentile(99)));

/// [`LONGEST`], under the name that it has beside a mean and percentiles.
const MAX: Column = Column {
    name: "max",
    is_of_spans: true,
    sorting: None,
    on_screen: &[(Phases, 2)],
    in_text: &[Phases],
    in_json: &[Phases],
    ..LONGEST
};

/// An estimate, because a rise between two samples is shared out by page faults, or else by how long
/// each row ran.
pub const RSS_RISE: Column = Column {
    best: Quality::Estimated,
    bias: f64::INFINITY,
    sorting: sorting("rss", "RSS growth", "Its share of the rises in RSS"),
    on_screen: &[(Functions, 7), (Phases, 7)],
    in_json: BOTH,
    ..Column::new(
        "rss_growth_bytes",
        "sum of RSS rises",
        Bytes,
        Computed(|row| Some(row.sampled_rss()?.growth.0)),
    )
};

pub const RSS_PEAK: Column = Column {
    is_maximum: true,
    on_screen: &[(Phases, 8)],
    in_json: BOTH,
    ..Column::new(
        "rss_peak_bytes",
        "RSS peak",
        Bytes,
        Computed(|row| Some(row.sampled_rss()?.peak.0)),
    )
};

pub const ALLOCATED: Column = Column {
    row_quality: |row| row.count_quality.combine(row.edge_quality),
    sorting: sorting(
        "alloc",
        "bytes allocated",
        "The bytes that it allocated, where allocations are tracked",
    ),
    on_screen: &[(Functions, 8), (Breakdown, 4)],
    in_json: BOTH,
    ..Column::new(
        "alloc_bytes",
        "allocated",
        Bytes,
        Computed(|row| row.tracks_heap.then_some(row.cost.alloc_bytes.0)),
    )
};

pub const ALLOCATIONS: Column = Column {
    row_quality: ALLOCATED.row_quality,
    in_json: BOTH,
    ..Column::new(
        "alloc_count",
        "count",
        Count,
        Computed(|row| row.tracks_heap.then_some(row.cost.alloc_count)),
    )
};

/// A measure is named by its key without the unit: `cpu` for `cpu_ns`.
pub fn of_measure(measure: Measure) -> Column {
    let key = measure.key();
    let name = key.trim_end_matches("_ns").trim_end_matches("_bytes");
    Column {
        best: measure.quality(),
        row_quality: match measure {
            Measure::Wait => |row| row.quality.combine(row.edge_quality),
            _ => |row| row.quality,
        },
        sorting: sorting(name, name, "The column of this name, where the run has it"),
        // The kinds of waiting go by their share of the time instead.
        on_screen: &[(Functions, 3), (Phases, 6)],
        in_text: BOTH,
        in_json: BOTH,
        ..Column::new(key, name, measure.unit(), ColumnSource::Measure(measure))
    }
}

/// Every column, in the order in which tables show them.
pub(super) static ALL: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let times = [TOTAL, SELF, LONGEST, COUNT, SIZE, EXCESS, MEAN, P50, P95, P99, MAX];
    let measures = Measure::ALL.iter().copied().map(of_measure);
    times.into_iter().chain(measures).chain([RSS_RISE, RSS_PEAK, ALLOCATED, ALLOCATIONS]).collect()
});

/// The columns that `is_wanted` picks. Functions lead with self time, since they rank by it.
fn ordered(listing: Listing, is_wanted: impl Fn(&Column) -> bool) -> Vec<&'static Column> {
    let mut columns: Vec<&Column> = ALL.iter().filter(|column| is_wanted(column)).collect();
    columns.sort_by_key(|column| !(listing == Functions && column.is(&SELF)));
    columns
}

pub fn on_screen(listing: Listing) -> impl Iterator<Item = &'static Column> {
    ordered(listing, |column| column.drop_order(listing).is_some()).into_iter()
}

pub fn in_text(listing: Listing) -> Vec<&'static Column> {
    ordered(listing, |column| column.in_text.contains(&listing))
}

pub fn in_json(listing: Listing) -> impl Iterator<Item = &'static Column> {
    ALL.iter().filter(move |column| column.in_json.contains(&listing))
}

/// Every column can be compared. [`MAX`] is left out as a second name for [`LONGEST`], and sizes are
/// compared by their exponents.
pub fn in_diff() -> impl Iterator<Item = &'static Column> {
    ALL.iter().filter(|column| ![MAX.name, SIZE.name, EXCESS.name].contains(&column.name))
}
