//! What the user has asked a report, or the screen, to show.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::{Result, bail};
use phasetop_import::Purpose;
use phasetop_ledger::message::Focus;
use phasetop_model::baseline::Baseline;
use phasetop_model::budget::{self, Budget};
use phasetop_model::build::JobOptions;
use phasetop_model::columns::{ALLOCATED, RSS_RISE, Sort};
use phasetop_model::diff::{self, Scope};
use phasetop_model::language::Language;
use phasetop_model::model::{
    FunctionQuery, Model, PhaseFilter, RowGrouping, Thresholds, VerboseEntry,
};
use phasetop_model::profile::SamplingOptions;
use phasetop_model::progress::Progress;
use phasetop_model::range::TimeRange;
use phasetop_text::grouping::{Grouping, RowKind};
use phasetop_text::text;

use super::names::NameRule;
use crate::document::RowLimit;

/// How many rows of each table a comparison lists, unless `--top` says.
const COMPARED_ROWS: usize = 20;

/// The choices that the screen and every other output have in common.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// How many functions to list, where 0 means all. `None` leaves it to the view.
    pub top: Option<usize>,
    pub sort: Sort,
    pub kind: Option<RowKind>,
    pub group: Option<Grouping>,
    /// The phase by whose time functions rank, in place of `sort`.
    pub phase: Option<String>,
    /// The functions whose phases are listed. `*` means each function.
    pub timing_focus: Vec<String>,
    /// The functions in which the program's verbose lines are on. `*` means all.
    pub verbose_focus: Vec<String>,
    pub summary: Option<RowGrouping>,
    /// Whether to hide counters that are zero.
    pub suppress_zero: bool,
    pub memprof: Thresholds,
    /// The part of the run to show, unless it is all.
    pub range: Option<TimeRange>,
    pub sampling: SamplingOptions,
    /// Stacks were asked for of a source that cannot be sampled, so it must have samples already.
    pub needs_samples: bool,
    pub jobs: JobOptions,
    /// The numbers of job slots for which to forecast the build.
    pub forecasts: Vec<NonZeroU32>,
    /// An earlier run to show each row against.
    pub baseline: Option<Arc<Baseline>>,
    pub budgets: Vec<Budget>,
}

impl Selection {
    /// How much of another tool's file is needed for the totals that this selects.
    pub fn purpose(&self) -> Purpose {
        let picks_spans =
            self.phase.is_some() || !self.timing_focus.is_empty() || self.range.is_some();
        let is_summary = !picks_spans && self.budgets.is_empty();
        if is_summary { Purpose::Summary(self.group) } else { Purpose::Everything }
    }

    /// What to ask of the probes.
    pub fn focus(&self) -> Focus {
        Focus { verbose: self.verbose_focus.clone(), keep: self.timing_focus.clone() }
    }

    /// The order that was asked for. A memory profile has no times to rank by, so there the default
    /// is by bytes.
    pub fn sort_for(&self, model: &Model) -> Sort {
        let is_by_bytes = self.sort == Sort::default() && model.is_memory_profile();
        Sort::by(&ALLOCATED).filter(|_| is_by_bytes).unwrap_or(self.sort)
    }

    /// How many functions to list; `None` for all.
    pub fn top_or(&self, default: usize) -> Option<usize> {
        Some(self.top.unwrap_or(default)).filter(|&top| top > 0)
    }

    /// The rows that `--top` asks for, or else the `usual` ones.
    pub fn limit_or(&self, usual: RowLimit) -> RowLimit {
        if self.top.is_some() { RowLimit::first(self.top_or(0)) } else { usual }
    }

    pub fn progress(&self, model: &Model) -> Option<Progress> {
        Progress::of(model, self.baseline.as_deref())
    }

    pub fn scope(&self) -> Scope {
        let (phase, focus) = (self.phase.clone(), self.timing_focus.clone());
        Scope { kind: self.kind, group: self.group, phase, focus }
    }

    /// The rows to show of each table of a comparison.
    pub fn diff_limit(&self, is_for_page: bool) -> RowLimit {
        self.limit_or(if is_for_page {
            RowLimit::BRIEF
        } else {
            RowLimit::first(Some(COMPARED_ROWS))
        })
    }

    pub fn diff_options(&self) -> diff::DiffOptions {
        diff::DiffOptions {
            scope: self.scope(),
            top: self.top_or(COMPARED_ROWS),
            ..Default::default()
        }
    }

    /// An output can do without whatever else is [unmet](Self::unmet), but not without its phase.
    pub fn require_phase(&self, model: &Model) -> Result<()> {
        match &self.phase {
            Some(name) if !PhaseFilter::named(&model.names, name).is_known(&model.names) => {
                bail!(text::no_such("phase", name, model.phase_names()))
            }
            _ => Ok(()),
        }
    }

