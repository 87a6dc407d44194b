//! Going between views, filtering them, and going back.

use crossterm::event::KeyCode;
use phasetop_model::model::Model;

use super::stacks::sampled_compiler;
use super::{TestScreen, compiler};

const VIEWS: [&str; 10] = [
    "1 overview",
    "2 phases",
    "3 counters",
    "4 memory",
    "5 output",
    "6 timeline",
    "7 jobs",
    "8 locks",
    "9 code",
    "t threads",
];

#[test]
fn a_view_has_the_same_key_and_a_whole_tab_whatever_the_run_has() {
    for model in [Model::default(), compiler(), sampled_compiler()] {
        for width in [60, 80, 200] {
            let mut viewer = TestScreen::new(&model, (width, 24));
            for tab in VIEWS {
                let screen = viewer.press(&tab[..1]);
                assert_eq!(viewer.state.ui().view().0, &tab[2..]);
                assert!(screen.contains(tab) && screen.contains(VIEWS[0]), "{screen}");
            }
        }
    }
    assert!(TestScreen::new(&compiler(), (80, 24)).press("7").contains("This run has no jobs"));
}

#[test]
fn the_first_key_shows_the_plain_overview() {
    let model = compiler();
    let plain = TestScreen::new(&model, (80, 24)).screen();
    for keys in ["\n1", "\n21", "2j\n1", "/parse\n\n41", "\n\t\t\t\t\t"] {
        let mut viewer = TestScreen::new(&model, (80, 24));
        assert_eq!(viewer.press(keys), plain, "{keys:?}");
    }
}

#[test]
fn escape_undoes_each_step_in_turn() {
    let model = sampled_compiler();
    for steps in [
        &["2jj", "\n", "/parse\n", "\n", "d", "\n"][..],
        &["/lex\n", "\n", "\n", "\n", "l"],
        &["4", "c"],
    ] {
        let mut viewer = TestScreen::new(&model, (100, 30));
        let mut earlier = Vec::new();
        for keys in steps {
            earlier.push(viewer.screen());
            assert_ne!(Some(&viewer.press(keys)), earlier.last(), "{keys:?} does nothing");
        }
        while let Some(screen) = earlier.pop() {
            viewer.press_code(KeyCode::Esc);
            assert_eq!(viewer.screen(), screen, "{steps:?}");
        }
    }
}

#[test]
fn each_view_is_filtered_where_it_is() {
    let model = sampled_compiler();
    for (keys, filter, kept, left_out) in
        [("3", "SPILL ", "Spills", "Reloads"), ("6", "emit_4", "▶", "parse_expr  ")]
    {
        let mut viewer = TestScreen::new(&model, (120, 40));
        let (before, view) = (viewer.press(keys), viewer.state.ui().view());
        let after = viewer.press(&format!("/{filter}\n"));
        assert!(before.contains(left_out), "{before}");
        assert!(after.contains(kept) && !after.contains(left_out), "{after}");
        assert_eq!(viewer.state.ui().view(), view);
    }
    let screen = TestScreen::new(&model, (80, 24)).press("2/regal\n");
    assert!(screen.contains("Codegen › RegAlloc") && !screen.contains("Parse"), "{screen}");
    for keys in ["\n", "2", "3", "4", "t"] {
        let screen = TestScreen::new(&model, (80, 24)).press(&format!("{keys}/zzz\n"));
        assert!(screen.contains("Nothing here matches") && screen.contains("/zzz"), "{screen}");
    }
    assert!(TestScreen::new(&model, (80, 24)).press("8/").contains("nothing to filter"));
}
