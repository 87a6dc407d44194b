//! What a view has to provide.

use phasetop_model::findings::Evidence;
use phasetop_model::model::Model;
use phasetop_output::report::Selection;
use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, Scene};
use crate::ui::{Action, Drawn, Effect, Gesture, Ui, ViewId};

/// What stands in place of a view's rows if its filter leaves none.
pub const NO_MATCH: &str = "Nothing here matches the filter. Esc shows all.";

/// A view's row in the table of views.
pub struct ViewKind {
    pub id: ViewId,
    /// Whether this run has anything for the view to show. If not, the view has no tab.
    pub is_offered: fn(&Model) -> bool,
    /// Makes the view's first state from the command line's options.
    pub create: fn(&Selection) -> Box<dyn View>,
}

/// What a key or a click acts on.
pub struct ViewContext<'a> {
    pub model: &'a Model,
    pub ui: &'a mut Ui,
    /// The picture that the user last saw.
    pub drawn: &'a Drawn,
}

/// What one tab shows. The type that implements this holds the state that is the view's alone.
pub trait View {
    fn draw(&self, scene: Scene<'_>, area: Rect, canvas: &mut Canvas<'_>);

    /// Called on every view, shown or not, before each picture. It is for what cannot be worked
    /// out from one moment alone, such as a rate.
    fn observe(&mut self, _model: &Model, _ui: &mut Ui) {}

    /// Selects what a finding points to. It is called on the view that has that kind of evidence.
    fn reveal(&mut self, _evidence: &Evidence, _model: &Model, _ui: &mut Ui) {}

    /// The view that is shown is offered each action first. `None` leaves the action to the
    /// handling that all views share, which selects, scrolls and opens the rows of any list.
    fn act(&mut self, _action: Action, _context: &mut ViewContext<'_>) -> Option<Effect> {
        None
    }

    /// The same for a click on the cell `at`.
    fn click(&mut self, _at: Position, _context: &mut ViewContext<'_>) -> Option<Effect> {
        None
    }

    /// The same for anything else that the mouse does over the cell `at`.
    fn gesture(
        &mut self,
        _gesture: Gesture,
        _at: Position,
        _context: &mut ViewContext<'_>,
    ) -> Option<Effect> {
        None
    }
}
