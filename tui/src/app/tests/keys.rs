//! The table of keys, and the manual's page that is made from it.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use crossterm::event::KeyCode::{self, BackTab, Char, Down, Left, PageDown, PageUp, Right, Up};

use super::{TestScreen, compiler};
use crate::ui::{Action, Playback};
use crate::view::keys::{self, Binding};

#[test]
fn each_key_has_one_meaning() {
    for table in [Vec::from_iter(keys::bindings()), Vec::from_iter(keys::PICKER_KEYS)] {
        let mut seen = HashSet::new();
        for (code, _) in table.iter().flat_map(|binding| binding.keys) {
            assert!(seen.insert(code), "{code} is bound twice");
        }
    }
    // Enter and Esc are named for what they lead to. Any other key could hide a second meaning
    // behind one action, but would then need other words in the footer.
    let letters = keys::bindings().filter(|it| matches!(it.keys[0].0, Char(key) if key != ' '));
    for binding in letters {
        let words: HashSet<_> = binding.hints.iter().map(|it| it.2.split(':').next()).collect();
        assert!(words.len() <= 1, "{} means {words:?}", binding.label);
    }
}

#[test]
fn a_key_of_another_view_says_where_it_works() {
    let model = compiler();
    let mut viewer = TestScreen::new(&model, (80, 24));
    let screen = viewer.press("2s");
    assert!(screen.contains("s (sort by the next column) works in: overview"), "{screen}");
    assert!(viewer.press("1").contains("Slowest functions"));
}

#[test]
fn the_help_of_every_view_fits_in_24_rows() {
    let model = compiler();
    let replay =
        Playback::Replay { length: model.now(), speed: 1.0, is_playing: false, is_at_end: true };
    for (playback, key) in [Playback::LIVE, replay]
        .into_iter()
        .flat_map(|playback| "123456789t".chars().map(move |key| (playback, key)))
    {
        let mut viewer = TestScreen { playback, ..TestScreen::new(&model, (80, 24)) };
        let screen = viewer.press(&format!("{key}?"));
        assert!(screen.contains("select a row") && screen.contains("Press ? again"), "{screen}");
        assert!(viewer.press("?").contains("≥ at least"));
    }
}

#[test]
fn the_second_page_of_the_help_explains_the_columns_that_are_shown() {
    let model = compiler();
    let screen = TestScreen::new(&model, (80, 24)).press("2??");
    assert!(screen.contains("self       Time in it, without the phases inside it"), "{screen}");
}

fn key_name(code: KeyCode) -> String {
    let name = match code {
        Up => "↑",
        Down => "↓",
        Left => "←",
        Right => "→",
        PageUp => "PgUp",
        PageDown => "PgDn",
        BackTab => "Shift-Tab",
        // The library calls it Return on macOS.
        KeyCode::Enter => "Enter",
        other => &other.to_string(),
    };
    format!("`{name}`")
}

fn table_of(bindings: &[Binding], has_views: bool) -> String {
    let mut table = String::from(match has_views {
        true => "| keys | action | views |\n|---|---|---|\n",
        false => "| keys | action |\n|---|---|\n",
    });
    for binding in bindings {
        // The keys of the views have a table of their own.
        let is_alone = binding.keys.len() == 1;
        let keys =
            binding.keys.iter().filter(|key| is_alone || !matches!(key.1, Action::ShowView(_)));
        let keys = Vec::from_iter(keys.map(|key| key_name(key.0))).join(" ");
        write!(table, "| {keys} | {} |", binding.help).unwrap();
        if has_views {
            let views = Vec::from_iter(binding.views.iter().map(|view| view.0)).join(", ");
            write!(table, " {} |", if views.is_empty() { "all" } else { &views }).unwrap();
        }
        table.push('\n');
    }
    table
}

fn page() -> String {
    let mut views: Vec<(&str, Vec<String>)> = Vec::new();
    for &(code, action) in keys::bindings().flat_map(|binding| binding.keys) {
        let Action::ShowView(view) = action else { continue };
        match views.iter_mut().find(|(word, _)| *word == view.0) {
            Some((_, keys)) => keys.push(key_name(code)),
            None => views.push((view.0, vec![key_name(code)])),
        }
    }
    let views = views.iter().map(|(word, keys)| format!("| {} | {word} |\n", keys.join(" ")));
    format!(
        "# Keys

<!-- Made from tui/src/view/keys.rs by: INSTA_UPDATE=always cargo test --workspace --lib keys -->

A key means the same in every view. The footer names the keys for what is shown, and `?` lists the rest.
The mouse wheel scrolls what it is over, a click selects, and a second click opens.

## The first minute

{}
Each view keeps its own filter. `Esc` takes away the cursor, then the filter, then returns to where you came from, and at last to the overview.

## Views

A view has the same key in every run. It has a tab once the run has something for it. `1` shows the overview with no focus, phase or filter.

| keys | view |
|---|---|
{}
## Further keys

{}
`←` and `→` move the cursor if there is one, pan in the timeline, and otherwise seek in a recording.
`Ctrl-C` quits, `Ctrl-Z` suspends, and `Ctrl-L` draws the screen again.

## The list of processes

{}",
        table_of(keys::FIRST_KEYS, false),
        String::from_iter(views),
        table_of(keys::FURTHER_KEYS, true),
        table_of(keys::PICKER_KEYS, false),
    )
}

#[test]
fn the_manual_lists_the_keys_of_the_table() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/reference/keys.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(&path, page()).unwrap();
    }
    let written = std::fs::read_to_string(&path).unwrap();
    assert_eq!(written, page(), "run this test with INSTA_UPDATE=always to rewrite {path:?}");
}

#[test]
fn a_warning_shows_its_names_without_backticks() {
    let mut messages = super::run(&[("w", "f:a 100 /f")], 100, 100);
    messages.push(phasetop_ledger::Message::warning("run `cargo clean` first"));
    let model = super::model_of(messages);
    let mut viewer = TestScreen::new(&model, (80, 24));
    assert!(viewer.screen().contains("(press !): run cargo clean first"), "{}", viewer.screen());
    assert!(viewer.press("!").contains("- run cargo clean first"), "{}", viewer.screen());
}
