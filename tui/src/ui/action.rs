//! What a key asks for, what is left for the viewer's loop to do about it, and where playback stands.

use phasetop_ledger::Nanos;
use phasetop_model::range::TimeRange;

use super::drawn::ViewId;
use crate::interrupt::Signal;

/// Which way a pair of keys goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Back,
    Forward,
}

impl Direction {
    /// `from`, moved by `steps` but not past 0 or `last`.
    pub fn moved(self, from: usize, steps: usize, last: usize) -> usize {
        match self {
            Self::Back => from.min(last).saturating_sub(steps),
            Self::Forward => from.saturating_add(steps).min(last),
        }
    }

    /// The neighbour of `current` in `all`, going round at the ends. `all` must not be empty.
    pub fn cycled<T: Copy + PartialEq>(self, all: &[T], current: T) -> T {
        let at = all.iter().position(|&item| item == current).unwrap_or(0);
        all[(at + if self == Self::Forward { 1 } else { all.len() - 1 }) % all.len()]
    }

    /// The next of some rising `steps`, from a value that need not be one of them.
    pub fn next_step<T: Copy + Ord>(self, steps: &[T], current: T) -> Option<T> {
        let mut steps = steps.iter().copied();
        match self {
            Self::Back => steps.rfind(|&step| step < current),
            Self::Forward => steps.find(|&step| step > current),
        }
    }
}

/// What a key means. The table in `view/keys.rs` says which key means what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Moves the selection, or scrolls, by one row.
    Step(Direction),
    /// The same by a screenful.
    Leap(Direction),
    /// The same to the first or the last row.
    Jump(Direction),
    Open,
    Close,
    NextView(Direction),
    ShowView(ViewId),
    Filter,
    Sort,
    /// Lists the next kind of row among the functions.
    Kind,
    /// Groups the rows in the next way.
    Summary,
    /// Lists more functions, or fewer.
    Top(Direction),
    Verbose,
    Zeros,
    /// Shows the frames of libraries, or folds them.
    Libraries,
    Shares,
    /// `Back` zooms in.
    Zoom(Direction),
    /// Shows the whole run in the timeline or the bars.
    ZoomOut,
    /// Selects the span before or after the selected one.
    StepSpan(Direction),
    /// Lists the slowest single spans.
    Slowest,
    /// Narrows every view to the time that the timeline shows, or to its selected span.
    MarkWindow,
    MarkSpan,
    ClearRange,
    /// Shows only the spans or jobs on the critical path, or all again.
    CriticalPath,
    ScrollWorkers(Direction),
    StuckFirst,
    Cursor,
    /// Moves the cursor in time, or seeks in a recording.
    Scrub(Direction),
    Pause,
    Speed(Direction),
    /// Seeks to the start or the end of a recording.
    Rewind(Direction),
    Save,
    /// Shows the native code of the selected function or phase.
    ShowCode,
    /// Turns the call tree over.
    TurnOver,
    ToggleSampling,
    /// Marks the selected process in the list of processes.
    Mark,
    MarkAll,
    Warnings,
    Help,
    Quit,
    Interrupt,
    Suspend,
    Repaint,
}

/// What the mouse does, besides pressing its button.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    Wheel(Direction),
    /// It moves with its button held.
    Drag,
    Release,
}

/// Why the screen is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    /// A command that still runs is to be stopped.
    Quit,
    /// The command is to run on, without the screen.
    KeepCommand,
    Signalled(Signal),
}

/// The part of an action that only the viewer's loop can do, since it has the terminal and the source.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Leave(Leaving),
    Suspend,
    Repaint,
    Transport(Transport),
    /// Shows only this range in every view, or else the whole run again.
    Narrow(Option<TimeRange>),
    Save,
    Sampler(SamplerRequest),
}

/// What a key asks of the sampler of native stacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplerRequest {
    Toggle,
    Dump,
    /// Stop running threads with ptrace where perf events are refused.
    AllowStops,
}

/// Whether the screen shows a live source or a recording, and where in time it stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Playback {
    /// `silence` is how long a source that should have spoken has not.
    Live {
        is_paused: bool,
        silence: Option<Nanos>,
    },
    Replay {
        length: Nanos,
        speed: f64,
        is_playing: bool,
        is_at_end: bool,
    },
}

impl Playback {
    pub const LIVE: Self = Self::Live { is_paused: false, silence: None };

    pub fn is_replay(self) -> bool {
        matches!(self, Self::Replay { .. })
    }
}

/// What the user can do to the flow of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    TogglePause,
    Faster,
    Slower,
    Seek(Nanos),
}
