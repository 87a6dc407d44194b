//! The grammar and help of `phasetop diff`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use phasetop_model::diff::{Pattern, Quantity};

use super::capture::{ArgumentArgs, LLVM_HELP, PASSES_HELP};
use super::selection::SelectionArgs;
use super::source::ImportArgs;
use super::values::{not_negative, one_of};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("sides").args(["old_source", "old"]).required(true))]
#[command(override_usage = "phasetop diff [OPTIONS] --runs <N> --old <COMMAND> --new <COMMAND>
       phasetop diff [OPTIONS] --old <FILE>... --new <FILE>...
       phasetop diff [OPTIONS] <OLD> [NEW]")]
pub struct DiffArgs {
    /// A recording, a trace, a log, a running process or a folder of recordings; alone, a folder
    /// that --save wrote
    #[arg(value_name = "OLD", conflicts_with_all = ["new", "runs"])]
    pub old_source: Option<OsString>,
    /// The same for the run to compare with it
    #[arg(value_name = "NEW")]
    pub new_source: Option<OsString>,
    /// With --runs, the old command, in quotes; without, the old recordings
    #[arg(long, value_name = "COMMAND|FILE", num_args = 1.., requires = "new")]
    pub old: Vec<OsString>,
    /// The same for the new side
    #[arg(long, value_name = "COMMAND|FILE", num_args = 1.., requires = "old")]
    pub new: Vec<OsString>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Print Markdown, as for a pull request
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// Print one web page, with tables that can be sorted
    #[arg(long, conflicts_with_all = ["json", "markdown"])]
    pub html: bool,
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    pub arguments: ArgumentArgs,
    #[command(flatten)]
    pub running: RunsArgs,
    #[command(flatten)]
    pub check: CheckArgs,
    #[command(flatten)]
    pub import: ImportArgs,
}

#[derive(Debug, Args)]
pub struct RunsArgs {
    /// Run this many pairs of the two commands, alternating which goes first
    #[arg(long, value_name = "N", value_parser = pair_count)]
    pub runs: Option<u32>,
    /// Pairs to run first, which are not measured
    #[arg(long, value_name = "N", default_value_t = 1, requires = "runs")]
    pub warmup: u32,
    /// A command to run before each run; given twice, one for the old side and one for the new
    #[arg(long, value_name = "COMMAND", requires = "runs")]
    pub prepare: Vec<String>,
    /// Keep each run's recording in this folder, for `phasetop diff FOLDER`
    #[arg(long, value_name = "FOLDER", requires = "runs", conflicts_with_all = ["from", "until"])]
    pub save: Option<PathBuf>,
    #[arg(long, requires = "runs", help = PASSES_HELP)]
    pub passes: bool,
    #[arg(long, requires = "runs", help = LLVM_HELP)]
    pub llvm: bool,
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// Exit 1 if a checked row grew by more than this: surely, where there are several runs
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub fail_over: Option<f64>,
    /// A time that grew by less than this never fails [default: 1, or 10 for a single pair]
    #[arg(long, value_name = "MS")]
    pub noise_floor: Option<u64>,
    /// What to compare and check, separated by commas [default: time,rss]
    #[arg(long, value_name = "MEASURES", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of(Quantity::all(), |quantity| (quantity.word(), "")))]
    pub measure: Vec<Quantity>,
    /// List and check only the rows with this name; * stands for any text, and a prefix such as
    /// phase: or counter: picks the kind
    #[arg(long, value_name = "PATTERN")]
    pub only: Vec<Pattern>,
    /// Leave out the rows with this name
    #[arg(long, value_name = "PATTERN")]
    pub ignore: Vec<Pattern>,
}

fn pair_count(text: &str) -> Result<u32, &'static str> {
    let count = text.parse().ok().filter(|&count| count >= 2);
    count.ok_or("it must be 2 or more, since one pair cannot tell noise from change; 10 is usual")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    not_negative(text.strip_suffix('%').unwrap_or(text))
}
