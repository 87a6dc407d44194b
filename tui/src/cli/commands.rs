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

/// top for the phases of a running program
#[derive(Debug, Parser)]
#[command(name = "phasetop", version, args_conflicts_with_subcommands = true)]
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
    /// Start a program or a build, watch it, and exit with its status
    Run(RunArgs),
    /// Watch a built-in compiler of regular expressions
    #[command(mut_args(no_effect::hide(no_effect::DEMO)))]
    #[command(mut_args(no_effect::hide(no_effect::DEMO_UNUSED)))]
    Demo(DemoArgs),
    /// Watch a Rust build, with no change to its code
    Cargo(CargoArgs),
    /// List the probed processes
    List,
    /// Print a report on a process, a file, or a command at its end
    Report(ReportArgs),
    /// Save a run without a screen, to replay or report on later
    #[command(mut_args(no_effect::hide(no_effect::RECORD)))]
    Record(RecordArgs),
    /// Convert a run to a web page, a trace, folded stacks or metrics
    Export(ExportArgs),
    /// Show what changed between runs, and whether it is more than noise
    #[command(mut_args(no_effect::hide(no_effect::DIFF)))]
    Diff(DiffArgs),
    /// Print a script that completes phasetop's arguments in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// The process that `demo` watches
    #[command(hide = true)]
    DemoWorkload(DemoLength),
}

#[derive(Debug, Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub watch: WatchArgs,
    /// The command and its arguments. Flags for phasetop go before it
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    pub launch: Vec<OsString>,
}

/// The flags of the commands that start what they watch.
#[derive(Debug, Args)]
pub struct WatchArgs {
    /// Also save the run, to replay or report on later
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "until"])]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub cap: SizeCap,
    #[command(flatten)]
    pub view: ViewArgs,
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
    pub watch: WatchArgs,
    /// cargo's own command and arguments
    #[arg(required = true, trailing_var_arg = true)]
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
    /// About how long the demo runs
    #[arg(long, value_name = "N", default_value_t = 55)]
    pub seconds: u32,
}

#[derive(Debug, Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Print Markdown, as for a pull request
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
    /// Only memory: its rises, and what took and holds it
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
    /// What to write, unless the name of the output ends in .html, .folded or .prom
    #[arg(long, ignore_case = true, required_unless_present = "output")]
    format: Option<ExportFormat>,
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

impl ExportArgs {
    /// The format that was asked for, or else the one that the output's extension stands for.
    pub fn format(&self) -> anyhow::Result<ExportFormat> {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        Ok(match (self.format, extension.unwrap_or_default().to_ascii_lowercase().as_str()) {
            (Some(format), _) => format,
            (None, "html" | "htm") => ExportFormat::Html,
            (None, "folded") => ExportFormat::Folded,
            (None, "prom") => ExportFormat::Prometheus,
            (None, "json") => anyhow::bail!(
                "add --format chrome for a trace, or use `phasetop report --json` for the report"
            ),
            (None, _) => anyhow::bail!(
                "the output's name does not tell its format: add --format html, chrome, folded or prometheus"
            ),
        })
    }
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
