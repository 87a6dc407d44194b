//! `phasetop report`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::follow::{self, Observer};
use super::resolve;
use crate::cli::{Contents, ReportArgs};
use crate::model::{Event, Model};
use crate::report::{self, TimePasses, Verdict};
use crate::source::{Source, Streams};
use crate::{USAGE, interrupt, say};

pub const NO_TOTALS: &str = "the stream ends before its first totals";

/// How long a running process may take to give its state.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a running process's verbose lines are gathered for.
const VERBOSE_TIME: Duration = Duration::from_secs(1);

pub fn report(args: ReportArgs) -> Result<ExitCode> {
    let source = resolve::resolve(args.source)?.without_asking()?;
    let mut out = create(args.output.as_deref())?;
    report_on(source, &args.contents, &mut out)
}

/// Opened before a command runs, so that a bad path does not cost the run.
pub fn create(path: Option<&Path>) -> Result<Box<dyn Write>> {
    Ok(match path.filter(|&path| path != Path::new("-")) {
        None => Box::new(BufWriter::new(io::stdout())),
        Some(path) => {
            let file =
                File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
            Box::new(BufWriter::new(file))
        }
    })
}

pub fn report_on(source: Source, contents: &Contents, out: &mut dyn Write) -> Result<ExitCode> {
    let running = if let Source::Processes(processes) = &source { processes.len() } else { 0 };
    if running > 0 || matches!(source, Source::Command(_)) {
        interrupt::catch()?;
    }
    let (feed, mut model) = source.open(contents.selection.focus(), Streams::ToStandardError)?;
    let interruption = if contents.time_passes {
        let mut printer = Printer {
            lines: TimePasses::default(),
            out: Some(out),
            outlives_reader: feed.child.is_some(),
        };
        follow::follow(&feed, &mut model, &mut printer)?
    } else if running > 0 {
        let least =
            if contents.selection.verbose_focus.is_empty() { Duration::ZERO } else { VERBOSE_TIME };
        follow::follow(
            &feed,
            &mut model,
            &mut StateNow { processes: running, start: Instant::now(), least },
        )?
    } else {
        follow::follow(&feed, &mut model, &mut ())?
    };
    follow::settle(
        print(&model, contents, out),
        follow::failure_status(&feed, &model, interruption),
    )
}

/// Prints the report on a model that has all its events, and gives the status that it calls for.
pub fn print(model: &Model, contents: &Contents, out: &mut dyn Write) -> Result<ExitCode> {
    if let Some(failure) = &model.failure {
        bail!("{failure}");
    } else if !model.has_data() && model.command.is_none() {
        bail!(NO_TOTALS);
    }
    let Verdict { text, unknown_names, has_failed_check } = report::render(model, contents)?;
    out.write_all(text.as_bytes())?;
    out.flush()?;
    unknown_names.iter().for_each(|message| say(message));
    Ok(ExitCode::from(if unknown_names.is_empty() { u8::from(has_failed_check) } else { USAGE }))
}

/// Stops once every process has given its state.
struct StateNow {
    processes: usize,
    start: Instant,
    least: Duration,
}

impl Observer for StateNow {
    fn after(&mut self, model: &Model) -> Result<bool> {
        let answered = model.processes().iter().filter(|process| process.ledger.ticks > 0).count();
        if answered < self.processes && self.start.elapsed() > PATIENCE {
            bail!("the process does not answer: it may be stopped");
        }
        Ok(answered < self.processes || self.start.elapsed() < self.least)
    }
}

/// Prints `--time-passes` lines as they come.
struct Printer<'a> {
    lines: TimePasses,
    /// `None` once its reader has left.
    out: Option<&'a mut dyn Write>,
    /// A command is seen to its end all the same.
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
