//! The phasetop viewer and command line.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//!
//! ```text
//! cli ─▶ command ─┬─▶ source ─ events ─▶ the model, in phasetop-model
//!                 └─▶ app ─▶ view ─▶ ui
//! ```

mod app;
mod cli;
mod command;
mod demo;
mod errors;
mod fingerprint;
mod interrupt;
mod llvm;
mod metrics_server;
mod mistyped;
mod record;
mod replay;
mod rustc_call;
mod source;
mod ui;
mod view;
mod wrapper;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use phasetop_output::report;

pub use cli::offered_grammar;
use errors::{USAGE, is_closed_pipe, say};
pub use wrapper::run_as_wrapper;

pub fn main() -> ExitCode {
    #[cfg(unix)]
    phasetop_system::os::inherited::adapt_for_watching();
    if let Some(columns) = output_width() {
        report::set_width(columns);
    }
    cli::parse().and_then(command::dispatch).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        say(&format!("{error:#}"));
        ExitCode::from(USAGE)
    })
}

/// The width that `COLUMNS` gives, or else that of the terminal, if standard output is one.
fn output_width() -> Option<usize> {
    let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let of_terminal = || io::stdout().is_terminal().then(crossterm::terminal::size)?.ok();
    given.or_else(|| Some(of_terminal()?.0.into())).filter(|&columns| columns > 0)
}
