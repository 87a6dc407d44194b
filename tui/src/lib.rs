//! The phasetop viewer and command line.
//!
//! **This crate's API is internal** and changes without notice. Programs use `phasetop-probe`.
//!
//! ```text
//! source ─ events ─▶ model ─▶ view (driven by app), report
//! ```

mod app;
mod cli;
mod command;
mod demo;
mod interrupt;
mod record;
mod replay;
mod source;
mod ui;
mod usage;
mod view;
mod wrapper;

use std::io::{self, Write};
use std::process::ExitCode;

use phasetop_analysis::text;

pub use wrapper::run_as_wrapper;

/// The status for bad usage or unreadable input.
const USAGE: u8 = 2;

pub fn main() -> ExitCode {
    command::dispatch(usage::parse()).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        say(&format!("{error:#}"));
        ExitCode::from(USAGE)
    })
}

/// Whether our reader has seen enough, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Prints one line on standard error. Unlike `eprintln!`, it survives a terminal that has gone.
fn say(message: &str) {
    let _ = io::stderr().write_all(format!("phasetop: {}\n", text::clean(message)).as_bytes());
}
