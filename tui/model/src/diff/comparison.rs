//! Compares the runs: every row's verdict, and from them that of the whole and of the check.

use anyhow::Result;
use indexmap::IndexMap;
use phasetop_ledger::Nanos;
use serde::{Serialize, Serializer};

use super::causes::{self, RisenRow};
use super::choice::Choice;
use super::exponents::{self, ExponentChange};
use super::fitness;
use super::judge::{DEFAULT_MARGIN, Judge, ThresholdSide, Verdict};
use super::kinds::{KINDS, PHASE, RUN};
use super::quantity::Quantity;
use super::row::DiffRow;
use super::runs::{Runs, Side};
use super::scope::Scope;
use super::tables::{ChangeTable, Judged};
use crate::model::Model;
use crate::statistics::{Confidence, Design};

/// With one pair, the floor is the only guard against noise.
const ONE_PAIR_NOISE_FLOOR: Nanos = Nanos::from_millis(10);
/// With several runs, it only keeps changes that are sure but trifling from failing the check.
const NOISE_FLOOR: Nanos = Nanos::from_millis(1);
/// The most rises that are traced to their functions, which takes a pass over all functions each.
const MOST_EXPLAINED: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    pub choice: Choice,
    /// What [`Diff::of_pair`] reads of its two models. [`Runs`] have their own.
    pub scope: Scope,
    /// The threshold of the check, in percent.
    pub fail_over: Option<f64>,
    /// The least growth of a time that can fail the check. `None` for the default.
    pub noise_floor: Option<Nanos>,
    /// How many rows of each table to keep. The check sees every row, whatever this is.
    pub top: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Check {
    pub percent: f64,
    pub noise_floor_ns: Nanos,
}

/// What the verdicts rest on.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RunsCompared {
    pub old: usize,
    pub new: usize,
    pub paired: bool,
    /// The chance that the intervals of all checked rows hold their true changes.
    pub confidence: f64,
    pub rows_checked: usize,
}

/// Its keys are a promise, as those of the report are.
#[derive(Debug, Serialize)]
pub struct Diff {
    pub verdict: Verdict,
    /// `None` without a check.
    pub passed: Option<bool>,
    /// The checked rows that are surely over the threshold, less those that others account for.
    pub failures: Vec<RisenRow>,
    /// The same for any sure rise, where nothing has failed.
    pub rises: Vec<RisenRow>,
    /// The checked rows that surely fell.
    pub falls: Vec<DiffRow>,
    /// The checked rows that noise leaves open.
    pub unsettled: Vec<DiffRow>,
    /// About how many runs a side would settle those of them that some number would.
    pub runs_needed: Option<usize>,
    /// Why the new side can pass no check, whatever its figures.
    pub unfit: Option<&'static str>,
    schema: u32,
    pub old_source: String,
    pub new_source: String,
    pub runs: RunsCompared,
    pub check: Option<Check>,
    /// These two are always there, whichever rows are chosen.
    wall: Option<DiffRow>,
    rss_peak: Option<DiffRow>,
    #[serde(flatten, serialize_with = "by_kind")]
    pub tables: Vec<ChangeTable>,
    /// The exponents of phases. They are checked where times are.
    pub growth: Vec<ExponentChange>,
    /// Rows of the tables that `--top` left out.
    pub rows_left_out: usize,
    pub warnings: Vec<String>,
}

