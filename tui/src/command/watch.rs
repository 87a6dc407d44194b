//! `phasetop`, `phasetop SOURCE`, `run` and `demo`: the screen, or plain text where there is none.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use phasetop_model::build::Arguments;
use phasetop_model::model::{Model, Status};
use phasetop_output::report::{self, Contents, Selection};
use phasetop_protocol::recording::FileAccess;

use super::alarm::BudgetAlarm;
use super::baseline;
use super::destination::Destination;
use super::follow::{self, Observer};
use super::resolve::{self, Resolved};
use crate::app::{self, LiveSession, ReplaySession, Screen, Session, Viewer};
use crate::cli::{ImportArgs, SourceArgs, ViewArgs};
use crate::interrupt::{self, Signal};
use crate::record::Recorder;
use crate::replay::Replay;
use crate::source::{self, Child, Feed, Source, Streams};
use crate::ui::Leaving;

/// What the screen is to show, and how.
pub struct ScreenOptions {
    pub selection: Selection,
    is_ascii: bool,
}

impl ScreenOptions {
    pub fn load(args: ViewArgs, import: &ImportArgs) -> Result<Self> {
        let load = if has_terminal() { baseline::load_for_screen } else { baseline::load };
        Ok(Self { selection: load(args.show, import)?, is_ascii: args.ascii })
    }
}

fn has_terminal() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn open_screen(view: &ScreenOptions) -> Result<Screen> {
    interrupt::catch()?;
    Screen::open(view.is_ascii)
}

fn contents(selection: Selection) -> Contents {
    Contents { selection, ..Contents::default() }
}

pub fn find_and_watch(source: SourceArgs, view: ScreenOptions) -> Result<ExitCode> {
    match resolve::resolve(source)? {
        Resolved::Choice { name, found } if has_terminal() => {
            let mut screen = open_screen(&view)?;
            match app::pick(&mut screen, name, found)? {
                Ok(processes) => {
                    let opened =
                        Source::Processes(processes).open(&view.selection, Streams::Captured)?;
                    watch_feed(screen, opened, &view.selection)
                }
                Err(leaving) => Ok(status_of(leaving)),
            }
        }
        resolved => watch(resolved.without_asking()?, view),
    }
}

pub fn watch(source: Source, view: ScreenOptions) -> Result<ExitCode> {
    let view = ScreenOptions { selection: follow::fitted(view.selection, &source), ..view };
    match source {
        Source::Command(_) => run(source, view, None),
        _ if !has_terminal() => super::report::report_on(
            source,
            &contents(view.selection),
            Destination::standard_output(),
        ),
        Source::File(path, options)
            if source::is_recording_file(&path)
                && !options.has_chosen_fields()
                && view.selection.jobs.arguments != Arguments::Hidden =>
        {
            replay(open_screen(&view)?, Viewer::new(&view.selection), &path, &view.selection)
        }
        _ if source.is_stored() => replay_import(source, &view),
        _ => {
            let is_piped = !matches!(source, Source::Processes(_));
            let (feed, model) = source.open(&view.selection, Streams::Captured)?;
            // What writes the pipe may need the terminal first, as ssh does to ask for a password.
            if is_piped {
                feed.wait_for_first();
            }
            watch_feed(open_screen(&view)?, (feed, model), &view.selection)
        }
    }
}

fn replay(
    mut screen: Screen,
    mut viewer: Viewer,
    path: &Path,
    selection: &Selection,
) -> Result<ExitCode> {
    let mut empty = Model::default();
    empty.pin(selection.timing_focus.clone());
    let mut session = ReplaySession::new(Replay::open(path, empty)?);
    let leaving = app::run_with(&mut viewer, &mut screen, &mut session, selection)?;
    outcome(leaving, session.last_model(), selection)
}

