//! The state that views share. They read it while they draw, and keys change it through methods.

use std::sync::Arc;

use foldhash::HashMap;
use phasetop_ledger::Nanos;
use phasetop_model::baseline::Baseline;
use phasetop_model::budget::{self, Budget, BudgetKind, Overrun};
use phasetop_model::model::{CodeScope, Model};
use phasetop_output::report::Selection;

use super::action::{Direction, Playback};
use super::bars::Bars;
use super::code::{CodeChoices, HotCode};
use super::drawn::{ListId, RowKey, Scroll, ViewId};
use super::findings::SteadyFindings;
use super::focus::FocusState;
use super::function_list::{ChosenPhase, FunctionList};
use super::palette::Palette;
use super::screen_only::ScreenOnly;

/// What lies over the view, and takes the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlay {
    Help,
    /// The second page of the help, which says what the list's columns mean.
    Columns,
    Warnings,
    ConfirmQuit,
    /// Asks whether ptrace may stop running threads, since perf events are refused.
    ConfirmStops,
    Filter,
}

/// What was shown before a step that Esc can undo.
#[derive(Clone, Debug)]
pub(super) struct Waypoint {
    pub view: ViewId,
    pub function: Option<String>,
    pub phase: ChosenPhase,
    pub filter: String,
    pub selected: HashMap<ListId, RowKey>,
}

#[derive(Clone, Debug)]
pub struct Ui {
    pub screen_only: ScreenOnly,
    /// While what is shown is being loaded, how much of it is, from 0 to 1.
    pub progress: Option<f64>,
    pub code_choices: CodeChoices,
    pub findings: SteadyFindings,
    view: ViewId,
    overlay: Option<Overlay>,
    notice: Option<String>,
    playback: Playback,
    palette: Palette,
    bars: Bars,
    functions: FunctionList,
    focus: FocusState,
    hot_code: HotCode,
    baseline: Option<Arc<Baseline>>,
    budgets: Vec<Budget>,
    overruns: Vec<Overrun>,
    cursor: Option<Nanos>,
    lines_back: usize,
    /// A list that is not in here has its top row selected, whichever row that comes to be.
    pub(super) selected: HashMap<ListId, RowKey>,
    /// The filters of the views, but for those of functions and symbols, which are in their queries.
    pub(super) filters: HashMap<ViewId, String>,
    pub(super) way_back: Vec<Waypoint>,
}

impl Ui {
    pub fn new(selection: &Selection) -> Self {
        Self {
            screen_only: ScreenOnly::default(),
            progress: None,
            code_choices: CodeChoices::default(),
            findings: SteadyFindings::default(),
            view: ViewId::OVERVIEW,
            overlay: None,
            notice: None,
            playback: Playback::LIVE,
            palette: Palette::default(),
            bars: Bars::default(),
            functions: FunctionList::new(selection),
            focus: FocusState::new(selection),
            hot_code: HotCode::default(),
            baseline: selection.baseline.clone(),
            budgets: selection.budgets.clone(),
            overruns: Vec::new(),
            cursor: None,
            lines_back: 0,
            selected: HashMap::default(),
            filters: HashMap::default(),
            way_back: Vec::new(),
        }
    }

    /// Brings the state up to date with the run. Call it before each picture.
    pub fn observe(&mut self, model: &Model, playback: Playback) {
        self.playback = playback;
        self.palette.learn(model);
        self.functions.observe(model);
        self.overruns = budget::check(model, &self.budgets);
        // A replay may have gone back to before the cursor.
        self.cursor = self.cursor.map(|cursor| cursor.min(model.now()));
        self.observe_code(model);
    }

    /// Adds up the samples of what is in focus, if the view that is shown can need them.
    pub fn observe_code(&mut self, model: &Model) {
        let scope = self.code_scope();
        if self.view == ViewId::CODE || (self.view == ViewId::OVERVIEW && !scope.is_whole_run()) {
            let mut choices = self.code_choices.clone();
            if self.view != ViewId::CODE {
                choices.search.clear();
            }
            self.hot_code.observe(model, &scope, choices);
        } else {
            self.hot_code = HotCode::default();
        }
    }

