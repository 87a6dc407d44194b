//! `phasetop report`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use phasetop_model::model::Model;
use phasetop_output::report::{self, Contents, Report, Selection, TimePasses};
use phasetop_protocol::event::Event;
use phasetop_protocol::recording::FileAccess;

use super::destination::{self, Destination};
use super::follow::{self, Observer};
use super::{baseline, resolve};
use crate::cli::{ImportArgs, ReportArgs, ShowArgs};
use crate::errors::say;
use crate::mistyped;
use crate::source::Source;

pub fn report(args: ReportArgs) -> Result<ExitCode> {
    let ReportArgs {
        json, markdown, timing, timing_funcs, memory, check_names, time_passes, ..
    } = args;
    let import = args.source.import.clone();
    let source = resolve::resolve(args.source)?.without_asking()?;
    let (selection, out) = prepare(&source, args.show, &import, args.output.as_deref())?;
    let contents = Contents {
        json,
        markdown,
        selection,
        timing,
        timing_funcs,
        memory,
        check_names,
        time_passes,
    };
    report_on(source, &contents, out)
}

/// Checks the output's path and reads the baseline, before a command is run. The output quotes the
/// baseline, so that is protected as the source is: it is not overwritten, and stays private.
pub fn prepare(
    source: &Source,
    show: ShowArgs,
    import: &ImportArgs,
    output: Option<&Path>,
) -> Result<(Selection, Destination)> {
    let baseline = baseline::source(&show, import);
    if let Some((output, baseline)) = output.zip(baseline.as_ref()) {
        destination::refuse_own_source(output, baseline)?;
    }
    let selection = follow::fitted(baseline::load(show, import)?, source);
    let access = |source: &Source| source.output_access(selection.jobs.arguments);
    let private = baseline.as_ref().map(access).filter(|&access| access == FileAccess::OwnerOnly);
    let out = Destination::check(output, source, private.unwrap_or(access(source)))?;
    Ok((selection, out))
}

pub fn report_on(source: Source, contents: &Contents, mut out: Destination) -> Result<ExitCode> {
    let source = source.read_for(contents.purpose());
    let run = if contents.time_passes {
        let outlives_reader = matches!(source, Source::Command(_));
        let mut printer =
            Printer { lines: TimePasses::default(), out: Some(&mut out), outlives_reader };
        follow::to_end(source, &contents.selection, &mut printer)?
    } else {
        follow::to_state(source, &contents.selection)?
    };
    let failure = follow::failure_status(&run.feed, &run.model, run.interruption);
    if run.has_command() && mistyped::was_not_started(&run.model) && out.spares_earlier_file() {
        return follow::exit_status(Ok(ExitCode::SUCCESS), failure);
    }
    let printed = print(&run.model, contents, &mut out).and_then(|status| finish(&mut out, status));
    // The process is about to end, and freeing a large model would add a tenth to its time.
    std::mem::forget(run.model);
    follow::exit_status(printed, failure)
}

/// Prints the report on a model that has all its events, and gives the status that it calls for.
/// What a source gave before it failed is still reported.
pub fn print(model: &Model, contents: &Contents, out: &mut dyn Write) -> Result<ExitCode> {
    if !model.has_data() {
        follow::require_totals(model)?;
    }
    if model.failure.is_none() {
        model.check_range()?;
    }
    let Report { text, has_failed_check } = report::render(model, contents)?;
    out.write_all(text.as_bytes())?;
    out.flush()?;
    follow::require_totals(model)?;
    follow::say_kept_budgets(model, &contents.selection);
    let unmet = follow::say_each(&contents.unmet(model));
    ensure!(
        contents.check_names.is_none() || model.has_named_phases(),
        "the run has no phases, so no name was checked"
    );
    Ok(unmet.unwrap_or(u8::from(has_failed_check).into()))
}

/// Ends the output, and passes `status` on. If a mistyped flag has left nothing to write, an earlier
/// file stays as it was.
pub fn finish(out: &mut Destination, status: ExitCode) -> Result<ExitCode> {
    if status == ExitCode::SUCCESS {
        out.finish()?
    } else {
        out.flush()?
    }
    Ok(status)
}

/// Prints `--time-passes` lines as they come.
struct Printer<'a> {
    lines: TimePasses,
    /// `None` once its reader has left.
    out: Option<&'a mut dyn Write>,
    /// Whether to go on once the reader has left, as we must for a command that we started.
    outlives_reader: bool,
}

impl Observer for Printer<'_> {
    fn before(&mut self, event: &Event) -> Result<()> {
        if self.lines.note(event) {
            say("phases end too fast to print each: the shortest are thinned out");
        }
        Ok(())
    }

    fn after(&mut self, model: &Model) -> Result<bool> {
        let lines = self.lines.take(model);
        let Some(out) = &mut self.out else { return Ok(true) };
        match out.write_all(lines.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.outlives_reader => {
                self.out = None
            }
            written => written?,
        }
        Ok(true)
    }
}
