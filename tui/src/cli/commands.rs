//! The commands, and the flags that only one of them has.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use phasetop_output::report::NameRule;
use phasetop_protocol::recording;

use super::diff::DiffArgs;
use super::no_effect;
use super::selection::{ShowArgs, ViewArgs};
use super::source::SourceArgs;

const EXAMPLES: &str = "\
Examples:
  phasetop demo                      watch a built-in compiler
  phasetop                           attach to the probed process, or wait for one
  phasetop 4182                      attach by process id; a name works too
  phasetop run -- mycc big.c         start a command and watch it from its first event
  phasetop run -- make -j8           any build: its jobs, and its critical path
  phasetop run --stacks -- any-tool  which code it is in, with or without a probe
  phasetop report --json mycc        the state of a running process, without a screen
  phasetop report -- mycc big.c      run a command to its end, then report
  phasetop cargo build --release     watch a Rust build, with no change to its code
  phasetop run.ptop                  replay a recording; a clang or Chrome trace opens too
  phasetop diff old.ptop new.ptop    what changed; with --runs, whether it is more than noise

A program is probed if it calls `phasetop_probe::init()` and is built with that crate's
feature `enabled`.

Exit status: that of a command that failed; else 0 for success, 1 if a check failed,
2 for bad usage or unreadable input.";

const REPORT_EXAMPLES: &str = "\
Examples:
  phasetop report mycc                           a running process, now
  phasetop report --json --top 0 -- mycc big.c   everything, at the command's end
  phasetop report --phase RegAlloc --pid 4182    the functions slowest in one phase
  phasetop report --timing-focus=main -- mycc    one function's phases
  phasetop report --forecast 16 -- ninja         would 16 cores make this build faster?
  phasetop report --stacks 4182                  where each thread is, and its hottest code
  phasetop report shard-*.ptop                   several recordings, added up
  phasetop report --from 2s --until 3s run.ptop  only one second of a run
  phasetop report --budget rss=2GiB -- mycc      fail if it takes more memory than that
  phasetop report --check-names -- mycc          fail if a phase is badly named";

const RECORD_EXAMPLES: &str = "\
Examples:
  phasetop record -o run.ptop -- mycc big.c           a command, to its end
  phasetop record -o run.ptop mycc                    a running process, until it ends or Ctrl-C
  ssh host phasetop record -o - mycc | phasetop -     watch a process on another machine";

/// top for the phases of a running program
#[derive(Debug, Parser)]
#[command(name = "phasetop", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub view: ViewArgs,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start a command and watch every probed process under it; exit with its status
    Run(RunArgs),
    /// Watch a real built-in workload: a compiler of regular expressions
    #[command(mut_args(no_effect::hide(no_effect::DEMO)))]
    Demo(DemoArgs),
    /// Watch a Rust build, with no change to its code: `phasetop cargo build --release`
    Cargo(CargoArgs),
    /// List the probed processes
    List,
    /// Print a report, without a screen: a running process now, or a command at its end
    #[command(after_help = REPORT_EXAMPLES)]
    Report(ReportArgs),
    /// Save a source's stream, to replay or report on later
    #[command(after_help = RECORD_EXAMPLES, mut_args(no_effect::hide(no_effect::RECORD)))]
    Record(RecordArgs),
    /// Convert a run to a web page, or for Perfetto, speedscope, flame graphs or Prometheus
    Export(ExportArgs),
    /// Show what changed between two programs or runs, and whether it is more than noise
    #[command(mut_args(no_effect::hide(no_effect::DIFF)))]
    Diff(DiffArgs),
    /// Print a script that completes phasetop's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// The process that `demo` watches
    #[command(hide = true)]
    DemoWorkload(DemoLength),
}

#[derive(Debug, Args)]
pub struct RunArgs {
    /// Also save the run to a file, to replay or report on later
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "until"])]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub cap: SizeCap,
    #[command(flatten)]
    pub view: ViewArgs,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub launch: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, Args)]
pub struct SizeCap {
    /// The recording's cap in MiB; past it, the oldest detail goes and all totals stay
    #[arg(long, value_name = "MIB", default_value_t = recording::DEFAULT_CAP_MIB)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub max_size: u32,
}

#[derive(Debug, Args)]
pub struct CargoArgs {
    #[command(flatten)]
    pub view: ViewArgs,
    /// cargo's own command and arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Debug, Args)]
pub struct DemoArgs {
    #[command(flatten)]
    pub length: DemoLength,
    #[command(flatten)]
    pub view: ViewArgs,
}

#[derive(Clone, Copy, Debug, Args)]
pub struct DemoLength {
    /// For how long new patterns are begun
    #[arg(long, default_value_t = 55)]
    pub seconds: u32,
}

#[derive(Debug, Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Print Markdown, for a pull request or an issue
    #[arg(long, conflicts_with_all = ["json", "time_passes"])]
    pub markdown: bool,
    #[command(flatten)]
    pub show: ShowArgs,
    /// Only the cumulative and flat tables of phases
    #[arg(long)]
    pub timing: bool,
    /// Only the table of every function's time
    #[arg(long)]
    pub timing_funcs: bool,
    /// Only memory: its largest rises, and what each phase and function took and holds
    #[arg(long)]
    pub memory: bool,
    /// List the phases whose names do not wholly match, and exit 1 if there are any
    #[arg(long, value_name = "REGEX", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "[A-Z][A-Za-z0-9]+")]
    pub check_names: Option<NameRule>,
    /// Print a line as each phase ends, until the program does
    #[arg(long, conflicts_with_all = ["json", "from", "until"])]
    pub time_passes: bool,
    /// Write to a file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct RecordArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    /// The file to write, or - for standard output. Only an earlier recording is overwritten
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub cap: SizeCap,
    #[command(flatten)]
    pub show: ShowArgs,
}

#[derive(Debug, Args)]
pub struct ExportArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    #[arg(long, ignore_case = true)]
    pub format: ExportFormat,
    /// Serve Prometheus's format over HTTP, at PORT on loopback or at HOST:PORT. With no source, it
    /// is for all probed processes as they come and go
    #[arg(long, value_name = "ADDRESS", value_parser = crate::metrics_server::address)]
    #[arg(conflicts_with_all = ["output", "stacks", "from", "until", "budget"])]
    pub listen: Option<std::net::SocketAddr>,
    #[command(flatten)]
    pub show: ShowArgs,
    /// Write to a file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ExportFormat {
    /// Trace Event JSON, for Perfetto and speedscope
    Chrome,
    /// Folded stacks in nanoseconds, for flame graphs
    Folded,
    /// Totals in Prometheus's text format
    Prometheus,
    /// One page for any browser, with findings, tables, a timeline and a flame graph
    Html,
}

#[test]
fn the_grammar_is_consistent() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
