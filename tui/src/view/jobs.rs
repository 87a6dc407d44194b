//! The jobs view: a build's jobs or its critical path, the selected job, and what bounds the build.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use phasetop_ledger::JobId;
use phasetop_ledger::build::Job;
use phasetop_model::build::{cause_text, failure_text};
use phasetop_model::findings::Evidence;
use phasetop_model::model::Model;
use phasetop_output::report::build::{self, JobRow, cause_of, failure_of};
use phasetop_text::shorten::fit_name;
use phasetop_text::text;
use phasetop_text::units::{count, counted, duration, percent};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::build_panels;
use super::canvas::{Canvas, Scene};
use super::interface::{View, ViewContext, ViewKind};
use super::panels::{Demand, share_rows};
use super::table::{TableColumn, widest};
use super::theme::{BAD, GOOD};
use crate::ui::{Action, Effect, ListId, RowKey, Ui, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::JOBS,
    is_offered: |model| model.build().jobs().len() > 0,
    create: |selection| {
        Box::new(JobsView { lists_path: false, forecasts: selection.forecasts.clone() })
    },
};

const LIST: ListId = ListId::JOBS;
/// Nobody scrolls further, and a picture must stay cheap with 100,000 jobs.
const MOST_ROWS: usize = 2000;
/// The list gets this many rows before any other panel gets one.
const LIST_ROWS: u16 = 8;
/// The selected job's frame, and three lines of its command.
const JOB_ROWS: u16 = 5;

struct JobsView {
    /// The list has the critical path in order, in place of all jobs by weighted time.
    lists_path: bool,
    forecasts: Vec<NonZeroU32>,
}

impl View for JobsView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        let model = scene.model;
        let rows = self.rows(model, scene.ui.matcher());
        let has_command = model.build_log().processes().len() > 0 && !rows.is_empty();
        let demands = [
            Demand::table(model.build().jobs().len(), 3).at_least(LIST_ROWS),
            Demand::new(if has_command { JOB_ROWS } else { 0 }, 1),
            build_panels::demand(model, self.lists_path),
        ];
        let [list, job, bottom] = share_rows(area, demands, 0);
        let inner = match self.lists_path {
            true => canvas.panel(list, "Critical path", &[model.build().path_summary()]),
            false => canvas.panel(list, "Jobs", &notes(model, rows.len())),
        };
        canvas.list(scene, (LIST, inner), self.columns(model, &rows), &rows, |row| {
            row_key(row.job.id)
        });
        if let Some(row) = canvas.drawn.list.as_ref().and_then(|list| rows.get(list.selected)) {
            draw_job(scene, row.job, job, canvas);
        }
        match self.lists_path {
            true => build_panels::draw_idle_slots(model, &self.forecasts, bottom, canvas),
            false => build_panels::draw_critical_path(model, &self.forecasts, bottom, canvas),
        }
    }

    fn reveal(&mut self, evidence: &Evidence, _: &Model, ui: &mut Ui) {
        let (Evidence::Job(job) | Evidence::CriticalPath(job)) = evidence else { return };
        self.lists_path = matches!(evidence, Evidence::CriticalPath(_));
        ui.select(LIST, job.map(row_key));
    }

    fn act(&mut self, action: Action, context: &mut ViewContext<'_>) -> Option<Effect> {
        let model = context.model;
        match action {
            Action::CriticalPath => self.lists_path ^= true,
            Action::Open => {
                let selected = context.drawn.selected_row()?;
                let (job, ..) =
                    model.build().jobs().find(|(job, ..)| row_key(job.id) == *selected)?;
                match model.function_of_job(job) {
                    Some(function) => context.ui.open(&RowKey::Function(function.into())),
                    None => {
                        context.ui.notify("No probe connected from this job, so it has no phases")
                    }
                }
            }
            _ => return None,
        }
        Some(Effect::None)
    }
}

