//! The conditions under which the help and the footer name a key.

use phasetop_model::model::Status;

use super::canvas::Scene;
use crate::ui::{Drawn, ListId, RowKey, ViewId};

/// When the footer names a key, its rank there, and the words beside it. Of a key's hints, the first
/// that holds is taken. Low ranks come first, and those that do not fit are left out. Hints of rank 0
/// come last, and are never left out.
pub type Hint = (When, u8, &'static str);

/// A condition on what the screen shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    Live,
    /// A live source that has not ended.
    Running,
    Replay,
    /// The run has native stacks, or they can still be taken.
    WithStacks,
    InRange,
    WithWarnings,
    WithCursor,
    WithGraph,
    In(ViewId),
    /// This list has the selection.
    Listing(ListId),
    /// A list has the selection.
    Selecting,
    /// The selected row is a phase.
    OnPhase,
    /// The view has rows or lines to filter.
    WithRows,
    Filtered,
    /// What is shown was opened from another list, or is a part of the overview's.
    Opened,
    NotIn(ViewId),
    WithHiddenWorkers,
    /// The overview, with the list of all functions.
    AllFunctions,
    /// The overview, with one function in focus.
    InFocus,
    /// The overview, with a list of functions that has headers or files too.
    WithKinds,
}

impl When {
    pub fn holds(self, Scene { model, ui, .. }: Scene<'_>, drawn: &Drawn) -> bool {
        let is_overview = ui.view() == ViewId::OVERVIEW;
        let lists_functions = is_overview && ui.focus().function().is_none();
        let rows = drawn.list.as_ref().map_or(0, |list| list.keys.len());
        let is_running = !ui.playback().is_replay() && model.status() == Status::Running;
        match self {
            Self::Always => true,
            Self::Live => !ui.playback().is_replay(),
            Self::Running => is_running,
            Self::Replay => ui.playback().is_replay(),
            Self::WithStacks => {
                let profile = model.profile();
                profile.has_begun() || !profile.threads().is_empty() || is_running
            }
            Self::InRange => model.range().is_some(),
            Self::WithWarnings => !model.warnings().is_empty(),
            Self::WithCursor => ui.shows_cursor(),
            Self::WithGraph => drawn.graph.is_some(),
            Self::In(view) => ui.view() == view,
            Self::Listing(id) => rows > 0 && drawn.list.as_ref().is_some_and(|list| list.id == id),
            Self::Selecting => rows > 0,
            Self::OnPhase => matches!(drawn.selected_row(), Some(RowKey::Phase(..))),
            Self::WithRows => {
                rows > 0 || drawn.timeline.is_some() || drawn.lines.is_some_and(|it| it.all > 0)
            }
            Self::Filtered => !ui.filter().is_empty(),
            Self::Opened => ui.has_way_back() || is_overview && !ui.code_scope().is_whole_run(),
            Self::NotIn(view) => ui.view() != view,
            Self::WithHiddenWorkers => {
                drawn.workers.is_some_and(|it| it.shown < it.all)
                    || drawn.timeline.as_ref().is_some_and(|it| it.workers.len() < it.all_workers)
            }
            Self::AllFunctions => lists_functions && ui.functions().query().phase.is_none(),
            Self::InFocus => is_overview && !lists_functions,
            Self::WithKinds => lists_functions && ui.functions().has_kinds(),
        }
    }
}
