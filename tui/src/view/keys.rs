//! The table of keys. A key is in one row, and means the same in every view. The table drives the
//! handling of keys, the help, the hints in the footer and the manual's list of keys.

use crossterm::event::KeyCode::{
    self, BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

use super::hints::Hint;
use super::hints::When::{self, *};
use crate::ui::Action::{self, *};
use crate::ui::Direction::{Back, Forward};
use crate::ui::{ListId, ViewId};

/// Keys that belong together. They are one line of the help.
pub struct Binding {
    /// The keys as the help and the footer name them.
    pub label: &'static str,
    pub help: &'static str,
    pub keys: &'static [(KeyCode, Action)],
    /// The views in which the keys work, or none if they work in all.
    pub views: &'static [ViewId],
    /// When the help lists the keys. At other times they say why they do nothing.
    pub listed: When,
    pub hints: &'static [Hint],
}

const fn bind(
    label: &'static str,
    help: &'static str,
    keys: &'static [(KeyCode, Action)],
) -> Binding {
    Binding { label, help, keys, views: &[], listed: Always, hints: &[] }
}

impl Binding {
    const fn only_in(self, views: &'static [ViewId]) -> Self {
        Self { views, ..self }
    }

    const fn listed(self, listed: When) -> Self {
        Self { listed, ..self }
    }

    const fn hints(self, hints: &'static [Hint]) -> Self {
        Self { hints, ..self }
    }

    pub fn works_in(&self, view: ViewId) -> bool {
        self.views.is_empty() || self.views.contains(&view)
    }
}

const OVERVIEW: ViewId = ViewId::OVERVIEW;
const PHASES: ViewId = ViewId::PHASES;
const COUNTERS: ViewId = ViewId::COUNTERS;
const MEMORY: ViewId = ViewId::MEMORY;
const TIMELINE: ViewId = ViewId::TIMELINE;
const JOBS: ViewId = ViewId::JOBS;
const CODE: ViewId = ViewId::CODE;
const THREADS: ViewId = ViewId::THREADS;

const STEP: &[(KeyCode, Action)] =
    &[(Up, Step(Back)), (Down, Step(Forward)), (Char('k'), Step(Back)), (Char('j'), Step(Forward))];

/// The keys of the first minute, which the help lists first.
#[rustfmt::skip]
pub const FIRST_KEYS: &[Binding] = &[
    bind("f", "findings: what stands out", &[(Char('f'), ShowView(ViewId::FINDINGS))]),
    bind("↑ ↓", "select a row", STEP)
        .hints(&[(Selecting, 20, "select"), (In(TIMELINE), 20, "select"), (In(ViewId::OUTPUT), 20, "scroll")]),
    bind("Enter", "open the selected row", &[(Enter, Open)]).hints(&[
        (Listing(ListId::FUNCTIONS), 25, "focus"), (OnPhase, 25, "its functions"), (Listing(ListId::JOBS), 25, "its phases"),
        (Listing(ListId::SYMBOLS), 25, "source"), (Listing(ListId::CALL_TREE), 25, "open"), (In(TIMELINE), 25, "zoom to"),
        (Listing(ListId::RESOURCES), 25, "function to blame"), (Listing(ListId::FINDINGS), 25, "its evidence"),
    ]),
    bind("Esc", "go back one step", &[(Esc, Close)])
        .hints(&[(WithCursor, 15, "cursor off"), (Filtered, 15, "show all"), (Opened, 27, "back"), (NotIn(OVERVIEW), 50, "back")]),
    bind("/", "filter this view by name", &[(Char('/'), Filter)]).hints(&[(WithRows, 35, "filter")]),
    bind("1-9 Tab", "another view", &[
        (Char('1'), ShowView(OVERVIEW)), (Char('2'), ShowView(PHASES)), (Char('3'), ShowView(COUNTERS)),
        (Char('4'), ShowView(MEMORY)), (Char('5'), ShowView(ViewId::OUTPUT)), (Char('6'), ShowView(TIMELINE)),
        (Char('7'), ShowView(JOBS)), (Char('8'), ShowView(ViewId::LOCKS)), (Char('9'), ShowView(CODE)),
        (Char('T'), ShowView(TIMELINE)), (Tab, NextView(Forward)), (BackTab, NextView(Back)),
    ]),
    bind("Space", "pause or play", &[(Char(' '), Pause)]).hints(&[(Running, 55, "pause"), (Replay, 38, "play")]),
    bind("?", "keys, and then columns", &[(Char('?'), Help), (Char('h'), Help)]).hints(&[(Always, 0, "help")]),
    bind("q", "quit", &[(Char('q'), Quit)]).hints(&[(Always, 0, "quit")]),
];

#[rustfmt::skip]
pub const FURTHER_KEYS: &[Binding] = &[
    bind("s", "sort by the next column", &[(Char('s'), Sort)]).only_in(&[OVERVIEW]).hints(&[(AllFunctions, 40, "sort")]),
    bind("m", "group the rows another way", &[(Char('m'), Summary), (Char('u'), Summary)]).only_in(&[OVERVIEW, PHASES, COUNTERS, CODE])
        .hints(&[(WithKinds, 30, "group"), (In(PHASES), 30, "group"), (In(COUNTERS), 30, "group"), (In(CODE), 30, "group: tree, flames")]),
    bind("K", "headers, templates, files", &[(Char('K'), Kind)]).only_in(&[OVERVIEW]).listed(WithKinds).hints(&[(WithKinds, 30, "kind")]),
    bind("n N", "more or fewer functions", &[(Char('n'), Top(Forward)), (Char('N'), Top(Back))]).only_in(&[OVERVIEW]),
    bind("v", "verbose lines on or off", &[(Char('v'), Verbose)]).only_in(&[OVERVIEW]).listed(Running).hints(&[(InFocus, 40, "verbose")]),
    bind("b", "bars: over time, or shares", &[(Char('b'), Shares)]).only_in(&[OVERVIEW, MEMORY]).hints(&[(In(OVERVIEW), 60, "bars")]),
    bind("o", "stuck workers first", &[(Char('o'), StuckFirst)]).only_in(&[OVERVIEW, MEMORY]),
    bind("w W", "scroll the workers", &[(Char('w'), ScrollWorkers(Forward)), (Char('W'), ScrollWorkers(Back))])
        .only_in(&[OVERVIEW, MEMORY, TIMELINE]).hints(&[(WithHiddenWorkers, 45, "workers")]),
    bind("c", "cursor on the RSS graph", &[(Char('c'), Cursor)]).only_in(&[OVERVIEW, MEMORY])
        .hints(&[(In(MEMORY), 40, "cursor"), (WithGraph, 60, "cursor")]),
    bind("+ -", "zoom in or out", &[(Char('+'), Zoom(Back)), (Char('-'), Zoom(Forward)), (Char('='), Zoom(Back))])
        .only_in(&[OVERVIEW, MEMORY, TIMELINE]).hints(&[(In(OVERVIEW), 60, "zoom"), (In(TIMELINE), 10, "zoom")]),
    bind("0", "zoom all the way out", &[(Char('0'), ZoomOut)]).only_in(&[OVERVIEW, MEMORY, TIMELINE]).hints(&[(In(TIMELINE), 42, "all")]),
    bind(", .", "the span before or after", &[(Char(','), StepSpan(Back)), (Char('.'), StepSpan(Forward))]).only_in(&[TIMELINE])
        .hints(&[(In(TIMELINE), 30, "step")]),
    bind("r", "make the window the range", &[(Char('r'), MarkWindow)]).only_in(&[TIMELINE]).hints(&[(In(TIMELINE), 40, "range")]),
    bind("R", "make the span the range", &[(Char('R'), MarkSpan)]).only_in(&[TIMELINE]),
    bind("C", "only the critical path", &[(Char('C'), CriticalPath)]).only_in(&[TIMELINE, JOBS]).hints(&[(In(JOBS), 30, "critical path")]),
    bind("z", "hide or show zero counters", &[(Char('z'), Zeros)]).only_in(&[COUNTERS]).hints(&[(In(COUNTERS), 40, "zeros")]),
    bind("i", "turn the call tree over", &[(Char('i'), TurnOver)]).only_in(&[CODE]).hints(&[(In(CODE), 42, "callers")]),
    bind("L", "show or fold libraries", &[(Char('L'), Libraries)]).only_in(&[CODE, THREADS]).hints(&[(Always, 40, "libraries")]),
    bind("l", "the slowest single spans", &[(Char('l'), Slowest)]).hints(&[(In(TIMELINE), 32, "slowest spans"), (In(OVERVIEW), 48, "slowest spans")]),
    bind("d", "down into the row's code", &[(Char('d'), ShowCode)]).listed(WithStacks).hints(&[(InFocus, 30, "code"), (Listing(ListId::CALL_TREE), 26, "code")]),
    bind("t", "where each thread is now", &[(Char('t'), ShowView(THREADS))]).listed(WithStacks).hints(&[(In(CODE), 45, "threads")]),
    bind("p", "start or stop sampling", &[(Char('p'), ToggleSampling)]).listed(Running).hints(&[(In(CODE), 37, "sampling")]),
    bind("← →", "move in time", &[(Left, Scrub(Back)), (Right, Scrub(Forward))])
        .hints(&[(WithCursor, 12, "move"), (In(TIMELINE), 12, "pan"), (Replay, 39, "seek")]),
    bind("< >", "play slower or faster", &[(Char('<'), Speed(Back)), (Char('>'), Speed(Forward))]).listed(Replay),
    bind("[ ]", "seek to the start or end", &[(Char('['), Rewind(Back)), (Char(']'), Rewind(Forward))]).listed(Replay),
    bind("PgUp PgDn", "a page at a time", &[(PageUp, Leap(Back)), (PageDown, Leap(Forward))]).hints(&[(In(THREADS), 30, "stack")]),
    bind("Home End", "to the first or the last", &[(Home, Jump(Back)), (End, Jump(Forward)), (Char('g'), Jump(Back)), (Char('G'), Jump(Forward))]),
    bind("x", "leave the range", &[(Char('x'), ClearRange)]).listed(InRange),
    bind("S", "save the run so far", &[(Char('S'), Save)]).listed(Live),
    bind("!", "the warnings", &[(Char('!'), Warnings)]).listed(WithWarnings),
];

/// The keys of the list of processes. It has no help, so its footer names them all.
pub const PICKER_KEYS: &[Binding] = &[
    bind("↑ ↓", "select", STEP),
    bind("Enter", "attach", &[(Enter, Open)]),
    bind("Space", "mark several", &[(Char(' '), Mark)]),
    bind("a", "mark all", &[(Char('a'), MarkAll)]),
    bind("q", "quit", &[(Char('q'), Quit), (Esc, Quit)]),
];

/// With Ctrl held. Raw mode turns off what the terminal does for these keys, so we do it.
const CONTROL_KEYS: &[(KeyCode, Action)] =
    &[(Char('c'), Interrupt), (Char('z'), Suspend), (Char('l'), Repaint)];

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    FIRST_KEYS.iter().chain(FURTHER_KEYS)
}

