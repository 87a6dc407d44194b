//! What a ledger holds.

use std::collections::BTreeMap;

use super::cpu::CpuMeter;
use super::functions::FunctionTable;
use super::longest::LongestSpans;
use super::needs::Needs;
use super::rss::{RssHistory, RssMeter};
use super::rss_shares::RssShares;
use super::verbose::VerboseLog;
use super::warnings::Warnings;
use super::workers::{WorkerMap, Workers};
use crate::catalog::Catalog;
use crate::gauge::Gauges;
use crate::histogram::Histogram;
use crate::import::ImportFacts;
use crate::limits::Retention;
use crate::location::Locations;
use crate::locks::Resources;
use crate::message::{Capabilities, HeapContext, Hello, ProcessSample, Processors};
use crate::progress::ProgressReport;
use crate::sizes::SizeHistogram;
use crate::totals::{Cost, PathTimes, RssSeen};
use crate::{Measures, Nanos, PathId, PhaseId};

/// One path's sums over all workers.
#[derive(Clone, Debug, Default)]
pub struct PathTotal {
    pub times: PathTimes,
    pub durations: Histogram,
    pub measures: Measures,
    pub(super) rss: RssMeter,
}

impl PathTotal {
    pub fn rss(&self) -> RssSeen {
        self.rss.seen
    }
}

#[derive(Clone, Debug)]
pub struct Ledger {
    pub(super) retention: Retention,
    pub hello: Option<Hello>,
    pub capabilities: Capabilities,
    /// The names behind the ids that the rest of the ledger uses.
    pub names: Catalog,
    /// The latest moment that the stream has reached.
    pub now: Nanos,
    /// How many ticks there have been. Nothing is known before the first.
    pub ticks: u64,
    pub is_finished: bool,
    /// The probe had to leave out some events, so any total may be short.
    pub has_lost_events: bool,
    pub sample: ProcessSample,
    pub rss: RssHistory,
    pub rss_shares: RssShares,
    pub cpu: CpuMeter,
    pub functions: FunctionTable,
    /// What all functions cost, whether or not they have a row.
    pub function_cost: Cost,
    /// The measures of all functions, likewise.
    pub function_measures: Measures,
    pub heap: BTreeMap<PathId, HeapContext>,
    pub longest: LongestSpans,
    pub sizes: SizeHistogram,
    pub verbose: VerboseLog,
    pub resources: Resources,
    pub gauges: Gauges,
    pub locations: Locations,
    pub processors: Option<Processors>,
    pub progress: ProgressReport,
    pub needs: Needs,
    pub imported: ImportFacts,
    pub warnings: Warnings,
    pub(super) paths: Vec<PathTotal>,
    pub(super) phase_rss: Vec<RssMeter>,
    /// The paths that are owed a share of the rise in RSS, which the next sample will tell.
    pub(super) waiting_paths: Vec<PathId>,
    /// What the histograms of all paths take.
    pub(super) histogram_bytes: usize,
    pub(super) workers: Workers,
    /// A snapshot that is not whole yet.
    pub(super) staged: Option<Box<Ledger>>,
}

impl Ledger {
    pub fn new(retention: Retention) -> Self {
        Self {
            retention,
            hello: None,
            capabilities: Capabilities::default(),
            names: Catalog::default(),
            now: Nanos::ZERO,
            ticks: 0,
            is_finished: false,
            has_lost_events: false,
            sample: ProcessSample::default(),
            rss: RssHistory::new(retention.rss_points),
            rss_shares: RssShares::new(retention.rss_points),
            cpu: CpuMeter::default(),
            functions: FunctionTable::new(&retention),
            function_cost: Cost::default(),
            function_measures: Measures::default(),
            heap: BTreeMap::default(),
            longest: LongestSpans::default(),
            sizes: SizeHistogram::new(retention.size_bins),
            verbose: VerboseLog::new(retention.verbose_bytes),
            needs: Needs::new(retention.need_bytes),
            imported: ImportFacts::default(),
            resources: Resources::new(retention.conflict_bytes),
            gauges: Gauges::new(retention.gauge_readings),
            locations: Locations::default(),
            processors: None,
            progress: ProgressReport::default(),
            warnings: Warnings::default(),
            paths: Vec::new(),
            phase_rss: Vec::new(),
            waiting_paths: Vec::new(),
            histogram_bytes: 0,
            workers: Workers::new(retention),
            staged: None,
        }
    }

    /// In order of id. Paths that were never used may be left out.
    pub fn paths(&self) -> impl Iterator<Item = (PathId, &PathTotal)> {
        self.names.paths().zip(&self.paths)
    }

    /// `None` if nothing has been added to the path.
    pub fn path(&self, path: PathId) -> Option<&PathTotal> {
        self.paths.get(path.index())
    }

    pub fn phase_rss(&self, phase: PhaseId) -> RssSeen {
        self.phase_rss.get(phase.index()).map(|meter| meter.seen).unwrap_or_default()
    }

    pub fn workers(&self) -> &WorkerMap {
        self.workers.all()
    }
}
