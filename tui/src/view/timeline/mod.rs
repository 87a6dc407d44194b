//! The timeline view: a flame chart for each worker over one time axis, and the slowest single spans.

mod charts;
mod details;
mod handling;
mod picture;
mod rows;
mod slowest;
mod state;
mod window;

pub use handling::VIEW;