impl JobsView {
    fn rows<'a>(&self, model: &'a Model, matches: impl Fn(&str) -> bool) -> Vec<JobRow<'a>> {
        let is_listed = |row: &JobRow<'_>| matches(&row.job.name);
        if self.lists_path {
            return build::path_rows(model, MOST_ROWS).into_iter().filter(is_listed).collect();
        }
        let mut rows: Vec<JobRow<'a>> = build::job_rows(model).filter(is_listed).collect();
        let failures = model.notable_failures();
        let order = |&JobRow { job, share, .. }: &JobRow<'_>| {
            (failures.iter().all(|it| it.id != job.id), job.end.is_some(), Reverse(share), job.id)
        };
        if rows.len() > MOST_ROWS {
            rows.select_nth_unstable_by_key(MOST_ROWS, order);
            rows.truncate(MOST_ROWS);
        }
        rows.sort_by_key(order);
        rows
    }

    fn columns<'a>(
        &self,
        model: &'a Model,
        rows: &[JobRow<'a>],
    ) -> Vec<TableColumn<'a, JobRow<'a>>> {
        let [time, weighted, cpu, rss, _, job, ..] = build::job_fields(model);
        let [start, _, potential, _] = build::path_fields(model);
        let state = move |row: &JobRow<'_>, _| match (failure_of(model, row.job), row.job.end) {
            (Some(failure), _) => Line::from(Span::styled(failure, BAD)),
            (None, None) => Line::from(Span::styled("running", GOOD)),
            (None, Some(_)) => Line::default(),
        };
        let mut columns = vec![
            TableColumn::fitting(job, rows, 3..=24).at_most(70),
            TableColumn::of(start, 8).optional(3).sorted_by(self.lists_path),
            TableColumn::of(time, 8),
            TableColumn::of(if self.lists_path { potential } else { weighted }, 9)
                .sorted_by(!self.lists_path),
        ];
        if model.source_count() > 1 {
            let source = |row: &JobRow<'_>| {
                text::name(model.source_of_job(row.job).unwrap_or_default()).into_owned()
            };
            let width = widest(rows.iter().map(source)).max("source".len());
            columns.insert(
                1,
                TableColumn::text("source", width.min(10), source).growing_to(width.min(30)),
            );
        }
        if model.build_log().processes().len() > 0 {
            columns.extend([
                TableColumn::of(cpu, 9).optional(2),
                TableColumn::of(rss, 10).optional(1),
            ]);
        }
        let cause = |row: &JobRow<'_>| cause_of(model, row.job).unwrap_or_default();
        if let width @ 1.. = widest(rows.iter().map(cause)) {
            let column = TableColumn::text("cause", width.min(22), cause);
            columns.push(column.growing_to(width.min(60)).optional(1));
        }
        if model.is_live() || rows.iter().any(|row| state(row, 0).width() > 0) {
            columns.push(TableColumn::new("", 8, state));
        }
        columns
    }
}

fn row_key(job: JobId) -> RowKey {
    RowKey::Other(job.to_string())
}

/// What the list's frame says, the longest first.
fn notes(model: &Model, listed: usize) -> Vec<String> {
    let all = model.build().jobs().len();
    let jobs = match listed < all {
        true => format!("{} of {}", count(listed as u64), count(all as u64)),
        false => count(all as u64),
    };
    let jobs = format!("{jobs} on {}", counted(model.build().slots().into(), "slot", "slots"));
    let unaccounted = model.unaccounted_cpu().map(|(cpu, share)| {
        format!("{jobs} · CPU unaccounted for: {} ({})", duration(cpu), percent(share))
    });
    unaccounted.into_iter().chain([jobs]).collect()
}

fn draw_job(scene: Scene<'_>, job: &Job, area: Rect, canvas: &mut Canvas<'_>) {
    let process = scene.model.build_log().process_of(job);
    let note = process.map(|process| match (process.end, process.exit) {
        (None, _) => format!("pid {}", process.pid),
        (Some(_), None) => format!("pid {} · exit status unknown", process.pid),
        (Some(_), exit) => {
            format!("pid {} · {}", process.pid, failure_text(exit).unwrap_or("exit 0".into()))
        }
    });
    let cause = scene.model.build_log().cause_of(job).map(cause_text);
    let causes =
        cause.map(|cause| text::clean(&cause).into()).into_iter().chain(cause_of(scene.model, job));
    let with_cause = |cause: String| Some(format!("{cause} · {}", note.as_ref()?));
    let notes = Vec::from_iter(causes.filter_map(with_cause).chain(note.clone()));
    let inner = canvas.panel(
        area,
        &fit_name(&text::name(&job.name), area.width.saturating_sub(4).into()),
        &notes,
    );
    let command =
        process.map_or("Its process was not seen.", |it| scene.ui.screen_only.command_line(it));
    canvas.verbatim(inner, &text::clean(command));
}
