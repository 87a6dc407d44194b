//! How the workers' bars are drawn, in every view that has them.

use phasetop_ledger::Nanos;
use phasetop_model::model::{Model, Status};

use super::action::{Direction, Playback};
use super::drawn::Scroll;

/// The lengths of time that zooming steps through.
const WINDOWS_MS: [u64; 14] = [
    10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 60_000, 120_000, 300_000, 900_000, 3_600_000,
    14_400_000,
];

/// How much of the run the bars cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum BarSpan {
    /// The last minute of a run that goes on, and all of one that is over.
    #[default]
    Automatic,
    Last(Nanos),
    Whole,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bars {
    are_shares: bool,
    window: BarSpan,
    are_stuck_first: bool,
    first_shown: usize,
}

impl Bars {
    /// Whether a bar shows each phase's share of the whole run, and not a timeline.
    pub fn are_shares(self) -> bool {
        self.are_shares
    }

    /// Whether the workers that have been in one span the longest come first.
    pub fn are_stuck_first(self) -> bool {
        self.are_stuck_first
    }

    /// The index of the worker in the top row.
    pub fn first_shown(self) -> usize {
        self.first_shown
    }

    /// The length of time that a whole bar stands for.
    pub fn window(self, model: &Model, playback: Playback) -> Nanos {
        let is_moving = model.status() == Status::Running
            || matches!(playback, Playback::Replay { is_at_end: false, .. });
        let whole = model.now() - model.extent().start;
        match self.window {
            BarSpan::Last(length) => length,
            BarSpan::Automatic if is_moving => whole.min(Nanos::from_secs(60)),
            BarSpan::Automatic | BarSpan::Whole => whole,
        }
    }

    pub fn toggle_shares(&mut self) {
        self.are_shares ^= true;
    }

    pub fn toggle_stuck_first(&mut self) {
        self.are_stuck_first ^= true;
        self.first_shown = 0;
    }

    /// Scrolls by `steps` workers, or by a screenful if that is less.
    pub fn scroll(&mut self, direction: Direction, steps: usize, drawn: Scroll) {
        let last = drawn.all.saturating_sub(drawn.shown);
        self.first_shown = direction.moved(self.first_shown, steps.min(drawn.shown), last);
    }

    pub fn zoom_out(&mut self) {
        self.window = BarSpan::Whole;
    }

    pub fn zoom(&mut self, direction: Direction, model: &Model, playback: Playback) {
        let (now, steps) = (model.now() - model.extent().start, WINDOWS_MS.map(Nanos::from_millis));
        let shortest = (direction == Direction::Back).then_some(steps[0]);
        let window =
            direction.next_step(&steps, self.window(model, playback).min(now)).or(shortest);
        self.window = window.filter(|&window| window < now).map_or(BarSpan::Whole, BarSpan::Last);
        self.are_shares = false;
    }
}
