//! The command line's grammar and help. Each flag is defined once, in a group that commands share.

mod capture;
mod cargo;
mod commands;
mod diff;
mod help;
pub mod mistakes;
mod no_effect;
#[cfg(test)]
mod reference;
mod selection;
mod source;
mod topics;
mod usage;
mod values;

pub use cargo::CARGO_BUILDS;
pub use commands::{
    Cli, Command, DemoLength, ExportArgs, ExportFormat, RecordArgs, ReportArgs, WatchArgs,
};
pub use diff::{DiffArgs, RunsArgs};
pub use help::{completions, offered_grammar};
pub use selection::{ShowArgs, ViewArgs};
pub use source::{ImportArgs, SourceArgs};
pub use usage::parse;
