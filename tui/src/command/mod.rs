//! One module for each command, and what they have in common.

mod alarm;
mod baseline;
mod cargo;
mod destination;
mod diff;
mod export;
mod follow;
mod list;
mod record;
mod report;
mod resolve;
mod serve;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::CommandFactory;

use self::watch::ScreenOptions;
use crate::cli::{Cli, Command, ImportArgs};
use crate::demo;
use crate::record::Recorder;
use crate::source::Source;

pub fn dispatch(cli: Cli) -> Result<ExitCode> {
    let load = |view| ScreenOptions::load(view, &ImportArgs::default());
    match cli.command {
        None => {
            let view = ScreenOptions::load(cli.view, &cli.source.import)?;
            watch::find_and_watch(cli.source, view)
        }
        Some(Command::Run(run)) => {
            if run.record.as_ref().is_some_and(|path| path.as_os_str() == "-") {
                bail!("`run` needs standard output itself: use `phasetop record -o - -- COMMAND`");
            }
            let view = load(run.view)?;
            let command = resolve::command(run.launch);
            let access = command.output_access(view.selection.jobs.arguments);
            let recorder = run.record.map(|path| Recorder::create(&path, run.cap.max_size, access));
            watch::run(command, view, recorder.transpose()?)
        }
        Some(Command::Demo(demo)) => {
            watch::demo(Source::Command(demo::launch(demo.length)?), load(demo.view)?)
        }
        Some(Command::Cargo(cargo)) => {
            watch::watch(Source::Command(cargo::launch(cargo.arguments)?), load(cargo.view)?)
        }
        Some(Command::List) => list::list(),
        Some(Command::Report(report)) => report::report(report),
        Some(Command::Record(record)) => record::record(record),
        Some(Command::Export(export)) => export::export(export),
        Some(Command::Diff(diff)) => diff::diff(diff),
        Some(Command::Completions { shell }) => {
            // `generate` panics if it cannot write, as into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "phasetop", &mut script);
            io::stdout().write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
        Some(Command::DemoWorkload(length)) => demo::work(length),
    }
}