    /// The function in focus, with its phase once the user has selected one, or else the phase
    /// whose functions are listed.
    pub fn code_scope(&self) -> CodeScope {
        let function = self.focus.function().map(String::from);
        let phase = match (&function, self.selected(ListId::PHASES_IN_FOCUS)) {
            (Some(_), Some(RowKey::Phase(phase, _))) => Some(*phase),
            (Some(_), _) => None,
            (None, _) => self.functions.query().phase,
        };
        CodeScope { function, phase }
    }

    pub fn hot_code(&self) -> &HotCode {
        &self.hot_code
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_deref()
    }

    pub fn set_baseline(&mut self, baseline: Option<Arc<Baseline>>) {
        self.baseline = baseline;
    }

    pub fn overruns(&self) -> &[Overrun] {
        &self.overruns
    }

    /// Whether the function or the phase of this name is over a budget of one of these kinds.
    pub fn is_over_budget(&self, kinds: &[BudgetKind], name: &str) -> bool {
        self.overruns.iter().any(|over| kinds.contains(&over.budget.kind) && over.name == name)
    }

    pub fn playback(&self) -> Playback {
        self.playback
    }

    pub fn palette(&self) -> &Palette {
        &self.palette
    }

    pub fn view(&self) -> ViewId {
        self.view
    }

    pub fn show(&mut self, view: ViewId) {
        (self.view, self.lines_back) = (view, 0);
    }

    pub fn overlay(&self) -> Option<Overlay> {
        self.overlay
    }

    pub fn set_overlay(&mut self, overlay: Option<Overlay>) {
        self.overlay = overlay;
    }

    /// An answer to the last key, which is shown until the next.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    pub fn notify(&mut self, notice: impl Into<String>) {
        self.notice = Some(notice.into());
    }

    pub fn clear_notice(&mut self) {
        self.notice = None;
    }

    pub fn bars(&self) -> Bars {
        self.bars
    }

    pub fn bars_mut(&mut self) -> &mut Bars {
        &mut self.bars
    }

    pub fn functions(&self) -> &FunctionList {
        &self.functions
    }

    pub fn functions_mut(&mut self) -> &mut FunctionList {
        &mut self.functions
    }

    pub fn focus(&self) -> &FocusState {
        &self.focus
    }

    pub fn focus_mut(&mut self) -> &mut FocusState {
        &mut self.focus
    }

    /// A moment of the run, marked on the RSS graph, at which the workers are shown.
    pub fn cursor(&self) -> Option<Nanos> {
        self.cursor
    }

    /// Whether there is a cursor, and the view that is shown has the graph that it is on.
    pub fn shows_cursor(&self) -> bool {
        self.cursor.is_some() && [ViewId::OVERVIEW, ViewId::MEMORY].contains(&self.view)
    }

    pub fn set_cursor(&mut self, moment: Option<Nanos>) {
        self.cursor = moment;
    }

    /// How many lines back from the end the output or the verbose lines are scrolled.
    pub fn lines_back(&self) -> usize {
        self.lines_back
    }

    pub fn scroll_lines(&mut self, direction: Direction, steps: usize, drawn: Scroll) {
        let last = drawn.all.saturating_sub(drawn.shown);
        self.lines_back = last - direction.moved(last.saturating_sub(self.lines_back), steps, last);
    }

    pub fn selected(&self, list: ListId) -> Option<&RowKey> {
        self.selected.get(&list)
    }

    /// With `None`, the selection stays on the top row.
    pub fn select(&mut self, list: ListId, row: Option<RowKey>) {
        match row {
            Some(row) => self.selected.insert(list, row),
            None => self.selected.remove(&list),
        };
    }
}
