//! The interactive viewer: the terminal, the loop, and what keys and clicks do.

mod baseline;
mod event_loop;
mod live;
mod narrowed;
mod picker;
mod replaying;
mod screen;
mod session;
#[cfg(test)]
mod tests;
mod update;
mod viewer;

pub use event_loop::{run, run_with};
pub use live::LiveSession;
pub use picker::pick;
pub use replaying::ReplaySession;
pub use screen::Screen;
pub use session::Session;
pub use viewer::Viewer;
