//! `phasetop export`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use phasetop_model::model::Model;
use phasetop_output::export::{ChromeTrace, folded, prometheus};
use phasetop_output::html;
use phasetop_output::report::Contents;
use phasetop_protocol::event::Event;

use super::follow::{self, FollowedSource, Observer};
use super::resolve::{self, Resolved};
use super::{report, serve};
use crate::cli::{ExportArgs, ExportFormat};
use crate::errors::say;
use crate::mistyped;
use crate::source::Source;

impl Observer for ChromeTrace {
    fn before(&mut self, event: &Event) -> Result<()> {
        self.note(event);
        Ok(())
    }
}

pub fn export(args: ExportArgs) -> Result<ExitCode> {
    let format = args.format()?;
    if let Some(address) = args.listen {
        ensure!(format == ExportFormat::Prometheus, "--listen needs --format prometheus");
        return serve::serve(
            resolve::resolve_for_server(args.source)?,
            args.show.jobs.into(),
            address,
        );
    }
    let import = args.source.import.clone();
    let source = match resolve::resolve(args.source)? {
        // Each process has series of its own, so there is no need to pick one.
        Resolved::Choice { found, .. }
            if format == ExportFormat::Prometheus && !found.is_empty() =>
        {
            Source::Processes(found)
        }
        resolved => resolved.without_asking()?,
    };
    let (selection, mut out) =
        report::prepare(&source, args.show, &import, args.output.as_deref())?;
    let mut trace = ChromeTrace::default();
    let run = if format == ExportFormat::Chrome {
        if matches!(source, Source::Processes(_)) {
            say("gathering spans until the process ends, or Ctrl-C");
        }
        let (feed, mut model) = follow::open(source, &selection)?;
        model.keep_everything();
        FollowedSource::new((feed, model), &selection, &mut trace)?
    } else if format == ExportFormat::Html {
        follow::to_state(source, &selection)?
    } else {
        follow::to_state(source.read_for(selection.purpose()), &selection)?
    };
    let model = &run.model;
    let written = follow::require_totals(model).and_then(|()| {
        if run.has_command() && mistyped::did_nothing(model) && out.spares_earlier_file() {
            return Ok(ExitCode::SUCCESS);
        }
        model.check_range()?;
        require_contents(format, model)?;
        selection.require_phase(model)?;
        let warnings = match format {
            ExportFormat::Chrome => trace.write(model, &mut out)?,
            ExportFormat::Folded => folded(model, &selection, &mut out)?,
            ExportFormat::Prometheus => prometheus(model, &mut out)?,
            ExportFormat::Html => {
                let contents = Contents { selection: selection.clone(), ..Contents::default() };
                let (page, warnings) = html::page(model, &contents)?;
                out.write_all(page.as_bytes()).map(|()| warnings)?
            }
        };
        for warning in warnings {
            say(&format!("warning: {warning}"));
        }
        report::finish(
            &mut out,
            follow::say_failed_checks(model, &selection).unwrap_or(ExitCode::SUCCESS),
        )
    });
    let status = follow::exit_status(written, run.command_failure());
    // The process is about to end, and a large model takes long to free.
    std::mem::forget(run.model);
    status
}

/// Refuses a format that could hold nothing of this run.
fn require_contents(format: ExportFormat, model: &Model) -> Result<()> {
    ensure!(
        format == ExportFormat::Html || !model.is_memory_profile(),
        "a memory profile has no times, which are all that this format holds: use --format html"
    );
    ensure!(
        format != ExportFormat::Chrome || model.has_timeline() || !model.has_data(),
        "a log does not say when its phases ran, so it has no spans to trace: use --format folded or html"
    );
    Ok(())
}