/// Another tool's trace, or several files, are made into a recording as they load, and that is replayed.
fn replay_import(source: Source, view: &ScreenOptions) -> Result<ExitCode> {
    let scratch = tempfile::NamedTempFile::new()?;
    let mut recorder = Some(Recorder::create(scratch.path(), u32::MAX, FileAccess::OwnerOnly)?);
    let (feed, mut model) = source.open(&view.selection, Streams::Captured)?;
    recorder.iter_mut().for_each(|recorder| recorder.begin(&model));
    let mut screen = open_screen(view)?;
    let mut loading = LiveSession::new(&feed, &mut model, &mut recorder).for_loading();
    let while_loading = Selection { range: None, baseline: None, ..view.selection.clone() };
    let mut viewer = Viewer::new(&view.selection);
    let leaving = app::run_with(&mut viewer, &mut screen, &mut loading, &while_loading)?;
    let is_loaded = loading.is_over();
    drop(loading);
    if !is_loaded {
        return outcome(leaving, &model, &Selection::default());
    }
    drop(model);
    recorder.map(Recorder::finish).transpose()?;
    replay(screen, viewer, scratch.path(), &view.selection)
}

/// Watches something that we did not start.
fn watch_feed(
    mut screen: Screen,
    (feed, mut model): (Feed, Model),
    selection: &Selection,
) -> Result<ExitCode> {
    let leaving =
        app::run(&mut screen, &mut LiveSession::new(&feed, &mut model, &mut None), selection)?;
    outcome(leaving, &model, selection)
}

fn outcome(leaving: Leaving, model: &Model, selection: &Selection) -> Result<ExitCode> {
    if model.is_done {
        follow::require_totals(model)?;
    }
    let failed = say_failed_checks(model, model.is_done, selection);
    Ok(failed.filter(|_| matches!(leaving, Leaving::Quit)).unwrap_or(status_of(leaving)))
}

/// A run that has not ended may lack what the whole would have had, but an overrun stays one.
fn say_failed_checks(model: &Model, has_ended: bool, selection: &Selection) -> Option<ExitCode> {
    let say = if has_ended { follow::say_failed_checks } else { follow::say_overruns };
    say(model, selection)
}

fn status_of(leaving: Leaving) -> ExitCode {
    if let Leaving::Signalled(signal) = leaving {
        signal.status().into()
    } else {
        ExitCode::SUCCESS
    }
}

/// Nothing is lost by stopping the demo's workload, so quitting asks no question and prints no report.
pub fn demo(workload: Source, view: ScreenOptions) -> Result<ExitCode> {
    if !has_terminal() {
        return run_plainly(workload, view.selection, &mut None, &mut io::stdout());
    }
    let mut screen = open_screen(&view)?;
    let (feed, mut model) = workload.open(&view.selection, Streams::Captured)?;
    let leaving = app::run(
        &mut screen,
        &mut LiveSession::new(&feed, &mut model, &mut None).without_asking(),
        &view.selection,
    );
    drop(screen);
    follow::stop(&feed, &mut model, &mut (), Signal::KILL)?;
    Ok(follow::say_overruns(&model, &view.selection).unwrap_or(status_of(leaving?)))
}

pub fn run(
    command: Source,
    view: ScreenOptions,
    mut recorder: Option<Recorder>,
) -> Result<ExitCode> {
    let status = if has_terminal() {
        run_on_screen(command, view, &mut recorder)?
    } else {
        // Standard output is the command's.
        run_plainly(command, view.selection, &mut recorder, &mut io::stderr())?
    };
    let recorded = recorder.map_or(Ok(()), Recorder::finish);
    follow::exit_status(
        recorded.map(|()| ExitCode::SUCCESS),
        Some(status).filter(|&status| status != ExitCode::SUCCESS),
    )
}