fn find<'a>(key: &KeyEvent, bindings: impl Iterator<Item = &'a Binding>) -> Option<Action> {
    let action = |keys: &[(KeyCode, Action)]| {
        keys.iter().find(|(code, _)| *code == key.code).map(|&(_, action)| action)
    };
    if key.modifiers == KeyModifiers::CONTROL {
        action(CONTROL_KEYS)
    } else {
        bindings.map(|binding| binding.keys).find_map(action)
    }
}

/// What a key means in the viewer.
pub fn action(key: &KeyEvent) -> Option<Action> {
    find(key, bindings())
}

/// What a key means in the list of processes.
pub fn picker_action(key: &KeyEvent) -> Option<Action> {
    find(key, PICKER_KEYS.iter())
}

/// A view's key and its word, such as `2 phases`.
pub fn view_label(view: ViewId) -> String {
    let mut keys = bindings().flat_map(|binding| binding.keys);
    let key = keys.find(|(_, action)| *action == ShowView(view));
    key.map_or_else(|| view.0.into(), |(code, _)| format!("{code} {}", view.0))
}

/// If the key of an action does not work in this view, a sentence that says where it does.
pub fn why_not_in(view: ViewId, action: Action) -> Option<String> {
    let binding = bindings().find(|binding| binding.keys.iter().any(|key| key.1 == action))?;
    let views: Vec<&str> = binding.views.iter().map(|view| view.0).collect();
    (!binding.works_in(view))
        .then(|| format!("{} ({}) works in: {}", binding.label, binding.help, views.join(", ")))
}

#[cfg(test)]
pub fn all_keys() -> impl Iterator<Item = KeyCode> {
    bindings().flat_map(|binding| binding.keys).map(|&(code, _)| code)
}
