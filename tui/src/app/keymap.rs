//! The one table of keys, which drives both their handling and the help.

use crossterm::event::KeyCode::{
    self, BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

/// Which way a pair of keys goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Back,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Step(Way),
    Leap(Way),
    Jump(Way),
    Open,
    Close,
    TurnPage(Way),
    ShowPage(usize),
    Filter,
    Sort,
    Top(Way),
    Verbose,
    Summary,
    Zeros,
    Shares,
    Zoom(Way),
    ScrollWorkers(Way),
    Order,
    Cursor,
    Scrub(Way),
    Pause,
    Speed(Way),
    Rewind(Way),
    Save,
    Warnings,
    Help,
    Quit,
    Interrupt,
    Suspend,
    Repaint,
}

/// Where a key does something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Live,
    Replay,
}

pub struct Binding {
    pub label: &'static str,
    pub help: &'static str,
    pub needs: Needs,
    keys: &'static [(KeyCode, Action)],
}

const fn bind(
    label: &'static str,
    help: &'static str,
    keys: &'static [(KeyCode, Action)],
) -> Binding {
    Binding { label, help, needs: Needs::Nothing, keys }
}

const fn only(needs: Needs, binding: Binding) -> Binding {
    Binding { needs, ..binding }
}

use Action::*;
use Way::{Back, On};

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    bind("↑ ↓ k j", "select", &[(Up, Step(Back)), (Down, Step(On)), (Char('k'), Step(Back)), (Char('j'), Step(On))]),
    bind("PgUp PgDn", "a page at a time", &[(PageUp, Leap(Back)), (PageDown, Leap(On))]),
    bind("Home End", "first or last row", &[(Home, Jump(Back)), (End, Jump(On)), (Char('g'), Jump(Back)), (Char('G'), Jump(On))]),
    bind("Enter", "focus a function or phase", &[(Enter, Open)]),
    bind("Esc", "go back", &[(Esc, Close)]),
    bind("Tab 1-5", "another view", &[
        (Tab, TurnPage(On)), (BackTab, TurnPage(Back)), (Char('1'), ShowPage(0)), (Char('2'), ShowPage(1)),
        (Char('3'), ShowPage(2)), (Char('4'), ShowPage(3)), (Char('5'), ShowPage(4)),
    ]),
    bind("/", "filter functions", &[(Char('/'), Filter)]),
    bind("s", "sort functions", &[(Char('s'), Sort)]),
    bind("n N", "more or fewer functions", &[(Char('n'), Top(On)), (Char('N'), Top(Back))]),
    only(Needs::Live, bind("v", "verbose lines on or off", &[(Char('v'), Verbose)])),
    bind("m", "summary mode", &[(Char('m'), Summary)]),
    bind("z", "hide or show zero counters", &[(Char('z'), Zeros)]),
    bind("b", "bars: timeline or shares", &[(Char('b'), Shares)]),
    bind("+ -", "zoom in or out", &[(Char('+'), Zoom(Back)), (Char('='), Zoom(Back)), (Char('-'), Zoom(On))]),
    bind("w W", "scroll the workers", &[(Char('w'), ScrollWorkers(On)), (Char('W'), ScrollWorkers(Back))]),
    bind("o", "order: stuck workers first", &[(Char('o'), Order)]),
    bind("c", "cursor on the RSS graph", &[(Char('c'), Cursor)]),
    only(Needs::Live, bind("← →", "move the cursor", SCRUB)),
    only(Needs::Replay, bind("← →", "seek, or move the cursor", SCRUB)),
    only(Needs::Live, bind("Space", "pause the screen", &[(Char(' '), Pause)])),
    only(Needs::Replay, bind("Space", "play or pause", &[(Char(' '), Pause)])),
    only(Needs::Replay, bind("< >", "slower or faster", &[(Char('<'), Speed(Back)), (Char('>'), Speed(On))])),
    only(Needs::Replay, bind("[ ]", "to the start or the end", &[(Char('['), Rewind(Back)), (Char(']'), Rewind(On))])),
    only(Needs::Live, bind("S", "save the run so far", &[(Char('S'), Save)])),
    bind("!", "warnings", &[(Char('!'), Warnings)]),
    bind("?", "this help", &[(Char('?'), Help), (Char('h'), Help)]),
    bind("q", "quit", &[(Char('q'), Quit)]),
];

const SCRUB: &[(KeyCode, Action)] = &[(Left, Scrub(Back)), (Right, Scrub(On))];

/// Raw mode turns off what the terminal does for these, so we do it.
const CONTROL_KEYS: &[(KeyCode, Action)] =
    &[(Char('c'), Interrupt), (Char('z'), Suspend), (Char('l'), Repaint)];

pub fn action(key: &KeyEvent) -> Option<Action> {
    let find = |keys: &[(KeyCode, Action)]| {
        keys.iter().find(|(code, _)| *code == key.code).map(|&(_, action)| action)
    };
    if key.modifiers == KeyModifiers::CONTROL {
        find(CONTROL_KEYS)
    } else {
        BINDINGS.iter().find_map(|binding| find(binding.keys))
    }
}

#[cfg(test)]
pub fn all_keys() -> impl Iterator<Item = KeyCode> {
    BINDINGS.iter().flat_map(|binding| binding.keys).map(|&(code, _)| code)
}
