//! Lists the sections that answer what a report was asked for.

use anyhow::Result;
use phasetop_model::budget::{self, Overrun};
use phasetop_model::diff::{Diff, DiffOptions};
use phasetop_model::model::{CodeScope, FunctionQuery, Model};
use phasetop_text::grouping::RowKind;

use super::options::Contents;
use super::{
    budgets, build, growth, imported, json, memory, overview, rankings, resources, source_lines,
    spans, stacks, threads, time_passes, timing, verbose,
};
use crate::diff;
use crate::document::{self, Format, RowLimit, Section};

const DEFAULT_TOP: usize = 20;

pub struct Report {
    pub text: String,
    pub has_failed_check: bool,
}

/// The report as text, or as JSON or Markdown if `contents` asks for that.
pub fn render(model: &Model, contents: &Contents) -> Result<Report> {
    let format = if contents.markdown { Format::Markdown } else { Format::Text };
    let plan = ReportPlan::new(model, contents, format)?;
    let bad_names = plan.bad_names.as_deref();
    let text = if contents.json {
        let baseline = plan.baseline.as_ref();
        json::render(model, &contents.selection, plan.query, bad_names, baseline, &plan.overruns)?
    } else if contents.markdown {
        document::markdown::render(&plan.sections())
    } else {
        document::text::render(&plan.sections())
    };
    let has_bad_names = bad_names.is_some_and(|names| !names.is_empty());
    Ok(Report { text, has_failed_check: has_bad_names || !plan.overruns.is_empty() })
}

/// What was asked for, with its names looked up in the run.
pub struct ReportPlan<'a> {
    model: &'a Model,
    contents: &'a Contents,
    format: Format,
    pub query: FunctionQuery<'a>,
    /// The phases that break the rule for names, if a rule was given.
    bad_names: Option<Vec<&'a str>>,
    baseline: Option<Diff>,
    overruns: Vec<Overrun>,
}

impl<'a> ReportPlan<'a> {
    pub fn new(model: &'a Model, contents: &'a Contents, format: Format) -> Result<Self> {
        let selection = &contents.selection;
        selection.require_phase(model)?;
        let usual_top = format.rows(DEFAULT_TOP);
        let is_for_all =
            contents.timing_funcs || selection.timing_focus.iter().any(|name| name == "*");
        let query = FunctionQuery {
            sort: selection.sort_for(model),
            top: selection.top_or(if is_for_all { 0 } else { usual_top }),
            also: &selection.timing_focus,
            ..selection.scope().query(model)
        };
        let top = Some(selection.diff_limit(format == Format::Page).candidates());
        let options = DiffOptions { top, ..selection.diff_options() };
        let baseline = (selection.baseline.as_ref())
            .map(|baseline| Diff::of_pair(baseline.model(), model, &options))
            .transpose()?;
        let bad_names = contents.check_names.as_ref().map(|rule| rule.broken_by(model));
        let overruns = budget::check(model, &selection.budgets);
        Ok(Self { model, contents, format, query, bad_names, baseline, overruns })
    }

    /// The sections that flags ask for, or else all the usual ones. Some of them may be empty.
    pub fn sections(&self) -> Vec<Section> {
        let (model, selection) = (self.model, &self.contents.selection);
        let mut sections = self.asked_sections();
        if sections.is_empty() {
            sections = self.usual_sections();
        } else {
            sections.extend(selection.summary.into_iter().flat_map(|_| self.summaries()));
            sections.extend(
                (!selection.verbose_focus.is_empty()).then(|| verbose::section(model, selection)),
            );
        }
        // What was over its budget comes first, under the headline if there is one.
        let first = usize::from(sections.first().is_some_and(|section| section.id == "run"));
        sections.splice(
            first..first,
            [
                budgets::section(model, &self.overruns, self.format),
                overview::progress_section(selection.progress(model)),
            ],
        );
        sections.push(build::forecasts(model, &selection.forecasts));
        sections.push(Section::warnings(&model.warnings()));
        if let Some(comparison) = &self.baseline {
            let limit = selection.diff_limit(self.format == Format::Page);
            sections.extend(diff::sections(comparison, "Against the baseline", self.format, limit));
        }
        sections
    }

