//! The code view: the hottest symbols, the call tree or its flame graph, or one symbol's source, for
//! the whole run or for what is in focus.

use foldhash::HashMap;
use phasetop_ledger::sampling::CodeFrame;
use phasetop_model::findings::Evidence;
use phasetop_model::model::{Model, Status};
use phasetop_model::profile::{TreeDirection, TreeRow};
use phasetop_text::text;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::call_tree::{self, CallTree};
use super::canvas::{Canvas, Scene};
use super::interface::{View, ViewContext, ViewKind};
use super::source_panel::{self, SourcePanel};
use super::{symbols, threads};
use crate::ui::{Action, CodeChoices, Direction, Effect, Freshness, ListId, Ui, ViewId};

pub const VIEW: ViewKind = ViewKind {
    id: ViewId::CODE,
    is_offered: |model| model.profile().has_begun(),
    create: |_| Box::new(CodeView::default()),
};

/// A branch of the tree with at least this share of the samples is open until the user closes it.
const OPEN_SHARE: f64 = 0.1;
/// A box of the flame graph with less than this is too narrow for its callees to be seen.
const FLAME_SHARE: f64 = 0.002;
/// By the time that it has this many samples, a program with a probe has started it.
const SAMPLES_BEFORE_PROBE: u64 = 20;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum CodeLayout {
    #[default]
    Symbols,
    Tree(TreeDirection),
    Flames,
}

#[derive(Default)]
struct CodeView {
    layout: CodeLayout,
    /// It lies over the layout until the user goes back.
    source: Option<SourcePanel>,
    /// A finding led straight to the source, so Esc leads straight back.
    is_source_evidence: bool,
    /// The rows of the tree that the user has opened or closed, by their keys.
    chosen: HashMap<u64, bool>,
    tree: CallTree,
    /// What the tree was made for.
    choices: CodeChoices,
    freshness: Freshness,
    has_seen_samples: bool,
}

impl View for CodeView {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>) {
        if let Some(source) = &self.source {
            return source.draw(scene, area, canvas);
        }
        let (model, code) = (scene.model, scene.ui.hot_code());
        // With no probe there are no workers in the overview, so the threads are shown here.
        let threads_height =
            if model.is_probed() { 0 } else { threads::height(model).min(area.height / 3) };
        let [top, area] = Layout::vertical([Length(threads_height), Fill(1)]).areas(area);
        threads::draw_panel(scene, top, canvas);

        let what = match self.layout {
            CodeLayout::Symbols => "Hottest code",
            CodeLayout::Tree(TreeDirection::Callees) => "Call tree",
            CodeLayout::Tree(TreeDirection::Callers) => "Callers of the hottest code",
            CodeLayout::Flames => "Flame graph",
        };
        let (mut title, search) =
            (model.code_title(what, &scene.ui.code_scope()), &scene.ui.code_choices.search);
        if !search.is_empty() {
            title += &format!(" /{}", text::clean(search));
        }
        let state = if model.is_sampling() { "sampling" } else { "not sampling" };
        let notes = [format!("{} · {state}", code.summary()), code.summary().into(), state.into()];
        let inner = canvas.panel(area, &title, &notes);
        match self.layout {
            _ if code.total().all() == 0 => canvas.explain(inner, why_empty(scene)),
            _ if code.rows().is_empty() => {
                canvas.explain(inner, "No symbol here matches. Esc shows all.")
            }
            CodeLayout::Symbols => symbols::draw_list(scene, inner, canvas),
            CodeLayout::Tree(direction) => self.tree.draw_list(scene, direction, inner, canvas),
            CodeLayout::Flames => self.tree.draw_flames(scene, inner, canvas),
        }
    }

    /// A program with no probe opens in this view, because the overview has little to say of it.
    fn observe(&mut self, model: &Model, ui: &mut Ui) {
        let needed = if model.status() == Status::Finished { 1 } else { SAMPLES_BEFORE_PROBE };
        if model.profile().total().all() >= needed
            && !std::mem::replace(&mut self.has_seen_samples, true)
            && model.is_one_unprobed_program()
            && ui.view() == ViewId::OVERVIEW
        {
            ui.show(VIEW.id);
            ui.observe_code(model);
        }
        match &mut self.source {
            _ if ui.view() != VIEW.id => self.source = None,
            Some(source) => source.observe(model, ui),
            None => self.observe_tree(model, ui),
        }
    }

    fn reveal(&mut self, evidence: &Evidence, _: &Model, ui: &mut Ui) {
        let Evidence::Code(symbol) = evidence else { return };
        self.turn_to(CodeLayout::Symbols, ui);
        // Findings count what libraries do for a symbol as its own. The hottest is the top row.
        ui.code_choices = CodeChoices::default();
        ui.select(ListId::SYMBOLS, None);
        ui.select(source_panel::LIST, None);
        let with_lines = symbol.as_deref().filter(|symbol| symbol.line.is_some());
        (self.source, self.is_source_evidence) = (with_lines.cloned().map(SourcePanel::of), true);
    }

    fn act(&mut self, action: Action, context: &mut ViewContext<'_>) -> Option<Effect> {
        let (callees, has_source) =
            (CodeLayout::Tree(TreeDirection::Callees), self.source.is_some());
        let callers = CodeLayout::Tree(TreeDirection::Callers);
        let top = context.drawn.list.as_ref().and_then(|list| list.keys.first());
        let is_at_top = top == context.drawn.selected_row();
        match action {
            Action::Close if has_source && self.is_source_evidence => return None,
            Action::Close | Action::Open if has_source => self.source = None,
            // With no line chosen the hottest is selected, so the top row has to be chosen by name.
            Action::Jump(Direction::Back) if has_source => {
                context.ui.select(source_panel::LIST, top.cloned())
            }
            Action::Step(Direction::Back) | Action::Leap(Direction::Back)
                if has_source && is_at_top => {}
            Action::Filter => {
                self.source = None;
                return None;
            }
            Action::Libraries => {
                self.source = None;
                context.ui.code_choices.toggle_libraries();
            }
            Action::Summary => {
                let all = [CodeLayout::Symbols, callees, CodeLayout::Flames];
                let current = if self.layout == callers { callees } else { self.layout };
                self.turn_to(Direction::Forward.cycled(&all, current), context.ui);
            }
            Action::TurnOver => {
                self.turn_to(if self.layout == callers { callees } else { callers }, context.ui)
            }
            Action::Open | Action::ShowCode if !has_source => self.open(action, context),
            _ => return None,
        }
        self.freshness = Freshness::default();
        Some(Effect::None)
    }
}

