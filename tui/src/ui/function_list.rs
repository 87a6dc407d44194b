//! Which functions are listed, and in which order.

use phasetop_model::columns::Sort;
use phasetop_model::model::{FunctionQuery, Model, PhaseFilter};
use phasetop_output::report::Selection;
use phasetop_text::grouping::{Grouping, RowKind};

use super::action::Direction;

const DEFAULT_TOP: usize = 50;
const MAX_TOP: usize = 10_000;
/// The lengths of the list that the keys step through.
const TOPS: [usize; 9] = [1, 5, 10, 20, 50, 100, 500, 1000, MAX_TOP];

/// The phase in which functions rank by their time, if there is one.
#[derive(Clone, Debug, Default)]
pub(super) struct ChosenPhase {
    pub filter: Option<PhaseFilter>,
    /// The name that `--phase` gave, until the user leaves that phase. It may not have begun yet.
    given_name: Option<String>,
}

#[derive(Clone, Debug)]
pub struct FunctionList {
    sort: Sort,
    top: usize,
    kind: Option<RowKind>,
    group: Option<Grouping>,
    /// Whether the run has headers or files among its rows, so that the footer names the keys for them.
    has_kinds: bool,
    filter: String,
    pub(super) phase: ChosenPhase,
}

impl FunctionList {
    pub(super) fn new(selection: &Selection) -> Self {
        let top = selection.top_or(DEFAULT_TOP).map_or(MAX_TOP, |top| top.min(MAX_TOP));
        let Selection { sort, kind, group, .. } = *selection;
        Self {
            sort,
            top,
            kind,
            group,
            has_kinds: false,
            filter: String::new(),
            phase: ChosenPhase { filter: None, given_name: selection.phase.clone() },
        }
    }

    pub fn query(&self) -> FunctionQuery<'_> {
        FunctionQuery {
            sort: self.sort,
            phase: self.phase.filter,
            filter: &self.filter,
            top: Some(self.top),
            kind: self.kind,
            group: self.group,
            ..FunctionQuery::default()
        }
    }

    /// Goes on to the next order for which the run has values.
    pub fn next_sort(&mut self, model: &Model) {
        // To learn that a column is empty may take a search of all rows, so no more are tried than need be.
        let later = Sort::all().skip_while(|&sort| sort != self.sort).skip(1);
        let next =
            later.chain(Sort::all()).find(|&sort| sort == self.sort || model.can_sort_by(sort));
        self.sort = next.unwrap_or(self.sort);
    }

    pub(super) fn observe(&mut self, model: &Model) {
        self.has_kinds = model.has_kinds_of_row();
        if let Some(phase) = &self.phase.given_name {
            self.phase.filter = Some(PhaseFilter::named(&model.names, phase));
        }
        self.sort = Selection { sort: self.sort, ..Selection::default() }.sort_for(model);
    }

    pub fn has_kinds(&self) -> bool {
        self.has_kinds
    }

    /// Goes on to the next kind that the run has, and after the last to all rows. Says whether
    /// there was any other to go to.
    pub fn next_kind(&mut self, model: &Model) -> bool {
        advance(&mut self.kind, model.useful_kinds().into_iter().map(Some).collect())
    }

    /// As [`Self::next_kind`], among the groupings that would change the list.
    pub fn next_grouping(&mut self, model: &Model) -> bool {
        let useful =
            Grouping::ALL.into_iter().filter(|&grouping| model.can_group_by(grouping, self.kind));
        let useful = useful.map(Some).collect();
        advance(&mut self.group, useful)
    }

    /// Lists all functions singly again.
    pub(super) fn clear_kind_and_grouping(&mut self) {
        (self.kind, self.group) = (None, None);
    }

    pub fn change_length(&mut self, direction: Direction) {
        self.top = direction.next_step(&TOPS, self.top).unwrap_or(self.top);
    }

    pub(super) fn filter_mut(&mut self) -> &mut String {
        &mut self.filter
    }
}

/// Moves `choice` to the next of `choices`, or after the last to `None`. Says whether it changed.
fn advance<T: Copy + PartialEq>(choice: &mut Option<T>, mut choices: Vec<Option<T>>) -> bool {
    let position = choices.iter().position(|own| own == choice);
    choices.push(None);
    let next = if choice.is_none() { choices[0] } else { position.and_then(|at| choices[at + 1]) };
    std::mem::replace(choice, next) != next
}