    fn asked_sections(&self) -> Vec<Section> {
        let &Self { model, contents, format, query, .. } = self;
        let mut asked = Vec::new();
        if contents.time_passes {
            asked.push(Section::warnings(time_passes::thinning(model).as_slice()));
        }
        if contents.timing {
            asked.extend(timing::phases(model));
        }
        asked.extend(contents.timing_funcs.then(|| timing::functions(model, query)));
        for name in &contents.selection.timing_focus {
            asked.extend(timing::focus(model, name, query));
            asked.push(resources::conflicts(model, Some(name), format));
            asked.extend(self.code_in(Some(name)));
        }
        if contents.memory || (asked.is_empty() && model.is_memory_profile()) {
            asked.extend([overview::headline(model), memory::advice(model)]);
            asked.extend(memory::sections(model, query, self.limit(), &contents.selection.memprof));
        }
        let checked = contents.check_names.iter().zip(&self.bad_names);
        asked.extend(checked.map(|(rule, names)| rule.section(names)));
        asked
    }

    fn usual_sections(&self) -> Vec<Section> {
        let &Self { model, contents: Contents { selection, .. }, format, query, .. } = self;
        let mut all = overview::opening(model, format);
        all.extend(self.functions(query, self.limit()));
        let job_limit = selection.limit_or(format.limit(DEFAULT_TOP / 2));
        all.extend(build::sections(model, query, job_limit, format));
        all.push(growth::section(model, format));
        all.extend(self.summaries());
        all.extend([
            resources::resources(model, format),
            resources::conflicts(model, None, format),
            resources::gauges(model, format),
        ]);
        all.extend(self.code_in(None));
        all.extend([
            stacks::code_by_phase(model, format),
            threads::thread_stacks(model),
            spans::section(model, query, format),
        ]);
        // A page has room for what a text report shows only with `--memory`. A run that was cut off
        // has its rises in its opening already.
        if format == Format::Page {
            let mut more =
                Vec::from(memory::sections(model, query, self.limit(), &selection.memprof));
            more.retain(|section| all.iter().all(|shown| shown.id != section.id));
            all.extend(more);
        }
        all.extend([
            overview::processes(model, format),
            overview::workers(model, format),
            verbose::section(model, selection),
        ]);
        all
    }

    /// For the tables that `--top` applies to.
    fn limit(&self) -> RowLimit {
        self.contents.selection.limit_or(self.format.limit(DEFAULT_TOP))
    }

    fn functions(&self, query: FunctionQuery<'_>, limit: RowLimit) -> Vec<Section> {
        let includers =
            (query.kind == Some(RowKind::Header)).then(|| imported::includers(self.model, query));
        [rankings::functions(self.model, query, limit, self.format)]
            .into_iter()
            .chain(includers)
            .collect()
    }

    /// The list of functions for another kind or grouping than was asked for, which a page offers too.
    pub fn other_functions(&self, query: FunctionQuery<'_>) -> Vec<Section> {
        let mut limit = self.limit();
        // So many lists fit on a page only if they are short, whatever `--top` says.
        if limit.first > RowLimit::BRIEF.first {
            limit = RowLimit::BRIEF;
        }
        self.functions(FunctionQuery { top: Some(limit.first), ..query }, limit)
    }

    /// The sections that `--summary` applies to.
    fn summaries(&self) -> [Section; 2] {
        let selection = &self.contents.selection;
        [
            rankings::timers(self.model, selection.summary, self.format),
            rankings::counters(
                self.model,
                selection.summary.unwrap_or_default(),
                selection.suppress_zero,
            ),
        ]
    }

    fn code_in(&self, function: Option<&String>) -> [Section; 3] {
        let scope = CodeScope { function: function.cloned(), phase: self.query.phase };
        [
            stacks::hottest_code(self.model, &scope, self.limit()),
            source_lines::hottest_lines(self.model, &scope),
            stacks::waiting_code(self.model, &scope),
        ]
    }
}
