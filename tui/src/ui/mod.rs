//! What the user has chosen to see, as far as several views share it, and what keys can ask for.
//!
//! Nothing here draws or reads a terminal. State that only one view needs is in that view's file.

mod action;
mod bars;
mod code;
mod drawn;
mod findings;
mod focus;
mod function_list;
mod navigation;
mod output;
mod palette;
mod screen_only;
mod state;

pub use action::{
    Action, Direction, Effect, Gesture, Leaving, Playback, SamplerRequest, Transport,
};
pub use code::{CodeChoices, Freshness};
pub use drawn::{
    Drawn, DrawnColumn, DrawnList, DrawnRows, DrawnTimeline, ListId, RowKey, Scroll, TimeAxis,
    ViewId,
};
pub use screen_only::ScreenOnly;
pub use state::{Overlay, Ui};
