//! The table of keys. It drives their handling, the help and the hints in the footer.

use When::*;
use crossterm::event::KeyCode::{
    self, BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

use super::{counters, jobs, memory, output, phases};
use crate::ui::Action::{self, *};
use crate::ui::Direction::{Back, Forward};
use crate::ui::{Ui, ViewId};

/// A condition on what the screen shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum When {
    Always,
    Live,
    Replay,
    /// A recording in which the arrow keys seek, because there is no cursor for them to move.
    Seeking,
    WithCursor,
    In(ViewId),
    NotIn(ViewId),
    /// The overview, with the list of all functions.
    AllFunctions,
    /// The overview, with the functions that are slowest in one phase.
    FunctionsInPhase,
    /// The overview, with one function in focus.
    InFocus,
    /// The overview, with a list of functions that has headers or files too.
    WithKinds,
}

impl When {
    fn holds(self, ui: &Ui) -> bool {
        let (is_overview, is_focused) = (ui.view() == OVERVIEW, ui.focus().function().is_some());
        let is_in_phase = ui.functions().query().phase.is_some();
        match self {
            Always => true,
            Live => !ui.playback().is_replay(),
            Replay => ui.playback().is_replay(),
            Seeking => ui.playback().is_replay() && ui.cursor().is_none(),
            WithCursor => ui.cursor().is_some(),
            In(view) => ui.view() == view,
            NotIn(view) => ui.view() != view,
            AllFunctions => is_overview && !is_focused && !is_in_phase,
            FunctionsInPhase => is_overview && !is_focused && is_in_phase,
            InFocus => is_overview && is_focused,
            WithKinds => is_overview && !is_focused && ui.functions().has_kinds(),
        }
    }
}

