//! phasetop's executable stands in for cargo, and then for rustc, to turn on its timers for
//! `--passes`, or to load the plugin for `--llvm`.
//!
//! ```text
//! the command ─ PATH ─▶ shim ─ exec ─▶ cargo ─▶ compiler ─▶ rustc -Ztime-passes
//!                                                  └─▶ journal ─▶ the viewer
//! ```
//!
//! Only the shim sees cargo's real arguments, folder and variables, whatever script or makefile
//! lies between phasetop and cargo. Without those flags, nothing here runs.

mod compiler;
mod config;
mod folders;
mod handover;
mod job_log;
pub mod journal;
mod links;
mod memo;
mod setup;
mod shim;
mod timed;
mod toolchain;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

pub use folders::own_folder;
pub use links::Instruments;
use links::{LinkRole, WrapperLink};
pub use setup::prepare;

use crate::rustc_call::CargoCall;

/// Does a wrapper's work if this process was started as one, and otherwise returns `None`.
pub fn run_as_wrapper() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let link = WrapperLink::named(words.next()?.as_ref())?;
    let arguments: Vec<OsString> = words.collect();
    let status = match link.role {
        LinkRole::Cargo => shim::run(&link, arguments),
        LinkRole::RustcWrapper => compiler::run(&link, &arguments),
    };
    Some(status.map(handover::same_exit).unwrap_or_else(|error| {
        crate::errors::say(&format!("{error:#}"));
        ExitCode::FAILURE
    }))
}

/// Whether the journal records a call: it is one of our wrapper, or one that our wrapper has
/// passed on, perhaps to a daemon.
pub fn is_in_journal(call: &CargoCall) -> bool {
    let folder = call.compiler().first().and_then(|program| Path::new(program).parent());
    let link = folder.and_then(WrapperLink::in_folder);
    let is_only_for_llvm = link.is_some_and(|link| !link.settings.instruments.times_passes);
    (folder.and_then(LinkRole::of_folder) == Some(LinkRole::RustcWrapper) && !is_only_for_llvm)
        || (call.has_flag("-Ztime-passes") && call.output_folder().is_some_and(folders::is_ours))
}
