//! The page's other lists of functions: one for each kind and grouping that the screen offers.

use std::iter::once;

use phasetop_model::model::{FunctionQuery, Model};
use phasetop_text::grouping::{Grouping, RowKind};
use serde::Serialize;

use crate::document::Section;
use crate::document::html::HtmlPage;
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

/// `sections` are those of the page. Empty if there is nothing to choose from.
pub(super) fn all(model: &Model, plan: &ReportPlan<'_>, sections: &[Section]) -> Vec<FunctionView> {
    let is_list = |it: &&Section| ["functions", "includers"].contains(&it.id) && !it.is_empty();
    let first = Vec::from_iter(sections.iter().filter(is_list).cloned());
    if first.is_empty() {
        return Vec::new();
    }
    let shown = (plan.query.kind, plan.query.group);
    let mut choices = Vec::new();
    for kind in once(None).chain(model.useful_kinds().into_iter().map(Some)) {
        let groups = Grouping::ALL.into_iter().filter(|&group| model.can_group_by(group, kind));
        choices.extend(once(None).chain(groups.map(Some)).map(|group| (kind, group)));
    }
    if !choices.contains(&shown) {
        choices.push(shown);
    }
    let view = |&(kind, group): &(Option<RowKind>, Option<Grouping>)| {
        let (is_first, mut page) = ((kind, group) == shown, HtmlPage::default());
        match is_first {
            true => page.add(&first),
            false => page.add(&plan.other_functions(FunctionQuery { kind, group, ..plan.query })),
        }
        FunctionView {
            kind: kind.map_or("all rows", RowKind::plural),
            group: group.map_or("nothing", Grouping::word),
            is_first,
            html: page.body().into(),
        }
    };
    choices.iter().filter(|_| choices.len() > 1).map(view).collect()
}