fn run_on_screen(
    command: Source,
    view: ScreenOptions,
    recorder: &mut Option<Recorder>,
) -> Result<ExitCode> {
    let mut screen = open_screen(&view)?;
    let (feed, mut model) = command.open(&view.selection, Streams::Captured)?;
    recorder.iter_mut().for_each(|recorder| recorder.begin(&model));
    let leaving =
        app::run(&mut screen, &mut LiveSession::new(&feed, &mut model, recorder), &view.selection);
    drop(screen);
    let Some(child) = &feed.child else { return leaving.map(status_of) };
    // Our caller wants the command to outlive the terminal, and it needs us to read its output.
    let leaving = leaving.map(|leaving| match leaving {
        Leaving::Signalled(signal) if signal.is_ignored() => Leaving::KeepCommand,
        leaving => leaving,
    });
    // With no terminal left to print to, all that matters is that the command hears of it.
    if let Ok(Leaving::Signalled(Signal::HANG_UP)) = leaving {
        child.signal(Signal::HANG_UP);
        return leaving.map(status_of);
    }
    let interruption = match leaving {
        Ok(Leaving::KeepCommand) => {
            // Nobody reading the output is no reason to abandon the command.
            let _ = child.release_output();
            return follow_to_end(&feed, &mut model, view.selection, recorder, &mut io::stderr());
        }
        Ok(Leaving::Signalled(signal)) => Some(signal),
        Ok(Leaving::Quit) | Err(_) => None,
    };
    let has_ended = model.is_done;
    follow::stop(&feed, &mut model, recorder, interruption.unwrap_or(Signal::TERMINATE))?;
    if child.is_running() {
        follow::stop(&feed, &mut model, recorder, Signal::KILL)?;
    }
    // Only now, so that a command that prints without end does not go on meanwhile.
    let released = child.release_output();
    leaving?;
    released?;
    if model.status() == Status::CutOff {
        io::stderr().write_all(report::post_mortem(&model).as_bytes())?;
    }
    let failed = say_failed_checks(&model, has_ended, &view.selection);
    Ok(follow::failure_status(&feed, &model, interruption).or(failed).unwrap_or(ExitCode::SUCCESS))
}

fn run_plainly(
    command: Source,
    selection: Selection,
    recorder: &mut Option<Recorder>,
    out: &mut dyn Write,
) -> Result<ExitCode> {
    interrupt::catch()?;
    let (feed, mut model) = command.open(&selection, Streams::Inherited)?;
    model.narrow_to(selection.range);
    recorder.iter_mut().for_each(|recorder| recorder.begin(&model));
    follow_to_end(&feed, &mut model, selection, recorder, out)
}

/// Follows a command to its end without a screen, and reports.
fn follow_to_end(
    feed: &Feed,
    model: &mut Model,
    selection: Selection,
    recorder: &mut Option<Recorder>,
    out: &mut dyn Write,
) -> Result<ExitCode> {
    let mut progress = ProgressLog {
        selection: &selection,
        last: Instant::now(),
        pause: ProgressLog::FIRST_PAUSE,
    };
    let mut prompts = Prompts { feed, has_lent: false };
    let mut alarm = BudgetAlarm::new(&selection.budgets);
    let mut watchers = (&mut prompts, &mut (&mut alarm, &mut progress));
    let interruption = follow::follow(feed, model, &mut (&mut watchers, recorder));
    feed.child.iter().for_each(Child::reclaim_terminal);
    let interruption = interruption?;
    let verdict = super::report::print(model, &contents(selection), out);
    follow::exit_status(verdict, follow::failure_status(feed, model, interruption))
}

/// Gives the terminal to a command that was started under the screen, once it asks for it.
struct Prompts<'a> {
    feed: &'a Feed,
    has_lent: bool,
}

impl Observer for Prompts<'_> {
    fn after(&mut self, _: &Model) -> Result<bool> {
        if self.feed.wants_terminal()
            && self.feed.child.as_ref().is_some_and(Child::lend_terminal)
            && !std::mem::replace(&mut self.has_lent, true)
        {
            crate::errors::say(
                "the command has the terminal now; the screen may have hidden its prompt",
            );
        }
        Ok(true)
    }
}

/// Says now and then what each worker is in, less often as the run goes on.
struct ProgressLog<'a> {
    selection: &'a Selection,
    last: Instant,
    pause: Duration,
}

impl ProgressLog<'_> {
    const FIRST_PAUSE: Duration = Duration::from_secs(2);
    const LONGEST_PAUSE: Duration = Duration::from_secs(30);
}

impl Observer for ProgressLog<'_> {
    fn after(&mut self, model: &Model) -> Result<bool> {
        if self.last.elapsed() >= self.pause && model.has_data() && !model.is_done {
            (self.last, self.pause) = (Instant::now(), (self.pause * 2).min(Self::LONGEST_PAUSE));
            let lines = report::progress(model, self.selection.progress(model));
            // Nobody reading the log is no reason to abandon the command.
            let _ = io::stderr().write_all(lines.as_bytes());
        }
        Ok(true)
    }
}