impl CodeView {
    fn turn_to(&mut self, layout: CodeLayout, ui: &mut Ui) {
        (self.layout, self.source) = (layout, None);
        self.chosen.clear();
        ui.select(call_tree::LIST, None);
    }

    fn observe_tree(&mut self, model: &Model, ui: &Ui) {
        let direction = match self.layout {
            CodeLayout::Symbols => return,
            CodeLayout::Tree(direction) => direction,
            CodeLayout::Flames => TreeDirection::Callees,
        };
        if self.choices != ui.code_choices {
            (self.choices, self.freshness) = (ui.code_choices.clone(), Freshness::default());
        }
        let scope = ui.code_scope();
        self.freshness.renew(model, &scope, || {
            let mut set = model.samples(&scope);
            let whole = set.total();
            if !self.choices.search.is_empty() {
                set.retain_stacks_with(self.choices.matcher());
            }
            let listed = set.total();
            let is_open = |row: &TreeRow| {
                let on_cpu = row.total.on_cpu().share_of(listed.on_cpu());
                let is_large = on_cpu.max(row.total.share_of(listed)) >= OPEN_SHARE;
                match self.layout {
                    CodeLayout::Flames => on_cpu >= FLAME_SHARE,
                    _ => {
                        self.chosen.get(&row.key).copied().unwrap_or(!row.starts_branch || is_large)
                    }
                }
            };
            self.tree =
                CallTree { rows: set.tree(direction, self.choices.libraries, is_open), whole };
        });
    }

    /// Shows the selected symbol's source. In the tree, Enter opens or closes a row that has children.
    fn open(&mut self, action: Action, context: &mut ViewContext<'_>) {
        let Some(selected) = context.drawn.selected_row() else { return };
        let row = self.tree.rows.iter().find(|row| call_tree::row_key(row) == *selected);
        let symbol: Option<&CodeFrame> = match (self.layout, row) {
            (CodeLayout::Symbols, _) => symbols::frame_of(selected, context.model, context.ui),
            (CodeLayout::Tree(_), Some(&TreeRow { key, is_open: Some(is_open), .. }))
                if action == Action::Open =>
            {
                self.chosen.insert(key, !is_open);
                None
            }
            _ => row.and_then(|row| context.model.profile().find_frame(row.frame)),
        };
        (self.source, self.is_source_evidence) = (symbol.cloned().map(SourcePanel::of), false);
        context.ui.select(source_panel::LIST, None);
    }
}

fn why_empty(scene: Scene<'_>) -> &'static str {
    match (scene.model.is_sampling(), scene.ui.code_scope().is_whole_run()) {
        (_, false) if scene.model.has_samples() && !scene.model.is_probed() => {
            "Samples are not told apart by job. With nothing in focus, this view has those of all jobs."
        }
        (true, true) => {
            "No sample yet. A thread is sampled while it runs, and while it is blocked in a span. \
             The first samples wait until the names of the code have been read."
        }
        (true, false) => {
            "No sample here yet. The first ones wait until the names of the code have been read."
        }
        (false, _) if scene.ui.playback().is_replay() => {
            "No sample was taken here. To take them, record with --stacks."
        }
        (false, _) if scene.model.is_done => {
            "No sample was taken here. --stacks takes them from the start."
        }
        (false, _) => "No sample has been taken here. Press p to start sampling.",
    }
}
