//! Parses the command line, and refuses a flag that would have no effect.

use std::ffi::OsString;
use std::io::Write;

use anyhow::{Result, bail};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use phasetop_text::grouping::RowKind;
use phasetop_text::text;

use super::commands::{CargoArgs, Cli, Command, ExportArgs, ExportFormat, ReportArgs, RunArgs};
use super::no_effect::{self, NoEffect};
use super::selection::{SelectionArgs, ViewArgs};
use super::{cargo, help, mistakes};

/// Exits on an error of grammar, and after `--help`.
pub fn parse() -> Result<Cli> {
    let mut grammar = Cli::command();
    let mut words = Vec::from_iter(std::env::args_os().skip(1));
    if words.first().is_some_and(|first| first == "cargo") {
        let rest = words.split_off(1);
        words.extend(cargo::ours_first(&grammar, rest));
    }
    let line = ["phasetop".into()].into_iter().chain(words.clone());
    let matches = grammar.try_get_matches_from_mut(line).unwrap_or_else(|mut error| {
        if error.kind() == ErrorKind::DisplayHelp {
            print_help(&words);
        }
        if let Some(tip) = mistakes::for_error(&error, &mistakes::given_words()) {
            let tip = text::clean(&tip).into_owned();
            // Beside a tip of ours, a flag that is only spelt alike would mislead.
            error.remove(ContextKind::SuggestedArg);
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    });
    let cli =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut grammar).exit());
    let subcommand = (matches.subcommand())
        .and_then(|(name, matches)| Some((grammar.find_subcommand(name)?, matches)));
    let (grammar, matches) = subcommand.unwrap_or((&grammar, &matches));
    refuse(&useless_flags(&cli), grammar, matches)?;
    Ok(cli)
}

fn print_help(words: &[OsString]) -> ! {
    // This stream drops the styles where they are not wanted. A reader may have seen enough.
    let _ = write!(anstream::stdout(), "{}", help::asked_for(words).ansi());
    std::process::exit(0)
}

fn refuse(useless: &[NoEffect], grammar: &clap::Command, matches: &ArgMatches) -> Result<()> {
    for flag in grammar.get_arguments() {
        if let Some(NoEffect { reason, .. }) = useless.iter().find(|one| one.covers(flag))
            && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        {
            bail!("--{} has no effect {reason}", flag.get_long().unwrap_or_default());
        }
    }
    Ok(())
}

fn useless_flags(cli: &Cli) -> Vec<NoEffect> {
    let on_screen = |view: &ViewArgs, starts_command| {
        Vec::from_iter(without_files(&view.show.selection, starts_command))
    };
    let (mut useless, show, source) = match &cli.command {
        None => return on_screen(&cli.view, !cli.source.launch.is_empty()),
        Some(Command::Run(RunArgs { watch, .. }) | Command::Cargo(CargoArgs { watch, .. })) => {
            return on_screen(&watch.view, true);
        }
        Some(Command::Demo(demo)) => {
            return [no_effect::DEMO, &on_screen(&demo.view, true)].concat();
        }
        Some(Command::Diff(diff)) => {
            let of_commands = without_files(&diff.selection, diff.running.runs.is_some());
            return [no_effect::DIFF, of_commands.as_slice()].concat();
        }
        Some(Command::Record(args)) => (no_effect::RECORD.into(), &args.show, &args.source),
        Some(Command::Report(args)) => (useless_in_report(args), &args.show, &args.source),
        Some(Command::Export(args)) => (useless_in_export(args), &args.show, &args.source),
        Some(Command::List | Command::Completions { .. } | Command::DemoWorkload(_)) => {
            return Vec::new();
        }
    };
    useless.extend(without_files(&show.selection, !source.launch.is_empty()));
    useless.extend((!show.stacks.stacks).then_some(no_effect::WITHOUT_STACKS));
    useless
}

fn without_files(selection: &SelectionArgs, starts_command: bool) -> Option<NoEffect> {
    (starts_command && selection.kind == Some(RowKind::File)).then_some(no_effect::WITHOUT_FILES)
}

/// Some flags cut a report down to the sections that they ask for. JSON always has everything.
fn useless_in_report(args: &ReportArgs) -> Vec<NoEffect> {
    let selection = &args.show.selection;
    let has_focus = !selection.timing_focus.is_empty();
    let ranks = args.timing_funcs || args.memory || selection.timing_focus.contains(&"*".into());
    let is_cut =
        ranks || has_focus || args.timing || args.time_passes || args.check_names.is_some();
    if args.json || !is_cut {
        return Vec::new();
    }
    let has_functions = ranks || has_focus || selection.baseline.is_some();
    let cases = [
        (!ranks, no_effect::WITHOUT_RANKING),
        (!has_functions, no_effect::WITHOUT_FUNCTIONS),
        // `--top 0` asks for every row, and these sections have every row.
        (!has_functions && selection.top != Some(0), no_effect::WITHOUT_LISTS),
        (args.show.summary.is_none(), no_effect::WITHOUT_COUNTERS),
    ];
    cases.into_iter().filter_map(|(applies, useless)| applies.then_some(useless)).collect()
}

fn useless_in_export(args: &ExportArgs) -> Vec<NoEffect> {
    let Ok(format) = args.format() else { return Vec::new() };
    let of_format = match format {
        ExportFormat::Html => return Vec::new(),
        ExportFormat::Chrome => no_effect::CHROME,
        ExportFormat::Prometheus => no_effect::PROMETHEUS,
        ExportFormat::Folded if args.show.selection.top.is_none() => &[no_effect::FOLDED_IN_FULL],
        ExportFormat::Folded => &[],
    };
    [of_format, no_effect::FOR_OTHER_TOOLS].concat()
}
