//! The line of the strongest finding, the list of all, and the way to their evidence.

use crossterm::event::KeyCode;
use phasetop_model::model::Model;

use super::{TestScreen, model_of, run};

/// A screen on which the rules have been tried, as the viewer's loop does before a picture.
fn with_findings(model: &Model, size: (u16, u16)) -> TestScreen<'_> {
    let mut viewer = TestScreen::new(model, size);
    viewer.state.ui_mut().findings.observe(model, viewer.playback);
    viewer
}

#[test]
fn the_strongest_finding_leads_and_opens_its_function() {
    let script = "f:a p:Lex 900 /p /f f:`big` p:Lex 100 /p p:Emit 2900 /p /f f:b p:Link 900 /p /f";
    let model = model_of(run(&[("w", script); 3], 5000, 100));
    let mut viewer = with_findings(&model, (80, 24));
    let overview = viewer.screen();
    let line = overview.lines().nth(1).unwrap();
    assert!(line.starts_with(" The function `big` is 6") && line.ends_with("f more"), "{line}");
    let list = viewer.press("f");
    assert!(list.contains("in Emit.") && list.contains("→ the function's phases"), "{list}");
    assert!(viewer.press("\n").contains("Focus: `big`"));
    for earlier in [list, overview] {
        viewer.press_code(KeyCode::Esc);
        assert_eq!(viewer.screen(), earlier);
    }
}
