//! `phasetop`, `phasetop SOURCE`, `run` and `demo`: the screen, or plain text where there is none.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::follow::{self, Observer};
use super::resolve::{self, Resolved};
use crate::app::{self, Leaving, Screen};
use crate::cli::{Contents, SourceArgs, ViewArgs};
use crate::interrupt::{self, Signal};
use crate::model::{Model, Status};
use crate::report;
use crate::source::{Feed, Source, Streams};

fn has_terminal() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn find_and_watch(source: SourceArgs, view: ViewArgs) -> Result<ExitCode> {
    match resolve::resolve(source)? {
        Resolved::Choice { name, found } if has_terminal() => {
            interrupt::catch()?;
            let mut screen = Screen::open(view.ascii)?;
            match app::pick(&mut screen, name, found)? {
                Ok(processes) => {
                    let opened = Source::Processes(processes)
                        .open(view.selection.focus(), Streams::Captured)?;
                    on_screen(screen, opened, view)
                }
                Err(Leaving::Signalled(signal)) => Ok(signal.status().into()),
                Err(_) => Ok(ExitCode::SUCCESS),
            }
        }
        resolved => watch(resolved.without_asking()?, view),
    }
}

pub fn watch(source: Source, view: ViewArgs) -> Result<ExitCode> {
    let contents = Contents { selection: view.selection.clone(), ..Contents::default() };
    if !has_terminal() && !matches!(source, Source::Command(_)) {
        return super::report::report_on(source, &contents, &mut io::stdout());
    }
    interrupt::catch()?;
    if has_terminal() {
        let screen = Screen::open(view.ascii)?;
        let opened = source.open(view.selection.focus(), Streams::Captured)?;
        return on_screen(screen, opened, view);
    }
    let (feed, mut model) = source.open(view.selection.focus(), Streams::Inherited)?;
    without_screen(&feed, &mut model, &contents)
}

fn on_screen(
    mut screen: Screen,
    (feed, mut model): (Feed, Model),
    view: ViewArgs,
) -> Result<ExitCode> {
    let leaving = app::run(&mut screen, &feed, &mut model, &view.selection);
    drop(screen);
    let Some(child) = &feed.child else {
        return match (leaving?, &model.failure) {
            (Leaving::Signalled(signal), _) => Ok(signal.status().into()),
            (_, Some(failure)) => bail!("{failure}"),
            _ => Ok(ExitCode::SUCCESS),
        };
    };
    // With no terminal left to print to, all that matters is that the command hears of it.
    if let Ok(Leaving::Signalled(Signal::HANG_UP)) = leaving {
        child.signal(Signal::HANG_UP);
        return Ok(Signal::HANG_UP.status().into());
    }
    let released = child.release_output();
    let interruption = match leaving {
        Ok(Leaving::KeepCommand) => {
            let contents = Contents { selection: view.selection, ..Contents::default() };
            return without_screen(&feed, &mut model, &contents);
        }
        Ok(Leaving::Signalled(signal)) => Some(signal),
        Ok(Leaving::Quit) | Err(_) => None,
    };
    follow::stop(&feed, &mut model, &mut (), interruption.unwrap_or(Signal::TERMINATE))?;
    if child.is_running() {
        follow::stop(&feed, &mut model, &mut (), Signal::KILL)?;
    }
    leaving?;
    released?;
    if model.status() == Status::CutOff {
        io::stderr().write_all(report::post_mortem(&model).as_bytes())?;
    }
    Ok(follow::failure_status(&model, interruption).unwrap_or(ExitCode::SUCCESS))
}

/// Standard output is the command's, so all of ours goes to standard error.
fn without_screen(feed: &Feed, model: &mut Model, contents: &Contents) -> Result<ExitCode> {
    let mut progress = Progress { last: Instant::now(), pause: Progress::FIRST_PAUSE };
    let interruption = follow::follow(feed, model, &mut progress)?;
    let verdict = super::report::print(model, contents, &mut io::stderr());
    follow::failure_status(model, interruption).map_or(verdict, Ok)
}

/// Says now and then what each worker is in, less often as the run goes on.
struct Progress {
    last: Instant,
    pause: Duration,
}

impl Progress {
    const FIRST_PAUSE: Duration = Duration::from_secs(2);
    const LONGEST_PAUSE: Duration = Duration::from_secs(30);
}

impl Observer for Progress {
    fn after(&mut self, model: &Model) -> Result<bool> {
        if self.last.elapsed() >= self.pause && model.has_data() && !model.is_done {
            (self.last, self.pause) = (Instant::now(), (self.pause * 2).min(Self::LONGEST_PAUSE));
            // Nobody reading the log is no reason to abandon the command.
            let _ = io::stderr().write_all(report::progress(model).as_bytes());
        }
        Ok(true)
    }
}
