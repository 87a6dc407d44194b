//! `phasetop record`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, bail};
use phasetop_model::model::{Model, Status};
use phasetop_protocol::event::Event;

use super::follow::{self, FollowedSource, Observer};
use super::{destination, resolve};
use crate::cli::RecordArgs;
use crate::errors::say;
use crate::record::Recorder;
use crate::source::Source;

pub fn record(args: RecordArgs) -> Result<ExitCode> {
    if args.output.as_os_str() == "-" && io::stdout().is_terminal() {
        bail!("a recording is not text: pipe it into `phasetop -`, or give -o a file");
    }
    let source = resolve::resolve(args.source)?.without_asking()?;
    destination::refuse_own_source(&args.output, &source)?;
    let selection = follow::fitted(args.show.into(), &source);
    let access = source.output_access(selection.jobs.arguments);
    let mut recorder = Recorder::create(&args.output, args.cap.max_size, access)?;
    let is_local = matches!(source, Source::Processes(_) | Source::Command(_));
    let (feed, model) = follow::open(source, &selection)?;
    recorder.begin(&model);
    if is_local && args.output.as_os_str() == "-" {
        recorder.name_host();
    }
    let mut recording = RecordingSession { recorder, has_command: feed.child.is_some() };
    let run = FollowedSource::new((feed, model), &selection, &mut recording)?;
    if run.model.status() == Status::Running {
        recording.recorder.record(&Event::Warning(
            "the recording was stopped while the program still ran".into(),
        ));
    }
    if selection.sampling.is_on {
        // What keeps stacks out of the recording must not come to light only when it is opened.
        for warning in run.model.warnings() {
            say(&format!("warning: {warning}"));
        }
    }
    let recorded = recording.recorder.finish().and_then(|()| follow::require_totals(&run.model));
    let status = recorded
        .map(|()| follow::say_failed_checks(&run.model, &selection).unwrap_or(ExitCode::SUCCESS));
    let status = follow::exit_status(status, run.command_failure());
    // The process is about to end, and a large model takes long to free.
    std::mem::forget(run.model);
    status
}

struct RecordingSession {
    recorder: Recorder,
    /// A command is followed to its end even if its recording fails.
    has_command: bool,
}

impl Observer for RecordingSession {
    fn before(&mut self, event: &Event) -> Result<()> {
        self.recorder.record(event);
        Ok(())
    }

    fn after(&mut self, model: &Model) -> Result<bool> {
        self.recorder.catch_up(model);
        Ok(self.has_command || !self.recorder.has_failed())
    }
}