impl Diff {
    /// Each side must have a run.
    pub fn between(runs: &Runs, options: &DiffOptions) -> Result<Self> {
        fitness::refuse_failed_runs(runs)?;
        options.choice.validate(runs)?;
        let default_floor = if runs.is_one_pair() { ONE_PAIR_NOISE_FLOOR } else { NOISE_FLOOR };
        let time_floor = options.noise_floor.unwrap_or(default_floor);
        let top = options.top.unwrap_or(usize::MAX);
        let judged = Judged::new(runs, &options.choice, options.fail_over, time_floor, top);
        let checked: Vec<&DiffRow> =
            judged.tables.iter().flat_map(|table| &table.rows).filter(|row| row.checked).collect();
        let those = |is_wanted: &dyn Fn(&DiffRow) -> bool| -> Vec<&DiffRow> {
            checked.iter().copied().filter(|row| is_wanted(row)).collect()
        };
        let trace = |mut risen: Vec<&DiffRow>, fail_over| -> Vec<RisenRow> {
            // One pair cannot show that a parent's own part is unchanged, so it keeps them all.
            if !runs.is_one_pair() {
                let judge = Judge::new(runs.design(), judged.family, fail_over);
                risen = causes::innermost(runs, &risen, &judge, time_floor.0.max(1));
            }
            let explain = |(rank, row): (usize, &DiffRow)| match rank < MOST_EXPLAINED {
                true => RisenRow::explained(runs, row),
                false => RisenRow::unexplained(row),
            };
            risen.into_iter().enumerate().map(explain).collect()
        };
        let is_over =
            |row: &DiffRow| options.fail_over.is_some() && row.standing == ThresholdSide::Over;
        let failures = trace(those(&is_over), options.fail_over);
        let has_risen = |row: &DiffRow| row.has_changed() && row.verdict == Verdict::Slower;
        let rises = if failures.is_empty() { trace(those(&has_risen), None) } else { Vec::new() };
        let falls = those(&|row| row.has_changed() && row.verdict == Verdict::Faster);
        let unsettled = those(&|row| !runs.is_one_pair() && row.standing == ThresholdSide::Open);
        let runs_needed = unsettled.iter().filter_map(|row| row.runs_needed).max();
        let unfit = fitness::unfit(runs).filter(|_| options.fail_over.is_some());
        let is_of_time = |one: &Quantity| matches!(one.word(), "time" | "cpu");
        let checks_time = options.choice.quantities().iter().any(is_of_time);
        let curves = [0, 1].map(|side| {
            let curves = runs.sides()[side].iter().flat_map(|run| &run.curves);
            curves.filter(|(name, _)| options.choice.shows(&PHASE, name))
        });
        let check = options.fail_over.filter(|_| checks_time).map(|percent| (percent, time_floor));
        let growth = exponents::compare(curves, check);
        let has_failed = !failures.is_empty() || growth.iter().any(|row| row.failed);
        let mut diff = Self {
            verdict: Verdict::Inconclusive,
            old_source: runs.source(Side::Old),
            new_source: runs.source(Side::New),
            passed: options.fail_over.map(|_| !has_failed && unfit.is_none()),
            failures,
            rises,
            falls: falls.into_iter().cloned().collect(),
            unsettled: unsettled.into_iter().cloned().collect(),
            runs_needed,
            unfit,
            schema: 1,
            runs: RunsCompared {
                old: runs.sides()[0].len(),
                new: runs.sides()[1].len(),
                paired: runs.design() == Design::Paired,
                confidence: Confidence::LEVEL,
                rows_checked: checked.len(),
            },
            check: options.fail_over.map(|percent| Check { percent, noise_floor_ns: time_floor }),
            wall: judged.run_row(Quantity::Time),
            rss_peak: judged.run_row(Quantity::Rss),
            tables: judged.tables,
            growth,
            rows_left_out: 0,
            warnings: fitness::warnings(runs),
        };
        if !diff.is_one_pair() && fitness::unfit(runs).is_none() {
            diff.verdict = diff.verdict_of_rows();
        }
        diff.keep_top(top);
        Ok(diff)
    }

    /// Compares one run with another.
    pub fn of_pair(old: &Model, new: &Model, options: &DiffOptions) -> Result<Self> {
        let mut runs = Runs::paired(options.choice.quantities()).within(options.scope.clone());
        runs.add(Side::Old, "old", old);
        runs.add(Side::New, "new", new);
        Self::between(&runs, options)
    }

    pub fn is_one_pair(&self) -> bool {
        (self.runs.old, self.runs.new) == (1, 1)
    }

    /// With a check, what matters first is whether it is settled. Without one, a sure change is
    /// news even while other rows are open. RSS hardly differs from run to run, so the slightest
    /// change of it is sure. One within the margin decides only if every other row is the same.
    fn verdict_of_rows(&self) -> Verdict {
        let is_open = !self.unsettled.is_empty();
        let margin = self.check.map_or(DEFAULT_MARGIN, |check| check.percent);
        let is_slight = |row: &DiffRow| {
            row.measure.is_rss() && row.percent.is_some_and(|percent| percent.abs() <= margin)
        };
        let rises = || self.rises.iter().map(|rise| &rise.row);
        let has_only_slight = !is_open && rises().chain(&self.falls).all(is_slight);
        let decides = |row: &DiffRow| has_only_slight || !is_slight(row);
        if self.passed == Some(false) {
            Verdict::Slower
        } else if is_open && self.check.is_some() {
            Verdict::Inconclusive
        } else if rises().any(decides) {
            Verdict::Slower
        } else if self.falls.iter().any(decides) {
            Verdict::Faster
        } else if is_open {
            Verdict::Inconclusive
        } else {
            Verdict::Same
        }
    }

    fn keep_top(&mut self, top: usize) {
        self.rows_left_out += self.growth.len().saturating_sub(top);
        self.growth.truncate(top);
        for table in self.tables.iter_mut().filter(|table| table.head.kind != &RUN) {
            self.rows_left_out += table.all_rows.saturating_sub(top);
            table.rows.truncate(top);
        }
    }
}

/// One list for each kind of row, such as `phases`, even if it is empty.
fn by_kind<S: Serializer>(tables: &[ChangeTable], serializer: S) -> Result<S::Ok, S::Error> {
    let mut lists: IndexMap<&str, Vec<&DiffRow>> =
        KINDS.iter().map(|kind| (kind.json_key, Vec::new())).collect();
    for table in tables {
        lists.entry(table.head.kind.json_key).or_default().extend(&table.rows);
    }
    serializer.collect_map(lists)
}
