//! Going from view to view, the way back, and each view's filter.

use phasetop_model::model::name_matcher;

use super::drawn::{ListId, RowKey, ViewId};
use super::function_list::ChosenPhase;
use super::state::{Ui, Waypoint};

impl Ui {
    /// Shows a view that the user has chosen by its key or its tab. The overview is then the plain one.
    pub fn switch_to(&mut self, view: ViewId) {
        self.way_back.clear();
        self.show(view);
        if view == ViewId::OVERVIEW {
            self.show_whole_run();
        }
    }

    /// Shows a view as a step that Esc undoes.
    pub fn visit(&mut self, view: ViewId) {
        self.way_back.push(Waypoint {
            view: self.view(),
            function: self.focus().function().map(String::from),
            phase: self.functions().phase.clone(),
            filter: self.functions().query().filter.into(),
            selected: self.selected.clone(),
        });
        self.show(view);
    }

    /// The same, with nothing left out of it that an earlier choice would hide.
    pub fn visit_unfiltered(&mut self, view: ViewId) {
        self.visit(view);
        self.show_whole_run();
        self.functions_mut().clear_kind_and_grouping();
        self.filters.remove(&view);
        self.filter_mut().clear();
    }

    /// Focuses on a function, with the top row of its phases selected.
    pub fn focus_on(&mut self, function: &str) {
        self.focus_mut().set_function(Some(function.into()));
        self.select(ListId::PHASES_IN_FOCUS, None);
        self.filters.remove(&ViewId::OVERVIEW);
    }

    /// Lets go of the function, the phase and the filter that the list of functions is narrowed to.
    fn show_whole_run(&mut self) {
        self.focus_mut().set_function(None);
        self.functions_mut().phase = ChosenPhase::default();
        self.functions_mut().filter_mut().clear();
    }

    /// Shows the list of functions from its top, after a change to what its rows are.
    pub fn show_functions(&mut self) {
        if self.focus().function().is_some() {
            self.way_back.clear();
        }
        self.focus_mut().set_function(None);
        self.select(ListId::FUNCTIONS, None);
    }

    /// Goes to what a row of any view stands for.
    pub fn open(&mut self, row: &RowKey) {
        match row {
            RowKey::Function(name) => {
                self.visit(ViewId::OVERVIEW);
                self.focus_on(name);
            }
            RowKey::Phase(phase, _) => {
                self.visit(ViewId::OVERVIEW);
                self.show_whole_run();
                self.functions_mut().phase.filter = Some(*phase);
                self.select(ListId::FUNCTIONS, None);
            }
            RowKey::Other(_) => {}
        }
    }

    /// Whether this view was reached by a step that Esc undoes.
    pub fn has_way_back(&self) -> bool {
        !self.way_back.is_empty()
    }

    pub fn has_come_from(&self, view: ViewId) -> bool {
        self.way_back.iter().any(|earlier| earlier.view == view)
    }

    /// Undoes one thing, the innermost first.
    pub fn go_back(&mut self) {
        if self.shows_cursor() {
            self.set_cursor(None);
        } else if !self.filter().is_empty() {
            self.filter_mut().clear();
        } else if let Some(earlier) = self.way_back.pop() {
            self.show(earlier.view);
            self.focus_mut().set_function(earlier.function);
            self.functions_mut().phase = earlier.phase;
            *self.functions_mut().filter_mut() = earlier.filter;
            self.selected = earlier.selected;
        } else if self.view() != ViewId::OVERVIEW {
            self.show(ViewId::OVERVIEW);
        } else if self.focus().function().is_some() {
            self.focus_mut().set_function(None);
        } else {
            if std::mem::take(&mut self.functions_mut().phase).filter.is_none() {
                self.functions_mut().clear_kind_and_grouping();
            }
            self.select(ListId::FUNCTIONS, None);
        }
    }

    /// The filter of the view that is shown. With a function in focus, it is that of its phases.
    pub fn filter(&self) -> &str {
        match self.view() {
            ViewId::CODE => &self.code_choices.search,
            ViewId::OVERVIEW if self.focus().function().is_none() => {
                self.functions().query().filter
            }
            view => self.filters.get(&view).map_or("", String::as_str),
        }
    }

    pub fn filter_mut(&mut self) -> &mut String {
        match self.view() {
            ViewId::CODE => &mut self.code_choices.search,
            ViewId::OVERVIEW if self.focus().function().is_none() => {
                self.functions_mut().filter_mut()
            }
            view => self.filters.entry(view).or_default(),
        }
    }

    /// Tells whether the [filter](Self::filter) is a part of a name, in upper or lower case.
    pub fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        name_matcher(self.filter())
    }
}
