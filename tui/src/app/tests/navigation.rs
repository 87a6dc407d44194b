//! Going between views, filtering them, and going back.

use std::path::Path;
use std::time::Duration;

use crossterm::event::KeyCode;
use phasetop_model::model::Model;

use super::stacks::sampled_compiler;
use super::{TestScreen, compiler};
use crate::replay::Replay;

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

/// The frozen recordings whose names end so. They are of probes, builds, imports and several sources.
pub(super) fn frozen_runs(ending: &str) -> Vec<Model> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/frozen");
    let paths = folder.read_dir().unwrap().map(|file| file.unwrap().path());
    let load = |path: std::path::PathBuf| {
        let mut replay = Replay::open(&path, Model::default()).unwrap();
        replay.load(Duration::from_secs(60));
        replay.model().clone()
    };
    paths
        .filter(|path| path.to_string_lossy().ends_with(&format!("{ending}.ptop")))
        .map(load)
        .collect()
}

#[test]
fn a_view_has_the_same_key_and_a_whole_tab_whatever_the_run_has() {
    let frozen = ["sources-with-jobs", "clang-folder", "memprof", "deadlock"].map(frozen_runs);
    for model in frozen.into_iter().flatten().chain([Model::default(), sampled_compiler()]) {
        for width in [60, 80] {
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

#[test]
fn jobs_locks_and_output_have_filters_and_name_their_keys() {
    let (build, waits) = (&frozen_runs("v1-causes")[0], &frozen_runs("v1-waits")[0]);
    let mut viewer = TestScreen::new(build, (80, 24));
    let screen = viewer.press("7/app\n");
    assert!(screen.contains("▶ app") && screen.contains("─ 1 of "), "{screen}");
    assert!(viewer.press("C").contains("╭ Critical path"));

    let mut viewer = TestScreen::new(waits, (80, 24));
    let screen = viewer.press("8");
    assert!(screen.contains("↑↓ select") && screen.contains("Room in the queue"), "{screen}");
    assert!(!viewer.press("/index\n").contains("Room in the queue"));
    assert!(viewer.press("\n").contains("Focus: index"));

    let output = &mut viewer.state.ui_mut().screen_only.output;
    output.is_captured = true;
    output.push(b"compiling a.c\nWarning: unused\n");
    let screen = viewer.press("5/warn\n");
    assert!(screen.contains("Warning: unused") && !screen.contains("a.c"), "{screen}");
}
