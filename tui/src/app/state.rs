//! What the user has chosen to see. Views read it, and only `update` changes it.

use phasetop_analysis::model::{
    CounterRow, Model, PhaseFilter, Sort, Status, Summary, Thresholds, WorkerNumber,
};
use phasetop_analysis::report::Selection;
use phasetop_protocol::Nanos;
use phasetop_protocol::message::Focus;

use crate::view::Palette;

const DEFAULT_TOP: usize = 50;
pub(super) const MOST_TOP: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Page {
    #[default]
    Overview,
    Phases,
    Counters,
    Memory,
    Output,
}

impl Page {
    /// Those that a run has, in the order of their keys.
    pub fn all(model: &Model) -> &'static [Self] {
        let all = &[Self::Overview, Self::Phases, Self::Counters, Self::Memory, Self::Output];
        &all[..if model.command.is_some() { 5 } else { 4 }]
    }
}

/// What lies over the page, and takes the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlay {
    Help,
    Warnings,
    ConfirmQuit,
    Filter,
}

/// Each list keeps a selection of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Functions,
    FocusPhases,
    Phases,
    Counters,
    Allocations,
}

/// Names a row by what it shows, so that the selection follows it as the order changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowKey {
    Function(String),
    Phase(PhaseFilter, Option<WorkerNumber>),
    /// With its value left at 0.
    Counter(CounterRow),
}

/// How much of the run the workers' bars span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Window {
    /// The last 30 s of a run that goes on, and all of one that is over.
    #[default]
    Automatic,
    Last(Nanos),
    Whole,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bars {
    pub are_shares: bool,
    pub window: Window,
    /// Those that have been in one span the longest come first.
    pub are_stuck_first: bool,
    pub first: usize,
}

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

/// The counters at one moment, to tell rates from.
#[derive(Clone, Debug)]
pub struct Reading {
    pub time: Nanos,
    pub rows: Vec<CounterRow>,
}

#[derive(Clone, Debug)]
pub struct Ui {
    pub page: Page,
    pub overlay: Option<Overlay>,
    /// Shown until the next key.
    pub notice: Option<String>,
    pub playback: Playback,
    pub palette: Palette,
    pub bars: Bars,
    /// A moment on the RSS graph, at which the workers are shown.
    pub cursor: Option<Nanos>,
    pub sort: Sort,
    pub top: usize,
    pub filter: String,
    /// Functions rank by their time in this phase, and Esc goes back to that page.
    pub within: Option<(PhaseFilter, Page)>,
    pub focus: Option<String>,
    pub verbose: Vec<String>,
    pub phase_summary: Summary,
    pub counter_summary: Summary,
    pub suppress_zero: bool,
    pub thresholds: Thresholds,
    /// How many lines back from the end the output or the verbose lines are scrolled.
    pub lines_back: usize,
    /// Oldest first.
    pub readings: Vec<Reading>,
    /// By [`List`]. `None` stays on the top row.
    selected: [Option<RowKey>; 5],
    kept: Vec<String>,
    has_seen_data: bool,
}

impl Ui {
    pub fn new(selection: &Selection) -> Self {
        let named = selection.focus();
        let focus = named.keep.iter().chain(&named.verbose).find(|name| *name != "*").cloned();
        Self {
            page: Page::Overview,
            overlay: None,
            notice: None,
            playback: Playback::LIVE,
            palette: Palette::default(),
            bars: Bars::default(),
            cursor: None,
            sort: selection.sort,
            top: selection.top_or(DEFAULT_TOP).map_or(MOST_TOP, |top| top.min(MOST_TOP)),
            filter: String::new(),
            within: None,
            focus,
            verbose: named.verbose,
            phase_summary: selection.summary.unwrap_or(Summary::Complete),
            counter_summary: selection.summary.unwrap_or_default(),
            suppress_zero: selection.suppress_zero,
            thresholds: selection.memprof,
            lines_back: 0,
            readings: Vec::new(),
            selected: Default::default(),
            kept: named.keep,
            has_seen_data: false,
        }
    }

    pub fn selected(&self, list: List) -> Option<&RowKey> {
        self.selected[list as usize].as_ref()
    }

    pub(super) fn select(&mut self, list: List, row: Option<RowKey>) {
        self.selected[list as usize] = row;
    }

    pub fn is_verbose_in(&self, function: &str) -> bool {
        self.verbose.iter().any(|name| name == "*" || name == function)
    }

    /// What to ask of the probes.
    pub(super) fn request(&self) -> Focus {
        Focus {
            verbose: self.verbose.clone(),
            keep: self.focus.iter().chain(&self.kept).cloned().collect(),
        }
    }

    /// Takes note of what a view cannot work out from one moment alone.
    pub fn observe(&mut self, model: &Model, playback: Playback) {
        self.playback = playback;
        self.palette.learn(model);
        // A log has nothing for the overview but what is unknown.
        if model.has_data() && !self.has_seen_data && !model.has_timeline() {
            self.page = Page::Phases;
        }
        self.has_seen_data |= model.has_data();
        let now = model.now();
        // A replay may have gone back to before the cursor.
        self.cursor = self.cursor.map(|cursor| cursor.min(now));
        self.readings.retain(|reading| self.page == Page::Counters && reading.time <= now);
        let is_due = self.readings.last().is_none_or(|last| now - last.time >= Nanos::from_secs(1));
        if self.page == Page::Counters && is_due {
            self.readings
                .push(Reading { time: now, rows: model.counters(self.counter_summary, false) });
            self.readings.drain(..self.readings.len().saturating_sub(2));
        }
    }
}

impl Window {
    pub fn length(self, model: &Model, playback: Playback) -> Nanos {
        let is_moving = model.status() == Status::Running
            || matches!(playback, Playback::Replay { is_at_end: false, .. });
        match self {
            Self::Last(length) => length,
            Self::Automatic if is_moving => model.now().min(Nanos::from_secs(30)),
            Self::Automatic | Self::Whole => model.now(),
        }
    }
}
