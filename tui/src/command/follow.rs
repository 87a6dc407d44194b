//! Follows a source without a screen, until it ends or we are told to stop.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::interrupt::{self, Signal};
use crate::model::{Event, Model};
use crate::source::{Feed, signal_of};

const POLL: Duration = Duration::from_millis(50);
/// A signal from the terminal has reached a command in our group too. Sent again at once, it
/// might cut short the command's own clean-up.
const OWN_CHANCE: Duration = Duration::from_millis(250);
/// How long a command that was told to stop is waited for.
const GRACE: Duration = Duration::from_secs(3);

/// Sees the events on their way to the model.
pub trait Observer {
    /// Called before the model has the event.
    fn before(&mut self, _event: &Event) -> Result<()> {
        Ok(())
    }

    /// Called after each event, and now and then without one. Says whether to go on.
    fn after(&mut self, _model: &Model) -> Result<bool> {
        Ok(true)
    }
}

impl Observer for () {}

/// Gives the signal that cut the following short, if one did. It is passed on to a command.
pub fn follow(
    feed: &Feed,
    model: &mut Model,
    observer: &mut impl Observer,
) -> Result<Option<Signal>> {
    let signal = until(feed, model, observer, None)?;
    if let (Some(signal), Some(child)) = (signal, &feed.child) {
        if !child.has_own_group() {
            until(feed, model, observer, Some(OWN_CHANCE))?;
        }
        stop(feed, model, observer, signal)?;
    }
    Ok(signal)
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
        if let Some(event) = feed.next(POLL) {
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

/// The status of a command that failed, or else of our own interruption.
pub fn failure_status(model: &Model, interruption: Option<Signal>) -> Option<ExitCode> {
    let failed = model.exit.filter(|exit| !exit.success());
    let of_command = failed.map(|exit| match signal_of(exit) {
        Some(signal) => signal.status(),
        None => exit.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1),
    });
    of_command.or(interruption.map(Signal::status)).map(ExitCode::from)
}
