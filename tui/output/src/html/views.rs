//! The page's other lists of functions: one for each kind and grouping that the screen offers.

use std::iter::once;

use phasetop_model::model::{FunctionQuery, Model};
use phasetop_text::grouping::{Grouping, RowKind};
use serde::Serialize;

use crate::document::html::HtmlPage;
use crate::document::{Block, Section};
use crate::report::ReportPlan;

/// What `assets/views.js` puts in the place of the page's first list of functions.
#[derive(Serialize)]
pub(super) struct FunctionView {
    /// These two are the texts of the choices.
    kind: &'static str,
    group: &'static str,
    is_first: bool,
    html: String,
}

/// `sections` are those of the page. Lists are made until they have gone through `most_rows` functions
/// in all. The result is empty if there is nothing to choose from.
pub(super) fn all(
    model: &Model,
    plan: &ReportPlan<'_>,
    sections: &[Section],
    mut most_rows: usize,
) -> Vec<FunctionView> {
    let is_list = |it: &&Section| ["functions", "includers"].contains(&it.id) && !it.is_empty();
    let first = Vec::from_iter(sections.iter().filter(is_list).cloned());
    if first.is_empty() {
        return Vec::new();
    }
    let shown = (plan.query.kind, plan.query.group);
    let mut choices = Vec::new();
    for kind in once(None).chain(model.useful_kinds().into_iter().map(Some)) {
        let query = FunctionQuery { kind, top: Some(0), ..FunctionQuery::default() };
        let rows = model.rank_functions(query).matching;
        let groups = Grouping::ALL.into_iter().filter(|&group| model.can_group_by(group, kind));
        choices.extend(once(None).chain(groups.map(Some)).map(|group| (kind, group, rows)));
    }
    if choices.iter().all(|&(kind, group, _)| (kind, group) != shown) {
        choices.push((shown.0, shown.1, 0));
    }
    if choices.len() < 2 {
        return Vec::new();
    }
    // Kinds alone and groupings alone come before the two together, in case not all are made.
    choices.sort_by_key(|(kind, group, _)| (group.is_some(), kind.is_some()));
    let view = |(kind, group, rows): (Option<RowKind>, Option<Grouping>, usize)| {
        let (is_first, mut page) = ((kind, group) == shown, HtmlPage::default());
        if is_first {
            page.add(&first);
        } else if rows <= most_rows {
            most_rows -= rows;
            page.add(&plan.other_functions(FunctionQuery { kind, group, ..plan.query }));
        } else {
            page.add(&[left_out(model, kind, group)]);
        }
        FunctionView {
            kind: kind.map_or("all rows", RowKind::plural),
            group: group.map_or("nothing", Grouping::word),
            is_first,
            html: page.body().into(),
        }
    };
    choices.into_iter().map(view).collect()
}

fn left_out(model: &Model, kind: Option<RowKind>, group: Option<Grouping>) -> Section {
    let query = FunctionQuery { kind, group, ..FunctionQuery::default() };
    let subject = query.subject(model.function_words().1);
    let kind = kind.map(|kind| format!(" --kind {}", kind.word())).unwrap_or_default();
    let group = group.map(|group| format!(" --group {}", group.word())).unwrap_or_default();
    let advice = format!(
        "This run has too many functions for one page to have every list. \
         `phasetop export --format html{kind}{group}` makes a page with this one."
    );
    Section::new("functions", format!("Slowest {subject}"), [Block::Line(advice)])
}
