//! The arguments that name a source, and the flags that say how another tool's trace is read.

use std::ffi::OsString;

use clap::Args;
use phasetop_import as import;

/// What to watch. With none of these, it is the one probed process.
#[derive(Debug, Default, Args)]
#[group(multiple = false, args = ["source", "pid", "name", "launch"])]
pub struct SourceArgs {
    /// The help shows this and `more_sources` as one list.
    #[arg(hide = true)]
    pub source: Option<OsString>,
    /// A process's id or name, a recording, a trace, or - for standard input. Several add up; NAME=SOURCE names one
    #[arg(value_name = "SOURCE")]
    pub more_sources: Vec<OsString>,
    /// A process id; repeat it to see several processes as one
    #[arg(long)]
    pub pid: Vec<u32>,
    /// A probed process's name
    #[arg(long)]
    pub name: Option<String>,
    /// After --, a command to start
    #[arg(last = true, value_name = "COMMAND")]
    pub launch: Vec<OsString>,
    #[command(flatten)]
    pub import: ImportArgs,
}

/// How a file in the Trace Event Format is read.
#[derive(Clone, Debug, Default, Args)]
pub struct ImportArgs {
    /// The field of a trace's events that names their function: name, cat or args.KEY
    #[arg(long, value_name = "FIELD")]
    pub function_from: Option<import::EventField>,
    /// The field that names their phase: name, cat or args.KEY
    #[arg(long, value_name = "FIELD")]
    pub phase_from: Option<import::EventField>,
}

impl From<ImportArgs> for import::ImportOptions {
    fn from(ImportArgs { function_from, phase_from }: ImportArgs) -> Self {
        Self { function_from, phase_from, ..Self::default() }
    }
}
