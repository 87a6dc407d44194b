//! The table of views, and the state of each.

use phasetop_model::model::Model;
use phasetop_output::report::Selection;

use super::interface::{View, ViewKind};
use super::{
    code, counters, findings, jobs, locks, memory, output, overview, phases, threads, timeline,
};
use crate::ui::{Ui, ViewId};

/// Every view, in the order of their tabs, and what stands in its place in a run that has nothing for it.
/// With no such text, the view is drawn all the same.
const VIEWS: &[(ViewKind, &str)] = &[
    (overview::VIEW, ""),
    (phases::VIEW, ""),
    (counters::VIEW, "Nothing has been counted. A program's counters and gauges are shown here."),
    (memory::VIEW, ""),
    (output::VIEW, "Only a command that phasetop starts has its output here: phasetop -- COMMAND"),
    (timeline::VIEW, "This run has no single spans with their moments, so it has no timeline."),
    (jobs::VIEW, "This run has no jobs. They are the commands of a build: phasetop -- make -j8"),
    (locks::VIEW, "No lock that is named with the probe has been used in this run."),
    (code::VIEW, ""),
    (threads::VIEW, ""),
    (findings::VIEW, ""),
];

/// The state of each view, in the order of [`VIEWS`].
pub struct Views(Vec<Box<dyn View>>);

impl Views {
    pub fn new(selection: &Selection) -> Self {
        Self(VIEWS.iter().map(|(kind, _)| (kind.create)(selection)).collect())
    }

    /// The views that have something to show in this run, and the one that is shown.
    pub fn with_tabs(model: &Model, ui: &Ui) -> Vec<ViewId> {
        let has_tab = |kind: &&ViewKind| match kind.id {
            // Its line stands for its tab.
            ViewId::FINDINGS => false,
            id if id == ui.view() => true,
            ViewId::OUTPUT if ui.playback().is_replay() => false,
            _ => (kind.is_offered)(model),
        };
        VIEWS.iter().map(|(kind, _)| kind).filter(has_tab).map(|kind| kind.id).collect()
    }

    /// What to say in place of a view, if the run has nothing for it.
    pub fn why_empty(model: &Model, id: ViewId) -> Option<&'static str> {
        let (kind, why) = &VIEWS[index_of(id)];
        (!why.is_empty() && !(kind.is_offered)(model)).then_some(why)
    }

    pub fn get(&self, id: ViewId) -> &dyn View {
        &*self.0[index_of(id)]
    }

    pub fn get_mut(&mut self, id: ViewId) -> &mut dyn View {
        &mut *self.0[index_of(id)]
    }

    pub fn observe(&mut self, model: &Model, ui: &mut Ui) {
        for view in &mut self.0 {
            view.observe(model, ui);
        }
    }
}

fn index_of(id: ViewId) -> usize {
    VIEWS.iter().position(|(kind, _)| kind.id == id).unwrap_or(0)
}
