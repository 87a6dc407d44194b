//! Follows a source without a screen, until it ends or we are told to stop.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use phasetop_ledger::message::Exit;
use phasetop_model::budget;
use phasetop_model::model::{Model, Status};
use phasetop_output::report::{Selection, Unmet, budgets};
use phasetop_protocol::event::Event;

use super::alarm::BudgetAlarm;
use crate::errors::{USAGE, is_closed_pipe, say};
use crate::interrupt::{self, Signal};
use crate::record::Recorder;
use crate::source::{Feed, Source, Streams, Wishes};

pub const POLL: Duration = Duration::from_millis(50);
/// How long to wait before passing a signal on to a command in our own process group, to learn
/// whether it was sent to that whole group.
const SIGNAL_DELAY: Duration = Duration::from_millis(250);
/// How long a command that was told to stop is waited for.
const GRACE: Duration = Duration::from_secs(3);

/// Sees the events on their way to the model.
pub trait Observer {
    /// Called before the model has the event.
    fn before(&mut self, _event: &Event) -> Result<()> {
        Ok(())
    }

    /// Gives the event back, if the model is to have it.
    fn intercept(&mut self, event: Event) -> Option<Event> {
        Some(event)
    }

    /// Called after each event, and now and then without one. Says whether to go on.
    fn after(&mut self, _model: &Model) -> Result<bool> {
        Ok(true)
    }
}

impl Observer for () {}

impl<A: Observer, B: Observer> Observer for (&mut A, &mut B) {
    fn before(&mut self, event: &Event) -> Result<()> {
        self.0.before(event).and(self.1.before(event))
    }

    fn after(&mut self, model: &Model) -> Result<bool> {
        Ok(self.0.after(model)? & self.1.after(model)?)
    }
}

impl Observer for BudgetAlarm {
    fn after(&mut self, model: &Model) -> Result<bool> {
        self.check(model);
        Ok(true)
    }
}

impl Observer for Option<Recorder> {
    fn before(&mut self, event: &Event) -> Result<()> {
        self.iter_mut().for_each(|recorder| recorder.record(event));
        Ok(())
    }

    fn after(&mut self, model: &Model) -> Result<bool> {
        self.iter_mut().for_each(|recorder| recorder.catch_up(model));
        Ok(true)
    }
}

/// Gives the first signal that we got, if any. It cuts the following short, unless there is a command
/// to decide what it means.
pub fn follow(
    feed: &Feed,
    model: &mut Model,
    observer: &mut impl Observer,
) -> Result<Option<Signal>> {
    let first = until(feed, model, observer, None)?;
    let Some(child) = &feed.child else { return Ok(first) };
    let mut next = first;
    while let Some(signal) = next {
        let mut signals = vec![signal];
        let deadline = Instant::now() + SIGNAL_DELAY;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && !child.has_own_group()
            && let Some(another) = until(feed, model, observer, Some(left))?
        {
            signals.push(another);
        }
        let delivered = child.take_signals_of_group();
        for signal in signals.into_iter().filter(|signal| !delivered.contains(signal)) {
            if signal.asks_to_stop() {
                return stop(feed, model, observer, signal).map(|()| first);
            }
            child.signal(signal);
        }
        next = until(feed, model, observer, None)?;
    }
    Ok(first)
}

/// Signals the command and follows it for a little longer.
pub fn stop(
    feed: &Feed,
    model: &mut Model,
    observer: &mut impl Observer,
    signal: Signal,
) -> Result<()> {
    feed.child.iter().for_each(|child| child.signal(signal));
    until(feed, model, observer, Some(GRACE)).map(drop)
}

fn until(
    feed: &Feed,
    model: &mut Model,
    observer: &mut impl Observer,
    most: Option<Duration>,
) -> Result<Option<Signal>> {
    let start = Instant::now();
    while !model.is_done && most.is_none_or(|most| start.elapsed() < most) {
        if let Some(event) = feed.next(POLL).and_then(|event| observer.intercept(event)) {
            observer.before(&event)?;
            model.apply(event);
        }
        // The signal is looked at first: it may be why the command ended.
        if let Some(signal) = interrupt::take() {
            return Ok(Some(signal));
        } else if !observer.after(model)? {
            break;
        }
    }
    Ok(None)
}

/// The status of a command of ours that failed. If none has ended, it is that of our own interruption.
pub fn failure_status(
    feed: &Feed,
    model: &Model,
    interruption: Option<Signal>,
) -> Option<ExitCode> {
    let status = match model.exit().filter(|_| feed.child.is_some()) {
        None => interruption.map(Signal::status),
        Some(Exit::Status(0)) => None,
        Some(Exit::Status(status)) => Some(u8::try_from(status).unwrap_or(1)),
        Some(Exit::Signal(signal)) => Some(Signal(signal).status()),
    };
    status.map(ExitCode::from)
}

/// The status to exit with. If the watched command failed, that decides it, and an error of our own
/// is only printed.
pub fn exit_status(own: Result<ExitCode>, failure: Option<ExitCode>) -> Result<ExitCode> {
    let Some(failure) = failure else { return own };
    if let Some(error) = own.err().filter(|error| !is_closed_pipe(error)) {
        say(&format!("{error:#}"));
    }
    Ok(failure)
}

fn is_live(source: &Source) -> bool {
    source.any_part(&|part| matches!(part, Source::Processes(_) | Source::Command(_)))
}

/// The selection as it applies to this source.
pub fn fitted(selection: Selection, source: &Source) -> Selection {
    Selection { needs_samples: selection.sampling.is_on && !is_live(source), ..selection }
}

