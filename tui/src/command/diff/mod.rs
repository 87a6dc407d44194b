//! `phasetop diff`: gets the runs of both sides, from commands or from files, and compares them.

mod command_line;
mod gathered;
mod pairs;
mod progress;
mod recordings;
mod saved;
mod single_run;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use phasetop_ledger::Nanos;
use phasetop_model::build::JobOptions;
use phasetop_model::diff::{Choice, Diff, DiffOptions};
use phasetop_output::diff;
use phasetop_output::report::{self, Selection};

use crate::cli::DiffArgs;
use crate::command::follow;
use crate::errors;
use crate::wrapper::own_folder;
use gathered::Gathered;
use pairs::PairPlan;
use single_run::FailedRun;

pub fn diff(args: DiffArgs) -> Result<ExitCode> {
    let check = &args.check;
    let jobs = JobOptions {
        arguments: args.arguments.into(),
        times_passes: args.running.passes,
        shows_llvm: args.running.llvm,
        ..JobOptions::default()
    };
    let selection = Selection { jobs, ..args.selection.clone().into() };
    let limit = selection.diff_limit(args.html);
    let options = DiffOptions {
        top: Some(limit.candidates()),
        choice: Choice::new(&check.measure, &check.only, &check.ignore),
        fail_over: check.fail_over,
        noise_floor: check.noise_floor.map(Nanos::from_millis),
        ..selection.diff_options()
    };
    let runs = match gather(&args, &selection, &options.choice) {
        Ok(gathered) => gathered.finish()?,
        Err(error) => return error.downcast::<FailedRun>().map(|failed| failed.report()),
    };
    let diff = Diff::between(&runs, &options)?;
    // As with the last model, freeing these would only take time.
    std::mem::forget(runs);
    let text = match (args.json, args.markdown) {
        (true, _) => report::json_text(&diff)?,
        (_, true) => diff::markdown(&diff),
        _ if args.html => diff::html(&diff, limit),
        _ => diff::plain(&diff),
    };
    let written = io::stdout().write_all(text.as_bytes()).map(|()| ExitCode::SUCCESS);
    follow::exit_status(
        written.map_err(Into::into),
        (diff.passed == Some(false)).then_some(ExitCode::FAILURE),
    )
}

fn gather<'a>(
    args: &'a DiffArgs,
    selection: &'a Selection,
    choice: &Choice,
) -> Result<Gathered<'a>> {
    if let Some(pairs) = args.running.runs {
        let commands = [one_command("--old", &args.old)?, one_command("--new", &args.new)?];
        if args.running.passes {
            // Each run says where it builds, but its output is hidden.
            let folder = own_folder(args.running.llvm);
            errors::say(&format!("--passes builds in `{folder}`, under cargo's target folder"));
        }
        return PairPlan::new(commands, pairs, selection, &args.running)?.run(choice);
    }
    let sides = match (&args.old_source, &args.new_source) {
        (Some(old), Some(new)) => [vec![old.clone()], vec![new.clone()]],
        (Some(folder), None) => saved::sides(Path::new(folder))?.map(|side| vec![side.into()]),
        (None, _) => {
            refuse_commands(args.old.iter().chain(&args.new))?;
            [args.old.clone(), args.new.clone()]
        }
    };
    recordings::read(sides, choice, &args.import, selection)
}

fn one_command<'a>(flag: &str, words: &'a [OsString]) -> Result<&'a str> {
    match words {
        [command] => match command.to_str() {
            Some(text) if text.trim().is_empty() => bail!("the command of {flag} is empty"),
            Some(text) => Ok(text),
            None => bail!("the command of {flag} is not valid UTF-8"),
        },
        _ => bail!("with --runs, {flag} takes one command: put it in quotes, with its arguments"),
    }
}

/// Catches a forgotten `--runs`, which would otherwise give an error about an unreadable file.
fn refuse_commands<'a>(words: impl Iterator<Item = &'a OsString>) -> Result<()> {
    for word in words.filter(|word| !Path::new(word).exists()) {
        if word != "-" {
            bail!(
                "there is no file `{}`: to run it as a command, add --runs 10",
                word.to_string_lossy()
            );
        }
    }
    Ok(())
}
