//! Which functions are listed, and in which order.

use phasetop_analysis::columns::Sort;
use phasetop_analysis::model::{FunctionQuery, Model, PhaseFilter};
use phasetop_analysis::report::Selection;

use super::action::Direction;
use super::rows::ViewId;

const DEFAULT_TOP: usize = 50;
const MAX_TOP: usize = 10_000;
/// The lengths of the list that the keys step through.
const TOPS: [usize; 9] = [1, 5, 10, 20, 50, 100, 500, 1000, MAX_TOP];

#[derive(Clone, Debug)]
pub struct FunctionList {
    sort: Sort,
    top: usize,
    filter: String,
    /// The phase in which functions rank by their time, and the view in which it was chosen.
    within: Option<(PhaseFilter, ViewId)>,
}

impl FunctionList {
    pub(super) fn new(selection: &Selection) -> Self {
        let top = selection.top_or(DEFAULT_TOP).map_or(MAX_TOP, |top| top.min(MAX_TOP));
        Self { sort: selection.sort, top, filter: String::new(), within: None }
    }

    pub fn query(&self) -> FunctionQuery<'_> {
        FunctionQuery {
            sort: self.sort,
            phase: self.within.map(|(phase, _)| phase),
            filter: &self.filter,
            top: Some(self.top),
            ..FunctionQuery::default()
        }
    }

    /// Goes on to the next order for which the run has values.
    pub fn next_sort(&mut self, model: &Model) {
        let has_values = |sort: &Sort| *sort == self.sort || model.can_sort_by(*sort);
        let sorts: Vec<Sort> = Sort::all().filter(has_values).collect();
        self.sort = Direction::Forward.cycled(&sorts, self.sort);
    }

    pub fn change_length(&mut self, direction: Direction) {
        self.top = direction.next_step(&TOPS, self.top).unwrap_or(self.top);
    }

    pub fn type_in_filter(&mut self, character: char) {
        self.filter.push(character);
    }

    pub fn erase_in_filter(&mut self) {
        self.filter.pop();
    }

    pub fn clear_filter(&mut self) {
        self.filter.clear();
    }

    pub(super) fn enter_phase(&mut self, phase: PhaseFilter, from: ViewId) {
        self.within = Some((phase, from));
    }

    /// Returns the view from which the phase was entered, if one was.
    pub(super) fn leave_phase(&mut self) -> Option<ViewId> {
        self.within.take().map(|(_, from)| from)
    }
}