/// Opens a source for a command without a screen. A live one can then be interrupted in good order.
pub fn open(source: Source, wishes: impl Into<Wishes>) -> Result<(Feed, Model)> {
    if is_live(&source) {
        interrupt::catch()?;
    }
    source.open(wishes, Streams::ToStandardError)
}

/// Refuses a model that has nothing to tell, or whose source could not be read.
pub fn require_totals(model: &Model) -> Result<()> {
    match &model.failure {
        Some(failure) => bail!("{failure}"),
        None if !model.has_data() && model.command().is_none() => {
            bail!("the stream ends before its first totals")
        }
        None => Ok(()),
    }
}

/// For a command that prints no report. Says what was over its budget, and what the selection asks for
/// that the run does not have, and gives the status for those.
pub fn say_failed_checks(model: &Model, selection: &Selection) -> Option<ExitCode> {
    let overruns = say_overruns(model, selection);
    say_kept_budgets(model, selection);
    say_each(&selection.unmet(model)).or(overruns)
}

/// Lists what is over its budget on standard error, and gives the status for that if anything is.
pub fn say_overruns(model: &Model, selection: &Selection) -> Option<ExitCode> {
    let overruns = budget::check(model, &selection.budgets);
    let _ = io::stderr().write_all(budgets::as_text(model, &overruns).as_bytes());
    (!overruns.is_empty()).then_some(ExitCode::FAILURE)
}

/// Names the budgets that were checked and not exceeded, so that a log shows that they were.
pub fn say_kept_budgets(model: &Model, selection: &Selection) {
    let kept = selection.budgets.iter().filter(|&budget| {
        budget::check(model, std::slice::from_ref(budget)).is_empty()
            && budget::unchecked(model, budget).is_none()
    });
    let kept = Vec::from_iter(kept.map(|budget| &*budget.text));
    if !kept.is_empty() {
        let extent = if model.status() == Status::Finished { "" } else { " so far" };
        say(&format!("within budget{extent}: {}", kept.join(", ")));
    }
}

/// Says each of these, and gives the status for them if there is any.
pub fn say_each(unmet: &[Unmet]) -> Option<ExitCode> {
    for one in unmet {
        say(&one.message);
    }
    (!unmet.is_empty()).then_some(USAGE.into())
}

/// A source that has been followed for as long as its output needs.
pub struct FollowedSource {
    pub feed: Feed,
    pub model: Model,
    pub interruption: Option<Signal>,
}

impl FollowedSource {
    /// Follows a source that has just been opened, counting only what lies in the selection's range.
    pub fn new(
        (feed, mut model): (Feed, Model),
        selection: &Selection,
        observer: &mut impl Observer,
    ) -> Result<Self> {
        model.narrow_to(selection.range);
        // A file is read in a moment, so only its end is judged.
        let mut alarm = BudgetAlarm::new(if feed.is_stored { &[] } else { &selection.budgets });
        let interruption = follow(&feed, &mut model, &mut (&mut alarm, observer))?;
        Ok(Self { feed, model, interruption })
    }

    pub fn has_command(&self) -> bool {
        self.feed.child.is_some()
    }

    /// As [`failure_status`], for an output that Ctrl-C is meant to end, unless we started a command.
    pub fn command_failure(&self) -> Option<ExitCode> {
        failure_status(&self.feed, &self.model, self.interruption.filter(|_| self.has_command()))
    }
}

pub fn to_end(
    source: Source,
    selection: &Selection,
    observer: &mut impl Observer,
) -> Result<FollowedSource> {
    FollowedSource::new(open(source, selection)?, selection, observer)
}

/// Follows a running process until it has given its state, and any other source to its end.
pub fn to_state(source: Source, selection: &Selection) -> Result<FollowedSource> {
    let processes = if let Source::Processes(processes) = &source { processes.len() } else { 0 };
    let mut wishes = Wishes::from(selection);
    // The sampler must stop by itself, or a running process would never be done.
    let is_attached = source.any_part(&|part| matches!(part, Source::Processes(_)));
    wishes.sampling.duration = is_attached.then_some(StateNow::GATHERING_TIME);
    let has_verbose = !selection.verbose_focus.is_empty();
    let least = if has_verbose { StateNow::GATHERING_TIME } else { Duration::ZERO };
    let mut state_now = StateNow { processes, start: Instant::now(), least };
    FollowedSource::new(open(source.stopping_at_state(), wishes)?, selection, &mut state_now)
}

/// Stops once each running process has answered, `least` has passed, and sampling has ended.
struct StateNow {
    processes: usize,
    start: Instant,
    least: Duration,
}

impl StateNow {
    /// How long a running process may take to answer.
    const PATIENCE: Duration = Duration::from_secs(5);
    /// How long a running process's stacks are sampled for, and its verbose lines gathered.
    const GATHERING_TIME: Duration = Duration::from_secs(1);
}

impl Observer for StateNow {
    fn after(&mut self, model: &Model) -> Result<bool> {
        if self.processes == 0 {
            return Ok(true);
        }
        let answered = model.processes().iter().filter(|process| process.ledger.ticks > 0).count();
        if answered < self.processes && self.start.elapsed() > Self::PATIENCE {
            bail!("the process does not answer: it may be stopped");
        }
        let is_early =
            self.start.elapsed() < self.least || model.is_sampling() || model.awaits_range();
        Ok(answered < self.processes || is_early)
    }
}
