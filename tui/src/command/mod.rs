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

use self::watch::ScreenOptions;
use crate::cli::{self, Cli, Command, ImportArgs, WatchArgs};
use crate::demo;
use crate::record::Recorder;
use crate::source::Source;

pub fn dispatch(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        None => {
            let view = ScreenOptions::load(cli.view, &cli.source.import)?;
            watch::find_and_watch(cli.source, view)
        }
        Some(Command::Run(run)) => start(resolve::command(run.launch), run.watch),
        Some(Command::Demo(demo)) => {
            watch::demo(Source::Command(demo::launch(demo.length)?), load(demo.view)?)
        }
        Some(Command::Cargo(args)) => {
            start(Source::Command(cargo::launch(args.arguments)), args.watch)
        }
        Some(Command::List) => list::list(),
        Some(Command::Report(report)) => report::report(report),
        Some(Command::Record(record)) => record::record(record),
        Some(Command::Export(export)) => export::export(export),
        Some(Command::Diff(diff)) => diff::diff(diff),
        Some(Command::Completions { shell }) => {
            io::stdout().write_all(cli::completions(shell).as_bytes())?;
            Ok(ExitCode::SUCCESS)
        }
        Some(Command::DemoWorkload(length)) => demo::work(length),
    }
}

fn load(view: cli::ViewArgs) -> Result<ScreenOptions> {
    ScreenOptions::load(view, &ImportArgs::default())
}

/// `run` and `cargo`.
fn start(command: Source, args: WatchArgs) -> Result<ExitCode> {
    if args.record.as_ref().is_some_and(|path| path.as_os_str() == "-") {
        bail!("the command needs standard output itself: use `phasetop record -o - -- COMMAND`");
    }
    let view = load(args.view)?;
    let access = command.output_access(view.selection.jobs.arguments);
    let recorder = args.record.map(|path| Recorder::create(&path, args.cap.max_size, access));
    watch::run(command, view, recorder.transpose()?)
}
