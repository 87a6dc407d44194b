//! The phasetop viewer and command line.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//!
//! ```text
//! cli ─▶ command ─┬─▶ source ─ events ─▶ the model, in phasetop-analysis
//!                 └─▶ app ─▶ view ─▶ ui
//! ```

mod app;
mod cli;
mod command;
mod demo;
mod errors;
mod interrupt;
mod record;
mod replay;
mod source;
mod ui;
mod usage;
mod view;
mod wrapper;

use std::process::ExitCode;

use errors::{USAGE, is_closed_pipe, say};
pub use wrapper::run_as_wrapper;

pub fn main() -> ExitCode {
    command::dispatch(usage::parse()).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        say(&format!("{error:#}"));
        ExitCode::from(USAGE)
    })
}
