//! The flags that select what is shown. Which of them an output has no use for is in `no_effect`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, Error, FromArgMatches};
use phasetop_ledger::Nanos;
use phasetop_model::budget::Budget;
use phasetop_model::columns::Sort;
use phasetop_model::model::{RowGrouping, Thresholds};
use phasetop_model::range::{TimeRange, parse_moment};
use phasetop_output::report::Selection;
use phasetop_text::grouping::{Grouping, RowKind};

use super::capture::{JobArgs, StackArgs};
use super::values::{not_negative, one_of, span_name};

/// The flags that every command with an output has.
#[derive(Clone, Debug, Args)]
pub struct SelectionArgs {
    /// How many rows to list; 0 means all
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// What functions rank by
    #[arg(long, value_name = "KEY", ignore_case = true, default_value = "self")]
    #[arg(value_parser = one_of(Sort::all(), |sort| (sort.flag_value(), sort.help())))]
    pub sort: Sort,
    /// List only this kind of row among the functions
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = one_of(RowKind::ALL, |kind| (kind.word(), kind.help())))]
    pub kind: Option<RowKind>,
    /// Add up the functions that belong together
    #[arg(long, value_name = "BY", ignore_case = true)]
    #[arg(value_parser = one_of(Grouping::ALL, |grouping| (grouping.word(), grouping.help())))]
    pub group: Option<Grouping>,
    /// Rank functions by their time in this phase
    #[arg(long, conflicts_with = "sort")]
    pub phase: Option<String>,
    /// Focus on this function's phases, and never merge it into (other); * means each function
    #[arg(long, value_name = "NAME", value_parser = span_name)]
    pub timing_focus: Vec<String>,
    #[command(flatten)]
    range: RangeArgs,
    /// Estimate a build's time and peak memory on N job slots; repeat it to compare
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub forecast: Vec<NonZeroU32>,
    /// Compare with an earlier recording, trace or log
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
}

/// The baseline is left out, since its file has yet to be read.
impl From<SelectionArgs> for Selection {
    fn from(args: SelectionArgs) -> Self {
        Self {
            top: args.top,
            sort: args.sort,
            kind: args.kind,
            group: args.group,
            phase: args.phase,
            timing_focus: args.timing_focus,
            range: args.range.0,
            forecasts: args.forecast,
            ..Self::default()
        }
    }
}

/// The flags of the commands that take in one run: the screen, `report`, `export` and `record`.
#[derive(Clone, Debug, Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pub selection: SelectionArgs,
    /// Say at once when a limit is passed, and exit 1: function:PATTERN=TIME for one run of a
    /// function, phase:PATTERN=TIME for a phase's total, rss=SIZE or growth:PATTERN=EXPONENT
    #[arg(long, value_name = "LIMIT")]
    pub budget: Vec<Budget>,
    /// Turn on the program's verbose lines inside this function; * means all functions
    #[arg(long, value_name = "NAME", value_parser = span_name)]
    pub verbose_focus: Vec<String>,
    /// What sets rows of counters and phase timers apart
    #[arg(long, value_name = "MODE", ignore_case = true)]
    #[arg(value_parser = one_of(RowGrouping::ALL, |summary| (summary.word(), summary.help())))]
    pub summary: Option<RowGrouping>,
    /// Hide counters that are zero
    #[arg(long)]
    pub suppress_zero: bool,
    #[command(flatten)]
    pub stacks: StackArgs,
    #[command(flatten)]
    pub jobs: JobArgs,
    #[command(flatten)]
    memprof: ThresholdArgs,
}

impl From<ShowArgs> for Selection {
    fn from(args: ShowArgs) -> Self {
        let ThresholdArgs { cold_density, cold_seconds, hot_density, use_hot_hints } = args.memprof;
        Self {
            budgets: args.budget,
            verbose_focus: args.verbose_focus,
            summary: args.summary,
            suppress_zero: args.suppress_zero,
            sampling: args.stacks.into(),
            jobs: args.jobs.into(),
            memprof: Thresholds { cold_density, cold_seconds, hot_density, use_hot_hints },
            ..args.selection.into()
        }
    }
}

#[derive(Clone, Debug, Args)]
pub struct ViewArgs {
    #[command(flatten)]
    pub show: ShowArgs,
    /// Draw with ASCII only
    #[arg(long)]
    pub ascii: bool,
}

/// The flags have LLVM's names and defaults.
#[derive(Clone, Copy, Debug, Args)]
struct ThresholdArgs {
    /// Cold needs fewer accesses than this for each byte and second
    #[arg(long = "memprof-lifetime-access-density-cold-threshold", value_name = "DENSITY")]
    #[arg(default_value_t = Thresholds::default().cold_density, value_parser = not_negative::<f32>)]
    cold_density: f32,
    /// Cold needs a mean lifetime of at least this
    #[arg(long = "memprof-ave-lifetime-cold-threshold", value_name = "SECONDS")]
    #[arg(default_value_t = Thresholds::default().cold_seconds)]
    cold_seconds: u32,
    /// Hot needs more accesses than this for each byte and second
    #[arg(long = "memprof-min-ave-lifetime-access-density-hot-threshold", value_name = "DENSITY")]
    #[arg(default_value_t = Thresholds::default().hot_density)]
    hot_density: u32,
    /// Tell hot from notcold
    #[arg(long = "memprof-use-hot-hints")]
    use_hot_hints: bool,
}

#[derive(Args)]
struct RangeFlags {
    /// Count only from this moment, such as 0.3s or 1m30s
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    from: Option<Nanos>,
    /// Count only until this moment
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    until: Option<Nanos>,
}

/// The two flags as one range, so that a reversed one is refused before any source is opened.
#[derive(Clone, Copy, Debug, Default)]
struct RangeArgs(Option<TimeRange>);

impl FromArgMatches for RangeArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let RangeFlags { from, until } = RangeFlags::from_arg_matches(matches)?;
        let range = from.or(until).map(|_| TimeRange::new(from.unwrap_or_default(), until));
        range.transpose().map(Self).map_err(|error| Error::raw(ErrorKind::ValueValidation, error))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Args for RangeArgs {
    fn augment_args(command: Command) -> Command {
        RangeFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        RangeFlags::augment_args_for_update(command)
    }
}