    /// The verbose lines of the functions that were named, or all if none was.
    pub fn verbose_lines<'a>(&self, model: &'a Model) -> Vec<VerboseEntry<'a>> {
        let (focus, mut lines) = (self.focus(), model.verbose_lines());
        lines.retain(|line| focus.verbose.is_empty() || focus.is_verbose_in(line.function));
        lines
    }

    /// What was asked for, and is not in this run.
    pub fn unmet(&self, model: &Model) -> Vec<Unmet> {
        let query = self.scope().query(model);
        let mut unmet = Vec::new();
        let mut add = |flag: &str, message| unmet.push(Unmet { flag: flag.into(), message });
        if let Err(error) = self.require_phase(model) {
            add("phase", error.to_string());
        }
        for name in BTreeSet::from_iter(self.timing_focus.iter().chain(&self.verbose_focus)) {
            if name != "*" && model.rank_one(name, query).rows.is_empty() {
                add(
                    &format!("focus={name}"),
                    text::no_such("function", name, model.function_names()),
                );
            }
        }
        if let Some(refusal) =
            self.forecasts.first().and_then(|&slots| model.build().forecast(slots).err())
        {
            let call = model.language().and_then(Language::needs_call);
            let in_program = call.map(|call| format!(". A program names its own with {call}"));
            add("forecast", format!("{refusal}{}", in_program.unwrap_or_default()));
        }
        for budget in &self.budgets {
            if let Some(reason) = budget::unchecked(model, budget) {
                add(&format!("budget {}", budget.text), reason);
            }
        }
        for (flag, reason) in self.without_effect(model) {
            add(&flag, format!("--{flag} has no effect: {reason}"));
        }
        unmet
    }

    /// The flags that change nothing for a run of this kind, each with the reason.
    fn without_effect(&self, model: &Model) -> Vec<(String, String)> {
        let mut flags = Vec::new();
        if let Some(kind) = self.kind.filter(|&kind| !model.has_rows_of(kind)) {
            flags.push((
                format!("kind {}", kind.word()),
                format!("the run has no {}", kind.plural()),
            ));
        } else if let Some(group) =
            self.group.filter(|&group| !model.can_group_by(group, self.kind))
        {
            let reason = format!("no name among the run's functions tells its {}", group.word());
            flags.push((format!("group {}", group.word()), reason));
        }
        if self.sort != Sort::default() && !self.is_sort_measured(model) {
            let reason = "the run does not measure that for any function".into();
            flags.push((format!("sort {}", self.sort.flag_value()), reason));
        }
        if self.needs_samples && !model.has_samples() {
            let reason = "the run has no samples, and only a running process can be sampled";
            flags.push(("stacks".into(), reason.into()));
        }
        flags
    }

    /// A measure counts even if it is 0 throughout, and RSS even if no sample fell into a function:
    /// the next run of the same program may differ in that.
    fn is_sort_measured(&self, model: &Model) -> bool {
        let column = self.sort.column();
        let query = FunctionQuery { sort: self.sort, top: Some(1), ..self.scope().query(model) };
        let first = model.rank_functions(query).rows.pop();
        first.is_some_and(|function| column.amount(&function.totals()).is_some())
            || (column.is(&RSS_RISE) && model.rss().peak.is_some())
    }
}

/// A flag that asks for something which a run does not have.
#[derive(Clone, Debug)]
pub struct Unmet {
    /// Tells which flag and value it is, in the same way for every run.
    pub flag: String,
    pub message: String,
}

/// What a report holds. Each field is the flag of `phasetop report` with the same name.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub json: bool,
    pub markdown: bool,
    pub selection: Selection,
    pub timing: bool,
    pub timing_funcs: bool,
    pub memory: bool,
    pub check_names: Option<NameRule>,
    pub time_passes: bool,
}

impl Contents {
    /// [`Selection::unmet`], and what only the sections of this report leave without effect.
    pub fn unmet(&self, model: &Model) -> Vec<Unmet> {
        let selection = &self.selection;
        let mut unmet = selection.unmet(model);
        // Of the tables of a named function, `--top` limits only that of its hottest code.
        let has_list = self.json
            || self.timing_funcs
            || self.memory
            || selection.scope().named_functions().is_none()
            || selection.baseline.is_some()
            || selection.sampling.is_on
            || model.has_samples();
        if !has_list && selection.top.is_some_and(|top| top > 0) {
            let message = "--top has no effect: the sections that are asked for have no list of \
                           functions, and the run has no samples of stacks";
            unmet.push(Unmet { flag: "top".into(), message: message.into() });
        }
        unmet
    }

    /// How much of another tool's file this report needs.
    pub fn purpose(&self) -> Purpose {
        if self.time_passes { Purpose::Everything } else { self.selection.purpose() }
    }
}