/// When the footer names a key, its rank there, and the words beside it. Low ranks come first, and
/// those that do not fit are left out. Hints that hold [`Always`] come last, and are never left out.
type Hint = (When, u8, &'static str);

/// One line of the help: keys that belong together.
struct Binding {
    /// The keys as the help names them. The footer takes the first two, in lower case if it is a word.
    label: &'static str,
    help: &'static str,
    keys: &'static [(KeyCode, Action)],
    /// When the help lists it. A binding that is `In` a view works only there, and there it hides
    /// other bindings of its keys. Any other works always, so that it can say why it does nothing.
    when: When,
    hints: &'static [Hint],
}

const fn bind(
    label: &'static str,
    help: &'static str,
    keys: &'static [(KeyCode, Action)],
) -> Binding {
    Binding { label, help, keys, when: Always, hints: &[] }
}

impl Binding {
    const fn only(self, when: When) -> Self {
        Self { when, ..self }
    }

    const fn hints(self, hints: &'static [Hint]) -> Self {
        Self { hints, ..self }
    }

    fn hint(&self, text: &'static str) -> KeyHint {
        let key: String = self.label.split(' ').take(2).collect();
        let is_word = self.label.split(' ').all(|key| key.len() > 1);
        KeyHint { key: if is_word { key.to_lowercase() } else { key }, text }
    }
}

const OVERVIEW: ViewId = ViewId::OVERVIEW;
const PHASES: ViewId = phases::VIEW.id;
const COUNTERS: ViewId = counters::VIEW.id;
const MEMORY: ViewId = memory::VIEW.id;
const JOBS: ViewId = jobs::VIEW.id;
const CODE: ViewId = ViewId::CODE;
const THREADS: ViewId = ViewId::THREADS;
const TIMELINE: ViewId = ViewId::TIMELINE;
const OUTPUT: ViewId = output::VIEW.id;

const STEP: &[(KeyCode, Action)] =
    &[(Up, Step(Back)), (Down, Step(Forward)), (Char('k'), Step(Back)), (Char('j'), Step(Forward))];
const JUMP: &[(KeyCode, Action)] = &[
    (Home, Jump(Back)),
    (End, Jump(Forward)),
    (Char('g'), Jump(Back)),
    (Char('G'), Jump(Forward)),
];
const SCRUB: &[(KeyCode, Action)] = &[(Left, Scrub(Back)), (Right, Scrub(Forward))];

#[rustfmt::skip]
const BINDINGS: &[Binding] = &[
    bind("↑ ↓ k j", "select", STEP)
        .hints(&[(AllFunctions, 20, "select"), (In(PHASES), 20, "select"), (In(OUTPUT), 20, "scroll")]),
    bind("PgUp PgDn", "a page at a time", &[(PageUp, Leap(Back)), (PageDown, Leap(Forward))]),
    bind("Home End", "first or last row", JUMP),
    bind("Enter", "focus a function or phase", &[(Enter, Open)]).hints(&[
        (AllFunctions, 30, "focus"), (FunctionsInPhase, 30, "focus"), (InFocus, 30, "slowest in phase"),
        (In(PHASES), 30, "slowest functions"), (In(MEMORY), 30, "its functions"),
    ]),
    bind("Esc", "go back", &[(Esc, Close)])
        .hints(&[(WithCursor, 15, "cursor off"), (InFocus, 20, "back"), (FunctionsInPhase, 20, "back")]),
    bind("Tab 1-9", "another view", &[
        (Tab, NextView(Forward)), (BackTab, NextView(Back)),
        (Char('1'), ShowView(0)), (Char('2'), ShowView(1)), (Char('3'), ShowView(2)),
        (Char('4'), ShowView(3)), (Char('5'), ShowView(4)), (Char('6'), ShowView(5)),
        (Char('7'), ShowView(6)), (Char('8'), ShowView(7)), (Char('9'), ShowView(8)),
    ]),
    bind("/", "filter functions", &[(Char('/'), Filter)]).only(NotIn(TIMELINE))
        .hints(&[(AllFunctions, 40, "filter"), (FunctionsInPhase, 40, "filter")]),
    bind("s", "sort functions", &[(Char('s'), Sort)]).only(NotIn(TIMELINE)).hints(&[(AllFunctions, 40, "sort")]),
    bind("K", "headers, templates, files", &[(Char('K'), Kind)]).only(Replay).hints(&[(WithKinds, 35, "kind")]),
    bind("u", "add up similar functions", &[(Char('u'), Group)]).only(Replay).hints(&[(WithKinds, 35, "group")]),
    bind("n N", "more or fewer functions", &[(Char('n'), Top(Forward)), (Char('N'), Top(Back))]).only(NotIn(TIMELINE)),
    bind("v", "verbose lines on or off", &[(Char('v'), Verbose)]).only(Live)
        .hints(&[(AllFunctions, 40, "verbose"), (InFocus, 40, "verbose")]),
    bind("m", "group rows another way", &[(Char('m'), Summary)]).only(NotIn(TIMELINE))
        .hints(&[(In(PHASES), 40, "group"), (In(COUNTERS), 40, "group")]),
    bind("z", "hide or show zero counters", &[(Char('z'), Zeros)]).only(NotIn(TIMELINE)).hints(&[(In(COUNTERS), 40, "zeros")]),
    bind("b", "bars: timeline or shares", &[(Char('b'), Shares)]).only(NotIn(TIMELINE)).hints(&[(In(OVERVIEW), 60, "bars")]),
    bind("+ -", "zoom in or out", &[(Char('+'), Zoom(Back)), (Char('='), Zoom(Back)), (Char('-'), Zoom(Forward))])
        .hints(&[(In(OVERVIEW), 60, "zoom"), (In(TIMELINE), 1, "zoom")]),
    bind("← →", "pan; or drag the charts", SCRUB).only(In(TIMELINE)).hints(&[(In(TIMELINE), 2, "pan")]),
    bind("↑ ↓ k j", "outer or inner span", STEP).only(In(TIMELINE)).hints(&[(In(TIMELINE), 3, "select")]),
    bind(", .", "span before or after", &[(Char(','), StepSpan(Back)), (Char('.'), StepSpan(Forward))]).only(In(TIMELINE))
        .hints(&[(In(TIMELINE), 4, "step")]),
    bind("Enter", "zoom to the selected span", &[(Enter, Open)]).only(In(TIMELINE)).hints(&[(In(TIMELINE), 7, "zoom to")]),
    bind("0", "zoom all the way out", &[(Char('0'), ZoomOut)]).only(In(TIMELINE)).hints(&[(In(TIMELINE), 8, "all")]),
    bind("Home End", "pan to the start or end", JUMP).only(In(TIMELINE)),
    bind("T", "the timeline", &[(Char('T'), ShowTimeline)]).only(NotIn(TIMELINE)),
    bind("l", "list the slowest spans", &[(Char('l'), Slowest)])
        .hints(&[(In(TIMELINE), 5, "slowest"), (InFocus, 32, "slowest spans"), (AllFunctions, 45, "slowest spans"), (FunctionsInPhase, 35, "slowest spans")]),
    bind("C", "light the critical path", &[(Char('C'), CriticalPath)]).only(In(TIMELINE)),
    bind("r", "range: what is shown", &[(Char('r'), MarkWindow)]).only(In(TIMELINE)).hints(&[(In(TIMELINE), 6, "range")]),
    bind("R", "range: the selected span", &[(Char('R'), MarkSpan)]).only(In(TIMELINE)),
    bind("x", "leave the range", &[(Char('x'), ClearRange)]),
    bind("w W", "scroll the workers", &[(Char('w'), ScrollWorkers(Forward)), (Char('W'), ScrollWorkers(Back))]),
    bind("o", "order: stuck workers first", &[(Char('o'), StuckFirst)]).only(NotIn(TIMELINE)),
    bind("c", "cursor on the RSS graph", &[(Char('c'), Cursor)]).only(NotIn(TIMELINE))
        .hints(&[(In(MEMORY), 40, "cursor"), (In(OVERVIEW), 60, "cursor")]),
    bind("← →", "move the cursor", SCRUB).only(Live).hints(&[(WithCursor, 10, "move")]),
    bind("← →", "seek, or move the cursor", SCRUB).only(Replay)
        .hints(&[(WithCursor, 10, "move"), (Seeking, 15, "seek")]),
    bind("Space", "pause the screen", &[(Char(' '), Pause)]).only(Live).hints(&[(Live, 50, "pause")]),
    bind("Space", "play or pause", &[(Char(' '), Pause)]).only(Replay).hints(&[(Seeking, 10, "play")]),
    bind("< >", "slower or faster", &[(Char('<'), Speed(Back)), (Char('>'), Speed(Forward))]).only(Replay),
    bind("[ ]", "to the start or the end", &[(Char('['), Rewind(Back)), (Char(']'), Rewind(Forward))]).only(Replay),
    bind("m", "all jobs or the critical path", &[(Char('m'), Summary)]).only(In(JOBS)).hints(&[(In(JOBS), 30, "jobs or path")]),
    bind("Enter", "the job's phases", &[(Enter, Open)]).only(In(JOBS)).hints(&[(In(JOBS), 30, "its phases")]),
    bind("d", "down into the native code", &[(Char('d'), ShowCode)]).hints(&[(InFocus, 35, "code")]),
    bind("t", "where each thread is now", &[(Char('t'), ShowThreads)])
        .hints(&[(In(CODE), 45, "threads"), (In(THREADS), 30, "look again")]),
    bind("p", "start or stop sampling", &[(Char('p'), ToggleSampling)]).only(Live).hints(&[(In(CODE), 40, "sampling")]),
    bind("Enter", "its source, or open a call", &[(Enter, Open)]).only(In(CODE)).hints(&[(In(CODE), 25, "source")]),
    bind("d", "the source of any call", &[(Char('d'), ShowCode)]).only(In(CODE)),
    bind("m", "symbols, tree or flame graph", &[(Char('m'), Summary)]).only(In(CODE)).hints(&[(In(CODE), 30, "tree, flames")]),
    bind("/", "search symbols", &[(Char('/'), Filter)]).only(In(CODE)).hints(&[(In(CODE), 30, "search")]),
    bind("z", "fold or show libraries", &[(Char('z'), Zeros)]).only(In(CODE)).hints(&[(In(CODE), 30, "libraries")]),
    bind("z", "fold or show libraries", &[(Char('z'), Zeros)]).only(In(THREADS)).hints(&[(In(THREADS), 40, "libraries")]),
    bind("i", "turn the call tree over", &[(Char('i'), TurnOver)]).only(In(CODE)).hints(&[(In(CODE), 42, "turn over")]),
    bind("PgDn", "scroll the stack; PgUp too", &[(PageUp, Leap(Back)), (PageDown, Leap(Forward))]).only(In(THREADS))
        .hints(&[(In(THREADS), 35, "stack")]),
    bind("S", "save the run so far", &[(Char('S'), Save)]).only(Live),
    bind("!", "warnings", &[(Char('!'), Warnings)]),
    bind("?", "this help", &[(Char('?'), Help), (Char('h'), Help)]).hints(&[(Always, 0, "help")]),
    bind("q", "quit", &[(Char('q'), Quit)]).hints(&[(Always, 0, "quit")]),
];

/// The keys of the list of processes. It has no help, so its footer names them all.
const PICKER_BINDINGS: &[Binding] = &[
    bind("↑ ↓ k j", "select", STEP),
    bind("Enter", "attach", &[(Enter, Open)]),
    bind("Space", "mark several", &[(Char(' '), Mark)]),
    bind("a", "mark all", &[(Char('a'), MarkAll)]),
    bind("q", "quit", &[(Char('q'), Quit), (Esc, Quit)]),
];

/// With Ctrl held. Raw mode turns off what the terminal does for these keys, so we do it.
const CONTROL_KEYS: &[(KeyCode, Action)] =
    &[(Char('c'), Interrupt), (Char('z'), Suspend), (Char('l'), Repaint)];

/// A key's name, and what it does.
pub struct KeyHint {
    pub key: String,
    pub text: &'static str,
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

/// What a key means in a view.
pub fn action(key: &KeyEvent, view: ViewId) -> Option<Action> {
    let own = BINDINGS.iter().filter(|binding| binding.when == In(view));
    find(key, own.chain(BINDINGS.iter().filter(|binding| !matches!(binding.when, In(_)))))
}

/// What a key means in the list of processes.
pub fn picker_action(key: &KeyEvent) -> Option<Action> {
    find(key, PICKER_BINDINGS.iter())
}

fn listed(ui: &Ui) -> impl Iterator<Item = &'static Binding> {
    let own = In(ui.view());
    let is_hidden = move |binding: &Binding| {
        binding.when != own
            && BINDINGS
                .iter()
                .any(|other| other.when == own && other.keys[0].0 == binding.keys[0].0)
    };
    BINDINGS.iter().filter(move |binding| binding.when.holds(ui) && !is_hidden(binding))
}

/// The lines of the help.
pub fn help(ui: &Ui) -> Vec<KeyHint> {
    listed(ui).map(|binding| KeyHint { key: binding.label.into(), text: binding.help }).collect()
}

/// The footer's hints: those for what is on the screen now, and those that are always there.
pub fn hints(ui: &Ui) -> (Vec<KeyHint>, Vec<KeyHint>) {
    let mut hints: Vec<(&Binding, &Hint)> = listed(ui)
        .flat_map(|binding| binding.hints.iter().map(move |hint| (binding, hint)))
        .filter(|(_, (when, ..))| when.holds(ui))
        .collect();
    hints.sort_by_key(|(_, (_, rank, _))| *rank);
    let (mut current, mut permanent) = (Vec::new(), Vec::new());
    for (binding, &(when, _, text)) in hints {
        if when == Always { &mut permanent } else { &mut current }.push(binding.hint(text));
    }
    (current, permanent)
}

/// The footer of the list of processes. While the list is empty, one can only quit.
pub fn picker_hints(has_processes: bool) -> Vec<KeyHint> {
    let is_useful = |binding: &&Binding| has_processes || binding.keys[0].1 == Quit;
    PICKER_BINDINGS.iter().filter(is_useful).map(|binding| binding.hint(binding.help)).collect()
}

#[cfg(test)]
pub fn all_keys() -> impl Iterator<Item = KeyCode> {
    BINDINGS.iter().flat_map(|binding| binding.keys).map(|&(code, _)| code)
}
